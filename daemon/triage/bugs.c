#include "daemon/triage/bugs.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "daemon/triage/timeline.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

/* A bug keeps samples of its first and its latest crashes, and counts the rest. */
#define FIRST_SAMPLES 3
#define LATEST_SAMPLES 5
#define MAX_LOG_BYTES (64 << 10)
#define RECORDS_DIR "records"

/* The titles are syzbot's for the same situations. */
static const struct bug_row without_report[] = {
	[VERDICT_SILENT] = { .title = "no output from test machine", .kind = "hang" },
	[VERDICT_STUCK] = { .title = "test machine is not executing programs", .kind = "hang" },
	[VERDICT_RESET] = { .title = "unexpected kernel reboot", .kind = "reset" },
};
static const struct bug_row corrupted_report = { .title = "corrupted report", .kind = "corrupted" };

struct bugs {
	struct store *store;
	const char *state_dir;
	pthread_mutex_t lock;
	struct arena arena;
	struct bug_row *rows;
	size_t count;
	struct map by_title; /* a title's hash to its index in rows */
	int64_t last_id;
};

static uint64_t hash_title(const char *title)
{
	return XXH3_64bits(title, strlen(title));
}

static struct bug_row *find(const struct bugs *bugs, const char *title)
{
	const uint64_t *index = map_find(&bugs->by_title, hash_title(title));

	return index ? &bugs->rows[*index] : NULL;
}

static void remember(void *ctx, const struct bug_row *row)
{
	struct bugs *bugs = ctx;
	struct bug_row copy = *row;

	copy.title = arena_strdup(&bugs->arena, row->title);
	copy.kind = arena_strdup(&bugs->arena, row->kind);
	*map_put(&bugs->by_title, hash_title(row->title)) = bugs->count;
	PUSH(bugs->rows, bugs->count, copy);
	bugs->last_id = MAX(bugs->last_id, row->id);
}

struct bugs *bugs_open(struct store *store, const char *state_dir, struct error *err)
{
	struct bugs *bugs = xmalloc(sizeof(*bugs));

	*bugs = (struct bugs){ .store = store, .state_dir = state_dir, .lock = PTHREAD_MUTEX_INITIALIZER };
	if (store_each_bug(store, remember, bugs, err))
		return bugs;
	bugs_close(bugs);
	return NULL;
}

void bugs_close(struct bugs *bugs)
{
	if (!bugs)
		return;
	arena_free(&bugs->arena);
	map_free(&bugs->by_title);
	free(bugs->rows);
	free(bugs);
}

size_t bugs_count(struct bugs *bugs)
{
	LOCKED(&bugs->lock);
	return bugs->count;
}

static bool accuses_kernel(const struct incident *incident)
{
	return incident->crash ||
	       (incident->verdict < ARRAY_LEN(without_report) && without_report[incident->verdict].title);
}

/* A damaged report may carry a wrong title, so it joins a known bug but founds none. */
static struct bug_row *bug_of(struct bugs *bugs, const struct incident *incident)
{
	const struct crash *crash = incident->crash;
	struct bug_row row = crash ? (struct bug_row){ .title = crash->title, .kind = crash->kind }
				   : without_report[incident->verdict];

	if (crash && crash->corrupted && !find(bugs, row.title))
		row = corrupted_report;
	if (find(bugs, row.title))
		return find(bugs, row.title);
	row.id = bugs->last_id + 1;
	remember(bugs, &row);
	return &bugs->rows[bugs->count - 1];
}

static char *record_name(int64_t bug, uint64_t number)
{
	return xasprintf(RECORDS_DIR "/bug%" PRId64 "-crash%" PRIu64 ".txt.zst", bug, number);
}

static bool write_record(const struct bugs *bugs, const char *name, const struct buf *timeline, struct error *err)
{
	SCOPED(freep) char *dir = xasprintf("%s/" RECORDS_DIR, bugs->state_dir);
	SCOPED(freep) char *path = xasprintf("%s/%s", bugs->state_dir, name);

	return file_make_dirs(dir, 0755, err) && file_write(path, timeline->data, timeline->len, 0644, err);
}

static void remove_record(const struct bugs *bugs, int64_t bug, uint64_t number)
{
	SCOPED(freep) char *name = record_name(bug, number);
	SCOPED(freep) char *path = xasprintf("%s/%s", bugs->state_dir, name);

	unlink(path);
}

static void add_console_tail(struct buf *out, const struct incident *incident)
{
	SCOPED(buf_free) struct buf tail = { 0 };
	size_t len = MIN(incident->console_len, MAX_LOG_BYTES);

	for (size_t i = incident->console_len - len; i < incident->console_len; i++)
		if (incident->console[i] != '\r')
			buf_putc(&tail, incident->console[i]);
	text_add_printable(out, tail.data, tail.len, true);
}

static void store_sample(struct bugs *bugs, const struct bug_row *bug, struct sample_row sample,
			 const struct buf *timeline)
{
	SCOPED(freep) char *name = record_name(bug->id, bug->crashes);
	uint64_t replaces = bug->crashes > FIRST_SAMPLES + LATEST_SAMPLES ? bug->crashes - LATEST_SAMPLES : 0;
	struct error err;

	sample.number = bug->crashes;
	if (timeline->len && write_record(bugs, name, timeline, &err))
		sample.record_file = name;
	else if (timeline->len)
		log_error("bug %" PRId64 ": %s", bug->id, err.text);
	store_put_crash(bugs->store, bug, &sample, replaces);
	if (!store_flush(bugs->store, &err))
		log_error("bug %" PRId64 ": %s", bug->id, err.text);
	else if (replaces)
		remove_record(bugs, bug->id, replaces);
}

bool bugs_file(struct bugs *bugs, const struct incident *incident, const struct scene *scene, struct filing *filing)
{
	SCOPED(buf_free) struct buf report = { 0 };
	SCOPED(buf_free) struct buf console = { 0 };
	SCOPED(buf_free) struct buf program = { 0 };
	SCOPED(buf_free) struct buf timeline = { 0 };

	if (!accuses_kernel(incident))
		return false;
	const char *text = incident->crash ? incident->crash->text : incident->detail;

	text_add_printable(&report, text, strlen(text), true);
	add_console_tail(&console, incident);
	if (scene->culprit)
		prog_format(scene->culprit, &program);
	if (incident->record)
		timeline_export(incident, scene->sys, &timeline);

	const struct sample_row sample = {
		.campaign = scene->campaign,
		.board = scene->board,
		.kernel = scene->kernel,
		.identity = scene->identity,
		.corrupted = incident->crash && incident->crash->corrupted,
		.report = buf_str(&report),
		.log = buf_str(&console),
		.program = scene->culprit ? buf_str(&program) : NULL,
	};

	LOCKED(&bugs->lock);
	struct bug_row *bug = bug_of(bugs, incident);

	bug->crashes++;
	store_sample(bugs, bug, sample, &timeline);
	*filing = (struct filing){ .bug = bug->id, .title = bug->title, .is_new = bug->crashes == 1 };
	return true;
}
