#include "daemon/inquiry/patch_test.h"

#include "base/file.h"
#include "daemon/fields.h"
#include "daemon/inquiry/ancestry.h"
#include "daemon/inquiry/patches.h"
#include "daemon/inquiry/step.h"
#include "daemon/json.h"
#include "daemon/kernels/settings.h"

#define MAX_URL_BYTES 65536

/* One of the two builds. Its commit is in the record: the control's as the bad end, the candidate's as the good. */
struct arm {
	struct kernel_build *build;
	json_t *step;
};

struct test {
	struct inquiry *inquiry;
	char *dir;
	char **patches; /* then NULL */
	struct arm control, candidate;
};

static void test_free(struct test *test)
{
	for (char **path = test->patches; path && *path; path++)
		free(*path);
	free(test->patches);
	free(test->dir);
	workshop_release(test->inquiry->workshop, test->control.build);
	workshop_release(test->inquiry->workshop, test->candidate.build);
	json_decref(test->control.step);
	json_decref(test->candidate.step);
}

static bool resolve_branch(struct test *test, const char *branch, struct git_hash *commit, struct error *err)
{
	struct inquiry *inquiry = test->inquiry;
	SCOPED(freep) char *path = xasprintf("%s/" INQUIRY_URL_FILE, test->dir);
	SCOPED(buf_free) struct buf url = { 0 };

	if (!inquiry_asked(inquiry, "repository"))
		return inquiry_resolve(inquiry, branch, commit, err);
	return file_read(path, MAX_URL_BYTES, &url, err) &&
	       workshop_fetch_from(inquiry->workshop, inquiry->kernel, inquiry->component, buf_str(&url), branch,
				   &inquiry->interrupt, commit, err);
}

/*
 * A branch that forked before the bug came is quiet without fixing anything. So its control is the newest commit
 * that it shares with the build that crashed.
 */
static bool find_fork(struct inquiry *inquiry, const char *branch, struct git_hash *fork, struct error *err)
{
	const char *crashed = inquiry_commit_in(inquiry, inquiry_sample(inquiry));
	SCOPED(commits_free) struct commits bases = { 0 };

	if (!(crashed ? git_resolve(&inquiry->git, crashed, fork, err) : inquiry_tip(inquiry, fork, err)) ||
	    !ancestry_merge_bases(&inquiry->git, branch, fork->text, &bases, err))
		return false;
	if (bases.count)
		*fork = git_hash_at(bases.list[0].id);
	return true;
}

/* They are chosen once, so that a test resumes with the same two after its branch has moved. */
static bool choose_commits(struct test *test, struct error *err)
{
	struct inquiry *inquiry = test->inquiry;
	const char *branch = inquiry_asked(inquiry, "branch");
	bool chosen = field_text(inquiry->record, "bad")[0];
	struct git_hash candidate, control;

	if (!kernel_source(inquiry->kernel, inquiry->component)->git)
		return true;
	if (!inquiry_fetch(inquiry, !chosen, err))
		return false;
	if (chosen)
		return true;
	if (!(branch ? resolve_branch(test, branch, &candidate, err) : inquiry_tip(inquiry, &candidate, err)))
		return false;
	control = candidate;
	if (!test->patches && !find_fork(inquiry, candidate.text, &control, err))
		return false;
	json_set_text(inquiry->record, "good", candidate.text);
	json_set_text(inquiry->record, "bad", control.text);
	return true;
}

/* A step that an earlier process has finished is not made again. */
static bool build_arm(struct test *test, struct arm *arm, const char *role, const char *end, struct error *err)
{
	struct inquiry *inquiry = test->inquiry;
	const char *commit = json_string_value(json_object_get(inquiry->record, end));
	struct build_order order = step_order(inquiry, commit);
	json_t *step;
	size_t i;

	if (arm == &test->candidate)
		order.patches = (const char *const *)test->patches;
	json_array_foreach(json_object_get(inquiry->record, "steps"), i, step)
		if (field_is(step, "role", role))
			arm->step = json_incref(step);
	if (arm->step)
		return true;
	arm->step = step_new(inquiry, role, commit, err);
	if (!arm->step || !step_build(inquiry, &order, arm->step, &arm->build, err))
		return false;
	if (!arm->build)
		inquiry_add_step(inquiry, json_incref(arm->step));
	return true;
}

