#include "daemon/describe/describe.h"

#include "daemon/describe/survey.h"
#include "daemon/json.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

/* It goes between quotes in the draft, and must not lead out of a listed folder. */
static bool is_plain_path(const char *path)
{
	SCOPED(freep) char *closed = xasprintf("%s/", path);

	for (const char *at = path; *at; at++)
		if (!isprint((unsigned char)*at) || *at == '"')
			return false;
	return strncmp(path, "/dev/", strlen("/dev/")) == 0 && strlen(path) < WIRE_MAX_TEXT_BYTES &&
	       !strstr(closed, "/../") && !strstr(closed, "/./") && !strstr(closed, "//");
}

static bool check_harmless(const char *device, enum arch arch, struct error *err)
{
	SCOPED(trial_target_free) struct trial_target target = { 0 };

	return trial_target_init(&target, device, arch, err) &&
	       (!trial_device_is_harmful(&target) ||
		error_set(err, ERROR_INPUT, "opening %s can harm the board or its link, so no program does", device));
}

bool describe_check_device(const struct board_config *board, const char *device, struct error *err)
{
	if (!is_plain_path(device))
		return error_set(err, ERROR_INPUT, "expected a device's plain path under /dev, such as /dev/video0");
	for (const char *const *listed = conf_words(board->section, "devices"); *listed; listed++) {
		size_t len = strlen(*listed);
		SCOPED(freep) char *pattern = xstrndup(*listed, len - ((*listed)[len - 1] == '/'));

		if (fnmatch(pattern, device, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
			return check_harmless(device, board->arch, err);
	}
	return error_set(err, ERROR_INPUT,
			 "board %s does not list %s: add it to the board's `devices` if it is safe to probe",
			 board->name, device);
}

static void survey_free(struct survey *survey)
{
	for (size_t i = 0; i < survey->ncommands; i++) {
		map_free(&survey->commands[i].errors);
		free(survey->commands[i].findings);
		free(survey->commands[i].signal);
	}
	free(survey->commands);
	layouts_free(survey);
	map_free(&survey->generic);
	map_free(&survey->generic_numbers);
	map_free(&survey->reached);
	map_free(&survey->restless);
	map_free(&survey->dispatch);
	arena_free(&survey->arena);
}

/* Leaves in target the first flags that work. The number is one that no driver has. */
static bool find_open_flags(struct prober *prober, struct trial_target *target, struct error *err)
{
	static const unsigned modes[] = { O_RDWR, O_RDONLY, O_WRONLY };
	int first_error = 0;

	for (size_t i = 0; i < ARRAY_LEN(modes); i++) {
		target->open_flags = modes[i] | O_NONBLOCK;
		SCOPED(answer_free)
		struct answer answer = prober_run(prober, &(struct trial){ .request = { REQUEST_IOCTL, 0xe3a7 } });

		if (!prober_check(prober, err))
			return false;
		if (!answer.open_error)
			return true;
		first_error = first_error ? first_error : answer.open_error;
	}
	if (first_error > 0)
		return error_set(err, ERROR_INPUT, "cannot open %s: %s", target->device, strerror(first_error));
	const struct probe_tally *tally = prober_finish(prober);

	return error_set(err, ERROR_KERNEL, "cannot probe %s: %s", target->device,
			 tally->ncrashes ? tally->crashes[0].title : "opening it does not return");
}

/* By type and serial number, with a write last. */
static int compare_commands(const void *left, const void *right)
{
	const struct request *a = &((const struct command *)left)->request,
			     *b = &((const struct command *)right)->request;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if ((uint16_t)a->number != (uint16_t)b->number)
		return (uint16_t)a->number < (uint16_t)b->number ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

/* The cheap steps go over every command before the dear one, in case a limit ends the probing. */
static void study(struct survey *survey, size_t first)
{
	for (size_t i = first; i < survey->ncommands; i++)
		if (survey->commands[i].request.kind == REQUEST_IOCTL)
			arguments_measure(survey, &survey->commands[i]);
	layouts_trace(survey, first);
	for (size_t i = first; i < survey->ncommands; i++)
		fields_explore(survey, &survey->commands[i]);
}

/* Some drivers turn most numbers away until one ioctl has set the descriptor up. */
static void probe(struct survey *survey)
{
	struct setup setup = { 0 };

	numbers_find(survey, &setup);
	arguments_try_file_calls(survey);
	study(survey, 0);
	for (size_t i = 0; i < survey->ncommands; i++) {
		size_t known = survey->ncommands;

		if (links_setup_after(&survey->commands[i], &setup))
			numbers_find(survey, &setup);
		if (survey->ncommands > known)
			study(survey, known);
	}
	links_find(survey);
	layouts_trace(survey, 0);
	if (survey->ncommands)
		qsort(survey->commands, survey->ncommands, sizeof(*survey->commands), compare_commands);
}

static json_t *report(const struct survey *survey, const struct probe_tally *tally, struct buf *text)
{
	json_t *crashes = json_array();
	size_t ioctls = 0, layouts = 0;

	for (size_t i = 0; i < survey->ncommands; i++) {
		ioctls += survey->commands[i].request.kind == REQUEST_IOCTL;
		layouts += survey->commands[i].type != NULL;
	}
	for (size_t i = 0; i < tally->ncrashes; i++)
		json_array_append_new(crashes, json_text(tally->crashes[i].title));
	return json_pack("{s:s, s:s, s:I, s:I, s:I, s:I, s:o, s:b}", "device", survey->target->device, "text",
			 buf_str(text), "ioctls", (json_int_t)ioctls, "layouts", (json_int_t)layouts, "handles",
			 (json_int_t)survey->nhandles, "probes", (json_int_t)tally->trials, "crashes", crashes,
			 "complete", !tally->cut_short && !survey->too_many);
}

json_t *describe_device(struct agent *agent, const struct describe_job *job, struct error *err)
{
	SCOPED(trial_target_free) struct trial_target target = { 0 };

	if (!trial_target_init(&target, job->device, job->image->arch, err))
		return NULL;
	SCOPED(prober_closep)
	struct prober *prober = prober_open(agent, job->image, &target, job->should_stop, job->ctx);
	SCOPED(survey_free) struct survey survey = { .prober = prober, .target = &target };
	SCOPED(buf_free) struct buf text = { 0 };

	if (!find_open_flags(prober, &target, err))
		return NULL;
	probe(&survey);
	if (!prober_check(prober, err))
		return NULL;
	const struct probe_tally *tally = prober_finish(prober);

	layouts_find(&survey, job->kernel);
	draft_print(&survey, tally, &text);
	return report(&survey, tally, &text);
}
