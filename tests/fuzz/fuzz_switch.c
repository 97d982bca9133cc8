/*
 * What power switches answer, and QEMU, which is the switch of an emulated board. The first byte, from "a" on, chooses
 * the device. Each part of the rest is one reply; for a USB device, the first is its product's name.
 */
#include "base/clock.h"
#include "base/process.h"
#include "base/serial.h"
#include "base/text.h"
#include "board-agents/emulated/instance.c" /* NOLINT(bugprone-suspicious-include): its greeting is static */
#include "power/request.h"
#include "power/secret.h"
#include "power/usb.h"
#include "power/usb_port.h"
#include "tests/fuzz/fuzz.h"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define SETTINGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define LCUS(read_back) SETTINGS("power.port", "/tty", "power.channel", "2", "power.read-back", read_back)
#define USB_PORT SETTINGS("power.usb-path", "1-1", "power.port", "2")

extern const struct power_ops power_http_ops, power_ipmi_ops, power_lcus_ops, power_usb_hub_ops, power_usb_relay_ops,
	power_ykush_ops;

static const struct device {
	const struct power_ops *ops;
	const char *const *settings;
	struct usb_info usb;
	long speed_mbps;
} devices[] = {
	{ .ops = &power_command_ops, .settings = SETTINGS("power.on", "a", "power.off", "b", "power.status", "c") },
	{ .ops = &power_ipmi_ops,
	  .settings = SETTINGS("power.host", "a.invalid", "power.user", "a", "power.password-file", "/a") },
	{ .ops = &power_http_ops,
	  .settings = SETTINGS("power.on-url", "http://a.invalid/1", "power.off-url", "http://a.invalid/0",
			       "power.status-url", "http://a.invalid/", "power.on-pattern", "ON", "power.off-pattern",
			       "OFF", "power.done-pattern", "OK") },
	{ .ops = &power_lcus_ops, .settings = LCUS("text") },
	{ .ops = &power_lcus_ops, .settings = LCUS("bytes") },
	{ .ops = &power_lcus_ops, .settings = LCUS("frame") },
	{ .ops = &power_usb_relay_ops,
	  .settings = SETTINGS("power.usb-serial", "CARD1", "power.channel", "2"),
	  .usb = { .path = "1-1", .vendor = 0x16c0, .product = 0x05df } },
	{ .ops = &power_ykush_ops,
	  .settings = USB_PORT,
	  .usb = { .path = "1-1", .vendor = 0x04d8, .product = 0xf2f7 } },
	{ &power_usb_hub_ops, USB_PORT, { .path = "1-1", .class = LIBUSB_CLASS_HUB }, 480 },
	{ &power_usb_hub_ops, USB_PORT, { .path = "1-1", .class = LIBUSB_CLASS_HUB }, 5000 },
};

static struct reader input;
static struct device plugged;

/* No wait takes any time. */
int clock_left_ms(uint64_t deadline_ms)
{
	return 0;
}

void clock_sleep_ms(uint64_t ms)
{
}

static bool add_reply(struct buf *out, struct error *err)
{
	if (!reader_left(&input))
		return error_set(err, ERROR_LAB, "the device has gone");
	SCOPED(buf_free) struct buf part = fuzz_next_part(&input);

	if (out)
		buf_add(out, part.data, part.len);
	return true;
}

/* Programs and HTTP. */

bool secret_read(const struct conf_section *conf, char **secret, struct error *err)
{
	*secret = xstrdup("secret");
	return true;
}

bool process_run_until(const char *const *argv, unsigned timeout_ms, int stop_fd, struct buf *out, struct buf *errors,
		       struct error *err)
{
	return add_reply(out, err);
}

bool child_running(struct child *child, unsigned timeout_ms, struct error *err)
{
	return true;
}

bool request_send(const struct power_setup *setup, const struct request *request, struct buf *reply, struct error *err)
{
	return add_reply(reply, err);
}

/* A serial port, which sends at once. */

struct serial {
	int fd;
};

struct serial *serial_open(const struct serial_settings *settings, struct error *err)
{
	struct reader replies = input;

	return xmemdup(&(struct serial){ fuzz_peer(&replies, SOCK_SEQPACKET, false) }, sizeof(struct serial));
}

int serial_fd(const struct serial *serial)
{
	return serial->fd;
}

void serial_close(struct serial *serial)
{
	close(serial->fd);
	free(serial);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	require(request == TIOCOUTQ);
	va_start(args, request);
	*va_arg(args, int *) = 0;
	va_end(args);
	return 0;
}

/* A bus with one device, and no files in sysfs. */

bool usb_info_read(const char *path, struct usb_info *info)
{
	*info = plugged.usb;
	return true;
}

