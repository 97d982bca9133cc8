/*
 * A commit is "new" if it has the change that is looked for, and "old" if it lacks it. Looking for a cause, new
 * commits fire; looking for a fix, they are quiet.
 */
#include "daemon/inquiry/bisect.h"

#include "daemon/inquiry/bisect_pick.h"

#include <string.h>

/* Each step back in search of a good end is this many times the last. */
#define STRIDE_GROWTH 4

enum side { SIDE_OLD, SIDE_NEW, SIDE_UNKNOWN };

struct search {
	const struct bisect_plan *plan;
	const struct git *git;
	struct bisect_answer *answer;
	struct error *err;
	struct commit tip; /* the oldest that is known to be new */
	struct commits olds, skipped;
	struct commits quiet; /* those that the answer rests on */
};

static bool look(struct search *search, const char *commit, bool sure, enum sighting *sighting)
{
	return search->plan->oracle.look(search->plan->oracle.ctx, commit, sure, sighting, search->err);
}

static bool has_ended(const struct search *search)
{
	return search->answer->commits.count;
}

static bool conclude(struct search *search, enum bisect_verdict verdict, const char *commit)
{
	search->answer->verdict = verdict;
	commits_add(&search->answer->commits, commit);
	return true;
}

/*
 * A branch that forked before the bug came is quiet without having the fix. So a quiet commit is new only if the
 * bug fires where it parted from the bad end.
 */
static bool side_of_quiet_for_fix(struct search *search, const char *commit, enum side *side)
{
	SCOPED(commits_free) struct commits bases = { 0 };

	if (!ancestry_merge_bases(search->git, commit, search->plan->bad, &bases, search->err))
		return false;
	*side = SIDE_OLD;
	for (size_t i = 0; i < bases.count && *side != SIDE_NEW; i++) {
		enum sighting sighting;

		if (!look(search, bases.list[i].id, true, &sighting))
			return false;
		if (sighting != SIGHTING_QUIET)
			*side = sighting == SIGHTING_FIRES ? SIDE_NEW : SIDE_UNKNOWN;
	}
	return true;
}

/* Makes the commit the tip. What descends from it no longer tells anything about it. */
static bool move_tip(struct search *search, const char *commit)
{
	SCOPED(commits_free) struct commits olds = search->olds;

	search->tip = commit_of(commit);
	search->olds = (struct commits){ 0 };
	for (size_t i = 0; i < olds.count; i++) {
		bool descends;

		if (!ancestry_contains(search->git, olds.list[i].id, commit, &descends, search->err))
			return false;
		if (!descends)
			commits_add(&search->olds, olds.list[i].id);
	}
	return true;
}

/* Tries an ancestor of the tip, and notes what came of it. */
static bool sort(struct search *search, const char *commit, enum side *side)
{
	bool fix = search->plan->fix;
	enum sighting sighting;

	if (!look(search, commit, false, &sighting))
		return false;
	*side = sighting == SIGHTING_NONE ? SIDE_UNKNOWN : (sighting == SIGHTING_FIRES) != fix ? SIDE_NEW : SIDE_OLD;
	if (fix && sighting == SIGHTING_QUIET && !side_of_quiet_for_fix(search, commit, side))
		return false;
	if (*side == SIDE_NEW)
		return move_tip(search, commit);
	commits_add(*side == SIDE_OLD ? &search->olds : &search->skipped, commit);
	return true;
}

static bool confirm_end(struct search *search, const char *commit, enum sighting expected)
{
	enum sighting sighting;

	if (has_ended(search))
		return true;
	if (!look(search, commit, true, &sighting))
		return false;
	if (sighting == SIGHTING_NONE)
		return conclude(search, BISECT_END_UNUSABLE, commit);
	return sighting == expected ||
	       conclude(search, expected == SIGHTING_QUIET ? BISECT_GOOD_FIRES : BISECT_BAD_QUIET, commit);
}

/* A good end on another branch says nothing of the bad end's history, unless it is also good where the two part. */
static bool start_from_good(struct search *search)
{
	SCOPED(commits_free) struct commits bases = { 0 };
	enum side side = SIDE_OLD;

	if (!ancestry_merge_bases(search->git, search->plan->good, search->plan->bad, &bases, search->err))
		return false;
	for (size_t i = 0; i < bases.count && side != SIDE_NEW; i++)
		if (!sort(search, bases.list[i].id, &side))
			return false;
	return true;
}

static bool start_for_fix(struct search *search)
{
	enum side side;

	if (!side_of_quiet_for_fix(search, search->plan->good, &side))
		return false;
	commits_add(&search->olds, search->plan->bad);
	return side != SIDE_OLD || conclude(search, BISECT_UNRELATED, search->plan->good);
}

/* The last build before the tip, then ever earlier ones. */
static bool try_earlier_builds(struct search *search)
{
	const struct commits *earlier = &search->plan->earlier;
	size_t stride = 1, passed = 0;

	for (size_t i = 0; i < earlier->count && !search->olds.count; i++) {
		const char *commit = earlier->list[i].id;
		enum side side;
		bool usable;

		if (!ancestry_contains(search->git, search->tip.id, commit, &usable, search->err))
			return false;
		if (!usable || strcmp(commit, search->tip.id) == 0 || ++passed < stride)
			continue;
		if (!sort(search, commit, &side))
			return false;
		passed = 0;
		stride *= 2;
	}
	return true;
}

