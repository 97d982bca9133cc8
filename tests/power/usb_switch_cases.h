/* The USB power drivers against gadgets and emulated hubs. Part of tests/board-agents/guest_usb.c, to share its boot.
 */
#ifndef TESTS_POWER_USB_SWITCH_CASES_H
#define TESTS_POWER_USB_SWITCH_CASES_H

#include "base/clock.h"
#include "power/driver.h"
#include "tests/support/gadget_switches.h"
#include "tests/support/lab_host.h"
#include "tests/support/section.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define NOBODY 65534
#define ROUNDS 2

extern const struct power_ops power_usb_relay_ops, power_usb_hub_ops, power_ykush_ops;

static void power_closep(struct power **power)
{
	power_close(*power);
}

static struct power *open_switch(const struct power_ops *ops, int stop_fd, struct conf_section *conf)
{
	struct conf_problems *problems = conf_problems_new();
	struct error err;

	conf_set(conf, "power.off-time", "0s", 1);
	conf_set(conf, "power.confirm-time", "0s", 1);
	power_declare(ops, conf, problems);
	assert_string_equal(section_problems(conf, problems), "");
	struct power *power = power_open(ops, &(struct power_setup){ .conf = conf, .stop_fd = stop_fd }, &err);

	assert_ok(power, &err);
	return power;
}

#define SWITCH(name, ops, ...) \
	SCOPED(power_closep) struct power *name = open_switch(ops, -1, section_parse(__VA_ARGS__))

/* These return the error, which lasts until the next call. Otherwise "", and the state's name. */
static const char *turn(struct power *power, bool on)
{
	static struct error err;

	return power_set(power, on, &err) ? "" : err.text;
}

static const char *reading(struct power *power)
{
	static struct error err;
	enum power_state state;

	return power_get(power, &state, &err) ? power_state_name(state) : err.text;
}

static void assert_discovers(const struct power_ops *ops, const char *format, const char *path)
{
	SCOPED(buf_free) struct buf out = { 0 };
	const char *mark = strchr(format, '@');
	SCOPED(freep) char *wanted = xasprintf("%.*s%s%s", (int)(mark - format), format, path, mark + 1);
	struct error err;

	assert_ok(ops->discover(&out, &err), &err);
	assert_contains(buf_str(&out), wanted);
}

static struct switch_state *plug_switch(unsigned socket, const struct gadget_model *model, const char *id)
{
	struct switch_state *device = gadget_state(sizeof(*device));

	memcpy(device->id, id, strlen(id));
	device->mute_fd = eventfd(0, EFD_CLOEXEC);
	gadget_plug(socket, model, device);
	return device;
}

static void a_relay_moves_only_its_channel(void **state)
{
	struct switch_state *card = plug_switch(0, &gadget_relay_card, "QX7AB");
	SWITCH(open_contact, &power_usb_relay_ops, "power.usb-path=%s\npower.channel=2", gadget_path(0));
	SWITCH(closed_contact, &power_usb_relay_ops,
	       "power.usb-serial=QX7AB\npower.channel=4\npower.normally-closed=yes");
	SWITCH(beyond, &power_usb_relay_ops, "power.usb-serial=QX7AB\npower.channel=5");

	card->mask = 0x1;
	assert_string_equal(reading(open_contact), "off");
	assert_string_equal(reading(closed_contact), "on");
	assert_discovers(&power_usb_relay_ops,
			 "power = usb-relay\npower.usb-path = @\n# or: power.usb-serial = QX7AB\n", gadget_path(0));
	assert_int_equal(card->commands, 0);
	assert_string_equal(turn(open_contact, true), "");
	assert_string_equal(turn(closed_contact, false), "");
	assert_int_equal(card->mask, 0xb);
	assert_string_equal(turn(open_contact, false), "");
	assert_contains(turn(beyond, true), "its last channel is 4");
	power_close(closed_contact);
	closed_contact = NULL;
	assert_int_equal(card->mask, 0x9);
	assert_int_equal(card->commands, 3);
	assert_contains(lab_host_shell("readlink /sys/bus/usb/devices/%s:1.0/driver", gadget_path(0)), "usbhid");

	card->fault = SWITCH_STUCK;
	assert_contains(turn(open_contact, true), "still reads off");
	card->fault = SWITCH_REFUSING;
	assert_contains(turn(open_contact, true), "refused the request");
	card->fault = SWITCH_GARBLING;
	assert_contains(reading(open_contact), "sent 7 of 8 bytes");

	assert_int_equal(seteuid(NOBODY), 0);
	const char *refusal = turn(open_contact, true);

	assert_int_equal(seteuid(0), 0);
	assert_contains(refusal,
			"ATTR{idVendor}==\"16c0\", ATTR{idProduct}==\"05df\", GROUP=\"plugdev\", MODE=\"0660\"");

	SCOPED(power_closep)
	struct power *stopping = open_switch(&power_usb_relay_ops, card->mute_fd,
					     section_parse("power.usb-path=%s\npower.channel=1", gadget_path(0)));

	card->fault = SWITCH_MUTE;
	assert_contains(turn(stopping, true), "interrupted");
}

