/*
 * The wired switches, in a guest that plays the lab host. Two of its USB serial adapters are joined:
 * power = lcus has one, and a thread that plays the card has the other. Then gpio_sim.c runs.
 */
#include "base/file.h"
#include "base/process.h"
#include "base/serial.h"
#include "tests/power/switch.h"
#include "tests/support/lab_host.h"

#include <gpiod.h>
#include <libgen.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#define HOST_PORT "/dev/ttyUSB0"
#define CARD_PORT "/dev/ttyUSB1"
#define CHANNELS 4

#ifdef GPIOD_LINE_BULK_MAX_LINES
#define INSTALLED_GPIOD "1."
#else
#define INSTALLED_GPIOD "2."
#endif

enum make { MUTE, TEXT, BYTES, FRAME };

static struct {
	struct serial *port; /* open until the end, as its thread is */
	int fd;
	_Atomic enum make make;
	atomic_bool coils[CHANNELS + 1], stuck;
	atomic_uint commands, queries, bad_frames;
} card;

static uint8_t next_byte(void)
{
	uint8_t byte;

	while (read(card.fd, &byte, 1) != 1)
		poll(&(struct pollfd){ card.fd, POLLIN, 0 }, 1, -1);
	return byte;
}

static void answer_all(struct buf *reply)
{
	card.queries++;
	for (unsigned channel = 1; channel <= CHANNELS; channel++) {
		if (card.make == TEXT)
			buf_printf(reply, "CH%u: %s\r\n", channel, card.coils[channel] ? "ON" : "OFF");
		if (card.make == BYTES)
			buf_putc(reply, card.coils[channel]);
	}
}

static void obey_frame(uint8_t start, struct buf *reply)
{
	uint8_t channel = next_byte(), operation = next_byte(), sum = next_byte();

	if (start != 0xa0 || sum != (uint8_t)(start + channel + operation) || channel > CHANNELS) {
		card.bad_frames++;
	} else if (operation <= 1) {
		if (!card.stuck)
			card.coils[channel] = operation;
		card.commands++;
	} else if (operation == 5 && card.make == FRAME) {
		bool coil = card.coils[channel];

		buf_add(reply, (uint8_t[]){ 0xa0, channel, coil, 0xa0 + channel + coil }, 4);
	}
}

static void *play_card(void *arg)
{
	for (;;) {
		SCOPED(buf_free) struct buf reply = { 0 };
		uint8_t start = next_byte();

		if (start == 0xff)
			answer_all(&reply);
		else
			obey_frame(start, &reply);
		if (!file_write_all(card.fd, reply.data, reply.len))
			return NULL;
	}
}

static int plug_card(void **state)
{
	struct error err;
	pthread_t thread;

	await(access(HOST_PORT, F_OK) == 0 && access(CARD_PORT, F_OK) == 0);
	card.port = serial_open(&(struct serial_settings){ .path = CARD_PORT, .baud = 9600 }, &err);
	assert_ok(card.port, &err);
	card.fd = serial_fd(card.port);
	return pthread_create(&thread, NULL, play_card, NULL);
}

static struct conf_section *board(unsigned channel, const char *keys)
{
	return section_parse("power.port=" HOST_PORT "\npower.channel=%u\npower.timeout=1m\n%s", channel, keys);
}

static void only_a_request_reaches_the_card(void **state)
{
	SWITCH sw = switch_open("lcus", board(2, ""));

	assert_int_equal(switch_state(&sw), POWER_UNKNOWN);
	switch_set(&sw, true);
	await(card.coils[2]);
	assert_int_equal(switch_state(&sw), POWER_ON);
	assert_contains(lab_host_shell("stty -F " HOST_PORT), "speed 9600 baud");
	switch_close(&sw);

	/* Commands arrive in order, so any that the close or the open sent would be counted. */
	sw = switch_open("lcus", board(3, "power.normally-closed=yes"));
	switch_set(&sw, false);
	await(card.coils[3] && card.commands >= 2);
	assert_int_equal(card.commands, 2);
	assert_int_equal(card.queries + card.bad_frames, 0);
}

