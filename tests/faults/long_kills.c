/*
 * A busy daemon is killed a hundred times at random moments. It fuzzes stand-ins and a guest, files crashes, builds
 * kernels and takes changes from a user, who notes all that it reports. After each kill, all of that must be stored.
 */
#include "base/clock.h"
#include "base/rng.h"
#include "daemon/lab.h"
#include "tests/daemon/toy_lab.h"
#include "tests/support/procfs.h"
#include "tests/support/standin_lab.h"
#include "tests/support/stored.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#define KILLS 100
#define EARLY_ONE_IN 5 /* of the kills come while the daemon starts */
/* After so many commands, on average, the kill comes at once: a later one would store what this one has reported. */
#define HURRY_ONE_IN 16
#define LONGEST_LIFE_MS 6000
#define BOARDS 3
#define HELD_BOARD "s2"
#define PACE 100
#define CRASH_TITLES 26

/* What the lab never drops, a line for each. */
#define FACTS \
	"SELECT 'token ' || name FROM tokens UNION SELECT 'note ' || text FROM bug_events " \
	"UNION SELECT 'bug ' || id || ': ' || title FROM bugs UNION SELECT 'import ' || program FROM imports " \
	"UNION SELECT 'run ' || id || ' ' || name FROM campaigns UNION SELECT 'build ' || id FROM kernel_builds " \
	"UNION SELECT 'entry ' || build || ' ' || hash FROM corpus"

static struct standin_lab lab;
static struct rng rng;
static json_t *facts;  /* as FACTS spells them */
static json_t *counts; /* for each query, the least that it may give */
static unsigned serial, sized_corpora, logged_bugs;

static struct {
	pthread_t thread;
	_Atomic uint64_t due_ms;
	atomic_bool struck;
} killer;

#define expect_fact(...) json_object_set_new(facts, toy_printf(__VA_ARGS__), json_true())
#define expect_count(least, ...) json_object_set_new(counts, toy_printf(__VA_ARGS__), json_real(least))

/* Only the kill excuses a failure, which gives NULL. */
static json_t *reply_to(struct outcome run)
{
	if (run.status == 0)
		return outcome_json(run);
	if (!killer.struck)
		test_fail("exit status %d: %s%s\n%s", run.status, run.out, run.err,
			  test_read(lab.host.daemon.err_path));
	return NULL;
}

#define ask(input, ...) reply_to(mock_lab_run(&lab.host, input, __VA_ARGS__, "--json"))

static void expect_run(const json_t *run)
{
	const json_t *bugs = json_at(run, "bugs"), *bug, *identity = json_at(run, "kernels.0.build.identity");
	size_t i;

	expect_fact("run %.0f %s", number_at(run, "id"), text_at(run, "name"));
	sized_corpora += identity != NULL;
	if (identity)
		expect_count(number_at(run, "corpus"), "SELECT count(*) FROM corpus WHERE build = '%s'",
			     json_string_value(identity));
	json_array_foreach(bugs, i, bug) {
		expect_fact("bug %.0f: %s", number_at(bug, "id"), text_at(bug, "title"));
		expect_count(number_at(bug, "crashes"), "SELECT crashes FROM bugs WHERE id = %.0f",
			     number_at(bug, "id"));
	}
}

static bool read_status(void)
{
	json_auto_t *status = ask(NULL, "status");
	const json_t *runs = json_at(status, "campaigns"), *run;
	size_t i;

	if (!status)
		return false;
	assert_int_equal(json_array_size(runs), 2);
	json_array_foreach(runs, i, run)
		expect_run(run);
	return true;
}

static bool crash_a_board(void)
{
	standin_crash_elsewhere(lab.rack, rng_below(&rng, 2), (char)('a' + rng_below(&rng, CRASH_TITLES)));
	return read_status();
}

static bool make_token(void)
{
	json_auto_t *reply = ask(NULL, "token", "create", toy_printf("t%u", ++serial));

	return reply && expect_fact("token t%u", serial) == 0;
}

static bool add_note(void)
{
	json_auto_t *reply = ask(NULL, "bug", "set", "1", "--note", toy_printf("n%u", ++serial));

	return reply && expect_fact("note n%u", serial) == 0;
}

static bool import_program(void)
{
	const char *program = toy_printf("close(0x%x)\n", ++serial);
	json_auto_t *reply = ask(program, "corpus", "import", "--kernel", "k", "-");

	return reply && expect_fact("import %s", program) == 0;
}

static bool renew_hold(void)
{
	json_auto_t *reply =
		ask(NULL, "board", "hold", HELD_BOARD, "--for", "1d", "--reason", toy_printf("%u", ++serial));

	return reply && expect_count(serial, "SELECT reason FROM holds WHERE board = '" HELD_BOARD "'") == 0;
}

/* A lock that a killed git has left would fail the next build. */
static bool build_kernel(void)
{
	repository_commit(toy("linux"), "fork.c", toy_printf("int forks = %u;\n", ++serial), "More forks");

	json_auto_t *reply = ask(NULL, "kernel", "build", "toy");

	return reply && expect_fact("build %.0f", number_at(reply, "kernels.0.build.id")) == 0;
}