static void a_card_is_never_guessed(void **state)
{
	struct gadget_model stranger = gadget_relay_card;

	stranger.name = "Thermometer\033[2J";
	struct switch_state *first = plug_switch(0, &gadget_relay_card, "TWIN");
	struct switch_state *second = plug_switch(1, &gadget_relay_card, "TWIN");
	struct switch_state *other = plug_switch(2, &stranger, "TWIN");
	SCOPED(freep)
	char *both = xasprintf(": %s, %s; choose one with power.usb-path", gadget_path(0), gadget_path(1));
	SWITCH(by_id, &power_usb_relay_ops, "power.usb-serial=TWIN\npower.channel=1");
	SWITCH(by_both, &power_usb_relay_ops, "power.usb-serial=TWIN\npower.usb-path=%s\npower.channel=3",
	       gadget_path(1));
	SWITCH(wrong_id, &power_usb_relay_ops, "power.usb-serial=TWINS\npower.channel=1");
	SWITCH(wrong_kind, &power_usb_relay_ops, "power.usb-path=%s\npower.channel=1", gadget_path(2));

	assert_contains(turn(by_id, true), both);
	assert_contains(turn(wrong_id, true), "no relay card with serial number \"TWINS\"; found");
	assert_contains(turn(wrong_kind, true), "which holds 16c0:05df \"Thermometer\\x1b[2J\"");
	assert_int_equal(first->commands + second->commands + other->commands, 0);
	assert_string_equal(turn(by_both, true), "");
	assert_int_equal(second->mask, 0x4);

	/* Replugged, and in another socket. */
	gadget_unplug_all(NULL);
	assert_contains(turn(by_id, true), "no relay card");
	gadget_plug(2, &gadget_relay_card, first);
	assert_string_equal(turn(by_id, true), "");
	assert_int_equal(first->mask, 0x1);
}

struct sharer {
	struct power *power;
	struct error err;
	bool ok;
};

static void *toggle(void *arg)
{
	struct sharer *sharer = arg;

	sharer->ok = true;
	for (unsigned round = 0; round < ROUNDS && sharer->ok; round++)
		sharer->ok = power_set(sharer->power, round % 2, &sharer->err);
	return NULL;
}

static void boards_share_a_card_and_a_ykush(void **state)
{
	struct switch_state *card = plug_switch(0, &gadget_relay_card, "SHARE");
	struct switch_state *hub = plug_switch(1, &gadget_ykush, "");
	struct sharer sharers[6];
	pthread_t threads[ARRAY_LEN(sharers)];

	for (unsigned i = 0; i < ARRAY_LEN(sharers) / 2; i++) {
		sharers[2 * i].power = open_switch(&power_usb_relay_ops, -1,
						   section_parse("power.usb-serial=SHARE\npower.channel=%u", i + 1));
		sharers[2 * i + 1].power = open_switch(&power_ykush_ops, -1,
						       section_parse("power.usb-serial=YK21001\npower.port=%u", i + 1));
	}
	for (size_t i = 0; i < ARRAY_LEN(sharers); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, toggle, &sharers[i]), 0);
	for (size_t i = 0; i < ARRAY_LEN(sharers); i++)
		pthread_join(threads[i], NULL);
	for (size_t i = 0; i < ARRAY_LEN(sharers); i++) {
		power_close(sharers[i].power);
		assert_ok(sharers[i].ok, &sharers[i].err);
	}
	assert_int_equal(card->mask, 0x7);
	assert_int_equal(hub->mask, 0x7);
	assert_int_equal(card->commands + hub->commands, ROUNDS * ARRAY_LEN(sharers));
}

static void a_ykush_port_is_switched_and_read_back(void **state)
{
	struct switch_state *hub = plug_switch(0, &gadget_ykush, "");
	SWITCH(port, &power_ykush_ops, "power.usb-path=%s\npower.port=2", gadget_path(0));

	hub->mask = 0x7;
	assert_discovers(&power_ykush_ops, "power = ykush\npower.usb-path = @\n# or: power.usb-serial = YK21001\n",
			 gadget_path(0));
	assert_string_equal(reading(port), "on");
	assert_int_equal(hub->commands, 0);
	assert_string_equal(turn(port, false), "");
	assert_int_equal(hub->mask, 0x5);
	hub->fault = SWITCH_STUCK;
	assert_contains(turn(port, true), "still reads off");
	hub->fault = SWITCH_REFUSING;
	assert_contains(turn(port, true), "did not carry out command 0x12");
	hub->fault = SWITCH_GARBLING;
	assert_contains(reading(port), "no state of port 2");

	SCOPED(power_closep)
	struct power *stopping =
		open_switch(&power_ykush_ops, hub->mute_fd, section_parse("power.usb-serial=YK21001\npower.port=2"));

	/* The answer to the first of these comes late, and says "off". */
	hub->fault = SWITCH_MUTE;
	assert_contains(reading(stopping), "interrupted");
	hub->mask = 0x7;
	hub->fault = SWITCH_HEALTHY;
	while (hub->resumed == false)
		clock_sleep_ms(10);
	assert_string_equal(reading(port), "on");
}

