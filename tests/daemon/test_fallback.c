/* A night whose newest kernel cannot be fetched, built or booted, on boards that boot nothing. */
#include "tests/support/mock_lab.h"

#include "daemon/blame.h"
#include "daemon/kernels/workshop.h"

#include <signal.h>

#define SECTIONS \
	"@a\n%s[kernel vendor]\narch = arm64\ngit = repository\nbuild = sh make.sh\noutput.image = out\n" \
	"[campaign night]\nkernels = vendor\nboards = a\nduration = 1s\n"

static const char *folder_of(const struct mock_lab *lab)
{
	return test_path(lab->name);
}

/* script runs in the lab's folder. */
static void shell(const struct mock_lab *lab, const char *script)
{
	SCOPED(freep) char *text = xasprintf("cd \"$1\"; %s", script);
	struct outcome outcome = test_run(NULL, (const char *const[]){ "sh", "-ec", text, "sh", folder_of(lab), NULL });

	if (outcome.status)
		test_fail("%s: %s", script, outcome.err);
}

static void commit(const struct mock_lab *lab, const char *make_script)
{
	SCOPED(freep) char *name = xasprintf("%s/repository/make.sh", lab->name);

	test_write(name, make_script);
	shell(lab, "cp Image repository; cd repository; git init -q; git add .;"
		   "git -c user.name=t -c user.email=t@example.org commit -qm 'A change'");
}

static struct mock_lab new_lab(const char *name, const char *board_keys)
{
	struct mock_lab lab = mock_lab_new(name);
	SCOPED(freep) char *sections = xasprintf(SECTIONS, board_keys);

	mock_lab_write(&lab, sections);
	return lab;
}

/* Leaves what a night would on which build 1 had booted. */
static struct mock_lab lab_with_a_good_build(const char *name, const char *board_keys)
{
	struct mock_lab lab = new_lab(name, board_keys);
	SCOPED(buf_free) struct buf problems = { 0 };
	SCOPED(config_freep) struct config *config = config_load(lab.conf, &problems);
	struct error err;

	assert_string_equal(buf_str(&problems), "");
	commit(&lab, "cp Image out\n");

	struct store *store = store_open(lab.state_dir, &err);
	struct workshop *workshop = store ? workshop_open(store, lab.state_dir, true, &err) : NULL;
	struct kernel_build *build =
		workshop ? workshop_build(workshop, &(struct build_order){ .kernel = &config->kernels[1] }, NULL, &err)
			 : NULL;

	assert_ok(build, &err);
	workshop_note_boot(workshop, build, NULL, NULL);
	blame_note_boot(store, &config->boards[0], build);
	workshop_release(workshop, build);
	workshop_close(workshop);
	assert_ok(store_close(store, &err), &err);
	return lab;
}

static json_t *failed_night(struct mock_lab *lab, const char *cause)
{
	struct outcome night = mock_lab_run(lab, NULL, "campaign", "run", "night", "--json");

	assert_contains(night.err, cause);
	assert_int_equal(night.status, 3);
	return outcome_json(night);
}

static void without_a_good_build_a_failure_ends_the_run_at_once(void **state)
{
	struct mock_lab lab = new_lab("none", "");
	json_auto_t *unreachable = failed_night(&lab, "repository");

	assert_string_equal(text_at(unreachable, "kernels.0.failure.stage"), "fetch");
	assert_string_equal(text_at(unreachable, "fault"), "lab");
	commit(&lab, "echo 'a.c:1: error: <no> $(such) thing' >&2; exit 1\n");

	json_auto_t *broken = failed_night(&lab, "campaign night failed");

	assert_string_equal(text_at(broken, "fault"), "kernel");
	assert_contains(text_at(broken, "kernels.0.failure.log_tail"), "error: <no> $(such) thing");
	assert_contains(test_read(text_at(broken, "kernels.0.failure.log")), "error: <no> $(such) thing");
	assert_true(json_is_false(json_at(broken, "kernels.0.fell_back")));
	assert_contains(mock_lab_run(&lab, NULL, "campaign", "show", "night").out, "    a.c:1: error: <no>");
	assert_string_equal(mock_lab_moves(&lab, "a"), "");
}