/* A release is likelier to build and boot than the commits around it, so one in the stride's far half is taken. */
static size_t stride_end(const struct commits *line, const struct commits *tagged, size_t from, size_t stride)
{
	size_t end = MIN(from + stride, line->count - 1);

	for (size_t at = end; at > from + stride / 2; at--)
		if (commits_have(tagged, line->list[at].id))
			return at;
	return end;
}

static bool step_back(struct search *search)
{
	SCOPED(commits_free) struct commits line = { 0 };
	SCOPED(commits_free) struct commits tagged = { 0 };
	enum side side;

	if (search->olds.count)
		return true;
	if (!ancestry_mainline(search->git, search->tip.id, &line, search->err) ||
	    !ancestry_tagged(search->git, &tagged, search->err))
		return false;
	for (size_t at = 0, stride = STRIDE_GROWTH; at + 1 < line.count && !search->olds.count;
	     stride *= STRIDE_GROWTH) {
		at = stride_end(&line, &tagged, at, stride);
		if (!sort(search, line.list[at].id, &side))
			return false;
	}
	return true;
}

/* Halves the suspects until none is left to try, and leaves the rest in suspects. */
static bool narrow(struct search *search, struct commits *suspects)
{
	const struct oracle *oracle = &search->plan->oracle;

	for (enum side side = SIDE_OLD;;) {
		if (side != SIDE_UNKNOWN) {
			commits_free(suspects);
			if (!ancestry_between(search->git, &search->olds, search->tip.id, suspects, search->err))
				return false;
		}
		if (oracle->progress)
			oracle->progress(oracle->ctx, suspects->count);

		const struct commit *next = bisect_pick(suspects, &search->skipped);

		if (!next)
			return true;
		if (!sort(search, next->id, &side))
			return false;
	}
}

/*
 * The commits just before the suspects may have been ruled out only because a descendant was old, which is wrong if
 * the bug came and went. So those of the tip and of the oldest suspect are tried themselves.
 */
static bool check_parents(struct search *search, const struct commits *suspects, bool *moved)
{
	SCOPED(commits_free) struct commits parents = { 0 };

	if (!ancestry_parents(search->git, search->tip.id, &parents, search->err) ||
	    (suspects->count > 1 &&
	     !ancestry_parents(search->git, suspects->list[suspects->count - 1].id, &parents, search->err)))
		return false;
	commits_free(&search->quiet);
	if (search->plan->fix)
		commits_add(&search->quiet, search->tip.id);
	for (size_t i = 0; i < parents.count && !*moved; i++) {
		const char *parent = parents.list[i].id;
		enum side side;

		if (commits_have(suspects, parent))
			continue;
		if (!sort(search, parent, &side))
			return false;
		*moved = side == SIDE_NEW;
		if (side == SIDE_OLD && !search->plan->fix)
			commits_add(&search->quiet, parent);
	}
	return true;
}

static bool close_in(struct search *search)
{
	struct commits *suspects = &search->answer->commits;

	for (bool moved = true; moved;) {
		moved = false;
		if (!search->plan->fix && !step_back(search))
			return false;

		bool had_old = search->olds.count;

		if (!narrow(search, suspects) || !check_parents(search, suspects, &moved))
			return false;
		/* Until there is an old commit, the suspects are the mainline alone. */
		moved |= !had_old && search->olds.count;
	}
	if (search->olds.count || search->plan->fix) {
		search->answer->verdict = suspects->count == 1 ? BISECT_COMMIT : BISECT_RANGE;
		return true;
	}
	commits_free(suspects);
	return conclude(search, BISECT_OLDEST, search->tip.id);
}

static bool search_once(struct search *search)
{
	const struct bisect_plan *plan = search->plan;

	search->tip = commit_of(plan->fix ? plan->good : plan->bad);
	if (!confirm_end(search, plan->bad, SIGHTING_FIRES) ||
	    (plan->good && !confirm_end(search, plan->good, SIGHTING_QUIET)))
		return false;
	if (has_ended(search))
		return true;
	if (plan->fix)
		return start_for_fix(search) && (has_ended(search) || close_in(search));
	return (!plan->good || start_from_good(search)) && try_earlier_builds(search) && close_in(search);
}

static void search_free(struct search *search)
{
	commits_free(&search->olds);
	commits_free(&search->skipped);
	commits_free(&search->quiet);
}

/* One miss of a flaky reproducer misleads all later steps, and shows as a wrongly quiet commit next to the answer. */
bool bisect_run(const struct bisect_plan *plan, struct bisect_answer *answer, struct error *err)
{
	*answer = (struct bisect_answer){ 0 };
	for (enum sighting sighting = SIGHTING_NONE; sighting != SIGHTING_QUIET;) {
		SCOPED(search_free)
		struct search search = { .plan = plan, .git = plan->git, .answer = answer, .err = err };

		commits_free(&answer->commits);
		if (!search_once(&search))
			return false;
		sighting = SIGHTING_QUIET;
		for (size_t i = 0; i < search.quiet.count && sighting == SIGHTING_QUIET; i++)
			if (!look(&search, search.quiet.list[i].id, true, &sighting))
				return false;
	}
	return true;
}
