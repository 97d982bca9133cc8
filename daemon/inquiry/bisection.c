#include "daemon/inquiry/bisection.h"

#include "daemon/fields.h"
#include "daemon/inquiry/bisect.h"
#include "daemon/inquiry/step.h"
#include "daemon/json.h"
#include "daemon/store/inquiry_rows.h"

#include <inttypes.h>
#include <xxhash.h>

#define MAX_LISTED_COMMITS 100

struct bisection {
	struct inquiry *inquiry;
	bool fix;
	const char *bad, *good;
	json_t *earlier; /* the bug's inquiries */
};

static bool resolve_end(struct inquiry *inquiry, const char *key, const char *usual, bool needed, struct error *err)
{
	const char *asked = inquiry_asked(inquiry, key), *revision = asked ? asked : usual;
	struct git_hash commit = { 0 };

	if (revision ? !inquiry_resolve(inquiry, revision, &commit, err)
		     : needed && !inquiry_tip(inquiry, &commit, err))
		return error_prefix(err, "the %s end", key);
	json_set_text(inquiry->record, key, commit.text);
	return true;
}

static bool check_order(struct inquiry *inquiry, bool fix, struct error *err)
{
	const char *good = field_text(inquiry->record, "good"), *bad = field_text(inquiry->record, "bad");
	bool backwards = false;

	if (!inquiry_asked(inquiry, "good"))
		return true;
	if (strcmp(good, bad) == 0)
		return error_set(err, ERROR_INPUT, "the good end and the bad end are one commit, %.12s", bad);
	if (!git_is_ancestor(&inquiry->git, fix ? good : bad, fix ? bad : good, &backwards, err))
		return false;
	return !backwards || error_set(err, ERROR_INPUT, "the good end %.12s comes %s the bad end %.12s; %s", good,
				       fix ? "before" : "after", bad,
				       fix ? "leave out --fix to look for the cause" : "--fix looks for the fix");
}

/* They stay until a person asks again, so a daemon resumes between the same two after the branch has moved. */
static bool choose_ends(struct inquiry *inquiry, bool fix, struct error *err)
{
	const json_t *sample = inquiry_sample(inquiry);
	bool chosen = field_text(inquiry->record, "bad")[0];

	if (!inquiry_fetch(inquiry, !chosen, err))
		return false;
	if (chosen)
		return true;
	if (field_integer(sample, "build"))
		json_object_set(inquiry->record, "base", json_object_get(sample, "build"));
	return resolve_end(inquiry, "good", NULL, fix, err) &&
	       resolve_end(inquiry, "bad", inquiry_commit_in(inquiry, sample), true, err);
}

static void note_reproducer(struct inquiry *inquiry)
{
	SCOPED(freep)
	char *text =
		xasprintf("%s\n%s", field_text(inquiry->reproducer, "program"), field_text(inquiry->reproducer, "c"));
	SCOPED(freep) char *hash = xasprintf("%016" PRIx64, (uint64_t)XXH3_64bits(text, strlen(text)));

	json_set_text(inquiry->record, "reproducer", hash);
}

/* Whether a step of one would have gone the same way in the other. */
static bool is_comparable(const json_t *a, const json_t *b)
{
	static const char *const keys[] = { "kernel", "component", "base", "model", "reproducer" };

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if (!json_equal(json_object_get(a, keys[i]), json_object_get(b, keys[i])))
			return false;
	return true;
}

/* Steps from before an interrupt no longer count once the bug has another reproducer, or a crash on other sources. */
static bool prepare(struct inquiry *inquiry, bool fix, struct error *err)
{
	json_auto_t *before = json_copy(inquiry->record);
	bool chosen = choose_ends(inquiry, fix, err);

	note_reproducer(inquiry);
	if (!is_comparable(before, inquiry->record))
		json_array_clear(json_object_get(inquiry->record, "steps"));
	return chosen && check_order(inquiry, fix, err);
}

