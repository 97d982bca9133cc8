/* What an assay makes of a guest: a hit, a quiet run, another crash, a module that does not load, a spent budget. */
#include "base/file.h"
#include "daemon/fields.h"
#include "daemon/kernels/prebuilt.h"
#include "daemon/life/life.h"
#include "daemon/life/retest.h"
#include "tests/support/background.h"
#include "tests/support/planted_lab.h"

#define TITLE "WARNING in planted_resume"
#define CAMPAIGN 1

enum { PLANTED = 1, MASKED, HARMLESS };

static struct {
	struct config *config;
	struct kernel_build *build;
	struct sys *sys;
	struct board *board;
	struct site site;
} the;

static json_t *c_file_of(const char *program)
{
	SCOPED(pool_free) struct prog_pool pool = { 0 };
	SCOPED(recipe_free) struct recipe recipe = { 0 };
	SCOPED(buf_free) struct buf c = { 0 };
	struct error err;

	assert_ok(recipe_parse(the.sys, program, &pool, &recipe, &err), &err);
	assert_ok(recipe_write_c(&recipe, (struct c_form){ .bare = true }, "test", NULL, &c, &err), &err);
	return json_string(buf_str(&c));
}

static void file_bug(int64_t id, const char *title, const char *program, bool as_c)
{
	const struct sample_row sample = { .board = "", .kernel = "", .identity = "", .report = "", .log = "" };
	json_auto_t *repro = json_pack("{s:s, s:[], s:{s:s, s:s, s:o?, s:i, s:i, s:b, s:s, s:s}}", "state", "done",
				       "replays", "reproducer", "kind", as_c ? "c" : "program", "program", program, "c",
				       as_c ? c_file_of(program) : NULL, "hits", 3, "tries", 3, "fenced", !as_c, "arch",
				       "x86_64", "model", "first");

	store_put_crash(the.site.store, &(struct bug_row){ id, title, "WARNING", 1, NULL }, &sample, 0);
	store_put_repro(the.site.store, id, repro);
}

static int open_lab(void **state)
{
	SCOPED(freep) char *sections = planted_lab_sections("first", ARCH_X86_64, true);
	SCOPED(freep) char *text = xasprintf("[lab]\nstate = state\n%s", sections);
	SCOPED(buf_free) struct buf problems = { 0 };
	struct triage *triage = &the.site.triage;
	struct store *store;
	struct error err;

	the.config = config_load(test_write("lab.conf", text), &problems);
	if (!the.config)
		test_fail("%s", buf_str(&problems));
	*triage = (struct triage){ .state_dir = the.config->state_dir, .settings = the.config->section };
	assert_ok(file_make_dirs(triage->state_dir, 0700, &err), &err);
	assert_ok(the.site.store = store = store_open(triage->state_dir, &err), &err);
	assert_ok(the.site.build = the.build = prebuilt_open(&the.config->kernels[0], &err), &err);
	assert_ok(the.site.sys = the.sys = sys_load(NULL, NULL, ARCH_X86_64, NULL, &err), &err);
	the.build->id = 1;
	the.site.board = &the.config->boards[0];
	file_bug(PLANTED, TITLE, planted_bug_named("sequence")->program, false);
	file_bug(MASKED, "WARNING in something_else", planted_bug_named("sequence")->program, true);
	file_bug(HARMLESS, "WARNING in getpid", "getpid()\n", true);
	assert_ok(store_flush(store, &err), &err);
	assert_ok(triage->bugs = bugs_open(store, triage->state_dir, &err), &err);
	assert_ok(triage->desk = desk_open(store, &err), &err);
	assert_ok(triage->life = life_open(store, triage->bugs, triage->desk, &err), &err);
	assert_ok(the.board = board_new(the.site.board, store, triage->state_dir, &err), &err);
	board_enlist(the.board, CAMPAIGN, "night");
	return 0;
}

static int close_lab(void **state)
{
	struct error err;

	board_discharge(the.board, CAMPAIGN);
	board_recall(the.board);
	board_close(the.board);
	board_free(the.board);
	life_close(the.site.triage.life);
	desk_close(the.site.triage.desk);
	bugs_close(the.site.triage.bugs);
	assert_ok(store_close(the.site.store, &err), &err);
	sys_free(the.sys);
	prebuilt_close(the.build);
	config_free(the.config);
	return 0;
}

static struct retest_figures retest_for(uint64_t budget_ms)
{
	return retest_run(&(struct retest_plan){
		.campaign = CAMPAIGN,
		.store = the.site.store,
		.triage = &the.site.triage,
		.build = the.build,
		.sys = the.sys,
		.boards = &the.board,
		.nboards = 1,
		.budget_ms = budget_ms,
	});
}

static void assert_retest(int64_t id, const char *result, int tries, int others, const char *cause)
{
	struct error err;
	json_auto_t *bug = store_get_bug(the.site.store, id, &err);
	const json_t *retest = json_at(bug, "retests.0");

	assert_string_equal(field_text(retest, "cause"), cause);
	assert_string_equal(field_text(retest, "result"), result);
	assert_int_equal(field_integer(retest, "tries"), tries);
	assert_int_equal(field_integer(retest, "other_crashes"), others);
}

static void retests_tell_the_bug_from_another_crash_and_from_none(void **state)
{
	struct retest_figures cut_short = retest_for(200), whole = retest_for(540000), again = retest_for(540000);

	assert_true(cut_short.done == 0 && cut_short.left == 3);
	assert_true(whole.done == 3 && whole.left == 0);
	assert_true(again.done == 0 && again.left == 0);
	assert_retest(PLANTED, "fires", 1, 0, TITLE);
	assert_retest(MASKED, "other", 0, 3, TITLE);
	assert_retest(HARMLESS, "quiet", 5, 0, "");
}

static void a_module_that_does_not_load_is_the_fault_of_the_build(void **state)
{
	struct kernel_build broken = *the.build;
	struct assay_plan plan = { .site = the.site, .bug = PLANTED };
	SCOPED(assay_result_free) struct assay_result result = { 0 };
	struct agent *agent = board_take(the.board, CAMPAIGN);

	broken.identity = "broken";
	broken.image.modules = (const char *const[]){ test_write("broken.ko", "no module"), NULL };
	plan.site.build = &broken;
	assert_non_null(agent);
	assay_run(agent, &plan, &result);
	board_give_back(the.board);
	assert_contains(result.cause, "broken.ko");
	assert_string_equal(assay_verdict_name(result.verdict), "no-boot");
	assert_contains(result.log, "Linux version");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(retests_tell_the_bug_from_another_crash_and_from_none),
		cmocka_unit_test(a_module_that_does_not_load_is_the_fault_of_the_build),
	};

	return cmocka_run_group_tests(tests, open_lab, close_lab);
}
