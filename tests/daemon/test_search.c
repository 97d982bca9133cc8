/* The search for a reproducer, against a simulated board. */
#include "tests/daemon/simulated_board.h"

#define OPEN "r0 = open$dev(0x0)\n"
#define MINIMAL OPEN "ioctl$ARM(r0, 0x7)\nioctl$FIRE(r0, 0x0)\n"
#define PADDED(arm, fire) \
	"getpid()\nr0 = open$dev(0x5)\nalarm(0x3)\nioctl$IDLE(r0, 0x1)\nioctl$ARM(r0, 0x7)" arm \
	"\nr1 = open$dev(0x1)\n" \
	"ioctl$FIRE(r1, 0x0)\nioctl$IDLE(r1, 0x9)\ngetpid()\nioctl$FIRE(r0, 0x2a)" fire \
	"\nalarm(0x0)\nioctl$IDLE(r0, 0x2)\n"
#define PRIMER "alarm(0x1)\nr0 = open$dev(0x0)\nioctl$IDLE(r0, 0x4)\ngetpid()\nioctl$PRIME(r0)\nioctl$IDLE(r0, 0x5)\n"
#define HISTORY 600
#define PROGRAM_GAP_MS 20
#define HOUR_MS 3600000

struct scenario {
	struct habits habits;
	const char *culprit;  /* PADDED("", "") unless given */
	size_t primer_before; /* how many programs before the culprit */
	uint64_t budget_ms;
	bool may_run_bare;
};

struct run {
	struct simulated_board board;
	struct suspects suspects;
	struct search_plan plan;
	struct search *search;
	struct search_result result;
	struct buf text; /* the result's programs */
};

static struct sys *sys;
static uint64_t seed;

static struct prog *parse(const char *text)
{
	struct error err;
	struct prog *prog = prog_parse(sys, text, strlen(text), &err);

	assert_ok(prog, &err);
	return prog;
}

static const char *program_at(const struct scenario *scenario, size_t before_culprit)
{
	if (!before_culprit)
		return scenario->culprit ? scenario->culprit : PADDED("", "");
	if (before_culprit == scenario->primer_before)
		return PRIMER;
	if (before_culprit == 1 && scenario->habits.has_other)
		return OPEN "ioctl$FIRE(r0, 0x1)\nioctl$OTHER(r0)\n";
	return before_culprit % 3 ? "getpid()\nalarm(0x2)\n" : OPEN "ioctl$IDLE(r0, 0x1)\n";
}

static void begin(struct run *run, const struct scenario *scenario)
{
	char *frames[] = { (char *)"dev_fire", (char *)"dev_ioctl" };
	const struct crash crash = { .syscall = (char *)"ioctl", .text = (char *)"", .frames = { frames, 2 } };
	struct timeline timeline = { 0 };

	for (size_t seq = 1; seq <= HISTORY; seq++) {
		struct past_program past = { parse(program_at(scenario, HISTORY - seq)), seq, seq * PROGRAM_GAP_MS,
					     .named = seq == HISTORY && !scenario->habits.unnamed };

		PUSH(timeline.programs, timeline.count, past);
	}
	*run = (struct run){
		.board = { .habits = scenario->habits, .sys = sys, .rng = { seed++ } },
		.suspects = suspects_rank(sys, &timeline, &crash),
		.plan = { .suspects = &run->suspects,
			  .sandbox = WIRE_SANDBOX_ROOT,
			  .hang_ms = 60000,
			  .may_run_bare = scenario->may_run_bare,
			  .tries = 3,
			  .budget_ms = scenario->budget_ms ? scenario->budget_ms : HOUR_MS },
	};
	run->search = search_new(&run->plan);
}

static void finish(struct run *run)
{
	simulated_search(&run->board, run->search, STAGE_DONE);
	run->result = search_result(run->search);
	run->text.len = 0;
	for (size_t i = 0; run->result.recipe && i < run->result.recipe->nsteps; i++)
		prog_format(run->result.recipe->steps[i].prog, &run->text);
}

static void run_free(struct run *run)
{
	search_free(run->search);
	suspects_free(&run->suspects);
	buf_free(&run->text);
}

#define RUN(name, ...) \
	SCOPED(run_free) struct run name; \
	begin(&(name), &(struct scenario){ __VA_ARGS__ }); \
	finish(&(name))

static size_t count_calls(struct run *run)
{
	size_t count = 0;

	for (const char *at = buf_str(&run->text); *at; at++)
		count += *at == '\n';
	return count;
}

static void assert_c_file(const struct run *run, unsigned max_boots)
{
	assert_non_null(run->result.form);
	assert_in_range(run->result.hits, 1, 3);
	assert_int_equal(run->result.tries, 3);
	assert_in_range(run->board.boots, 1, max_boots);
}