/* The last that tried the commit, or NULL. Later steps count the tries of earlier ones. */
static const json_t *find_step(const json_t *record, const char *commit)
{
	const json_t *steps = json_object_get(record, "steps");

	for (size_t i = json_array_size(steps); i-- > 0;)
		if (field_is(json_array_get(steps, i), "commit", commit))
			return json_array_get(steps, i);
	return NULL;
}

static enum sighting sighting_of(const json_t *step)
{
	return field_is(step, "result", "fires")   ? SIGHTING_FIRES
	       : field_is(step, "result", "quiet") ? SIGHTING_QUIET
						   : SIGHTING_NONE;
}

/* An end that failed to fire or to run is what a person asks about again, so it is tried again. */
static const json_t *recall_step(struct bisection *bisection, const char *commit)
{
	struct inquiry *inquiry = bisection->inquiry;
	const json_t *step = find_step(inquiry->record, commit);

	if (step || field_is_true(json_object_get(inquiry->record, "request"), "fresh"))
		return step;
	for (size_t i = json_array_size(bisection->earlier); !step && i-- > 0;)
		if (is_comparable(json_array_get(bisection->earlier, i), inquiry->record))
			step = find_step(json_array_get(bisection->earlier, i), commit);
	if (!step || (strcmp(commit, bisection->bad) == 0 && sighting_of(step) != SIGHTING_FIRES) ||
	    (bisection->good && strcmp(commit, bisection->good) == 0 && sighting_of(step) == SIGHTING_NONE))
		return NULL;
	json_t *copy = json_deep_copy(step);

	json_object_set_new(copy, "reused", json_true());
	return inquiry_add_step(inquiry, copy);
}

static unsigned tries_needed(const struct inquiry *inquiry, bool sure)
{
	struct rate rate = step_rate_on_record(inquiry);
	const json_t *step;
	size_t i;

	json_array_foreach(json_object_get(inquiry->record, "steps"), i, step)
		step_add_to_rate(step, &rate);
	return step_tries_needed(inquiry, rate, sure);
}

/* The commit has been quiet in `done` tries, which count towards `needed`. */
static const json_t *take_step(struct bisection *bisection, const char *commit, unsigned done, unsigned needed,
			       struct error *err)
{
	struct inquiry *inquiry = bisection->inquiry;
	bool is_bad_end = strcmp(commit, bisection->bad) == 0;
	const struct build_order order = step_order(inquiry, commit), reference = step_order(inquiry, bisection->bad);
	json_auto_t *step = step_new(inquiry, NULL, commit, err);
	struct kernel_build *build;

	if (!step || !step_build(inquiry, &order, step, &build, err))
		return NULL;

	const struct step_plan plan = { build, needed - done, is_bad_end, is_bad_end ? NULL : &reference };
	bool ended = !build || step_try(inquiry, &plan, step, err);

	workshop_release(inquiry->workshop, build);
	if (!ended)
		return NULL;
	if (sighting_of(step) != SIGHTING_NONE)
		json_object_set_new(step, "tries", json_integer(done + field_integer(step, "tries")));
	if (sighting_of(step) == SIGHTING_FIRES)
		json_object_set_new(step, "output", json_null());
	return inquiry_add_step(inquiry, json_incref(step));
}

static bool look(void *ctx, const char *commit, bool sure, enum sighting *sighting, struct error *err)
{
	struct bisection *bisection = ctx;
	const json_t *step = recall_step(bisection, commit);
	unsigned needed = tries_needed(bisection->inquiry, sure), done = field_integer(step, "tries");

	if (!step || (sure && sighting_of(step) == SIGHTING_QUIET && done < needed))
		step = take_step(bisection, commit, done, needed, err);
	*sighting = sighting_of(step);
	return step;
}

static void progress(void *ctx, size_t suspects)
{
	struct bisection *bisection = ctx;

	json_object_set_new(bisection->inquiry->record, "suspects", json_integer((json_int_t)suspects));
}

