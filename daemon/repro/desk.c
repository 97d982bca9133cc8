#include "daemon/repro/desk.h"

#include "base/clock.h"
#include "base/lock.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/repro/recipe.h"

/* A search that finds nothing is made again from a later crash, up to this many times in all. */
#define MAX_ATTEMPTS 3

struct entry {
	int64_t bug;
	json_t *repro;
	uint64_t queued_ms, reproduced_ms;
	unsigned workers;
	bool shelved;
};

struct desk {
	struct store *store;
	pthread_mutex_t lock;
	struct entry *entries;
	size_t count;
	unsigned seats, busy;
	json_t *stand_ins; /* by kernel, then by model: how many are seated, if any */
};

static json_t *reproducer_of(const struct entry *entry)
{
	json_t *reproducer = json_object_get(entry->repro, "reproducer");

	return json_is_object(reproducer) ? reproducer : NULL;
}

static bool is_requested(const struct entry *entry)
{
	return field_is_true(entry->repro, "requested");
}

static void save(struct desk *desk, const struct entry *entry)
{
	store_put_repro(desk->store, entry->bug, entry->repro);
}

/* Drops the replays whose key has that text, and says whether there were any. */
static bool drop_replays(struct entry *entry, const char *key, const char *text)
{
	json_t *replays = json_object_get(entry->repro, "replays");
	size_t before = json_array_size(replays);

	for (size_t i = before; i-- > 0;)
		if (field_is(json_array_get(replays, i), key, text))
			json_array_remove(replays, i);
	return json_array_size(replays) != before;
}

static void requeue(struct desk *desk, struct entry *entry)
{
	bool running = field_is(entry->repro, "state", "running");

	if (!drop_replays(entry, "result", "running") && !running && !is_requested(entry))
		return;
	if (running)
		json_set_text(entry->repro, "state", "queued");
	json_object_set_new(entry->repro, "requested", json_false());
	save(desk, entry);
}

struct desk *desk_open(struct store *store, struct error *err)
{
	json_auto_t *rows = store_get_repros(store, err);
	json_t *row;
	size_t i;

	if (!rows)
		return NULL;
	struct desk *desk = xmalloc(sizeof(*desk));

	*desk = (struct desk){ .store = store, .lock = PTHREAD_MUTEX_INITIALIZER, .stand_ins = json_object() };
	json_array_foreach(rows, i, row) {
		struct entry entry = {
			.bug = field_integer(row, "bug"),
			.repro = json_incref(json_object_get(row, "repro")),
		};

		entry.queued_ms = clock_ms();
		requeue(desk, &entry);
		PUSH(desk->entries, desk->count, entry);
	}
	return desk;
}

void desk_close(struct desk *desk)
{
	if (!desk)
		return;
	for (size_t i = 0; i < desk->count; i++)
		json_decref(desk->entries[i].repro);
	json_decref(desk->stand_ins);
	free(desk->entries);
	free(desk);
}

static struct entry *find(const struct desk *desk, int64_t bug)
{
	for (size_t i = 0; i < desk->count; i++)
		if (desk->entries[i].bug == bug)
			return &desk->entries[i];
	return NULL;
}

static struct entry *find_or_add(struct desk *desk, int64_t bug)
{
	struct entry *found = find(desk, bug);

	if (found)
		return found;
	struct entry entry = {
		.bug = bug,
		.repro = json_pack("{s:s, s:b, s:i, s:n, s:[]}", "state", "done", "requested", false, "attempts", 0,
				   "reproducer", "replays"),
	};

	PUSH(desk->entries, desk->count, entry);
	return &desk->entries[desk->count - 1];
}

static json_int_t attempts_of(const struct entry *entry)
{
	return field_integer(entry->repro, "attempts");
}

static void queue(struct entry *entry, const char *model, const char *kernel)
{
	json_int_t attempts = attempts_of(entry) + field_is(entry->repro, "state", "done");

	json_object_update_new(entry->repro,
			       json_pack("{s:s, s:I, s:o, s:o, s:n, s:n, s:n, s:n, s:f, s:i, s:n}", "state", "queued",
					 "attempts", attempts, "model", json_text(model), "kernel", json_text(kernel),
					 "board", "stage", "result", "note", "seconds", 0.0, "boots", 0, "progress"));
	json_object_del(entry->repro, "rehearsal");
	entry->queued_ms = clock_ms();
}

