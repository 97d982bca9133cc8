#include "daemon/triage/bugs.h"

#include "base/arena.h"
#include "base/lock.h"
#include "daemon/json.h"
#include "daemon/triage/sample.h"
#include "prog/input.h"

#include <fnmatch.h>
#include <string.h>

#define MAX_ALT_TITLES 16

/* The titles are syzbot's for the same situations. */
static const struct crash without_report[] = {
	[VERDICT_SILENT] = { .title = (char *)"no output from test machine", .kind = "hang" },
	[VERDICT_STUCK] = { .title = (char *)"test machine is not executing programs", .kind = "hang" },
	[VERDICT_RESET] = { .title = (char *)"unexpected kernel reboot", .kind = "reset" },
};
static const struct crash corrupted_report = { .title = (char *)"corrupted report", .kind = "corrupted" };

struct bug {
	struct bug_row row;  /* without its traits */
	struct crash traits; /* what crash_same_bug() and a search read; the title is the row's */
	int64_t duplicate_of;
};

struct bugs {
	struct store *store;
	const char *state_dir;
	const char *const *ignored;
	pthread_mutex_t lock;
	struct arena arena;
	struct bug *list; /* by id */
	size_t count;
};

static json_t *traits_of(const struct crash *crash)
{
	return json_pack("{s:o, s:o, s:o*}", "alt_titles", sample_json_of(&crash->alt_titles), "frames",
			 sample_json_of(&crash->frames), "guilty_file",
			 crash->guilty_file ? json_text(crash->guilty_file) : NULL);
}

static void add_bug(struct bugs *bugs, const struct bug_row *row, const json_t *traits)
{
	char *title = arena_strdup(&bugs->arena, row->title);
	const char *file = json_string_value(json_object_get(traits, "guilty_file"));
	const struct bug bug = {
		.row = { row->id, title, arena_strdup(&bugs->arena, row->kind), row->crashes, NULL },
		.traits = { .title = title,
			    .guilty_file = file ? arena_strdup(&bugs->arena, file) : NULL,
			    .alt_titles = sample_strings_of(json_object_get(traits, "alt_titles")),
			    .frames = sample_strings_of(json_object_get(traits, "frames")) },
	};

	PUSH(bugs->list, bugs->count, bug);
}

static void remember(void *ctx, const struct bug_row *row)
{
	json_auto_t *traits = json_loads(row->traits, 0, NULL);

	add_bug(ctx, row, traits);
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
	for (size_t i = 0; i < bugs->count; i++) {
		strings_free(&bugs->list[i].traits.alt_titles);
		strings_free(&bugs->list[i].traits.frames);
	}
	arena_free(&bugs->arena);
	free(bugs->list);
	free(bugs);
}

void bugs_set_ignored(struct bugs *bugs, const char *const *patterns)
{
	bugs->ignored = patterns;
}

size_t bugs_count(struct bugs *bugs)
{
	LOCKED(&bugs->lock);
	return bugs->count;
}

static const struct crash *crash_of(const struct incident *incident)
{
	if (incident->crash)
		return incident->crash;
	if (incident->verdict < ARRAY_LEN(without_report) && without_report[incident->verdict].title)
		return &without_report[incident->verdict];
	return NULL;
}

const char *bugs_title_of(const struct incident *incident)
{
	const struct crash *crash = crash_of(incident);

	return crash ? crash->title : NULL;
}

const struct sys *bugs_sys_of(const struct incident *incident, const struct sys *descriptions)
{
	return incident->harness ? input_sys(incident->harness->arch) : descriptions;
}

/* A title that was pasted as it is may have brackets. */
static bool is_ignored(const struct bugs *bugs, const char *title)
{
	for (const char *const *pattern = bugs->ignored; pattern && *pattern; pattern++)
		if (strcmp(*pattern, title) == 0 || fnmatch(*pattern, title, 0) == 0)
			return true;
	return false;
}

bool bugs_ignores(const struct bugs *bugs, const struct incident *incident)
{
	const struct crash *crash = crash_of(incident);

	for (size_t i = 0; crash && i < crash->alt_titles.count; i++)
		if (is_ignored(bugs, crash->alt_titles.at[i]))
			return true;
	return crash && is_ignored(bugs, crash->title);
}

