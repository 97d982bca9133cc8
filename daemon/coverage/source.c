#include "daemon/coverage/source.h"

#include "daemon/coverage/atlas.h"
#include "daemon/coverage/source_text.h"
#include "daemon/coverage/source_view.h"
#include "daemon/fields.h"
#include "daemon/fuzz/signal.h"
#include "daemon/json.h"
#include "daemon/lab_state.h"
#include "daemon/posting.h"

#include <stdatomic.h>
#include <string.h>

#define MAX_PROGRAMS 10
#define MAX_WAITING 8

/* This bounds the memory that requests can take, and MAX_WAITING the threads that a new build's map can tie up. */
static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint waiting;

struct survey {
	bool has_turn;
	const struct kernel_config *kernel;
	const char *path;
	struct atlas atlas;
	bool *covered;		       /* for each block */
	size_t first_block, end_block; /* those of the marks lie between them */
	size_t entries;
	struct signal of_line; /* the blocks whose witnesses are wanted */
	json_t *programs;
};

static void survey_free(struct survey *survey)
{
	atlas_close(&survey->atlas);
	free(survey->covered);
	signal_free(&survey->of_line);
	json_decref(survey->programs);
	if (survey->has_turn)
		pthread_mutex_unlock(&one_at_a_time);
}

static bool take_turn(struct survey *survey, struct error *err)
{
	survey->has_turn = ++waiting <= MAX_WAITING && pthread_mutex_lock(&one_at_a_time) == 0;
	waiting--;
	return survey->has_turn ||
	       error_set(err, ERROR_LAB, "%d requests for source coverage are waiting already; try again", MAX_WAITING);
}

static bool read_map(struct survey *survey, struct lab *lab, const struct source_query *query, struct error *err)
{
	survey->path = query->path ? query->path : "";
	survey->kernel = config_find_kernel(lab_config(lab), query->kernel, err);
	if (!survey->kernel || !take_turn(survey, err) || !atlas_open(&survey->atlas, lab, survey->kernel, err))
		return false;
	atlas_narrow(&survey->atlas, survey->path);
	return survey->atlas.map.nmarks ||
	       error_set(err, ERROR_INPUT,
			 "kernel %s has no instrumented code in '%.200s' (a path starts at the top of its tree)",
			 survey->kernel->name, survey->path);
}

static bool is_one_file(const struct survey *survey)
{
	const struct source_map *map = &survey->atlas.map;
	const char *rest = source_path_rest(survey->path, map->names + map->marks[0].file);

	return source_map_end_of_file(map, 0) == map->nmarks && rest && !*rest;
}

static bool narrow_to_line(struct survey *survey, unsigned line, struct error *err)
{
	struct source_map *map = &survey->atlas.map;
	SCOPED(freep) uint64_t *elements = NULL;
	size_t count = 0;
	unsigned before = 0;

	if (!is_one_file(survey))
		return error_set(err, ERROR_INPUT, "a line needs the path of one file, and '%.200s' is not that",
				 survey->path);
	for (size_t i = 0; i < map->nmarks && map->marks[i].line <= line; i++) {
		before = map->marks[i].line;
		if (before == line) {
			map->marks[count] = map->marks[i];
			PUSH(elements, count, map->blocks[map->marks[i].block]);
		}
	}
	if (!elements)
		return error_set(err, ERROR_INPUT, "no block begins at line %u of %.200s; the %s is at line %u", line,
				 survey->path, before ? "last before it" : "first",
				 before ? before : map->marks[0].line);
	map->nmarks = count;
	survey->of_line = signal_from(elements, count);
	return true;
}