static void a_report_that_is_survived_takes_two_boots(void **state)
{
	RUN(run, .may_run_bare = true);
	assert_c_file(&run, 2);
	assert_string_equal(buf_str(&run.text), MINIMAL);
	assert_int_equal(run.result.hits, 3);
	assert_true(run.result.form->bare && !run.result.form->threads && !run.result.form->repeat);
	assert_int_equal(run.result.recipe->sandbox, WIRE_SANDBOX_USER);
}

static void a_fatal_report_is_reduced_mostly_by_misses(void **state)
{
	RUN(fatal, .habits.fatal = true);
	RUN(once, .habits.once = true);
	assert_c_file(&fatal, 8);
	assert_int_equal(count_calls(&fatal), 3);
	assert_c_file(&once, 8);
	assert_int_equal(count_calls(&once), 3);
}

static void a_real_board_runs_only_fenced_files(void **state)
{
	RUN(run, .habits.sandbox = WIRE_SANDBOX_NAMESPACE);
	assert_c_file(&run, 2);
	assert_int_equal(run.board.bare_runs, 0);
	assert_int_equal(run.result.recipe->sandbox, WIRE_SANDBOX_NAMESPACE);
}

static void two_programs_seconds_apart_are_found(void **state)
{
	static const struct {
		unsigned primed_ms, before, max_boots;
		bool fatal;
	} cases[] = { { 1000, 100, 8, false }, { 1000, 500, 15, true }, { 9000, 550, 8, false } };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		RUN(run, .habits = { .primed_ms = cases[i].primed_ms, .fatal = cases[i].fatal },
		    .primer_before = cases[i].before);
		assert_c_file(&run, cases[i].max_boots);
		assert_int_equal(run.result.recipe->nsteps, 2);
		assert_true(run.result.recipe->steps[1].pause_ms >= cases[i].primed_ms);
		assert_contains(buf_str(&run.text), "ioctl$PRIME");
		assert_int_equal(count_calls(&run), 5);
	}
}

/* Any one search may be unlucky, so this counts over many. */
static void flaky_bugs_get_a_file_that_repeats(void **state)
{
	static const unsigned odds[] = { 2, 10, 100 };
	unsigned runs = 0, files = 0, minimal = 0, repeating = 0, boots = 0;

	for (size_t i = 0; i < 60; i++, runs++) {
		RUN(run, .habits = { .one_in = odds[i % 3], .fatal = i % 2 });
		files += run.result.form != NULL;
		repeating += run.result.form && run.result.form->repeat;
		minimal += count_calls(&run) == 3;
		boots += run.board.boots;
	}
	print_message("of %u: %u files, %u repeating, %u minimal, %u boots\n", runs, files, repeating, minimal, boots);
	assert_in_range(files, runs - 2, runs);
	assert_in_range(repeating, runs * 2 / 3, runs);
	assert_in_range(minimal, runs / 2, runs);
	assert_in_range(boots, runs, runs * 7);
}

static void a_race_is_widened_and_gets_threads(void **state)
{
	RUN(recorded, .habits.needs_async = true, .culprit = PADDED(" (async)", ""));
	RUN(widened, .habits.needs_async = true);
	assert_c_file(&recorded, 2);
	assert_c_file(&widened, 2);
	assert_true(widened.result.form->threads);
	assert_string_equal(buf_str(&widened.text), OPEN "ioctl$ARM(r0, 0x7) (async)\nioctl$FIRE(r0, 0x0)\n");
}

static void an_injected_fault_is_looked_for_where_it_has_moved(void **state)
{
	RUN(run, .habits.fail_nth = 9, .culprit = PADDED("", " (fail_nth: 4)"));
	assert_c_file(&run, 2);
	assert_contains(buf_str(&run.text), "(fail_nth: 9)");
	assert_int_equal(count_calls(&run), 3);
}

