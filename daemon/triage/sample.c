#include "daemon/triage/sample.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/data/pin.h"
#include "daemon/json.h"
#include "daemon/triage/timeline.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* A bug keeps samples of its first and its latest crashes, and counts the rest. */
#define FIRST_SAMPLES 3
#define LATEST_SAMPLES 5
#define MAX_LOG_BYTES (64 << 10)
#define DIGITS "0123456789"

json_t *sample_json_of(const struct strings *strings)
{
	json_t *array = json_array();

	for (size_t i = 0; i < strings->count; i++)
		json_array_append_new(array, json_text(strings->at[i]));
	return array;
}

struct strings sample_strings_of(const json_t *array)
{
	struct strings strings = { 0 };
	const json_t *item;
	size_t i;

	json_array_foreach(array, i, item)
		if (json_is_string(item))
			PUSH(strings.at, strings.count, xstrdup(json_string_value(item)));
	return strings;
}

static char *copy_text(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static struct crash *copy_report(const struct crash *crash)
{
	const struct crash copy = {
		.title = copy_text(crash->title),
		.kind = crash->kind,
		.corrupted = crash->corrupted,
		.guilty_file = copy_text(crash->guilty_file),
		.text = xstrdup(crash->text),
		.banner = copy_text(crash->banner),
	};

	return xmemdup(&copy, sizeof(copy));
}

static void name_missing_modules(const struct crash *crash, struct error *problem)
{
	problem->text[0] = '\0';
	if (crash->missing_modules.count)
		error_format(problem, ERROR_INPUT, "the kernel's files lack the module %s",
			     crash->missing_modules.at[0]);
}

static void describe_report(struct sample *sample, const struct crash *crash, const struct kit *harness,
			    const struct scene *scene, const char *state_dir)
{
	json_auto_t *details = json_object();
	struct error problem = { 0 };

	if (scene->origin)
		origin_describe(scene->origin, state_dir, crash->banner, details);
	/* Annotating changes the crash, which is the agent's. */
	struct crash *copy = copy_report(crash);

	strings_add_all(&copy->alt_titles, &crash->alt_titles);
	if (scene->origin && crash->title && strcmp(crash->kind, CRASH_OF_HARNESS) != 0 &&
	    origin_annotate(scene->origin, copy, &problem))
		name_missing_modules(copy, &problem);
	text_add_printable(&sample->report, copy->text, strlen(copy->text), true);
	json_set_text(details, "title", crash->title);
	json_set_text(details, "model", scene->model);
	json_set_text(details, "harness", harness ? harness->name : NULL);
	json_set_text(details, "banner", crash->banner);
	json_set_text(details, "syscall", crash->syscall);
	json_set_text(details, "guilty_file", copy->guilty_file);
	json_set_text(details, "unsymbolized", problem.text);
	json_object_set_new(details, "frames", sample_json_of(&crash->frames));
	json_object_set_new(details, "maintainers", sample_json_of(&copy->maintainers));
	json_object_set_new(details, "lists", sample_json_of(&copy->lists));
	sample->details = json_dumps(details, JSON_COMPACT);
	sample->guilty_file = copy_text(copy->guilty_file);
	sample->alt_titles = copy->alt_titles;
	copy->alt_titles = (struct strings){ 0 };
	crash_free(copy);
}

void sample_take(struct sample *sample, const struct incident *incident, const struct scene *scene,
		 const char *state_dir)
{
	const struct crash verdict = { .text = (char *)incident->detail };
	const struct crash *crash = incident->crash ? incident->crash : &verdict;

	*sample = (struct sample){ 0 };
	describe_report(sample, crash, incident->harness, scene, state_dir);
	text_add_printable_tail(&sample->log, incident->console, incident->console_len, MAX_LOG_BYTES, true);
	if (scene->culprit)
		prog_format(scene->culprit, &sample->program);
	if (incident->record) {
		const struct sys *sys = bugs_sys_of(incident, scene->sys);
		SCOPED(clues_freep)
		struct clues *clues = scene->culprit ? clues_new(sys, crash, scene->culprit) : NULL;

		timeline_export(incident, sys, clues, &sample->timeline);
	}
	sample->row = (struct sample_row){
		.campaign = scene->campaign,
		.board = scene->board,
		.kernel = scene->kernel,
		.identity = scene->identity,
		.corrupted = crash->corrupted,
		.in_tree = scene->in_tree,
		.report = buf_str(&sample->report),
		.log = buf_str(&sample->log),
		.program = scene->culprit ? buf_str(&sample->program) : NULL,
		.details = sample->details,
	};
}

void sample_free(struct sample *sample)
{
	buf_free(&sample->report);
	buf_free(&sample->log);
	buf_free(&sample->program);
	buf_free(&sample->timeline);
	strings_free(&sample->alt_titles);
	free(sample->details);
	free(sample->guilty_file);
}

static char *record_name(int64_t bug, uint64_t number)
{
	return xasprintf(SAMPLE_RECORDS_DIR "/bug%" PRId64 "-crash%" PRIu64 ".txt.zst", bug, number);
}

bool sample_read_record_name(const char *name, int64_t *bug, int64_t *number)
{
	const char *first = name + strcspn(name, DIGITS);
	char *rest;

	*bug = strtoll(first, &rest, 10);
	*number = strtoll(rest + strcspn(rest, DIGITS), NULL, 10);

	SCOPED(freep) char *expected = record_name(*bug, *number);

	return strcmp(basename(expected), name) == 0;
}

static bool write_record(const char *state_dir, const char *name, const struct buf *timeline, struct error *err)
{
	SCOPED(freep) char *dir = xasprintf("%s/" SAMPLE_RECORDS_DIR, state_dir);
	SCOPED(freep) char *path = xasprintf("%s/%s", state_dir, name);

	return file_make_dirs(dir, 0750, err) && file_write(path, timeline->data, timeline->len, 0640, err);
}

static void remove_record(const char *state_dir, int64_t bug, uint64_t number)
{
	SCOPED(freep) char *name = record_name(bug, number);
	SCOPED(freep) char *path = xasprintf("%s/%s", state_dir, name);

	unlink(path);
}

void sample_store(struct sample *sample, struct store *store, const char *state_dir, const struct bug_row *bug)
{
	SCOPED(freep) char *name = record_name(bug->id, bug->crashes);
	uint64_t replaces = bug->crashes > FIRST_SAMPLES + LATEST_SAMPLES ? bug->crashes - LATEST_SAMPLES : 0;
	struct sample_row row = sample->row;
	struct error err;

	row.number = bug->crashes;
	if (sample->timeline.len && write_record(state_dir, name, &sample->timeline, &err))
		row.record_file = name;
	else if (sample->timeline.len)
		log_error("bug %" PRId64 ": %s", bug->id, err.text);
	store_put_crash(store, bug, &row, replaces);
	if (!store_flush(store, &err))
		log_error("bug %" PRId64 ": %s", bug->id, err.text);
	else if (replaces && !data_is_pinned(state_dir))
		remove_record(state_dir, bug->id, replaces);
}
