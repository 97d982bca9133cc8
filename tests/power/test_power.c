/* The power core and the command driver. The switch is a file that real commands write and read. */
#include "base/clock.h"
#include "power/driver.h"
#include "tests/support/section.h"
#include "tests/support/test.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define WORKING "power.on=sh -c 'echo on >relay'\npower.off=sh -c 'echo off >relay'\n"
#define READABLE "power.status=cat relay\n"

static struct power *power;
static int stop_fd = -1;

static int close_switch(void **state)
{
	power_close(power);
	closep(&stop_fd);
	power = NULL;
	stop_fd = -1;
	return 0;
}

static void open_switch(const char *keys)
{
	struct conf_section *conf = section_parse("power.off-time=0s\npower.confirm-time=0s\n%s", keys);
	struct conf_problems *problems = conf_problems_new();
	struct error err;

	close_switch(NULL);
	test_write("relay", "off\n");
	assert_int_equal(chdir(test_path("")), 0);
	power_declare(&power_command_ops, conf, problems);
	assert_string_equal(section_problems(conf, problems), "");
	stop_fd = eventfd(0, EFD_CLOEXEC);
	power = power_open(&power_command_ops, &(struct power_setup){ .conf = conf, .stop_fd = stop_fd }, &err);
	assert_ok(power, &err);
}

static enum power_state current_state(void)
{
	enum power_state state;
	struct error err;

	assert_ok(power_get(power, &state, &err), &err);
	return state;
}

static void only_a_request_moves_the_switch(void **state)
{
	struct error err;

	open_switch(WORKING);
	assert_int_equal(current_state(), POWER_UNKNOWN);
	assert_string_equal(test_read("relay"), "off\n");
	assert_ok(power_set(power, true, &err), &err);
	assert_int_equal(current_state(), POWER_ON);
	close_switch(NULL);
	assert_string_equal(test_read("relay"), "on\n");
}

static void the_last_word_of_the_status_counts(void **state)
{
	static const struct {
		const char *output;
		enum power_state state;
	} cases[] = {
		{ "on", POWER_ON },
		{ "OFF\r\n", POWER_OFF },
		{ "Chassis Power is on\n", POWER_ON },
		{ "port1=0\n", POWER_OFF },
		{ "{\"POWER\": \"ON\"}", POWER_ON },
		{ "Outlet 1 is off.\n", POWER_OFF },
		{ "", POWER_UNKNOWN },
		{ "no connection", POWER_UNKNOWN },
		{ "-1", POWER_UNKNOWN },
		{ "no reply from 127.0.0.1", POWER_UNKNOWN },
	};

	open_switch(WORKING READABLE);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		enum power_state now;
		struct error err = { 0 };

		test_write("relay", cases[i].output);
		bool ok = power_get(power, &now, &err);

		if (cases[i].state == POWER_UNKNOWN ? ok || !strstr(err.text, cases[i].output)
						    : !ok || now != cases[i].state)
			test_fail("\"%s\": got %s, \"%s\"", cases[i].output, power_state_name(now), err.text);
	}
}

static void a_failure_is_never_reported_as_done(void **state)
{
	static const struct {
		const char *keys, *error;
	} cases[] = {
		{ "power.on=sh -c 'echo no such outlet >&2; exit 4'",
		  "power.on: sh exited with status 4: no such outlet" },
		{ "power.on=./missing", "cannot run ./missing: No such file" },
		{ "power.on=sleep 60\npower.timeout=100ms", "sleep did not finish in 100 ms" },
		{ "power.on=true\n" READABLE, "still reads off" },
		{ "power.status=false", "cannot read the switch back: power.status: false exited" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(freep) char *keys = xasprintf(WORKING "%s", cases[i].keys);
		struct error err;

		open_switch(keys);
		assert_false(power_set(power, true, &err));
		assert_int_equal(err.kind, ERROR_LAB);
		assert_contains(err.text, cases[i].error);
	}
}

static void a_failure_leaves_the_state_unknown(void **state)
{
	struct error err;

	open_switch(WORKING "power.off=false");
	assert_ok(power_set(power, true, &err), &err);
	assert_false(power_set(power, false, &err));
	assert_int_equal(current_state(), POWER_UNKNOWN);
}

static void a_slow_switch_gets_time(void **state)
{
	struct error err;

	open_switch("power.on=true\npower.off=true\npower.confirm-time=1m\n"
		    "power.status=sh -c 'cat relay; echo on >relay'");
	assert_ok(power_set(power, true, &err), &err);
}

static void the_off_time_is_kept(void **state)
{
	static const char *const off_commands[] = { "true", "false" };

	for (size_t i = 0; i < ARRAY_LEN(off_commands); i++) {
		SCOPED(freep) char *keys = xasprintf(WORKING "power.off-time=300ms\npower.off=%s", off_commands[i]);
		struct error err;

		open_switch(keys);
		uint64_t start = clock_ms();

		assert_int_equal(power_set(power, false, &err), i == 0);
		assert_ok(power_set(power, true, &err), &err);
		assert_true(clock_ms() - start >= 300);
	}
}

static void a_stop_ends_waits_and_commands(void **state)
{
	struct error err;

	open_switch(WORKING "power.off-time=1h\npower.reset=sleep 3600\npower.timeout=1h");
	assert_ok(power_set(power, false, &err), &err);
	assert_int_equal(eventfd_write(stop_fd, 1), 0);
	assert_false(power_set(power, true, &err));
	assert_contains(err.text, "interrupted");
	assert_string_equal(test_read("relay"), "off\n");
	assert_false(power_reset(power, &err));
	assert_contains(err.text, "interrupted");
}

static void no_shell_sees_a_command(void **state)
{
	struct error err;

	open_switch(WORKING "power.reset=touch '$HOME;*'");
	assert_ok(power_reset(power, &err), &err);
	assert_int_equal(access("$HOME;*", F_OK), 0);
}

static void a_reset_needs_its_key(void **state)
{
	struct error err;

	open_switch(WORKING);
	assert_false(power_reset(power, &err));
	assert_contains(err.text, "power.reset is not set");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_request_moves_the_switch),
		cmocka_unit_test(the_last_word_of_the_status_counts),
		cmocka_unit_test(a_failure_is_never_reported_as_done),
		cmocka_unit_test(a_failure_leaves_the_state_unknown),
		cmocka_unit_test(a_slow_switch_gets_time),
		cmocka_unit_test(the_off_time_is_kept),
		cmocka_unit_test(a_stop_ends_waits_and_commands),
		cmocka_unit_test(no_shell_sees_a_command),
		cmocka_unit_test(a_reset_needs_its_key),
	};

	return cmocka_run_group_tests(tests, NULL, close_switch);
}
