/* Bugs, a real git history and builds of it, for tests of a bug's life that need no board. */
#ifndef TESTS_DAEMON_LIFE_LAB_H
#define TESTS_DAEMON_LIFE_LAB_H

#include "daemon/fields.h"
#include "daemon/life/life.h"
#include "daemon/store/life_rows.h"
#include "tests/support/background.h"
#include "tests/support/toy.h"

#include <stdio.h>

#define FIX_TITLE "cam: don't free \"$frame\" twice"

/* One line of history, oldest first. REBASED follows UNRELATED. PREBUILT stands for a kernel without any. */
enum commit { BUGGY, UNRELATED, FIX, LATER, REVERT, REBASED, COMMITS, PREBUILT };

static struct {
	char hashes[COMMITS][41];
	struct toy *toy;
	struct triage triage;
	int64_t builds, campaign, retested;
	json_t *bug; /* the last that was read */
} the;

struct test_build {
	struct kernel_build build;
	struct build_part part;
	char identity[24];
};

static inline int life_lab_make_history(void **state)
{
	static const char *const titles[] = { "cam: add frames", "doc: a typo", FIX_TITLE,
					      "cam: tidy",	 "Revert it",	"cam: other work" };
	const char *dir = test_path("repository");

	assert_int_equal(test_run(NULL, (const char *const[]){ "git", "init", "-q", dir, NULL }).status, 0);
	for (size_t i = 0; i < COMMITS; i++) {
		const char *const commit[] = { "git",
					       "-C",
					       dir,
					       "-c",
					       "user.name=A",
					       "-c",
					       "user.email=a@example.org",
					       "commit",
					       "--allow-empty",
					       "-qm",
					       titles[i],
					       NULL };
		const char *const branch[] = { "git", "-C", dir, "checkout", "-qb", "rebased", the.hashes[UNRELATED],
					       NULL };

		if (i == REBASED)
			assert_int_equal(test_run(NULL, branch).status, 0);
		assert_int_equal(test_run(NULL, commit).status, 0);
		memcpy(the.hashes[i],
		       test_run(NULL, (const char *const[]){ "git", "-C", dir, "rev-parse", "HEAD", NULL }).out, 40);
	}
	return 0;
}

static inline void life_lab_open(void)
{
	struct triage *triage = &the.triage;
	struct error err;

	assert_ok(triage->bugs = bugs_open(the.toy->store, the.toy->dir, &err), &err);
	assert_ok(triage->desk = desk_open(the.toy->store, &err), &err);
	assert_ok(triage->life = life_open(the.toy->store, triage->bugs, triage->desk, &err), &err);
	desk_count_seat(triage->desk, 1);
}

static inline void life_lab_close(void)
{
	life_close(the.triage.life);
	desk_close(the.triage.desk);
	bugs_close(the.triage.bugs);
}

static inline void restart(void)
{
	life_lab_close();
	toy_reopen(the.toy, "toy");
	life_lab_open();
}

static inline int life_lab_setup(void **state)
{
	toy_setup(state);
	the.toy = *state;
	the.builds = the.campaign = the.retested = 0;
	life_lab_open();
	return 0;
}

static inline int life_lab_teardown(void **state)
{
	json_decref(the.bug);
	the.bug = NULL;
	life_lab_close();
	return toy_teardown(state);
}

#define life_test(function) cmocka_unit_test_setup_teardown(function, life_lab_setup, life_lab_teardown)

/* A build that is newer than all before it, and a campaign for it. A test may make a few dozen. */
static inline struct kernel_build *next_night(const char *kernel, enum commit commit)
{
	static struct test_build builds[32];
	struct test_build *made = &builds[the.builds++];

	the.campaign++;
	made->part = (struct build_part){ .component = kernel };
	if (commit != PREBUILT) {
		made->part.commit = made->part.built = the.hashes[commit];
		made->part.repository = test_path("repository/.git");
	}
	snprintf(made->identity, sizeof(made->identity), "code%d", (int)the.builds);
	made->build = (struct kernel_build){
		.image.name = kernel, .identity = made->identity, .id = the.builds, .parts = &made->part, .nparts = 1
	};
	return &made->build;
}

