/* The search, over real repositories and with an oracle that knows where the bug is. */
#include "base/rng.h"
#include "daemon/fields.h"
#include "daemon/inquiry/bisect.h"
#include "tests/support/test.h"

#include <stdio.h>

#define MAX_COMMITS 256

/* Commits are numbered from 1, parents first. */
struct graph {
	const char *dir;
	int count;
	int parents[MAX_COMMITS + 1][2];
	bool has[MAX_COMMITS + 1][MAX_COMMITS + 1]; /* [a][b]: a is b or descends from it */
	struct commit ids[MAX_COMMITS + 1];
};

struct span {
	int first, last;
};

struct story {
	int cause, fixed_by, back_at; /* the commits that bring the bug, fix it and bring it back; or 0 */
	struct span unusable[2];
	int missed;	/* fires, but only if asked to be sure */
	int lab_fails;	/* the lab fails at this commit */
	bool fix;	/* what is looked for */
	int bad, good;	/* good may be 0 */
	int earlier[3]; /* builds */
};

struct witness {
	const struct graph *graph;
	const struct story *story;
	bool tried[MAX_COMMITS + 1], caught;
	int tries;
};

static void git(const char *dir, const char *input, const char *first, const char *second, const char *third)
{
	struct outcome run = test_run(input, (const char *const[]){ "git", "-C", dir, first, second, third, NULL });

	if (run.status != 0)
		test_fail("git %s: %s", first, run.err);
}

/* parents[n][0] is -1 for a root, and 0 for commit n - 1. */
static void make_graph(struct graph *graph, int tagged)
{
	static unsigned made;
	SCOPED(freep) char *name = xasprintf("repo%u/README", ++made);
	SCOPED(freep) char *marks = xasprintf("%s.marks", test_write(name, ""));
	SCOPED(freep) char *export = xasprintf("--export-marks=%s", marks);
	SCOPED(buf_free) struct buf script = { 0 };

	*strchr(name, '/') = '\0';
	graph->dir = test_path(name);
	for (int n = 1; n <= graph->count; n++) {
		int *parents = graph->parents[n];

		parents[0] = parents[0] < 0 ? 0 : parents[0] ? parents[0] : n - 1;
		buf_printf(&script, "commit refs/heads/dist=%d\nmark :%d\ncommitter A \"B\" <a@example.org> %d +0000\n",
			   n, n, 1700000000 + n);
		buf_printf(&script, "data <<END\nIt's \"%d\" $(x)\nEND\n", n);
		graph->has[n][n] = true;
		for (int i = 0; i < 2 && parents[i]; i++) {
			buf_printf(&script, "%s :%d\n", i ? "merge" : "from", parents[i]);
			for (int older = 1; older < n; older++)
				graph->has[n][older] |= graph->has[parents[i]][older];
		}
	}
	if (tagged)
		buf_printf(&script, "tag v1\nfrom :%d\ntagger A <a@example.org> 1700000000 +0000\ndata 0\n", tagged);
	git(graph->dir, NULL, "init", "-q", "--bare");
	git(graph->dir, buf_str(&script), "fast-import", "--quiet", export);
	for (const char *line = test_read(marks); *line; line = strchr(line, '\n') + 1)
		graph->ids[strtol(line + 1, NULL, 10)] = commit_of(strchr(line, ' ') + 1);
}

static struct graph *line_of(int count, int tagged)
{
	struct graph *graph = xcalloc(1, sizeof(*graph));

	graph->count = count;
	make_graph(graph, tagged);
	return graph;
}

static int number_of(const struct graph *graph, const char *id)
{
	for (int n = 1; n <= graph->count; n++)
		if (strcmp(graph->ids[n].id, id) == 0)
			return n;
	test_fail("%s is no commit of the history", id);
}

static bool look(void *ctx, const char *commit, bool sure, enum sighting *sighting, struct error *err)
{
	struct witness *witness = ctx;
	const struct story *story = witness->story;
	int n = number_of(witness->graph, commit);
	const bool *has = witness->graph->has[n];

	if (n == story->lab_fails)
		return error_set(err, ERROR_LAB, "the relay is dead");
	witness->tries += !witness->tried[n];
	witness->tried[n] = true;
	witness->caught |= n == story->missed && sure;
	*sighting =
		(has[story->cause] && !has[story->fixed_by]) || has[story->back_at] ? SIGHTING_FIRES : SIGHTING_QUIET;
	if (n == story->missed && !witness->caught)
		*sighting = SIGHTING_QUIET;
	for (size_t i = 0; i < ARRAY_LEN(story->unusable); i++)
		if (n >= story->unusable[i].first && n <= story->unusable[i].last)
			*sighting = SIGHTING_NONE;
	return true;
}