/* What the kernel reads from the hub's ports, as a digit each: 1 is off. */
static const char *disabled_ports(const char *folder)
{
	return lab_host_shell("cat /sys/bus/usb/devices/%s/*-port?/disable | tr -d '\\n'", folder);
}

static void a_hub_port_is_switched_either_way(void **state)
{
	/* QEMU's controller is bus 1. Of its two hubs, only the first switches its ports. */
	const char *hub = "1-1";
	SCOPED(freep) char *folder = xasprintf("%s:1.0", hub);
	SWITCH(port, &power_usb_hub_ops, "power.usb-path=%s\npower.port=3", hub);
	SWITCH(beyond, &power_usb_hub_ops, "power.usb-path=%s\npower.port=5", hub);
	SWITCH(unswitched, &power_usb_hub_ops, "power.usb-path=1-2\npower.port=1");

	lab_host_shell(
		"cd /sys/bus/usb/devices; until [ -e 1-1:1.0/1-1-port4 -a -e 1-2:1.0/1-2-port4 ]; do sleep 1; done");
	assert_discovers(&power_usb_hub_ops, "power = usb-hub\npower.usb-path = @\n", hub);
	assert_string_equal(reading(port), "on");
	assert_string_equal(disabled_ports(folder), "0000");
	assert_string_equal(turn(port, false), "");
	assert_string_equal(disabled_ports(folder), "0010");
	assert_string_equal(turn(port, true), "");
	assert_contains(turn(beyond, false), "its last port is 4");
	assert_contains(turn(unswitched, false), "cannot switch the power of its ports");

	lab_host_shell("chmod 666 /dev/bus/usb/001/*");
	assert_int_equal(seteuid(NOBODY), 0);
	const char *refusal = turn(port, false);

	assert_int_equal(seteuid(0), 0);
	assert_contains(refusal, "-port3/disable; give a group");
	assert_string_equal(disabled_ports(folder), "0000");

	/* As on a kernel before 6.0. */
	lab_host_shell("mount -t tmpfs none /sys/bus/usb/devices/%s/%s-port3", folder, hub);
	assert_string_equal(turn(port, false), "");
	lab_host_shell("umount /sys/bus/usb/devices/%s/%s-port3", folder, hub);
	assert_string_equal(disabled_ports(folder), "0010");
}

static void both_halves_of_a_usb3_hub_are_switched(void **state)
{
	const char *slow = gadget_hub(2, false), *fast = gadget_hub(2, true);
	SCOPED(freep) char *folders = xasprintf("[%c%c]-0:1.0", slow[3], fast[3]);
	SCOPED(freep) char *fast_port = xasprintf("/sys/bus/usb/devices/%c-0:1.0/%s-port1", fast[3], fast);
	SWITCH(by_serial, &power_usb_hub_ops, "power.usb-serial=dummy_hcd.2\npower.port=1");
	SWITCH(by_fast_half, &power_usb_hub_ops, "power.usb-path=%s\npower.port=1", fast);
	SWITCH(by_both, &power_usb_hub_ops, "power.usb-path=%s\npower.peer-path=%s\npower.port=1", fast, slow);
	SWITCH(alone, &power_usb_hub_ops, "power.usb-path=%s\npower.peer-path=none\npower.port=1", slow);
	SWITCH(twice, &power_usb_hub_ops, "power.usb-path=%s\npower.peer-path=%s\npower.port=1", slow, slow);

	assert_string_equal(turn(by_serial, false), "");
	assert_string_equal(disabled_ports(folders), "11");
	assert_string_equal(turn(by_fast_half, true), "");
	assert_string_equal(disabled_ports(folders), "00");
	assert_string_equal(turn(alone, false), "");
	assert_string_equal(disabled_ports(folders), "10");
	assert_contains(reading(by_serial), "but on at the hub's other half");
	assert_contains(turn(twice, false), "one half must be USB 2");

	/* As where the kernel could not pair them. */
	lab_host_shell("mount -t tmpfs none %s", fast_port);
	assert_contains(turn(by_fast_half, false), "set power.peer-path");
	assert_string_equal(turn(by_both, false), "");
	lab_host_shell("umount %s", fast_port);
	assert_string_equal(disabled_ports(folders), "11");
	assert_string_equal(turn(by_both, true), "");
}

#endif
