/* The arithmetic between a replay and a verdict. */
#include "bench/support/bench.h"
#include "bench/support/curve.h"
#include "bench/support/match.h"
#include "tests/support/test.h"

#include <math.h>

static void a_pc_counts_from_its_earliest_program(void **state)
{
	SCOPED(map_free) struct map firsts = { 0 };

	curve_note(&firsts, &(struct signal){ (uint64_t[]){ 1, 2, 3 }, 3 }, 3);
	curve_note(&firsts, &(struct signal){ (uint64_t[]){ 2 }, 1 }, 0);
	curve_note(&firsts, &(struct signal){ (uint64_t[]){ 2, 3 }, 2 }, 2);
	curve_note(&firsts, &(struct signal){ (uint64_t[]){ 1, 9 }, 2 }, 5);

	json_auto_t *curve = curve_make(&firsts, 4);
	SCOPED(freep) char *text = json_dumps(curve, JSON_COMPACT);

	assert_string_equal(text, "[1,1,2,3,3]");
	assert_true(curve_final(curve) == 3 && curve_reaches(curve, 2) == 2 && isinf(curve_reaches(curve, 4)));
}

static void runs_that_never_got_there_weigh_on_the_median(void **state)
{
	assert_true(bench_median((double[]){ INFINITY, 1, 5 }, 3) == 5);
	assert_true(bench_median((double[]){ 4, 1, 2, 9 }, 4) == 3);
	assert_true(isinf(bench_median((double[]){ INFINITY, 1, INFINITY }, 3)));
	assert_true(isnan(bench_median(NULL, 0)));
}

/* Made-up figures. The peer ends with 100 PCs and runs one program a second. */
struct figures {
	unsigned minutes, catch_up_second, coverage, rate, peak_mb;
};

static json_t *replay_of(uint64_t seconds, unsigned step_second, unsigned coverage)
{
	json_t *curve = json_array();

	for (uint64_t second = 0; second <= seconds; second++)
		json_array_append_new(curve, json_integer(second < step_second ? 0 : coverage));
	return json_pack("{s:o, s:i, s:i, s:i, s:i, s:i, s:{}, s:[]}", "curve", curve, "programs", 1, "repaired", 0,
			 "unreadable", 0, "refused", 0, "lost", 0, "repairs", "crashes");
}

static struct match match_of(enum match_kind kind, struct figures figures)
{
	int seconds = (int)figures.minutes * 60;

	return (struct match){
		.kind = kind,
		.seconds = seconds,
		.ours = json_pack("{s:i, s:{s:i, s:i, s:i, s:i, s:[{s:i}]}}", "peak_bytes", figures.peak_mb * 1000000,
				  "summary", "seconds", seconds, "programs", figures.rate * seconds, "calls", 0,
				  "coverage", 0, "boards", "crashes", 0),
		.peer = json_pack("{s:i, s:i, s:i, s:i, s:i, s:s}", "seconds", seconds, "programs", seconds, "coverage",
				  100, "crashes", 0, "startup_seconds", 0, "revision", "unknown"),
		.our_replay = replay_of(seconds, figures.catch_up_second, figures.coverage),
		.peer_replay = replay_of(seconds, 0, 100),
	};
}

static void each_target_can_be_missed(void **state)
{
	static const struct figures just_enough[MATCH_KINDS] = {
		[MATCH_SHORT] = { 15, 90, 200, 30, 0 },
		[MATCH_LONG] = { 90, 540, 130, 30, 149 },
		[MATCH_OWN] = { 15, 0, 100, 0, 0 },
	};
	static const struct {
		enum match_kind kind;
		struct figures figures;
		size_t count;
		bool met;
	} cases[] = {
		{ MATCH_SHORT, { 15, 90, 200, 30, 0 }, 3, true },
		{ MATCH_SHORT, { 15, 90, 200, 30, 0 }, 2, false },
		{ MATCH_SHORT, { 15, 91, 200, 30, 0 }, 3, false },
		{ MATCH_SHORT, { 15, 90, 199, 30, 0 }, 3, false },
		{ MATCH_SHORT, { 15, 90, 200, 29, 0 }, 3, false },
		{ MATCH_SHORT, { 14, 10, 200, 30, 0 }, 3, false },
		{ MATCH_LONG, { 90, 541, 130, 30, 149 }, 3, false },
		{ MATCH_LONG, { 90, 540, 129, 30, 149 }, 3, false },
		{ MATCH_LONG, { 90, 540, 130, 29, 149 }, 3, false },
		{ MATCH_LONG, { 90, 540, 130, 30, 150 }, 3, false },
		{ MATCH_OWN, { 15, 0, 99, 0, 0 }, 3, false },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct match matches[MATCH_KINDS];

		for (enum match_kind kind = 0; kind < MATCH_KINDS; kind++)
			matches[kind] = match_of(kind, kind == cases[i].kind ? cases[i].figures : just_enough[kind]);
		if (match_print_scores(matches, cases[i].count) != cases[i].met)
			test_fail("case %zu has the wrong verdict", i);
		for (struct match *match = matches; match < matches + MATCH_KINDS; match++) {
			json_decref(match->ours);
			json_decref(match->peer);
			json_decref(match->our_replay);
			json_decref(match->peer_replay);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pc_counts_from_its_earliest_program),
		cmocka_unit_test(runs_that_never_got_there_weigh_on_the_median),
		cmocka_unit_test(each_target_can_be_missed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