/* The verdict and its commits, as in "range 9 8"; or the error. */
static char *run(struct witness *witness)
{
	static const char *const verdicts[] = { "commit",    "range",	     "oldest",	 "good-fires",
						"bad-quiet", "end-unusable", "unrelated" };
	const struct graph *graph = witness->graph;
	const struct story *story = witness->story;
	struct bisect_plan plan = { .git = &(struct git){ .repository = graph->dir },
				    .fix = story->fix,
				    .bad = graph->ids[story->bad].id,
				    .good = story->good ? graph->ids[story->good].id : NULL,
				    .oracle = { .look = look, .ctx = witness } };
	struct bisect_answer answer;
	struct buf text = { 0 };
	struct error err;

	/* A force push may have taken a built commit away. */
	commits_add(&plan.earlier, "0123456789012345678901234567890123456789");
	for (size_t i = 0; i < ARRAY_LEN(story->earlier) && story->earlier[i]; i++)
		commits_add(&plan.earlier, graph->ids[story->earlier[i]].id);
	if (bisect_run(&plan, &answer, &err)) {
		buf_puts(&text, verdicts[answer.verdict]);
		for (size_t i = 0; i < answer.commits.count; i++)
			buf_printf(&text, " %d", number_of(graph, answer.commits.list[i].id));
	} else {
		buf_puts(&text, err.text);
	}
	commits_free(&answer.commits);
	commits_free(&plan.earlier);
	return buf_take(&text);
}

struct row {
	const char *name;
	struct story story;
	const char *answer;
	int max_tries, tried; /* or 0 */
};

static void check_rows(const struct graph *graph, const struct row *rows, size_t count)
{
	for (const struct row *row = rows; row < rows + count; row++) {
		struct witness witness = { .graph = graph, .story = &row->story };
		SCOPED(freep) char *answer = run(&witness);

		if (strcmp(answer, row->answer) != 0 || (row->max_tries && witness.tries > row->max_tries) ||
		    (row->tried && !witness.tried[row->tried]))
			test_fail("%s: got \"%s\" after %d tries", row->name, answer, witness.tries);
	}
}

