/*
 * Calls are listed under the resources and types that they share, so the table grows with the
 * size of the descriptions rather than with the square of their calls.
 */
#include "prog/table.h"

#include "base/map.h"

#include <string.h>
#include <xxhash.h>

/* A kind with more users than this is no likelier to be picked, or plain fd would always win. */
#define MAX_COUNTED_USERS 12

enum { TOPIC_FILE_NAMES = 1, TOPIC_MAPPINGS };

struct id_list {
	unsigned *ids;
	size_t count;
};

struct glob {
	const char *pattern;
	struct bytes *paths;
	size_t count;
};

struct call_table {
	const struct sys *sys;
	bool *enabled;
	struct id_list all;
	struct id_list *users, *makers; /* calls, by resource */
	struct id_list *topics;		/* calls, by something in their types */
	size_t ntopics;
	struct id_list *topics_of; /* topics that another call has too, by call */
	struct glob *globs;
	size_t nglobs;
	struct arena glob_text;
};

struct survey {
	struct call_table *table;
	unsigned call;
	struct map topic_ids; /* a topic's key to its index plus one */
	struct map visited;   /* a type and direction to the last call that reached it, plus one */
};

/* Calls are surveyed one after another, so a repeat can only be the last entry. */
static void list_add(struct id_list *list, unsigned id)
{
	if (!list->count || list->ids[list->count - 1] != id)
		PUSH(list->ids, list->count, id);
}

static void add_topic(struct survey *survey, uint64_t key)
{
	struct call_table *table = survey->table;
	uint64_t *id = map_put(&survey->topic_ids, key);

	if (!*id) {
		PUSH(table->topics, table->ntopics, (struct id_list){ 0 });
		*id = table->ntopics;
	}
	list_add(&table->topics[*id - 1], survey->call);
}

static void survey_type(struct survey *survey, const struct type *type, enum dir dir)
{
	uint64_t *visitor = map_put(&survey->visited, (uintptr_t)type | dir);

	if (*visitor == survey->call + 1ULL)
		return;
	*visitor = survey->call + 1ULL;
	switch (type->kind) {
	case TYPE_RESOURCE:
		if (dir & DIR_IN)
			list_add(&survey->table->users[type->resource->id], survey->call);
		break;
	case TYPE_FLAGS:
		add_topic(survey, XXH3_64bits(type->flags.values, type->flags.nvalues * sizeof(*type->flags.values)));
		break;
	case TYPE_VMA:
		add_topic(survey, TOPIC_MAPPINGS);
		break;
	case TYPE_BUFFER:
		if (type->buffer.kind == BUFFER_FILENAME)
			add_topic(survey, TOPIC_FILE_NAMES);
		break;
	case TYPE_PTR:
		survey_type(survey, type->ptr.elem, type->ptr.dir);
		break;
	case TYPE_ARRAY:
		survey_type(survey, type->array.elem, dir);
		break;
	case TYPE_STRUCT:
	case TYPE_UNION:
		if (!type_is_conditional(type))
			add_topic(survey, XXH3_64bits(type->name, strlen(type->name)));
		for (const struct field *field = type->group.fields; field < type->group.fields + type->group.nfields;
		     field++)
			survey_type(survey, field->type, field->dir ? field->dir : dir);
		break;
	default:
		break;
	}
}

bool call_table_generates(const struct call_table *table, const struct syscall *call)
{
	return table->enabled[call->id] && !call->no_generate;
}

static void survey_calls(struct call_table *table)
{
	struct survey survey = { .table = table };

	for (; survey.call < table->sys->ncalls; survey.call++) {
		const struct syscall *call = &table->sys->calls[survey.call];

		if (!call_table_generates(table, call))
			continue;
		list_add(&table->all, call->id);
		for (size_t i = 0; i < call->nargs; i++)
			survey_type(&survey, call->args[i].type, DIR_IN);
	}
	map_free(&survey.topic_ids);
	map_free(&survey.visited);
	for (size_t topic = 0; topic < table->ntopics; topic++)
		for (size_t i = 0; table->topics[topic].count > 1 && i < table->topics[topic].count; i++)
			list_add(&table->topics_of[table->topics[topic].ids[i]], topic);
}

struct call_table *call_table_new(const struct sys *sys, const bool *enabled, struct error *err)
{
	struct call_table *table = xcalloc(1, sizeof(*table));