static int compare_elements(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static void add_entry(void *ctx, const struct corpus_row *row)
{
	struct survey *survey = ctx;
	const struct source_map *map = &survey->atlas.map;
	SCOPED(signal_free) struct signal signal = { 0 };

	if (!signal_decode(row->signal, row->signal_len, &signal))
		return;
	survey->entries++;
	for (size_t i = 0; i < signal.len; i++) {
		if (signal.elements[i] < map->blocks[survey->first_block] ||
		    signal.elements[i] > map->blocks[survey->end_block - 1])
			continue;
		const uint64_t *block =
			bsearch(&signal.elements[i], map->blocks + survey->first_block,
				survey->end_block - survey->first_block, sizeof(*block), compare_elements);

		if (block)
			survey->covered[block - map->blocks] = true;
	}
	if (json_array_size(survey->programs) < MAX_PROGRAMS && signal_overlaps(&signal, &survey->of_line))
		json_array_append_new(survey->programs, json_string(row->program));
}

static bool read_corpus(struct survey *survey, struct lab *lab, struct error *err)
{
	const struct source_map *map = &survey->atlas.map;

	survey->first_block = map->nblocks;
	for (const struct mark *mark = map->marks; mark < map->marks + map->nmarks; mark++) {
		survey->first_block = MIN(survey->first_block, mark->block);
		survey->end_block = MAX(survey->end_block, mark->block + 1);
	}
	survey->covered = xcalloc(map->nblocks, sizeof(*survey->covered));
	survey->programs = json_array();
	return store_each_entry(lab->store, map->names + map->identity, add_entry, survey, err);
}

static bool parse_unit(const char *name, enum source_unit *unit, struct error *err)
{
	for (*unit = 0; *unit < SOURCE_UNITS; ++*unit)
		if (name && strcmp(name, source_unit_names[*unit]) == 0)
			return true;
	return !name || error_set(err, ERROR_INPUT, "by: '%.80s' is not folder, file, function or line", name);
}

json_t *source_coverage(struct lab *lab, const struct source_query *query, struct error *err)
{
	SCOPED(survey_free) struct survey survey = { 0 };
	enum source_unit unit;

	if (!parse_unit(query->by, &unit, err) || !read_map(&survey, lab, query, err) ||
	    (query->line && !narrow_to_line(&survey, query->line, err)) || !read_corpus(&survey, lab, err))
		return NULL;
	if (!query->by)
		unit = query->line ? SOURCE_LINE : is_one_file(&survey) ? SOURCE_FUNCTION : SOURCE_FOLDER;

	const struct source_view view = { &survey.atlas.map, survey.path, survey.covered };
	json_auto_t *result =
		json_pack("{s:s, s:s, s:I, s:o, s:s, s:O}", "kernel", survey.kernel->name, "build_id",
			  survey.atlas.map.names + survey.atlas.map.build_id, "entries", (json_int_t)survey.entries,
			  "path", json_text(query->path), "by", source_unit_names[unit], "programs", survey.programs);

	return source_view_tabulate(&view, unit, result, err) ? json_incref(result) : NULL;
}

bool source_lcov(struct lab *lab, const struct source_query *query, struct buf *out, struct error *err)
{
	SCOPED(survey_free) struct survey survey = { 0 };

	if (!read_map(&survey, lab, query, err) || !read_corpus(&survey, lab, err))
		return false;
	source_view_lcov(&(struct source_view){ &survey.atlas.map, survey.path, survey.covered },
			 field_text(survey.atlas.places, "objects"), out);
	return true;
}

json_t *source_file(struct lab *lab, const struct source_query *query, struct error *err)
{
	SCOPED(survey_free) struct survey survey = { 0 };
	const struct source_map *map = &survey.atlas.map;
	SCOPED(buf_free) struct buf text = { 0 };
	struct error missing;

	if (!read_map(&survey, lab, query, err))
		return NULL;
	if (!is_one_file(&survey)) {
		error_format(err, ERROR_INPUT, "'%.200s' is not the path of one file", survey.path);
		return NULL;
	}
	const char *name = map->names + map->marks[0].file;
	bool found = source_text_read(name, map->names, survey.atlas.places, &text, &missing);

	return json_pack("{s:s, s:o, s:s?, s:o}", "kernel", survey.kernel->name, "path", json_text(name), "text",
			 found ? buf_str(&text) : NULL, "missing", json_text(found ? NULL : missing.text));
}