void desk_note_crash(struct desk *desk, int64_t bug, const struct applicant *crashed)
{
	LOCKED(&desk->lock);
	struct entry *entry = find_or_add(desk, bug);
	bool again =
		field_is(entry->repro, "state", "done") && !reproducer_of(entry) && attempts_of(entry) < MAX_ATTEMPTS;
	/* The model or the kernel that it waits for may never be fuzzed again. Its progress moves with it. */
	bool moves = field_is(entry->repro, "state", "queued") && !is_requested(entry);

	if (again) {
		queue(entry, crashed->model, crashed->kernel);
	} else if (moves) {
		json_set_text(entry->repro, "model", crashed->model);
		json_set_text(entry->repro, "kernel", crashed->kernel);
	} else if (crashed->trial_build == field_integer(entry->repro, "trial_build")) {
		return;
	}
	json_object_set_new(entry->repro, "trial_build", json_integer(crashed->trial_build));
	save(desk, entry);
}

void desk_shelve(struct desk *desk, int64_t bug, bool shelved)
{
	LOCKED(&desk->lock);
	struct entry *entry = shelved ? find_or_add(desk, bug) : find(desk, bug);

	if (entry)
		entry->shelved = shelved;
}

bool desk_is_shelved(struct desk *desk, int64_t bug)
{
	LOCKED(&desk->lock);
	const struct entry *entry = find(desk, bug);

	return entry && entry->shelved;
}

void desk_request(struct desk *desk, int64_t bug, const char *model, const char *kernel)
{
	LOCKED(&desk->lock);
	struct entry *entry = find_or_add(desk, bug);
	bool resumes = field_is(entry->repro, "state", "queued") && field_is(entry->repro, "model", model) &&
		       field_is(entry->repro, "kernel", kernel);

	if (!resumes && !field_is(entry->repro, "state", "running"))
		queue(entry, model, kernel);
	json_object_set_new(entry->repro, "requested", json_true());
	json_object_set_new(entry->repro, "note", json_null());
	save(desk, entry);
}

int64_t desk_next_request(struct desk *desk, int64_t after)
{
	int64_t next = 0;

	LOCKED(&desk->lock);
	for (size_t i = 0; i < desk->count; i++) {
		const struct entry *entry = &desk->entries[i];

		if (is_requested(entry) && entry->bug > after && (!next || entry->bug < next))
			next = entry->bug;
	}
	return next;
}

bool desk_is_busy(struct desk *desk, int64_t bug)
{
	LOCKED(&desk->lock);
	return find(desk, bug)->workers;
}

void desk_end_request(struct desk *desk, int64_t bug, const char *note)
{
	LOCKED(&desk->lock);
	struct entry *entry = find(desk, bug);

	if (entry->workers)
		return;
	json_object_set_new(entry->repro, "requested", json_false());
	if (note)
		json_set_text(entry->repro, "note", note);
	save(desk, entry);
}

void desk_count_seat(struct desk *desk, int change)
{
	LOCKED(&desk->lock);
	desk->seats += change;
}

void desk_count_stand_in(struct desk *desk, const char *model, const char *kernel, int change)
{
	LOCKED(&desk->lock);
	if (!json_object_get(desk->stand_ins, kernel))
		json_object_set_new(desk->stand_ins, kernel, json_object());
	json_t *models = json_object_get(desk->stand_ins, kernel);
	json_int_t count = field_integer(models, model) + change;

	if (count)
		json_object_set_new(models, model, json_integer(count));
	else
		json_object_del(models, model);
}

/* The models of emulated boards that a search is still waiting for, or NULL. */
static const json_t *awaited_stand_ins(const struct desk *desk, const struct entry *entry)
{
	const json_t *models = json_object_get(desk->stand_ins, field_text(entry->repro, "kernel"));
	bool is_new = field_is(entry->repro, "state", "queued") && !field_is_true(entry->repro, "requested") &&
		      !json_object_get(entry->repro, "rehearsal") &&
		      !json_is_object(json_object_get(entry->repro, "progress")) &&
		      clock_ms() - entry->queued_ms < DESK_REHEARSAL_MS;

	return is_new && json_object_size(models) && !json_object_get(models, field_text(entry->repro, "model"))
		       ? models
		       : NULL;
}

static bool wants_rehearsal(const struct desk *desk, const struct entry *entry, const struct applicant *applicant)
{
	return !entry->workers && field_is(entry->repro, "kernel", applicant->kernel) &&
	       json_object_get(awaited_stand_ins(desk, entry), applicant->model);
}

static bool wants_search(const struct entry *entry, const struct applicant *applicant)
{
	return field_is(entry->repro, "state", "queued") && !entry->workers &&
	       field_is(entry->repro, "model", applicant->model) &&
	       (!applicant->kernel || field_is(entry->repro, "kernel", applicant->kernel));
}

static bool wants_replay(const struct entry *entry, const struct applicant *applicant)
{
	const json_t *reproducer = reproducer_of(entry), *replay;
	size_t i;

	if (!field_is(entry->repro, "state", "done") || !reproducer || field_is(reproducer, "model", applicant->model))
		return false;
	json_array_foreach(json_object_get(entry->repro, "replays"), i, replay)
		if (field_is(replay, "model", applicant->model))
			return false;
	return true;
}

