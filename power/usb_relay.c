/* power = usb-relay: the HID relay cards that call themselves USBRelay1 to USBRelay8. */
#include "base/text.h"
#include "power/driver.h"
#include "power/usb_choice.h"

#include <string.h>

#define NAME_PREFIX "USBRelay"
#define MAX_CHANNELS 8
#define REPORT_BYTES 8
#define ID_BYTES 5
#define STATE_BYTE 7
#define FEATURE_REPORT 0x0300

enum { GET_REPORT = 1, SET_REPORT = 9 };
enum { RELEASE = 0xfd, ENERGIZE = 0xff };

static const struct conf_key keys[] = {
	{ USB_PATH_KEY("power") },
	{ USB_SERIAL_KEY("power") },
	{ .name = "power.channel", .type = CONF_NUMBER, .required = true, .min = 1, .max = MAX_CHANNELS },
	{ .name = "power.normally-closed", .type = CONF_BOOL, .fallback = "no" },
	{ 0 },
};

struct relay {
	struct usb_choice card;
	unsigned channel;
	bool normally_closed;
};

static unsigned count_channels(const struct usb_info *info)
{
	return text_starts_with(info->name, NAME_PREFIX) ? strtoul(info->name + strlen(NAME_PREFIX), NULL, 10) : 0;
}

/* Many unrelated devices share this pair of IDs. */
static bool is_card(const struct usb_info *info)
{
	return info->vendor == 0x16c0 && info->product == 0x05df && count_channels(info) > 0;
}

/* Addressed to the device and not to its interface, a request needs no claim, and usbhid can stay bound. */
static struct usb_request report_request(uint8_t request)
{
	return (struct usb_request){ .type = LIBUSB_REQUEST_TYPE_CLASS | LIBUSB_RECIPIENT_DEVICE,
				     .request = request,
				     .value = FEATURE_REPORT };
}

static bool read_id(struct usb_device *device, char id[USB_TEXT_BYTES], struct error *err)
{
	char report[REPORT_BYTES];

	if (!usb_control_in(device, report_request(GET_REPORT), report, sizeof(report), err))
		return false;
	usb_copy_text(id, report, strnlen(report, ID_BYTES));
	return true;
}

static const struct usb_kind card_kind = { .noun = "relay card", .matches = is_card, .read_serial = read_id };

static void *relay_open(const struct power_setup *setup, struct error *err)
{
	struct relay relay = {
		.card = usb_choice_of(setup->conf, "power", &card_kind, setup->stop_fd),
		.channel = conf_number(setup->conf, "power.channel"),
		.normally_closed = conf_bool(setup->conf, "power.normally-closed"),
	};

	return xmemdup(&relay, sizeof(relay));
}

static bool has_channel(const struct relay *relay, const struct usb_device *device, struct error *err)
{
	unsigned channels = count_channels(usb_info(device));

	return relay->channel <= channels ||
	       error_set(err, ERROR_LAB, "power.channel is %u, but its last channel is %u", relay->channel, channels);
}

static bool relay_set(void *state, bool on, struct error *err)
{
	const struct relay *relay = state;
	const uint8_t report[REPORT_BYTES] = { on != relay->normally_closed ? ENERGIZE : RELEASE, relay->channel };
	SCOPED(usb_closep) struct usb_device *device = usb_open_chosen(&relay->card, err);

	if (!device)
		return false;
	return (has_channel(relay, device, err) &&
		usb_control_out(device, report_request(SET_REPORT), report, sizeof(report), err)) ||
	       usb_blame(&card_kind, usb_info(device), err);
}

static bool relay_get(void *state, enum power_state *now, struct error *err)
{
	const struct relay *relay = state;
	SCOPED(usb_closep) struct usb_device *device = usb_open_chosen(&relay->card, err);
	uint8_t report[REPORT_BYTES];

	if (!device)
		return false;
	if (!has_channel(relay, device, err) ||
	    !usb_control_in(device, report_request(GET_REPORT), report, sizeof(report), err))
		return usb_blame(&card_kind, usb_info(device), err);
	bool energized = (report[STATE_BYTE] << 1 >> relay->channel) & 1; /* bit 0 is channel 1 */

	*now = energized != relay->normally_closed ? POWER_ON : POWER_OFF;
	return true;
}

static bool describe(struct usb_device *device, struct buf *out, struct error *err)
{
	buf_printf(out, "# channels 1 to %u\npower.channel = 1\n", MIN(count_channels(usb_info(device)), MAX_CHANNELS));
	return true;
}

static bool relay_discover(struct buf *out, struct error *err)
{
	usb_discover(&card_kind, "usb-relay", describe, out);
	return true;
}

const struct power_ops power_usb_relay_ops = {
	.name = "usb-relay",
	.keys = keys,
	.address = (const char *const[]){ "power.usb-path", "power.usb-serial", "power.channel", NULL },
	.off_ms = 2000,
	.check = usb_require_switch,
	.open = relay_open,
	.set = relay_set,
	.get = relay_get,
	.close = free,
	.discover = relay_discover,
};