/* The bug with that very title comes before the oldest that is merely the same. */
static struct bug *find(const struct bugs *bugs, const struct crash *crash)
{
	for (size_t i = 0; i < bugs->count; i++)
		if (strcmp(bugs->list[i].row.title, crash->title) == 0)
			return &bugs->list[i];
	for (size_t i = 0; i < bugs->count; i++)
		if (crash_same_bug(&bugs->list[i].traits, crash))
			return &bugs->list[i];
	return NULL;
}

int64_t bugs_match(struct bugs *bugs, const struct incident *incident)
{
	const struct crash *crash = crash_of(incident);

	LOCKED(&bugs->lock);
	const struct bug *bug = crash ? find(bugs, crash) : NULL;

	return bug ? bug->row.id : 0;
}

static int compare_id(const void *id, const void *bug)
{
	int64_t a = *(const int64_t *)id, b = ((const struct bug *)bug)->row.id;

	return (a > b) - (a < b);
}

static struct bug *find_id(const struct bugs *bugs, int64_t id)
{
	return bugs->count ? bsearch(&id, bugs->list, bugs->count, sizeof(*bugs->list), compare_id) : NULL;
}

void bugs_set_duplicate(struct bugs *bugs, int64_t id, int64_t original)
{
	LOCKED(&bugs->lock);
	struct bug *bug = find_id(bugs, id);

	if (bug)
		bug->duplicate_of = original;
}

int64_t bugs_original(struct bugs *bugs, int64_t id)
{
	LOCKED(&bugs->lock);
	for (const struct bug *bug; (bug = find_id(bugs, id)) && bug->duplicate_of;)
		id = bug->duplicate_of;
	return id;
}

const char *bugs_title(struct bugs *bugs, int64_t id)
{
	LOCKED(&bugs->lock);
	const struct bug *bug = find_id(bugs, id);

	return bug ? bug->row.title : NULL;
}

static void learn_title(struct crash *traits, const char *title)
{
	struct strings *known = &traits->alt_titles;

	if (strcmp(traits->title, title) != 0 && !strings_contain(known, title) && known->count < MAX_ALT_TITLES)
		PUSH(known->at, known->count, xstrdup(title));
}

/* A damaged report may carry a wrong title, so it joins a known bug but founds none. */
static struct bug *bug_of(struct bugs *bugs, const struct crash *crash)
{
	if (crash->corrupted && !find(bugs, crash))
		crash = &corrupted_report;
	struct bug *bug = find(bugs, crash);

	if (bug) {
		if (crash->corrupted)
			return bug;
		learn_title(&bug->traits, crash->title);
		if (crash->guilty_file && !bug->traits.guilty_file)
			bug->traits.guilty_file = arena_strdup(&bugs->arena, crash->guilty_file);
		return bug;
	}
	json_auto_t *traits = traits_of(crash);
	int64_t id = bugs->count ? bugs->list[bugs->count - 1].row.id + 1 : 1;

	add_bug(bugs, &(struct bug_row){ .id = id, .title = crash->title, .kind = crash->kind }, traits);
	return &bugs->list[bugs->count - 1];
}

bool bugs_file(struct bugs *bugs, const struct incident *incident, const struct scene *scene, struct filing *filing)
{
	const struct crash *crash = crash_of(incident);
	SCOPED(sample_free) struct sample sample = { 0 };

	if (!crash || bugs_ignores(bugs, incident))
		return false;
	sample_take(&sample, incident, scene, bugs->state_dir);

	struct crash annotated = *crash;

	annotated.alt_titles = sample.alt_titles;
	annotated.guilty_file = sample.guilty_file;

	LOCKED(&bugs->lock);
	struct bug *bug = bug_of(bugs, &annotated);
	json_auto_t *traits = traits_of(&bug->traits);
	SCOPED(freep) char *traits_text = json_dumps(traits, JSON_COMPACT);

	bug->row.crashes++;

	struct bug_row row = bug->row;

	row.traits = traits_text;
	sample_store(&sample, bugs->store, bugs->state_dir, &row);
	*filing = (struct filing){ row.id,
				   row.title,
				   scene->board,
				   .is_first = row.crashes == 1,
				   .is_new = row.crashes == 1,
				   .is_clean = !crash->corrupted };
	return true;
}