static void a_straight_history(void **state)
{
	static const struct row rows[] = {
		{ "both ends", { .cause = 77, .bad = 200, .good = 1 }, .answer = "commit 77", 10 },
		{ "neighbours", { .cause = 8, .bad = 8, .good = 7 }, .answer = "commit 8", 2 },
		{ "no good end", { .cause = 77, .bad = 200 }, .answer = "commit 77", 13 },
		{ "a fresh bug", { .cause = 199, .bad = 200 }, .answer = "commit 199", 4 },
		{ "a tag", { .cause = 190, .bad = 200 }, .answer = "commit 190", .tried = 183 },
		{ "last night's build",
		  { .cause = 150, .bad = 152, .earlier = { 170, 152, 149 } },
		  .answer = "commit 150",
		  4,
		  149 },
		{ "builds that fire too",
		  { .cause = 20, .bad = 152, .earlier = { 140, 130, 120 } },
		  .answer = "commit 20" },
		{ "from the start", { .cause = 1, .bad = 200 }, .answer = "oldest 1", 5 },
		{ "one commit", { .cause = 1, .bad = 1 }, .answer = "oldest 1", 1 },
		{ "old ones do not build",
		  { .cause = 5, .bad = 200, .unusable = { { 1, 60 } } },
		  .answer = "oldest 61",
		  32 },
		{ "good just after those",
		  { .cause = 63, .bad = 200, .unusable = { { 1, 60 } } },
		  .answer = "commit 63" },
		{ "a skip in the middle",
		  { .cause = 30, .bad = 200, .good = 1, .unusable = { { 100, 101 } } },
		  .answer = "commit 30",
		  12 },
		{ "a long broken stretch",
		  { .cause = 180, .bad = 200, .good = 1, .unusable = { { 40, 160 } } },
		  .answer = "commit 180",
		  16 },
		{ "the parent is broken", { .cause = 9, .bad = 16, .unusable = { { 8, 8 } } }, .answer = "range 9 8" },
		{ "the cause is broken",
		  { .cause = 9, .bad = 16, .unusable = { { 8, 10 } } },
		  .answer = "range 11 10 9 8" },
		{ "an island",
		  { .cause = 10, .bad = 16, .unusable = { { 4, 8 }, { 11, 14 } } },
		  .answer = "commit 10" },
		{ "a miss",
		  { .cause = 30, .missed = 101, .bad = 200, .good = 2 },
		  .answer = "commit 30",
		  .tried = 101 },
		{ "a miss going back",
		  { .cause = 30, .missed = 196, .bad = 200 },
		  .answer = "commit 30",
		  .tried = 196 },
		{ "it came back", { .cause = 3, .fixed_by = 20, .back_at = 190, .bad = 200 }, .answer = "commit 190" },
		{ "the good end fires", { .cause = 3, .bad = 16, .good = 5 }, .answer = "good-fires 5", 2 },
		{ "the bad end is quiet", { .cause = 20, .bad = 16, .good = 5 }, .answer = "bad-quiet 16", 1 },
		{ "the bad end is broken",
		  { .cause = 3, .bad = 16, .unusable = { { 16, 16 } } },
		  .answer = "end-unusable 16",
		  1 },
		{ "a fault of the lab",
		  { .cause = 3, .bad = 9, .good = 1, .lab_fails = 5 },
		  .answer = "the relay is dead" },
		{ "a fix",
		  { .cause = 3, .fixed_by = 120, .fix = true, .bad = 10, .good = 200 },
		  .answer = "commit 120",
		  10 },
		{ "a fix at the tip",
		  { .cause = 3, .fixed_by = 20, .fix = true, .bad = 10, .good = 20 },
		  .answer = "commit 20" },
		{ "a miss is no fix",
		  { .cause = 3, .fixed_by = 150, .missed = 105, .fix = true, .bad = 10, .good = 200 },
		  .answer = "commit 150",
		  .tried = 105 },
		{ "a broken fix",
		  { .cause = 3, .fixed_by = 14, .unusable = { { 14, 14 } }, .fix = true, .bad = 10, .good = 20 },
		  .answer = "range 15 14" },
		{ "no fix", { .cause = 3, .fix = true, .bad = 10, .good = 200 }, .answer = "good-fires 200", 2 },
	};
	SCOPED(freep) struct graph *graph = line_of(200, 183);

	check_rows(graph, rows, ARRAY_LEN(rows));
}

static void a_cause_deep_in_a_broken_stretch_costs_few_builds(void **state)
{
	SCOPED(freep) struct graph *graph = line_of(200, 0);
	const struct story story = { .cause = 100, .bad = 200, .good = 1, .unusable = { { 40, 160 } } };
	struct witness witness = { .graph = graph, .story = &story };
	SCOPED(freep) char *answer = run(&witness);
	SCOPED(buf_free) struct buf expected = { 0 };

	buf_puts(&expected, "range");
	for (int n = 161; n >= 40; n--)
		buf_printf(&expected, " %d", n);
	assert_string_equal(answer, buf_str(&expected));
	assert_in_range(witness.tries, 1, 35);
}

/*
 * 1 - 2 - 3 - 4 - 5 - 6 - 11 - 12     15 (a root of its own)
 *      \       \           /
 *       \       13 - 14   /
 *        7 - 8 - 9 - 10 -
 */
