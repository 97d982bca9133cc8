/* The off time, the stagger and the cap on cycles: first with made-up times, then through real switches. */
#include "power/pace.h"
#include "tests/power/switch.h"

#include <fcntl.h>
#include <unistd.h>

#define MINUTE_MS (60 * 1000)

static void the_cap_is_a_sliding_hour(void **state)
{
	static const struct {
		unsigned minute, until_minute; /* 0 where it may start */
	} cases[] = { { 1, 0 },	  { 20, 0 },  { 21, 61 }, { 60, 61 },  { 61, 0 },
		      { 62, 80 }, { 200, 0 }, { 200, 0 }, { 200, 260 } };
	struct pace pace = { .board = "hourly", .cycles_per_hour = 2 };
	struct pace_delay delay;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_int_equal(pace_try_start(&pace, cases[i].minute * MINUTE_MS, &delay), !cases[i].until_minute);
		if (cases[i].until_minute) {
			assert_true(delay.capped);
			assert_int_equal(delay.until_ms, cases[i].until_minute * MINUTE_MS);
		}
	}
}

static void staggered_boards_take_turns(void **state)
{
	struct pace first = { "first", .stagger_ms = 500 }, second = { "second", .stagger_ms = 100 },
		    exempt = { .board = "exempt" };
	struct pace_delay delay;

	assert_true(pace_try_start(&first, 1000, &delay));
	assert_false(pace_try_start(&second, 2000, &delay));
	assert_true(pace_try_start(&exempt, 2000, &delay));
	pace_end_start(&exempt, 2000);
	pace_end_start(&first, 3000);
	assert_false(pace_try_start(&second, 3499, &delay));
	assert_true(delay.until_ms == 3500 && !delay.capped);
	assert_true(pace_try_start(&second, 3500, &delay));
	pace_end_start(&second, 3500);
}

static struct conf_section *board(const char *name, const char *keys)
{
	struct conf_section *conf = conf_section_new("board", name, "lab.conf", 1);

	conf_inherit(conf, section_parse("power.on=true\npower.off=true\n%s", keys));
	return conf;
}

static void conf_freep(struct conf_section **conf)
{
	conf_section_free(*conf);
}

#define BOARD SCOPED(conf_freep) struct conf_section *

static void the_off_time_outlasts_the_driver(void **state)
{
	BOARD conf = board("reopened", "power.off-time=300ms");
	uint64_t start = clock_ms();
	SWITCH sw = switch_open("command", conf);

	/* Another process may have cut the power just now. */
	switch_set(&sw, true);
	assert_true(clock_ms() - start >= 300);

	start = clock_ms();
	switch_set(&sw, false);
	switch_close(&sw);
	sw = switch_open("command", conf);
	switch_set(&sw, true);
	assert_true(clock_ms() - start >= 300);
}

static void boards_started_together_are_spread_out(void **state)
{
	BOARD left_conf = board("left", "power.stagger=300ms");
	BOARD right_conf = board("right", "power.stagger=300ms");
	SWITCH left = switch_open("command", left_conf);
	SWITCH right = switch_open("command", right_conf);
	uint64_t start = clock_ms();
	struct switching *job = switching_start(&left, true);

	switch_set(&right, true);
	assert_ok(switching_finish(job), &left.err);
	assert_true(clock_ms() - start >= 300);
}

static void a_board_at_its_cap_waits_and_says_so_once(void **state)
{
	static const char message[] = "board capped: has reached power.cycles-per-hour = 2, and stays off for ";
	BOARD conf = board("capped", "power.cycles-per-hour=2");
	SWITCH sw = switch_open("command", conf);
	const char *log = test_write("log", "");
	SCOPED(closep) int log_fd = open(log, O_WRONLY | O_CLOEXEC);
	SCOPED(closep) int stderr_fd = dup(STDERR_FILENO);

	for (int cycle = 0; cycle < 2; cycle++) {
		switch_set(&sw, true);
		switch_set(&sw, true);
		switch_set(&sw, false);
	}
	switch_close(&sw);
	sw = switch_open("command", conf);
	dup2(log_fd, STDERR_FILENO);
	struct switching *job = switching_start(&sw, true);

	await(strstr(test_read(log), message));
	switching_interrupt(job);
	dup2(stderr_fd, STDERR_FILENO);
	assert_string_equal(strchr(test_read(log), '\n'), "\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_cap_is_a_sliding_hour),
		cmocka_unit_test(staggered_boards_take_turns),
		cmocka_unit_test(the_off_time_outlasts_the_driver),
		cmocka_unit_test(boards_started_together_are_spread_out),
		cmocka_unit_test(a_board_at_its_cap_waits_and_says_so_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