static void each_make_is_read_back(void **state)
{
	static const struct {
		enum make make;
		const char *keys;
		bool coil_when_on;
	} cases[] = {
		{ TEXT, "power.read-back=text", true },
		{ BYTES, "power.read-back=bytes", true },
		{ FRAME, "power.read-back=frame\npower.normally-closed=yes", false },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SWITCH sw = switch_open("lcus", board(4, cases[i].keys));

		card.make = cases[i].make;
		switch_set(&sw, true);
		assert_int_equal(card.coils[4], cases[i].coil_when_on);
		card.coils[4] = !cases[i].coil_when_on;
		assert_int_equal(switch_state(&sw), POWER_OFF);
	}
}

static void boards_share_a_card(void **state)
{
	assert_int_equal(symlink(HOST_PORT, "/tmp/card"), 0);
	SWITCH first = switch_open("lcus", board(1, "power.read-back=text"));
	SWITCH second = switch_open("lcus", board(2, "power.read-back=text\npower.port=/tmp/card"));

	card.make = TEXT;
	for (int on = 0; on <= 1; on++) {
		struct switching *job = switching_start(&first, on);

		switch_set(&second, !on);
		assert_ok(switching_finish(job), &first.err);
		assert_true(card.coils[1] == on && card.coils[2] == !on);
	}
	assert_int_equal(card.bad_frames, 0);

	assert_int_equal(unlink("/tmp/card"), 0);
	assert_contains(switch_set_error(&second, true), "/tmp/card: No such file");
	assert_int_equal(symlink(HOST_PORT, "/tmp/card"), 0);
	switch_set(&second, true);
	assert_true(card.coils[2]);
}

static void a_stuck_or_mute_card_is_a_failure(void **state)
{
	SWITCH sw = switch_open("lcus", board(1, "power.read-back=text\npower.confirm-time=0s"));
	SWITCH hasty = switch_open("lcus", board(1, "power.read-back=text\npower.timeout=1s"));

	card.make = TEXT;
	card.stuck = card.coils[1] = true;
	assert_contains(switch_set_error(&sw, false), "still reads on");
	card.stuck = false;

	card.make = MUTE;
	unsigned queries = card.queries;
	struct switching *job = switching_start(&sw, false);

	await(card.queries > queries);
	switching_interrupt(job);
	assert_contains(switch_state_error(&hasty), HOST_PORT);
}

static int run_gpio_tests(const char *program, const char *version)
{
	struct error err;
	int status = 1;
	SCOPED(process_closep)
	struct process *process =
		process_start((const char *const[]){ program, version, NULL }, -1, STDOUT_FILENO, STDERR_FILENO, &err);

	assert_ok(process, &err);
	return process_wait(process, 4 * PATIENCE_MS, &status) ? status : 1;
}

static int boot_lab_host(void)
{
	SCOPED(freep) char *self = realpath("/proc/self/exe", NULL);
	const char *folder = dirname(self), *wire = test_path("wire");
	SCOPED(freep) char *installed = xasprintf("%s/gpio_sim_installed", folder);
	SCOPED(freep) char *second = xasprintf("%s/gpio_sim_2", folder);
	SCOPED(freep)
	char *adapters = xasprintf("-device qemu-xhci -chardev 'socket,id=a,path=%s,server=on,wait=off' "
				   "-chardev 'socket,id=b,path=%s' "
				   "-device usb-serial,chardev=a,always-plugged=on "
				   "-device usb-serial,chardev=b,always-plugged=on",
				   wire, wire);

	return lab_host_run(&(struct lab_host_options){
		.qemu_args = adapters,
		.programs = (const char *const[]){ installed, second, NULL },
	});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_request_reaches_the_card),
		cmocka_unit_test(each_make_is_read_back),
		cmocka_unit_test(boards_share_a_card),
		cmocka_unit_test(a_stuck_or_mute_card_is_a_failure),
	};

	if (!lab_host_inside())
		return boot_lab_host();
	int failed = run_gpio_tests("gpio_sim_installed", INSTALLED_GPIOD);

	failed |= run_gpio_tests("gpio_sim_2", "2.");
	return (failed | cmocka_run_group_tests(tests, plug_card, NULL)) != 0;
}