static void a_history_with_branches(void **state)
{
	static const struct row rows[] = {
		{ "on the side branch", { .cause = 8, .bad = 12, .good = 1 }, .answer = "commit 8" },
		{ "forked before the good end", { .cause = 7, .bad = 12, .good = 5 }, .answer = "commit 7" },
		{ "found without a good end", { .cause = 9, .bad = 12 }, .answer = "commit 9" },
		{ "the merge itself", { .cause = 11, .bad = 12, .good = 1 }, .answer = "commit 11", .tried = 10 },
		{ "good on another branch", { .cause = 5, .bad = 12, .good = 14 }, .answer = "commit 5", .tried = 4 },
		{ "fixed on the good branch",
		  { .cause = 3, .fixed_by = 13, .bad = 12, .good = 14 },
		  .answer = "commit 3" },
		{ "good shares no history", { .cause = 5, .bad = 12, .good = 15 }, .answer = "commit 5" },
		{ "brought back by an old branch",
		  { .cause = 2, .fixed_by = 4, .back_at = 7, .bad = 12, .good = 5 },
		  .answer = "commit 2" },
		{ "a fix beside an older branch",
		  { .cause = 3, .fixed_by = 12, .fix = true, .bad = 5, .good = 12 },
		  .answer = "commit 12",
		  .tried = 2 },
		{ "a fix on the side branch",
		  { .cause = 2, .fixed_by = 9, .fix = true, .bad = 5, .good = 12 },
		  .answer = "commit 9" },
		{ "a dropped commit", { .cause = 13, .fix = true, .bad = 14, .good = 12 }, .answer = "unrelated 12" },
		{ "a fix after a rebase",
		  { .cause = 3, .fixed_by = 6, .fix = true, .bad = 14, .good = 12 },
		  .answer = "commit 6" },
	};
	SCOPED(freep) struct graph *graph = xcalloc(1, sizeof(*graph));

	graph->count = 15;
	graph->parents[7][0] = 2;
	graph->parents[11][0] = 6;
	graph->parents[11][1] = 10;
	graph->parents[13][0] = 4;
	graph->parents[15][0] = -1;
	make_graph(graph, 0);
	check_rows(graph, rows, ARRAY_LEN(rows));
}

/* Topic branches of a few commits fork from anywhere on the mainline, and are merged into it. */
static struct graph *tangle(struct rng *rng)
{
	struct graph *graph = xcalloc(1, sizeof(*graph));
	int mainline[MAX_COMMITS] = { 1 }, nmainline = 1;

	for (graph->count = 1; graph->count < 80; mainline[nmainline++] = graph->count) {
		graph->parents[graph->count + 1][0] = mainline[rng_next(rng) % nmainline];
		graph->count += 2 + (int)(rng_next(rng) % 6);
		graph->parents[graph->count][0] = mainline[nmainline - 1];
		graph->parents[graph->count][1] = graph->count - 1;
	}
	make_graph(graph, 0);
	return graph;
}

static void the_answer_always_holds_the_cause(void **state)
{
	struct rng rng = { test_seed() };
	SCOPED(freep) struct graph *graph = tangle(&rng);

	for (int round = 0; round < 16; round++) {
		int broken = round % 2 ? 2 + (int)(rng_next(&rng) % (graph->count - 10)) : 0;
		const struct story story = { .cause = 2 + (int)(rng_next(&rng) % (graph->count - 1)),
					     .bad = graph->count,
					     .good = round % 4 < 2,
					     .unusable = { { broken, broken ? broken + 6 : 0 } } };
		struct witness witness = { .graph = graph, .story = &story };
		SCOPED(freep) char *answer = run(&witness);
		SCOPED(freep) char *padded = xasprintf("%s ", answer);
		SCOPED(freep) char *cause = xasprintf(broken ? " %d " : "commit %d ", story.cause);

		if (!strstr(padded, cause))
			test_fail("cause %d, broken from %d: got \"%s\"", story.cause, broken, answer);
	}
}

static void a_commit_is_described_as_text(void **state)
{
	SCOPED(freep) struct graph *graph = line_of(2, 0);
	struct error err;
	json_auto_t *commit = ancestry_describe(&(struct git){ .repository = graph->dir }, graph->ids[2].id, &err);

	assert_ok(commit, &err);
	assert_string_equal(field_text(commit, "title"), "It's \"2\" $(x)");
	assert_string_equal(field_text(commit, "author"), "A \"B\" <a@example.org>");
	assert_int_equal(field_integer(commit, "date"), 1700000002);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_straight_history),
		cmocka_unit_test(a_cause_deep_in_a_broken_stretch_costs_few_builds),
		cmocka_unit_test(a_history_with_branches),
		cmocka_unit_test(the_answer_always_holds_the_cause),
		cmocka_unit_test(a_commit_is_described_as_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
