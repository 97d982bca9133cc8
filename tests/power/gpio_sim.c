/*
 * power = gpio on the kernel's simulated chips. guest_wired.c runs it in a guest, once for each
 * libgpiod; the argument is how that library's version must start. Each test has a chip of its own.
 */
#include "base/file.h"
#include "power/gpio_lib.h"
#include "tests/power/switch.h"
#include "tests/support/lab_host.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFIGFS "/sys/kernel/config/gpio-sim/"

enum { RELAY, RUN, BOOT, LED, TWIN, OTHER_TWIN, HOGGED, NAMELESS };

static const char *wanted_version;
static char label[32];

static void put(const char *text, const char *format, ...) PRINTF_LIKE(2, 3);
static void put(const char *text, const char *format, ...)
{
	SCOPED(buf_free) struct buf path = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&path, format, args);
	va_end(args);
	if (!text) {
		assert_int_equal(mkdir(buf_str(&path), 0755), 0);
		return;
	}
	SCOPED(closep) int fd = open(buf_str(&path), O_WRONLY | O_CLOEXEC);

	if (!file_write_all(fd, text, strlen(text)))
		test_fail("cannot write %s to %s", text, buf_str(&path));
}

static void make_chip(const char *name)
{
	static const char *const names[] = { "RELAY", "RUN", "BOOT", "LED", "NC", "NC", "TAKEN" };

	put(NULL, CONFIGFS "%s", name);
	put(NULL, CONFIGFS "%s/bank", name);
	put(label, CONFIGFS "%s/bank/label", name);
	put("8", CONFIGFS "%s/bank/num_lines", name);
	for (unsigned i = 0; i < ARRAY_LEN(names); i++) {
		put(NULL, CONFIGFS "%s/bank/line%u", name, i);
		put(names[i], CONFIGFS "%s/bank/line%u/name", name, i);
	}
	put(NULL, CONFIGFS "%s/bank/line%u/hog", name, HOGGED);
	put("fan", CONFIGFS "%s/bank/line%u/hog/name", name, HOGGED);
	put("output-high", CONFIGFS "%s/bank/line%u/hog/direction", name, HOGGED);
	put("1", CONFIGFS "%s/live", name);
}

static int new_chip(void **state)
{
	static unsigned count;

	snprintf(label, sizeof(label), "rack-%d-%u", getpid(), count++);
	make_chip(label);
	return 0;
}

static int unplug_chip(void **state)
{
	put("0", CONFIGFS "%s/live", label);
	return 0;
}

/* Such as "gpiochip0". It lasts until the next call. */
static const char *device(void)
{
	static char name[32];
	SCOPED(freep) char *path = xasprintf(CONFIGFS "%s/bank/chip_name", label);
	const char *text = test_read(path);

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(text, "\n"), text);
	return name;
}

static bool is_high(unsigned line)
{
	SCOPED(freep) char *path = xasprintf("/sys/bus/gpio/devices/%s/sim_gpio%u/value", device(), line);

	return test_read(path)[0] == '1';
}

static void pull(unsigned line, bool up)
{
	put(up ? "pull-up" : "pull-down", "/sys/bus/gpio/devices/%s/sim_gpio%u/pull", device(), line);
}

static struct conf_section *board(const char *keys)
{
	return section_parse("power.chip=%s\npower.line=RELAY\n%s", label, keys);
}

static void the_library_is_the_one_meant(void **state)
{
	printf("libgpiod %s\n", gpio_lib_version());
	assert_memory_equal(gpio_lib_version(), wanted_version, strlen(wanted_version));
}

static void a_relay_follows_its_line(void **state)
{
	static const struct {
		const char *keys;
		unsigned line;
		bool high_when_on;
	} cases[] = {
		{ "", RELAY, true },
		{ "power.line=7", NAMELESS, true },
		{ "power.line=BOOT\npower.active-low=yes", BOOT, false },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SWITCH sw = switch_open("gpio", board(cases[i].keys));

		for (int on = 1; on >= 0; on--) {
			switch_set(&sw, on);
			assert_int_equal(is_high(cases[i].line), on == cases[i].high_when_on);
			assert_int_equal(switch_state(&sw), on ? POWER_ON : POWER_OFF);
		}
	}
}

