/* power = ykush: Yepkit's switchable hubs, whose ports are worked by a HID device inside. */
#include "base/clock.h"
#include "power/driver.h"
#include "power/usb_choice.h"

#define VENDOR 0x04d8
#define MAX_PORTS 3
#define REPORT_BYTES 64
#define STALE_REPLY_MS 20
#define SUCCESS 0x01

/* The port's number is added to each. A query is answered with the command that would set the present state. */
enum { PORT_OFF = 0x00, PORT_ON = 0x10, PORT_QUERY = 0x20 };

static const struct {
	uint16_t product;
	unsigned ports;
} models[] = {
	{ 0xf2f7, 3 }, /* YKUSH */
	{ 0xf11b, 3 }, /* YKUSH3 */
	{ 0xf0cd, 1 }, /* YKUSH XS */
};

static const struct conf_key keys[] = {
	{ USB_PATH_KEY("power") },
	{ USB_SERIAL_KEY("power") },
	{ .name = "power.port", .type = CONF_NUMBER, .required = true, .min = 1, .max = MAX_PORTS },
	{ 0 },
};

struct outlet {
	struct usb_choice hub;
	unsigned port;
};

static unsigned count_ports(const struct usb_info *info)
{
	for (size_t i = 0; i < ARRAY_LEN(models); i++)
		if (info->vendor == VENDOR && info->product == models[i].product)
			return models[i].ports;
	return 0;
}

static bool is_ykush(const struct usb_info *info)
{
	return count_ports(info) > 0;
}

static const struct usb_kind ykush_kind = { .noun = "YKUSH", .matches = is_ykush };

static void *ykush_open(const struct power_setup *setup, struct error *err)
{
	struct outlet outlet = {
		.hub = usb_choice_of(setup->conf, "power", &ykush_kind, setup->stop_fd),
		.port = conf_number(setup->conf, "power.port"),
	};

	return xmemdup(&outlet, sizeof(outlet));
}

/* The reply to a request that was given up on still waits in the device, and would pass for the next one's. */
static void drop_stale_reply(struct usb_device *device, const struct usb_pipe *pipe)
{
	uint8_t reply[REPORT_BYTES];
	size_t len = sizeof(reply);
	struct error none;
	bool dropped = usb_read(device, pipe, reply, &len, clock_ms() + STALE_REPLY_MS, &none);

	(void)dropped;
}

static bool exchange(struct usb_device *device, unsigned command, unsigned port, uint8_t *result, struct error *err)
{
	uint8_t report[REPORT_BYTES] = { command + port };
	unsigned ports = count_ports(usb_info(device));
	size_t len = sizeof(report);
	struct usb_pipe pipe;

	if (port > ports)
		return error_set(err, ERROR_LAB, "power.port is %u, but its last port is %u", port, ports);
	if (!usb_claim_pipe(device, usb_interface(device, LIBUSB_CLASS_HID, -1, -1), LIBUSB_TRANSFER_TYPE_INTERRUPT,
			    &pipe, err))
		return false;
	drop_stale_reply(device, &pipe);
	if (!usb_write(device, &pipe, report, len, clock_ms() + USB_REQUEST_MS, err) ||
	    !usb_read(device, &pipe, report, &len, clock_ms() + USB_REQUEST_MS, err))
		return false;
	if (len < 2 || report[0] != SUCCESS)
		return error_set(err, ERROR_LAB, "it did not carry out command 0x%02x", command + port);
	*result = report[1];
	return true;
}

static bool ask(const struct outlet *outlet, unsigned command, uint8_t *result, struct error *err)
{
	SCOPED(usb_closep) struct usb_device *device = usb_open_chosen(&outlet->hub, err);

	if (!device)
		return false;
	if (exchange(device, command, outlet->port, result, err))
		return true;
	usb_blame(&ykush_kind, usb_info(device), err);
	return false;
}

static bool ykush_set(void *state, bool on, struct error *err)
{
	uint8_t result;

	return ask(state, on ? PORT_ON : PORT_OFF, &result, err);
}

static bool ykush_get(void *state, enum power_state *now, struct error *err)
{
	const struct outlet *outlet = state;
	uint8_t result;

	if (!ask(outlet, PORT_QUERY, &result, err))
		return false;
	if (result != PORT_ON + outlet->port && result != PORT_OFF + outlet->port)
		return error_set(err, ERROR_LAB, "the YKUSH answered 0x%02x, which is no state of port %u", result,
				 outlet->port);
	*now = result & PORT_ON ? POWER_ON : POWER_OFF;
	return true;
}

static bool describe(struct usb_device *device, struct buf *out, struct error *err)
{
	buf_printf(out, "# ports 1 to %u\npower.port = 1\n", count_ports(usb_info(device)));
	return true;
}

static bool ykush_discover(struct buf *out, struct error *err)
{
	usb_discover(&ykush_kind, "ykush", describe, out);
	return true;
}

const struct power_ops power_ykush_ops = {
	.name = "ykush",
	.keys = keys,
	.address = (const char *const[]){ "power.usb-path", "power.usb-serial", "power.port", NULL },
	.off_ms = 2000,
	.check = usb_require_switch,
	.open = ykush_open,
	.set = ykush_set,
	.get = ykush_get,
	.close = free,
	.discover = ykush_discover,
};