static bool (*const deeds[])(void) = { read_status,    crash_a_board, make_token,  add_note,
				       import_program, renew_hold,    build_kernel };

static void *strike(void *unused)
{
	while (clock_ms() < killer.due_ms)
		clock_sleep_ms(1);
	killer.struck = true;
	kill(process_id(lab.host.daemon.process), SIGKILL);
	return NULL;
}

static void arm_killer(unsigned longest_ms)
{
	killer.due_ms = clock_ms() + rng_below(&rng, longest_ms + 1);
	assert_int_equal(pthread_create(&killer.thread, NULL, strike, NULL), 0);
}

static void expect_logged_bugs(const char *log)
{
	static const char mark[] = ": new bug ";

	for (const char *at = log; (at = strstr(at, mark)) && strchr(at, '\n'); at++) {
		const char *fact = at + strlen(": new ");

		expect_fact("%.*s", (int)strcspn(fact, "\n"), fact);
		logged_bugs++;
	}
}

static void assert_counts(void)
{
	const char *sql;
	json_t *least;

	json_object_foreach(counts, sql, least) {
		json_auto_t *rows = stored_rows(lab.host.state_dir, sql);
		const char *value = json_object_iter_key(json_object_iter(rows));

		if (!value || strtod(value, NULL) < json_number_value(least))
			test_fail("%s gives %s, but %.0f was reported", sql, value ? value : "nothing",
				  json_number_value(least));
	}
}

static void examine_remains(void)
{
	pthread_join(killer.thread, NULL);

	struct outcome end = background_finish(&lab.host.daemon, 0);

	if (end.status != 128 + SIGKILL)
		test_fail("the daemon ended by itself, with status %d:\n%s", end.status, end.err);
	expect_logged_bugs(end.err);
	procfs_await_none_naming(lab.host.state_dir);
	assert_false(lab_is_held(lab.host.state_dir));
	killer.struck = false;

	json_auto_t *check = ask(NULL, "db", "verify");

	assert_true(json_is_true(json_at(check, "ok")));
	stored_assert_kept(lab.host.state_dir, FACTS, facts);
	assert_counts();
	json_decref(facts);
	facts = stored_rows(lab.host.state_dir, FACTS);
}

static bool all_run(const json_t *status)
{
	return number_at(status, "bugs") >= 1 && number_at(status, "campaigns.1.corpus") >= 1;
}

/* Returns how long a start takes. */
static unsigned open_lab(void)
{
	toy_setup(NULL);
	lab = standin_lab_new(toy_printf("lab%u", toy_number), BOARDS);
	standin_lab_add(&lab, "[kernel toy]\narch = x86_64\ngit = linux\n");
	standin_lab_add_guest(&lab, true);
	standins_pace(lab.rack, PACE);

	uint64_t begun_ms = clock_ms();

	standin_lab_start(&lab);

	unsigned start_ms = clock_ms() - begun_ms;

	json_decref(ask(NULL, "campaign", "start", "guest"));
	standin_set_fault(lab.rack, 0, STANDIN_CRASH, true);
	json_decref(background_await(&lab.host.daemon, lab.host.state_dir, all_run));
	return start_ms;
}

/* Both runs go on, and a kernel builds. */
static void assert_lab_works(void)
{
	mock_lab_start(&lab.host);
	mock_lab_expect(&lab.host, "boards.3.state", "\"running\"");
	standin_lab_await_programs(&lab, 0, PACE);
	assert_true(build_kernel() && read_status());
	mock_lab_stop(&lab.host);
	standins_stop(lab.rack);
}

static void nothing_that_was_reported_is_lost(void **state)
{
	unsigned done[ARRAY_LEN(deeds)] = { 0 }, changes = 0, early = 0, with_guest = 0, start_ms = open_lab();

	for (unsigned kills = 0; kills < KILLS; kills++) {
		bool is_early = kills && rng_below(&rng, EARLY_ONE_IN) == 0, saw_guest = false;

		if (is_early)
			lab.host.daemon = mock_lab_background(&lab.host, "daemon");
		else if (kills)
			mock_lab_start(&lab.host);
		arm_killer(is_early ? start_ms : LONGEST_LIFE_MS);
		while (!is_early && killer.due_ms && !killer.struck) {
			size_t deed = rng_below(&rng, ARRAY_LEN(deeds));

			saw_guest = saw_guest || procfs_find_child(process_id(lab.host.daemon.process), "qemu-system");
			done[deed] += deeds[deed]();
			if (rng_one_in(&rng, HURRY_ONE_IN))
				killer.due_ms = 0;
		}
		examine_remains();
		early += is_early;
		with_guest += saw_guest;
	}
	for (size_t deed = 0; deed < ARRAY_LEN(deeds); deed++) {
		assert_true(done[deed] > 0);
		changes += done[deed];
	}
	assert_true(with_guest > 0 && sized_corpora > 0 && logged_bugs > 0);
	printf("%d kills, %u during the start and %u with a guest; %u commands answered, and %zu rows kept\n", KILLS,
	       early, with_guest, changes, json_object_size(facts));
	assert_lab_works();
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(nothing_that_was_reported_is_lost) };

	rng = (struct rng){ test_seed() };
	facts = json_object();
	counts = json_object();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
