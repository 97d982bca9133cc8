/*
 * Which C type an ioctl's argument has. No debug information links a number to a type, so it is the type of
 * the right size that is nearest to the code which the command ran, and which agrees with the fields found.
 */
#include "daemon/describe/object.h"
#include "daemon/describe/survey.h"

#include <string.h>

#define MAX_PLACES 400
#define MAX_OBJECTS 16
/* A field that the driver was seen to use counts for more than any nearness. */
#define MISFIT_PENALTY 64

static struct answer trace(struct survey *survey, const struct request *request, const struct setup *setup)
{
	return prober_run(survey->prober, &(struct trial){ .request = *request, .setup = *setup, .signal = true });
}

void layouts_trace(struct survey *survey, size_t first)
{
	SCOPED(answer_free)
	struct answer unknown = trace(survey, &(struct request){ .number = survey->unknown }, &(struct setup){ 0 });
	SCOPED(map_free) struct map shared = { 0 };

	for (size_t i = 0; i < unknown.nsignal; i++)
		*map_put(&shared, unknown.signal[i]) = 1;
	for (struct command *command = survey->commands + first; command < survey->commands + survey->ncommands;
	     command++) {
		if (command->request.kind != REQUEST_IOCTL)
			continue;
		SCOPED(answer_free) struct answer answer = trace(survey, &command->request, &command->setup);

		if (answer.nsignal)
			command->nsignal = 0;
		for (size_t i = 0; i < answer.nsignal; i++)
			if (!map_find(&shared, answer.signal[i]))
				PUSH(command->signal, command->nsignal, answer.signal[i]);
	}
}

struct finder {
	struct survey *survey;
	const struct kernel_config *kernel;
	struct map objects; /* by module; 0 where there is no file */
	char **folders;	    /* of the driver's code in vmlinux */
	size_t nfolders;
	struct map users; /* by function, how many commands ran it */
};

static struct debug_object *object_of(struct finder *finder, uint64_t element)
{
	struct survey *survey = finder->survey;

	if (!map_find(&finder->objects, element >> 32) && finder->objects.count < MAX_OBJECTS) {
		struct debug_object *object = debug_object_open(finder->kernel, element >> 32);

		*map_put(&finder->objects, element >> 32) = object ? survey->nobjects + 1 : 0;
		if (object)
			PUSH(survey->objects, survey->nobjects, object);
	}
	const uint64_t *position = map_find(&finder->objects, element >> 32);

	return position && *position ? survey->objects[*position - 1] : NULL;
}

static bool has_folder(const struct finder *finder, const char *folder)
{
	for (size_t i = 0; i < finder->nfolders; i++)
		if (strcmp(finder->folders[i], folder) == 0)
			return true;
	return false;
}

static void find_folders(struct finder *finder)
{
	size_t cursor = 0;

	for (const struct map_entry *entry; (entry = map_next(&finder->survey->dispatch, &cursor));) {
		struct debug_object *object = entry->key >> 32 ? NULL : object_of(finder, entry->key);
		SCOPED(freep) char *folder = object ? debug_object_folder_at(object, entry->key) : NULL;

		if (folder && !has_folder(finder, folder))
			PUSH(finder->folders, finder->nfolders, arena_strdup(&finder->survey->arena, folder));
	}
}

/* A command also runs allocators and locks, whose variables are none of its arguments. */
static struct debug_object *driver_at(struct finder *finder, uint64_t element)
{
	struct debug_object *object = element >> 32 || finder->nfolders ? object_of(finder, element) : NULL;
	SCOPED(freep) char *folder = object && !object->module ? debug_object_folder_at(object, element) : NULL;

	return !folder || has_folder(finder, folder) ? object : NULL;
}

/* Leaves only the driver's own code in the command's signal, and counts the functions there. */
static void narrow(struct finder *finder, struct command *command)
{
	SCOPED(map_free) struct map functions = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < command->nsignal && kept < MAX_PLACES; i++) {
		struct debug_object *object = driver_at(finder, command->signal[i]);
		uintptr_t function = object ? (uintptr_t)debug_object_function_at(object, command->signal[i]) : 0;

		if (object)
			command->signal[kept++] = command->signal[i];
		if (function && !(*map_put(&functions, function))++)
			++*map_put(&finder->users, function);
	}
	command->nsignal = kept;
}

/* Whether the bytes start an integer of at least their width, or lie in an array. */
static bool fits(const struct ctype *type, uint64_t offset, unsigned width)
{
	if (!ctype_is_group(type))
		return type->kind == CTYPE_ARRAY || (!offset && width <= type->size) || (width == 4 && offset == 4);
	for (size_t i = 0; i < type->nmembers; i++) {
		const struct cmember *member = &type->members[i];
		uint64_t start = member->bit_offset / 8;

		if (offset >= start && offset < start + member->type->size &&
		    (member->bit_len || fits(member->type, offset - start, width)))
			return true;
	}
	return false;
}

static int64_t rate(const struct command *command, const struct candidate *candidate)
{
	int64_t rating = candidate->score;

	for (size_t i = 0; i < command->nfindings; i++) {
		struct place place = command->findings[i].place;

		if (place.offset != PLACE_RESULT && !fits(candidate->type, place.offset, place.width))
			rating -= MISFIT_PENALTY;
	}
	return rating;
}

static void choose_type(struct finder *finder, struct command *command)
{
	struct candidates candidates = { .size = command->request.size };
	int64_t best = INT64_MIN;

	for (size_t i = 0; i < command->nsignal; i++)
		debug_object_offer_types(object_of(finder, command->signal[i]), command->signal[i], &candidates);
	for (size_t i = 0; i < candidates.count; i++) {
		int64_t rating = rate(command, &candidates.items[i]);
		bool by_size_alone = candidates.items[i].score == SCORE_DECLARED;

		/* An argument of this size is more likely a plain integer. */
		if (by_size_alone && candidates.size <= sizeof(uint64_t))
			continue;
		if (rating == best)
			command->rival = candidates.items[i].type->name;
		if (rating <= best)
			continue;
		best = rating;
		command->type = candidates.items[i].type;
		command->type_source = candidates.items[i].source;
		command->by_size_alone = by_size_alone;
		command->rival = NULL;
	}
	free(candidates.items);
}

/* The function that only this command ran, and most of all. */
static void choose_handler(struct finder *finder, struct command *command)
{
	SCOPED(map_free) struct map places = { 0 };
	uint64_t most = 0;

	for (size_t i = 0; i < command->nsignal; i++) {
		const char *function =
			debug_object_function_at(object_of(finder, command->signal[i]), command->signal[i]);
		uint64_t count = ++*map_put(&places, (uintptr_t)function);

		if (function && *map_put(&finder->users, (uintptr_t)function) == 1 && count > most) {
			most = count;
			command->handler = function;
		}
	}
}

void layouts_find(struct survey *survey, const struct kernel_config *kernel)
{
	struct finder finder = { .survey = survey, .kernel = kernel };

	find_folders(&finder);
	for (size_t i = 0; i < survey->ncommands; i++)
		narrow(&finder, &survey->commands[i]);
	for (size_t i = 0; i < survey->ncommands; i++) {
		choose_handler(&finder, &survey->commands[i]);
		if (survey->commands[i].request.passing != PASS_VALUE)
			choose_type(&finder, &survey->commands[i]);
	}
	map_free(&finder.objects);
	map_free(&finder.users);
	free(finder.folders);
}

void layouts_free(struct survey *survey)
{
	for (size_t i = 0; i < survey->nobjects; i++)
		debug_object_close(survey->objects[i]);
	free(survey->objects);
}