static inline struct filing file_crash(const struct kernel_build *build, const struct crash *crash)
{
	const struct scene scene = { .campaign = the.campaign,
				     .retested = the.retested,
				     .board = "pi-1",
				     .model = "pi",
				     .kernel = build->image.name,
				     .identity = build->identity };
	struct filing filing;

	assert_true(life_file(the.triage.life, &(struct incident){ .crash = crash }, &scene, build, &filing));
	return filing;
}

static inline struct filing crash(const struct kernel_build *build, const char *title)
{
	return file_crash(build, &(struct crash){ .title = (char *)title, .kind = "BUG", .text = (char *)"report" });
}

/* The bug that a board with the build would look for a reproducer of, or 0. That search finds one. */
static inline int64_t search(const struct kernel_build *build)
{
	const struct applicant board = { "pi-1", "pi", build->image.name, 100, build->trial ? build->id : 0 };
	struct task task;

	if (!desk_take(the.triage.desk, &board, &task))
		return 0;
	int64_t bug = task.bug;

	desk_update(the.triage.desk, &task,
		    json_pack("{s:{s:s, s:s, s:I}}", "reproducer", "kind", "c", "model", "pi", "build",
			      (json_int_t)build->id));
	desk_give_back(the.triage.desk, &task, true, NULL);
	return bug;
}

/* Bug 1, with a reproducer, on the first build of kernel "next". */
static inline struct kernel_build *first_night(enum commit commit)
{
	struct kernel_build *build = next_night("next", commit);

	assert_true(crash(build, "one").is_new);
	assert_int_equal(search(build), 1);
	return build;
}

static inline bool retest(const struct kernel_build *build, int64_t bug, enum assay_verdict verdict)
{
	const struct site site = { .board = &(struct board_config){ .name = "pi-1" }, .build = build };

	return life_note_retest(the.triage.life, bug, &site, the.campaign,
				&(struct assay_result){ .verdict = verdict, .tries = 5 });
}

static inline void set_bug(int64_t bug, struct life_change change)
{
	struct error err;

	change.newest_build = the.builds;
	assert_ok(life_set(the.triage.life, bug, &change, &err), &err);
}

#define set(bug, ...) set_bug(bug, (struct life_change){ __VA_ARGS__ })

/* It lasts until the next is read. */
static inline const json_t *read_bug(int64_t id)
{
	struct error err;

	json_decref(the.bug);
	assert_ok(the.bug = store_get_bug(the.toy->store, id, &err), &err);
	return the.bug;
}

/* Each item's text or number under the key, with spaces between them. It lasts until the next call. */
static inline const char *listed(const json_t *items, const char *key)
{
	static struct buf text;
	const json_t *item;
	size_t i;

	text.len = 0;
	json_array_foreach(items, i, item) {
		buf_printf(&text, "%s%s", i ? " " : "", field_text(item, key));
		if (field_integer(item, key))
			buf_printf(&text, "%d", (int)field_integer(item, key));
	}
	return buf_str(&text);
}

/* Its substate, or where it has none its state. */
static inline const char *state_of(int64_t id)
{
	const json_t *bug = read_bug(id);

	return field_text(bug, field_text(bug, "substate")[0] ? "substate" : "state");
}

static inline const char *history_of(int64_t id)
{
	return listed(json_object_get(read_bug(id), "history"), "event");
}

/* The bugs in that list of the latest campaign's changes. */
static inline const char *tonight(const char *list)
{
	struct error err;
	json_auto_t *changes = life_campaign_changes(the.toy->store, the.campaign, &err);

	assert_ok(changes, &err);
	assert_true(json_is_array(json_object_get(changes, list)));
	return listed(json_object_get(changes, list), "id");
}

static inline const char *due_on(const struct kernel_build *build)
{
	struct error err;
	json_auto_t *due = life_due_retests(the.triage.life, build, &err);

	assert_ok(due, &err);
	return listed(due, "bug");
}

#endif