static bool try_arm(struct test *test, struct arm *arm, struct error *err)
{
	struct rate rate = step_rate_on_record(test->inquiry);
	bool is_control = arm == &test->control;

	if (!arm->build)
		return true;
	step_add_to_rate(test->control.step, &rate);

	const struct build_order reference =
		step_order(test->inquiry, json_string_value(json_object_get(test->control.step, "commit")));
	const struct step_plan plan = { arm->build, step_tries_needed(test->inquiry, rate, true), is_control,
					is_control ? NULL : &reference };

	if (!step_try(test->inquiry, &plan, arm->step, err))
		return false;
	inquiry_add_step(test->inquiry, json_incref(arm->step));
	return true;
}

/* False while the control may still fire. */
static bool judge_control(struct inquiry *inquiry, const json_t *step)
{
	if (!field_text(step, "result")[0] || field_is(step, "result", "fires"))
		return false;
	if (field_is(step, "result", "quiet"))
		return inquiry_conclude(inquiry, "control-quiet",
					"No verdict: the reproducer is quiet without the change too.");
	return inquiry_conclude(inquiry, "control-unusable", "No verdict: the build without the change %s: %s",
				field_is(step, "result", "unbuildable")	 ? "does not compile"
				: field_is(step, "result", "unbootable") ? "does not boot"
									 : "crashes differently",
				field_text(step, "note"));
}

/* False until the candidate has a result. */
static bool judge_candidate(struct inquiry *inquiry, const json_t *step)
{
	const char *note = field_text(step, "note");

	if (field_is(step, "result", "inapplicable"))
		return inquiry_conclude(inquiry, "inapplicable", "Not tested: %s", note);
	if (field_is(step, "result", "unbuildable"))
		return inquiry_conclude(inquiry, "unbuildable", "No verdict: the change does not compile: %s", note);
	if (field_is(step, "result", "unbootable"))
		return inquiry_conclude(inquiry, "unbootable", "No verdict: the change does not boot: %s", note);
	if (field_is(step, "result", "fires"))
		return inquiry_conclude(inquiry, "fires", "Failed: it still crashes with %s", note);
	/* A quiet step with a note has had another crash in some of its tries. */
	if (note[0])
		return inquiry_conclude(inquiry, "other", "Failed: it crashes differently, with %s", note);
	return field_is(step, "result", "quiet") &&
	       inquiry_conclude(inquiry, "passed",
				"Passed: the reproducer is quiet in %" JSON_INTEGER_FORMAT
				" tries with the change, and crashes the build without it.",
				field_integer(step, "tries"));
}

static bool is_judged(struct test *test)
{
	return judge_control(test->inquiry, test->control.step) || judge_candidate(test->inquiry, test->candidate.step);
}

/* Both are built before either boots, so that a patch that does not apply or compile costs no board's time. */
bool patch_test_run(struct inquiry *inquiry, struct error *err)
{
	SCOPED(test_free)
	struct test test = { inquiry,
			     .dir = inquiry_dir(inquiry->triage.state_dir, field_integer(inquiry->record, "id")) };
	size_t npatches = field_integer(json_object_get(inquiry->record, "request"), "patches");

	test.patches = npatches ? xcalloc(npatches + 1, sizeof(*test.patches)) : NULL;
	for (size_t i = 0; i < npatches; i++)
		test.patches[i] = patches_path(test.dir, i);
	return choose_commits(&test, err) && build_arm(&test, &test.control, "control", "bad", err) &&
	       (is_judged(&test) || build_arm(&test, &test.candidate, "changed", "good", err)) &&
	       (is_judged(&test) || try_arm(&test, &test.control, err)) &&
	       (is_judged(&test) || (try_arm(&test, &test.candidate, err) && is_judged(&test)));
}