struct usb_info *usb_list(size_t *count)
{
	*count = 1;
	return xmemdup(&plugged.usb, sizeof(plugged.usb));
}

bool usb_is_superspeed(const struct usb_info *info)
{
	return plugged.speed_mbps >= 5000;
}

char *usb_port_file(const struct usb_port *port, const char *name)
{
	return xstrdup("");
}

bool usb_port_peer(const struct usb_port *port, struct usb_port *peer)
{
	return false;
}

bool usb_port_may_have_peer(const struct usb_port *port)
{
	return false;
}

bool usb_port_device(const struct usb_port *port, struct usb_info *device)
{
	return port->number == 1 && usb_info_read("", device);
}

struct usb_device *usb_open(const struct usb_info *info, int stop_fd, struct error *err)
{
	return (struct usb_device *)&plugged;
}

void usb_close(struct usb_device *device)
{
}

const struct usb_info *usb_info(const struct usb_device *device)
{
	return &plugged.usb;
}

const struct libusb_interface *usb_interface(const struct usb_device *device, int class, int subclass, int protocol)
{
	return NULL;
}

bool usb_claim_pipe(struct usb_device *device, const struct libusb_interface *interface, uint8_t type,
		    struct usb_pipe *pipe, struct error *err)
{
	return true;
}

bool usb_write(struct usb_device *device, const struct usb_pipe *pipe, const void *data, size_t len,
	       uint64_t deadline_ms, struct error *err)
{
	return true;
}

bool usb_read(struct usb_device *device, const struct usb_pipe *pipe, void *data, size_t *len, uint64_t deadline_ms,
	      struct error *err)
{
	SCOPED(buf_free) struct buf reply = { 0 };

	if (!add_reply(&reply, err))
		return false;
	*len = MIN(*len, reply.len);
	memcpy(data, buf_str(&reply), *len);
	return true;
}

bool usb_control_out(struct usb_device *device, struct usb_request request, const void *data, uint16_t len,
		     struct error *err)
{
	return true;
}

bool usb_control_in(struct usb_device *device, struct usb_request request, void *data, uint16_t len, struct error *err)
{
	size_t got = len;

	return usb_read(device, NULL, data, &got, 0, err) && (got == len || error_set(err, ERROR_LAB, "a short reply"));
}

/* The lines are pasted into lab.conf, so a device's words must stay inside comments. */
static void check_discovery(const struct power_ops *ops)
{
	SCOPED(buf_free) struct buf lines = { 0 };
	struct error err;

	require_ok(ops->discover(&lines, &err), &err);
	for (char *rest = buf_str(&lines), *line; (line = strsep(&rest, "\n"));)
		require(fuzz_is_printable(line, false) && (!*line || *line == '#' || text_starts_with(line, "power")));
}

static void check_switch(size_t index)
{
	static struct conf_section *sections[ARRAY_LEN(devices)];
	const struct power_ops *ops = devices[index].ops;
	enum power_state state = POWER_UNKNOWN;
	struct error err;

	if (!sections[index])
		sections[index] = fuzz_section(ops->keys, devices[index].settings);
	plugged = devices[index];
	if (ops->discover) {
		SCOPED(buf_free) struct buf name = fuzz_next_part(&input);
		struct reader replies = input;

		usb_copy_text(plugged.usb.name, name.data, name.len);
		check_discovery(ops);
		input = replies;
	}
	struct power_setup setup = { .conf = sections[index], .stop_fd = -1 };
	void *driver = ops->open(&setup, &err);

	require_ok(driver, &err);
	/* Each of these can read back, so "unknown" would pass a switch that did not move. */
	if (explained(ops->get(driver, &state, &err) && ops->set(driver, state != POWER_ON, &err), &err))
		require(state == POWER_ON || state == POWER_OFF);
	else
		require(err.kind == ERROR_LAB && fuzz_is_printable(err.text, false));
	ops->close(driver);
}

static void check_qemu(void)
{
	struct instance instance = {
		.qemu = (struct child *)&plugged,
		.qmp = { .fd = fuzz_peer(&input, SOCK_SEQPACKET, true), .stop_fd = -1 },
	};
	struct error err;

	if (explained(greet(&instance, &err), &err))
		require(instance.ssh_port);
	else
		require(err.kind == ERROR_LAB && fuzz_is_printable(err.text, false));
	qmp_close(&instance.qmp);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	input = reader_of(data, size);
	size_t index = (uint8_t)(reader_byte(&input) - 'a') % (ARRAY_LEN(devices) + 1);

	if (index < ARRAY_LEN(devices))
		check_switch(index);
	else
		check_qemu();
	return 0;
}