static void opening_leaves_an_input_alone(void **state)
{
	SWITCH sw = switch_open("gpio", board(""));

	assert_int_equal(switch_state(&sw), POWER_UNKNOWN);
	for (int up = 1; up >= 0; up--) {
		pull(RELAY, up);
		assert_int_equal(is_high(RELAY), up);
	}
}

/* A released line of gpio-sim stays an output and takes the level of its pull, as if firmware had set it. */
static void opening_keeps_the_level_of_an_output(void **state)
{
	SCOPED(freep) char *path = xasprintf("/dev/%s", device());
	struct gpio_request *earlier = gpio_request_line(path, RELAY);

	pull(RELAY, true);
	assert_true(earlier && gpio_request_set(earlier, GPIO_HIGH));
	gpio_request_release(earlier);
	SWITCH sw = switch_open("gpio", board(""));

	pull(RELAY, false);
	assert_true(is_high(RELAY));
	assert_int_equal(switch_state(&sw), POWER_ON);
}

static void closing_and_reopening_move_nothing(void **state)
{
	SWITCH sw = switch_open("gpio", board(""));

	switch_set(&sw, true);
	switch_close(&sw);
	assert_true(is_high(RELAY));
	sw = switch_open("gpio", section_parse("power.chip=/dev/%s\npower.line=0", device()));
	assert_true(is_high(RELAY));
	assert_int_equal(switch_state(&sw), POWER_ON);
}

static void wrong_wiring_is_named(void **state)
{
	static const struct {
		const char *keys, *error;
	} cases[] = {
		{ "power.chip=nowhere", "no GPIO chip is labelled 'nowhere'; this host has rack-" },
		{ "power.chip=/dev/null", "cannot open /dev/null as a GPIO chip" },
		{ "power.line=8", "has no line 8, only 0 to 7" },
		{ "power.line=99999999999999999999", "has no line 9999" },
		{ "power.line=relay", "no line is named 'relay'" },
		{ "power.line=NC", "lines 4 and 5 are both named 'NC'" },
		{ "power.line=TAKEN", "line 6 is in use by fan" },
		{ "power.line=LED", "line 3 is in use by another board" },
		{ "power.sense-line=0", "power.sense-line and power.line are the same" },
		{ "power.reset-sequence=0=low", "power.reset-sequence: line 0 is already power.line" },
	};
	SWITCH other = switch_open("gpio", board("power.line=LED"));

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SWITCH sw = switch_try("gpio", board(cases[i].keys));

		assert_null(sw.power);
		assert_contains(sw.err.text, cases[i].error);
	}
}

static void two_chips_with_one_label_are_refused(void **state)
{
	SCOPED(freep) char *twin = xasprintf("%s-twin", label);
	SCOPED(buf_free) struct buf found = { 0 };

	make_chip(twin);
	SWITCH sw = switch_try("gpio", board(""));

	assert_null(sw.power);
	assert_contains(sw.err.text, "are both labelled");
	assert_ok(driver_named("gpio")->discover(&found, &sw.err), &sw.err);
	assert_contains(buf_str(&found), "power.chip = /dev/gpiochip");
	put("0", CONFIGFS "%s/live", twin);
}

static void sequences_run_in_order(void **state)
{
	SWITCH sw = switch_open("gpio", board("power.on-sequence=BOOT=high on 10m BOOT=low\n"
					      "power.off-sequence=RUN=high 10m off RUN=low\n"));
	struct switching *job = switching_start(&sw, true);
	eventfd_t stops;

	await(is_high(RELAY));
	assert_true(is_high(BOOT));
	switching_interrupt(job);
	assert_false(is_high(BOOT));

	/* A stop ends at the resting levels, and switches no power. */
	assert_int_equal(eventfd_read(sw.stop_fd, &stops), 0);
	job = switching_start(&sw, false);
	await(is_high(RUN));
	switching_interrupt(job);
	assert_true(is_high(RELAY));
	assert_false(is_high(RUN));
}

static void a_reset_keeps_the_power(void **state)
{
	SWITCH sw = switch_open("gpio", board("power.reset-sequence=RUN=low BOOT=high 100ms RUN=float"));

	pull(RUN, true);
	switch_set(&sw, true);
	uint64_t start = clock_ms();

	assert_ok(power_reset(sw.power, &sw.err), &sw.err);
	assert_true(clock_ms() - start >= 100);
	assert_true(is_high(BOOT) && is_high(RELAY));

	/* A line of gpio-sim that becomes an input keeps its level until a pull is set. */
	assert_false(is_high(RUN));
	pull(RUN, true);
	assert_true(is_high(RUN));
}

