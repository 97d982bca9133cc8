/* How the drivers' findings are gathered. The drivers here are mocks, so no device of this host is opened. */
#include "tests/support/background.h"

#include "daemon/discover.h"

static bool find_one(struct buf *out, struct error *err)
{
	buf_puts(out, "# \033[2Jadapter\nconsole = one\n");
	return true;
}

static bool refuse(struct buf *out, struct error *err)
{
	return error_set(err, ERROR_LAB, "permission denied");
}

static void one_failing_driver_hides_no_other(void **state)
{
	const struct console_ops blind = { .name = "blind" }, one = { .name = "one", .discover = find_one };
	const struct power_ops locked = { .name = "locked", .discover = refuse };
	json_auto_t *found = discover_with((const struct console_ops *const[]){ &blind, &one, NULL },
					   (const struct power_ops *const[]){ &locked, NULL });

	assert_int_equal(json_array_size(json_at(found, "drivers")), 2);
	assert_string_equal(text_at(found, "drivers.0.lines"), "# \\x1b[2Jadapter\nconsole = one\n");
	assert_true(json_is_null(json_at(found, "drivers.0.error")));
	assert_string_equal(text_at(found, "drivers.1.kind"), "power");
	assert_string_equal(text_at(found, "drivers.1.error"), "permission denied");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(one_failing_driver_hides_no_other) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