bool desk_wants(struct desk *desk, int64_t bug, const char *model, char **kernel, bool *replay)
{
	const struct applicant any_kernel = { .model = model };

	LOCKED(&desk->lock);
	const struct entry *entry = find(desk, bug);

	*replay = wants_replay(entry, &any_kernel);
	if (!*replay && !wants_search(entry, &any_kernel))
		return false;
	*kernel = xstrdup(field_text(entry->repro, "kernel"));
	return true;
}

/* 0 where the entry has nothing for the board. */
static unsigned urgency(const struct desk *desk, const struct entry *entry, const struct applicant *applicant)
{
	bool searches = awaited_stand_ins(desk, entry) ? wants_rehearsal(desk, entry, applicant)
						       : wants_search(entry, applicant);
	unsigned kind = searches ? 2 : wants_replay(entry, applicant);

	if (is_requested(entry))
		return kind ? kind + 2 : 0;
	/* What a working tree shows, or fails to show, must not go on record for other builds. */
	if (entry->shelved || applicant->trial_build != field_integer(entry->repro, "trial_build"))
		return 0;
	return 100 * desk->busy < applicant->share * desk->seats ? kind : 0;
}

bool desk_take(struct desk *desk, const struct applicant *applicant, struct task *task)
{
	struct entry *entry = NULL;
	unsigned most = 0;

	LOCKED(&desk->lock);
	for (size_t i = 0; i < desk->count; i++) {
		unsigned own = urgency(desk, &desk->entries[i], applicant);

		entry = own > most ? &desk->entries[i] : entry;
		most = MAX(most, own);
	}
	if (!entry)
		return false;
	*task = (struct task){ entry->bug, wants_replay(entry, applicant), .requested = is_requested(entry) };
	task->rehearsal = !task->replay && !wants_search(entry, applicant);
	if (task->replay)
		json_array_append_new(json_object_get(entry->repro, "replays"),
				      json_pack("{s:o, s:o, s:s}", "model", json_text(applicant->model), "board",
						json_text(applicant->board), "result", "running"));
	else
		json_set_text(entry->repro, "state", "running");
	task->repro = json_deep_copy(entry->repro);
	/* So that the task knows its own replay. */
	json_set_text(task->repro, "model", applicant->model);
	entry->workers++;
	desk->busy++;
	save(desk, entry);
	return true;
}

void desk_update(struct desk *desk, const struct task *task, json_t *changes)
{
	LOCKED(&desk->lock);
	struct entry *entry = find(desk, task->bug);
	const json_t *old = reproducer_of(entry), *new = json_object_get(changes, "reproducer");

	if (field_is(old, "kind", "c") && field_is(new, "kind", "program")) {
		json_object_del(changes, "reproducer");
	} else if (new) {
		json_array_clear(json_object_get(entry->repro, "replays"));
		entry->reproduced_ms = old ? entry->reproduced_ms : clock_ms();
	}
	json_object_update_new(entry->repro, changes);
	save(desk, entry);
}

void desk_give_back(struct desk *desk, struct task *task, bool finished, json_t *replay)
{
	LOCKED(&desk->lock);
	struct entry *entry = find(desk, task->bug);

	if (task->replay)
		drop_replays(entry, "model", field_text(task->repro, "model"));
	else
		json_set_text(entry->repro, "state", finished ? "done" : "queued");
	if (replay)
		json_array_append_new(json_object_get(entry->repro, "replays"), replay);
	entry->workers--;
	desk->busy--;
	save(desk, entry);
	json_decref(task->repro);
	*task = (struct task){ 0 };
}

const char *desk_reproducer(struct desk *desk, int64_t bug, uint64_t *since_ms)
{
	LOCKED(&desk->lock);
	const struct entry *entry = find(desk, bug);

	if (!entry || !reproducer_of(entry))
		return NULL;
	*since_ms = entry->reproduced_ms;
	return field_is(reproducer_of(entry), "kind", "c") ? "c" : "program";
}

struct prog *desk_trigger(struct desk *desk, int64_t bug, const struct sys *sys)
{
	SCOPED(pool_free) struct prog_pool pool = { 0 };
	SCOPED(recipe_free) struct recipe recipe = { 0 };
	struct error ignored;

	LOCKED(&desk->lock);
	const struct entry *entry = find(desk, bug);

	if (!entry || !reproducer_of(entry) ||
	    !recipe_parse(sys, field_text(reproducer_of(entry), "program"), &pool, &recipe, &ignored))
		return NULL;
	const struct prog *last = recipe.steps[recipe.nsteps - 1].prog;

	return prog_len(last) ? prog_clone(last) : NULL;
}
