/* Switching a board's power through the API. */
#include "base/clock.h"
#include "tests/support/api.h"
#include "tests/support/mock_lab.h"

static struct mock_lab lab;

static int start(void **state)
{
	lab = mock_lab_new("lab");
	mock_lab_write(&lab, "@a\n[board broken]\ntemplate = mock\npower.on = false\npower.off = true\n"
			     "console.command = cat\n[campaign night]\nkernels = k\nboards = a");
	mock_lab_start(&lab);
	api_meet(lab.state_dir);
	return 0;
}

static int stop(void **state)
{
	mock_lab_stop(&lab);
	return 0;
}

/* Returns how the operation of the last reply ended. */
static const char *await_end(void)
{
	SCOPED(freep) char *route = xasprintf("operations/%.0f", number_at(api.json, "id"));

	while (strcmp(text_at(api.json, "state"), "running") == 0) {
		clock_sleep_ms(20);
		assert_int_equal(api_get(route), 200);
	}
	return text_at(api.json, "state");
}

static void a_board_in_use_is_held_for_just_the_operation(void **state)
{
	assert_int_equal(api_post("campaigns", "{'name': 'night'}"), 201);
	mock_lab_expect(&lab, "boards.0.state", "\"booting\"");
	assert_int_equal(api_post("boards/a/power", "{'action': 'cycle'}"), 503);
	assert_int_equal(api_post("boards/a/power", "{'action': 'cycle', 'interrupt': 1}"), 400);
	assert_int_equal(api_post("boards/a/power", "{'action': 'cycle', 'interrupt': true}"), 202);
	assert_string_equal(await_end(), "done");
	mock_lab_expect(&lab, "boards.0.state", "\"booting\"");
	assert_int_equal(api_get("boards/a/events?event=hold"), 200);
	assert_true(number_at(api.json, "page.total") == 2);
	assert_contains(text_at(api.json, "events.1.text"), "switching its power");
}

static void a_persons_hold_outlasts_it(void **state)
{
	assert_int_equal(api_post("boards/a/hold", "{'holder': 'me', 'reason': 'x', 'duration_seconds': 600}"), 200);
	assert_int_equal(api_post("boards/a/power", "{'action': 'cycle', 'interrupt': true}"), 202);
	assert_string_equal(await_end(), "done");
	assert_int_equal(api_get("boards/a"), 200);
	assert_string_equal(text_at(api.json, "hold.holder"), "me");
}

static void a_failure_is_on_the_timeline(void **state)
{
	assert_int_equal(api_post("boards/broken/power", "{'action': 'on', 'interrupt': true}"), 202);
	assert_string_equal(await_end(), "failed");
	assert_int_equal(api_get("boards/broken/events"), 200);
	assert_contains(api_column("events", "event"), "hold fault");
	assert_contains(text_at(api.json, "events.1.text"), "power.on");
	api_assert_documented();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_board_in_use_is_held_for_just_the_operation),
		cmocka_unit_test(a_persons_hold_outlasts_it),
		cmocka_unit_test(a_failure_is_on_the_timeline),
	};

	return cmocka_run_group_tests(tests, start, stop);
}