static void a_delayed_report_is_waited_for(void **state)
{
	static const struct habits cases[] = {
		{ .delay_ms = 800, .unnamed = true },
		{ .delay_ms = 5000, .unnamed = true },
		{ .delay_ms = 5000, .unnamed = true, .fatal = true },
		{ .delay_ms = 1000 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		RUN(run, .habits = cases[i]);
		assert_c_file(&run, cases[i].fatal ? 13 : 4);
		assert_true(run.result.recipe->linger_ms >= cases[i].delay_ms);
		assert_int_equal(count_calls(&run), 3);
	}
}

static void false_hits_of_a_damaged_kernel_do_not_pass_the_check(void **state)
{
	RUN(run, .habits.damages = true);
	assert_c_file(&run, 16);
	assert_contains(buf_str(&run.text), "ioctl$ARM(r0, 0x7)");
	assert_int_equal(count_calls(&run), 3);
}

static void a_program_with_a_crash_of_its_own_is_left_out(void **state)
{
	RUN(run, .habits = { .primed_ms = 1000, .has_other = true }, .primer_before = 100);
	assert_c_file(&run, 9);
	assert_null(strstr(buf_str(&run.text), "OTHER"));
}

static void it_says_where_only_the_program_or_nothing_reproduces(void **state)
{
	RUN(program, .habits.never_in_c = true);
	RUN(nothing, .culprit = OPEN "ioctl$FIRE(r0, 0x0)\n", .budget_ms = 100000);
	assert_string_equal(buf_str(&program.text), MINIMAL);
	assert_null(program.result.form);
	assert_int_equal(program.result.hits, 3);
	assert_null(nothing.result.recipe);
	assert_int_equal(nothing.board.boots, 1);
	assert_in_range(nothing.board.now_ms, 100000, 130000);
}

static void a_short_budget_still_ends_with_a_check(void **state)
{
	RUN(run, .habits.fatal = true, .budget_ms = BOOT_MS + 1);
	assert_c_file(&run, 4);
	assert_int_equal(count_calls(&run), 12);
}

static void a_search_goes_on_from_its_stored_draft(void **state)
{
	SCOPED(run_free) struct run run;
	SCOPED(pool_free) struct prog_pool pool = { 0 };
	SCOPED(recipe_free) struct recipe draft = { 0 };
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	begin(&run, &(struct scenario){ .habits.primed_ms = 1000, .primer_before = 100 });
	simulated_search(&run.board, run.search, STAGE_ARGUMENTS);
	run.plan.progress = search_progress(run.search);
	recipe_format(run.plan.progress.draft, &text);
	search_free(run.search);
	assert_ok(recipe_parse(sys, buf_str(&text), &pool, &draft, &err), &err);
	assert_int_equal(draft.steps[1].pause_ms, 2000);
	run.plan.progress.draft = &draft;
	run.search = search_new(&run.plan);
	assert_int_equal(search_stage(run.search), STAGE_REPEAT);
	finish(&run);
	assert_c_file(&run, 12);
	assert_int_equal(count_calls(&run), 5);
}

static void a_replay_takes_one_boot_either_way(void **state)
{
	SCOPED(pool_free) struct prog_pool pool = { 0 };
	SCOPED(recipe_free) struct recipe recipe = { 0 };
	struct error err;

	assert_ok(recipe_parse(sys, "# options: sandbox=root\n" MINIMAL, &pool, &recipe, &err), &err);
	for (enum wire_sandbox needed = WIRE_SANDBOX_NAMESPACE; needed <= WIRE_SANDBOX_ROOT; needed++) {
		struct simulated_board board = { .habits = { .sandbox = needed, .fatal = true }, .sys = sys };
		struct search *search =
			search_new(&(struct search_plan){ .progress = { .draft = &recipe, .reduced = true },
							  .sandbox = WIRE_SANDBOX_NAMESPACE,
							  .tries = 3 });

		simulated_search(&board, search, STAGE_DONE);
		assert_int_equal(search_result(search).recipe != NULL, needed == WIRE_SANDBOX_NAMESPACE);
		assert_true(search_result(search).tries >= 1);
		assert_int_equal(board.boots, 1);
		search_free(search);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_report_that_is_survived_takes_two_boots),
		cmocka_unit_test(a_fatal_report_is_reduced_mostly_by_misses),
		cmocka_unit_test(a_real_board_runs_only_fenced_files),
		cmocka_unit_test(two_programs_seconds_apart_are_found),
		cmocka_unit_test(flaky_bugs_get_a_file_that_repeats),
		cmocka_unit_test(a_race_is_widened_and_gets_threads),
		cmocka_unit_test(an_injected_fault_is_looked_for_where_it_has_moved),
		cmocka_unit_test(a_delayed_report_is_waited_for),
		cmocka_unit_test(false_hits_of_a_damaged_kernel_do_not_pass_the_check),
		cmocka_unit_test(a_program_with_a_crash_of_its_own_is_left_out),
		cmocka_unit_test(it_says_where_only_the_program_or_nothing_reproduces),
		cmocka_unit_test(a_short_budget_still_ends_with_a_check),
		cmocka_unit_test(a_search_goes_on_from_its_stored_draft),
		cmocka_unit_test(a_replay_takes_one_boot_either_way),
	};
	struct error err;
	SCOPED(sys_freep)
	struct sys *compiled = sys_compile("sim.txt", simulated_calls, simulated_numbers, ARCH_X86_64, &err);

	assert_ok(compiled, &err);
	sys = compiled;
	seed = test_seed();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