static bool list_earlier_builds(struct inquiry *inquiry, struct commits *commits, struct error *err)
{
	json_auto_t *builds = workshop_history(inquiry->workshop, inquiry->kernel->name, err);
	const json_t *build;
	size_t i;

	json_array_foreach(builds, i, build) {
		const char *commit = inquiry_commit_in(inquiry, build);

		if (commit && !field_is_true(build, "trial") && !field_is(build, "state", "failed") &&
		    !field_is(build, "boot", "failed") && !commits_have(commits, commit))
			commits_add(commits, commit);
	}
	return builds;
}

/* name is the answer's newest commit. */
static json_t *put_in_words(struct bisection *bisection, const struct bisect_answer *answer, const char *name)
{
	struct inquiry *inquiry = bisection->inquiry;
	const json_t *step = find_step(inquiry->record, answer->commits.list[0].id);
	const char *change = bisection->fix ? "fixed" : "caused";

	switch (answer->verdict) {
	case BISECT_COMMIT:
		return inquiry_conclude(inquiry, "commit", "The bug was %s by %s.", change, name);
	case BISECT_RANGE:
		return inquiry_conclude(inquiry, "range",
					"The bug was %s by one of %zu commits up to %s. Those before it do not build, "
					"do not boot or crash differently, so they cannot be told apart.",
					change, answer->commits.count, name);
	case BISECT_OLDEST:
		return inquiry_conclude(inquiry, "oldest",
					"The bug is as old as the history: %s has it, and nothing older can be tried.",
					name);
	case BISECT_GOOD_FIRES:
		return inquiry_conclude(inquiry, "good-fires",
					bisection->fix ? "The bug is not fixed: %s still has it."
						       : "The good end, %s, has the bug too.",
					name);
	case BISECT_BAD_QUIET:
		return inquiry_conclude(inquiry, "bad-quiet", "No answer: the reproducer is quiet on the bad end, %s.",
					name);
	case BISECT_END_UNUSABLE:
		return inquiry_conclude(inquiry, "unusable-end", "No answer: the %s end, %s, cannot be tried: %s",
					field_is(step, "commit", bisection->bad) ? "bad" : "good", name,
					field_text(step, "note"));
	case BISECT_UNRELATED:
		break;
	}
	return inquiry_conclude(inquiry, "unrelated",
				"No commit fixed it: %s is quiet, but so is the point where its history parts from the "
				"bad end's. The cause was dropped or rewritten.",
				name);
}

static bool conclude(struct bisection *bisection, const struct bisect_answer *answer, struct error *err)
{
	json_auto_t *commits = json_array();

	for (size_t i = 0; i < MIN(answer->commits.count, MAX_LISTED_COMMITS); i++)
		if (json_array_append_new(commits,
					  ancestry_describe(&bisection->inquiry->git, answer->commits.list[i].id, err)))
			return false;

	const json_t *newest = json_array_get(commits, 0);
	SCOPED(freep)
	char *name = xasprintf("%.12s (\"%s\")", field_text(newest, "commit"), field_text(newest, "title"));
	json_t *result = put_in_words(bisection, answer, name);

	json_object_set(result, "commits", commits);
	json_object_set_new(result, "count", json_integer((json_int_t)answer->commits.count));
	return true;
}

bool bisection_run(struct inquiry *inquiry, struct error *err)
{
	bool fix = field_is(inquiry->record, "kind", "fix");

	if (!prepare(inquiry, fix, err))
		return false;

	json_auto_t *earlier = store_get_inquiries(inquiry->store, field_integer(inquiry->record, "bug"), err);
	struct bisection bisection = { inquiry, fix, field_text(inquiry->record, "bad"),
				       json_string_value(json_object_get(inquiry->record, "good")), earlier };
	struct bisect_plan plan = { &inquiry->git, fix, bisection.bad, bisection.good,
				    .oracle = { look, progress, &bisection } };
	struct bisect_answer answer = { 0 };
	bool ended = earlier && list_earlier_builds(inquiry, &plan.earlier, err) && bisect_run(&plan, &answer, err) &&
		     conclude(&bisection, &answer, err);

	commits_free(&plan.earlier);
	commits_free(&answer.commits);
	if (ended)
		workshop_drop_workspace(inquiry->workshop, inquiry->kernel, step_order(inquiry, NULL).workspace);
	return ended;
}