static void a_button_is_held_until_the_board_is_off(void **state)
{
	pull(LED, true);
	SWITCH sw = switch_open("gpio", board("power.mode=button\npower.sense-line=LED\npower.confirm-time=2m\n"
					      "power.press-time=1m\npower.hold-time=1m"));
	uint64_t start = clock_ms();

	switch_set(&sw, true);
	struct switching *job = switching_start(&sw, false);

	await(is_high(RELAY));
	pull(LED, false);
	assert_ok(switching_finish(job), &sw.err);
	assert_false(is_high(RELAY));
	switch_set(&sw, false);
	/* Any needless press, or a hold to its end, would have taken a minute. */
	assert_true(clock_ms() - start < 60 * 1000);

	job = switching_start(&sw, true);
	await(is_high(RELAY));
	switching_interrupt(job);
	assert_false(is_high(RELAY));
}

static void a_button_without_sense_is_believed(void **state)
{
	SWITCH sw = switch_open("gpio", board("power.mode=button\npower.active-low=yes\npower.hold-time=400ms\n"
					      "power.press-time=100ms"));
	uint64_t start = clock_ms();

	switch_set(&sw, false);
	assert_true(clock_ms() - start >= 400);
	switch_set(&sw, true);
	assert_true(clock_ms() - start >= 500);
	assert_true(is_high(RELAY));

	/* A second press would fail now, and on a real board would shut it down. */
	assert_int_equal(eventfd_write(sw.stop_fd, 1), 0);
	switch_set(&sw, true);
	assert_int_equal(switch_state(&sw), POWER_ON);
}

static void the_sense_line_exposes_a_stuck_relay(void **state)
{
	SWITCH sw =
		switch_open("gpio", board("power.sense-line=LED\npower.sense-active-low=yes\npower.confirm-time=0s"));

	assert_contains(switch_set_error(&sw, false), "still reads on");
	pull(LED, true);
	switch_set(&sw, false);
}

static void a_chip_may_go_and_come_back(void **state)
{
	SWITCH sw = switch_open("gpio", board(""));

	switch_set(&sw, true);
	unplug_chip(NULL);
	assert_contains(switch_set_error(&sw, false), "no GPIO chip is labelled");
	put("1", CONFIGFS "%s/live", label);
	switch_set(&sw, true);
	assert_true(is_high(RELAY));
}

static void discovery_lists_the_free_named_lines(void **state)
{
	SWITCH sw = switch_open("gpio", board(""));
	SCOPED(buf_free) struct buf found = { 0 };
	SCOPED(freep)
	char *expected = xasprintf("# GPIO chip /dev/%s, lines 0 to 7\n"
				   "# Free lines with names: RUN (1), BOOT (2), LED (3), NC (4), NC (5)\n"
				   "power = gpio\npower.chip = %s\n",
				   device(), label);

	assert_ok(driver_named("gpio")->discover(&found, &sw.err), &sw.err);
	assert_contains(buf_str(&found), expected);
}

#define chip_test(function) cmocka_unit_test_setup_teardown(function, new_chip, unplug_chip)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_library_is_the_one_meant),
		chip_test(a_relay_follows_its_line),
		chip_test(opening_leaves_an_input_alone),
		chip_test(opening_keeps_the_level_of_an_output),
		chip_test(closing_and_reopening_move_nothing),
		chip_test(wrong_wiring_is_named),
		chip_test(two_chips_with_one_label_are_refused),
		chip_test(sequences_run_in_order),
		chip_test(a_reset_keeps_the_power),
		chip_test(a_button_is_held_until_the_board_is_off),
		chip_test(a_button_without_sense_is_believed),
		chip_test(the_sense_line_exposes_a_stuck_relay),
		chip_test(a_chip_may_go_and_come_back),
		chip_test(discovery_lists_the_free_named_lines),
	};

	if (argc != 2 || !lab_host_inside()) {
		fputs("this runs only in the guest that guest_wired starts\n", stderr);
		return 2;
	}
	wanted_version = argv[1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
