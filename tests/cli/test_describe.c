/* `labfuzz sys describe` leaves a board alone unless it lists the device. */
#include "tests/support/mock_lab.h"

#include <signal.h>

static void a_device_that_is_not_listed_is_refused(void **state)
{
	static const struct {
		const char *device, *message;
	} rows[] = {
		{ "/dev/sda", "board a does not list /dev/sda" },
		{ "/dev/gadget0", "does not list" },
		{ "/dev/sndx", "does not list" },
		{ "/dev/snd/../sda", "plain path" },
		{ "/dev/snd/..", "plain path" },
		{ "/dev/snd/a\"b", "plain path" },
		{ "/dev/snd/", "plain path" },
		{ "/etc/passwd", "plain path" },
		{ "/dev/watchdog0", "can harm the board" },
		{ "gadget", "plain path" },
		{ "", "'device' must be" },
	};
	struct mock_lab lab = mock_lab_new("lab");

	mock_lab_write(&lab, "@a\ndevices = /dev/gadget /dev/snd/ /dev/video* /dev/watchdog0\n");
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct outcome run = mock_lab_run(&lab, NULL, "sys", "describe", "a", rows[i].device);

		if (run.status != 2 || run.out[0] || !strstr(run.err, rows[i].message))
			test_fail("%s: status %d: %s", rows[i].device, run.status, run.err);
	}
	assert_string_equal(mock_lab_moves(&lab, "a"), "");
}

static void a_listed_device_is_probed_until_the_user_stops_it(void **state)
{
	static const char *const devices[] = { "/dev/gadget", "/dev/snd/timer", "/dev/video3" };
	struct mock_lab lab = mock_lab_new("listed");

	mock_lab_write(&lab, "@a\ndevices = /dev/gadget /dev/snd/ /dev/video*\n");
	mock_lab_start(&lab);
	for (size_t i = 0; i < ARRAY_LEN(devices); i++) {
		struct background describe = mock_lab_background(&lab, "sys", "describe", "a", devices[i]);

		mock_lab_expect(&lab, "boards.0.operation.kind", "\"describe\"");
		struct outcome run = background_finish(&describe, SIGINT);

		assert_int_equal(run.status, 3);
		assert_string_equal(run.out, "");
		assert_contains(run.err, "describe stopped");
		mock_lab_expect(&lab, "boards.0.operation", "null");
	}
	mock_lab_stop(&lab);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_device_that_is_not_listed_is_refused),
		cmocka_unit_test(a_listed_device_is_probed_until_the_user_stops_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