	table->sys = sys;
	table->enabled = xcalloc(sys->ncalls, sizeof(*table->enabled));
	table->topics_of = xcalloc(sys->ncalls, sizeof(*table->topics_of));
	table->users = xcalloc(sys->nresources, sizeof(*table->users));
	table->makers = xcalloc(sys->nresources, sizeof(*table->makers));
	for (size_t i = 0; i < sys->ncalls; i++)
		table->enabled[i] = !enabled || enabled[i];
	sys_restrict(sys, table->enabled);
	survey_calls(table);
	for (const struct resource *kind = sys->resources; kind < sys->resources + sys->nresources; kind++)
		for (size_t i = 0; i < kind->nmakers; i++)
			if (call_table_generates(table, kind->makers[i]))
				list_add(&table->makers[kind->id], kind->makers[i]->id);
	if (table->all.count)
		return table;
	call_table_free(table);
	error_format(err, ERROR_INPUT,
		     "no call is left to generate: each is disabled, or needs a resource that no enabled call makes");
	return NULL;
}

static void free_lists(struct id_list *lists, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(lists[i].ids);
	free(lists);
}

void call_table_free(struct call_table *table)
{
	if (!table)
		return;
	free_lists(table->users, table->sys->nresources);
	free_lists(table->makers, table->sys->nresources);
	free_lists(table->topics, table->ntopics);
	free_lists(table->topics_of, table->sys->ncalls);
	arena_free(&table->glob_text);
	free(table->globs);
	free(table->all.ids);
	free(table->enabled);
	free(table);
}

bool call_table_has(const struct call_table *table, const struct syscall *call)
{
	return table->enabled[call->id];
}

const struct sys *call_table_sys(const struct call_table *table)
{
	return table->sys;
}

static const struct syscall *pick(const struct call_table *table, struct rng *rng, const struct id_list *calls)
{
	return calls && calls->count ? &table->sys->calls[calls->ids[rng_below(rng, calls->count)]] : NULL;
}

const struct syscall *call_table_any(const struct call_table *table, struct rng *rng)
{
	return pick(table, rng, &table->all);
}

const struct syscall *call_table_maker(const struct call_table *table, struct rng *rng, const struct resource *kind)
{
	return pick(table, rng, &table->makers[kind->id]);
}

const struct syscall *call_table_user(const struct call_table *table, struct rng *rng, const struct resource *kind)
{
	const struct id_list *chosen = NULL;
	uint64_t total = 0;

	for (const struct resource *level = kind; level; level = level->parent) {
		const struct id_list *users = &table->users[level->id];
		uint64_t weight = MIN(users->count, MAX_COUNTED_USERS) * (level == kind ? 5 : level->parent ? 3 : 1);

		total += weight;
		if (rng_below(rng, total) < weight)
			chosen = users;
	}
	return pick(table, rng, chosen);
}

const struct syscall *call_table_own_user(const struct call_table *table, struct rng *rng, const struct resource *kind)
{
	while (kind->parent && !table->users[kind->id].count)
		kind = kind->parent;
	return pick(table, rng, &table->users[kind->id]);
}

const struct syscall *call_table_relative(const struct call_table *table, struct rng *rng, const struct syscall *call)
{
	const struct id_list *topics = &table->topics_of[call->id];

	return topics->count ? pick(table, rng, &table->topics[topics->ids[rng_below(rng, topics->count)]]) : NULL;
}

void call_table_set_glob(struct call_table *table, const char *pattern, const char *const *paths, size_t count)
{
	struct glob glob = { .pattern = arena_strdup(&table->glob_text, pattern),
			     .paths = arena_array(&table->glob_text, count, sizeof(*glob.paths)),
			     .count = count };

	for (size_t i = 0; i < count; i++)
		glob.paths[i] =
			(struct bytes){ (uint8_t *)arena_strdup(&table->glob_text, paths[i]), strlen(paths[i]) };
	PUSH(table->globs, table->nglobs, glob);
}

struct bytes call_table_glob(const struct call_table *table, struct rng *rng, const char *pattern)
{
	for (size_t i = table->nglobs; i--;) {
		const struct glob *glob = &table->globs[i];

		if (strcmp(glob->pattern, pattern) == 0)
			return glob->count ? glob->paths[rng_below(rng, glob->count)] : (struct bytes){ 0 };
	}
	return (struct bytes){ 0 };
}