static void with_one_the_boards_get_that(void **state)
{
	struct mock_lab lab = lab_with_a_good_build("good", "");

	commit(&lab, "exit 1\n");

	json_auto_t *broken = failed_night(&lab, "the run fell back to build 1");

	assert_true(json_is_true(json_at(broken, "kernels.0.fell_back")));
	assert_true(number_at(broken, "kernels.0.build.id") == 1);
	assert_true(number_at(broken, "seconds") >= 1);
	assert_true(json_is_null(json_at(broken, "kernels.0.boot_test")));
	shell(&lab, "mv repository elsewhere");

	json_auto_t *unreachable = failed_night(&lab, "the run fell back to build 1");

	assert_string_equal(text_at(unreachable, "kernels.0.failure.stage"), "fetch");
}

static void a_dead_board_condemns_no_build(void **state)
{
	struct mock_lab lab = lab_with_a_good_build("dead", "boot-timeout = 2s\nquarantine.attempts = 1\n");

	commit(&lab, "sed s/never/newer/ Image >out\n");

	json_auto_t *night = failed_night(&lab, "the last good build did not boot on the same boards either");
	json_auto_t *builds = outcome_json(mock_lab_run(&lab, NULL, "kernel", "list", "--json"));
	SCOPED(freep) char *text = json_dumps(builds, JSON_COMPACT);

	assert_string_equal(text_at(night, "kernels.0.boot_test"), "undecided");
	assert_string_equal(text_at(night, "fault"), "lab");
	assert_true(json_is_true(json_at(night, "boards.0.quarantined")));
	assert_contains(test_read(text_at(night, "kernels.0.failure.log")), "--- board a: ");
	assert_contains(text, "\"boot\":\"passed\"");
	assert_null(strstr(text, "\"boot\":\"failed\""));
}

static void one_kernels_failure_leaves_the_others_their_night(void **state)
{
	struct mock_lab lab = mock_lab_new("pair");

	mock_lab_write(&lab, "@a\n@b\narch = x86_64\n[kernel lost]\narch = x86_64\ngit = nowhere\n"
			     "[campaign night]\nkernels = k lost\nboards = a b\nduration = 1s\n");

	json_auto_t *night = failed_night(&lab, "kernel k ran no program before the time was up");

	assert_string_equal(text_at(night, "kernels.1.failure.stage"), "fetch");
	assert_true(number_at(night, "seconds") >= 1);
	assert_int_equal(json_array_size(json_at(night, "boards")), 1);
	assert_string_equal(mock_lab_moves(&lab, "b"), "");
}

static void a_working_tree_never_falls_back(void **state)
{
	struct mock_lab lab = lab_with_a_good_build("tree", "");

	shell(&lab, "git clone -q repository 'my $tree'; echo 'exit 1' >'my $tree/make.sh'");

	struct outcome run =
		mock_lab_run(&lab, NULL, "campaign", "run", "--tree", test_path("tree/my $tree"), "--json");
	json_auto_t *summary = outcome_json(run);

	assert_int_equal(run.status, 3);
	assert_contains(text_at(summary, "tree"), "/my $tree");
	assert_string_equal(text_at(summary, "kernels.0.failure.stage"), "compile");
	assert_true(json_is_null(json_at(summary, "kernels.0.build")));
	assert_string_equal(mock_lab_moves(&lab, "a"), "");
}

static void a_build_in_progress_holds_no_board_and_can_be_stopped(void **state)
{
	struct mock_lab lab = new_lab("slow", "");

	commit(&lab, "sleep 600\n");
	lab.daemon = mock_lab_background(&lab, "campaign", "run", "night", "--json");

	json_auto_t *status = mock_lab_await(&lab, "campaigns.0.phase", "\"building\"");
	json_auto_t *summary = outcome_json(background_finish(&lab.daemon, SIGINT));

	assert_true(json_is_null(json_at(status, "boards.0.campaign")));
	assert_string_equal(text_at(summary, "state"), "stopped");
	assert_true(json_is_null(json_at(summary, "kernels.0.failure")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_a_good_build_a_failure_ends_the_run_at_once),
		cmocka_unit_test(with_one_the_boards_get_that),
		cmocka_unit_test(a_dead_board_condemns_no_build),
		cmocka_unit_test(one_kernels_failure_leaves_the_others_their_night),
		cmocka_unit_test(a_working_tree_never_falls_back),
		cmocka_unit_test(a_build_in_progress_holds_no_board_and_can_be_stopped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
