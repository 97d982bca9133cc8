#include "tests/support/gadget_switches.h"

#include "base/clock.h"

#include <string.h>
#include <sys/eventfd.h>

#define REPORT_DESCRIPTOR 0x22

/* One vendor-defined feature report of 8 bytes, which is enough for usbhid to bind. */
static const uint8_t report_layout[] = { 0x06, 0x00, 0xff, 0x09, 0x01, 0xa1, 0x01, 0x75,
					 0x08, 0x95, 0x08, 0x09, 0x01, 0xb1, 0x02, 0xc0 };

static void describe_hid(struct buf *out, uint8_t endpoints)
{
	const uint8_t hid[] = { 9, 0x21, 0x11, 0x01, 0, 1, REPORT_DESCRIPTOR, sizeof(report_layout), 0 };

	gadget_add_interface(out, 0, endpoints, USB_CLASS_HID, 0, 0, 0);
	buf_add(out, hid, sizeof(hid));
	gadget_add_endpoint(out, USB_DIR_IN | 5, USB_ENDPOINT_XFER_INT, 64);
}

static bool hid_control(void *state, const struct usb_ctrlrequest *request)
{
	return request->bRequestType == (USB_DIR_IN | USB_RECIP_INTERFACE) &&
	       request->wValue == REPORT_DESCRIPTOR << 8 &&
	       gadget_answer(request, report_layout, sizeof(report_layout));
}

static void move_switch(struct switch_state *device, unsigned number, bool on)
{
	device->commands++;
	if (device->fault != SWITCH_STUCK)
		device->mask = (device->mask & ~(1U << (number - 1))) | on << (number - 1);
}

static void hold_while_mute(struct switch_state *device)
{
	if (device->fault != SWITCH_MUTE)
		return;
	eventfd_write(device->mute_fd, 1);
	while (device->fault == SWITCH_MUTE)
		clock_sleep_ms(10);
	device->resumed = true;
}

static void relay_describe(void *state, struct buf *out)
{
	describe_hid(out, 1);
}

static bool relay_control(void *state, const struct usb_ctrlrequest *request)
{
	struct switch_state *card = state;
	uint8_t report[8] = { [7] = card->mask };

	if (request->wValue != 0x0300 || request->wLength != sizeof(report))
		return hid_control(state, request);
	hold_while_mute(card);
	if (request->bRequestType == 0xa0 && request->bRequest == 1) {
		memcpy(report, card->id, sizeof(card->id));
		return gadget_answer(request, report, card->fault == SWITCH_GARBLING ? 7 : 8);
	}
	if (request->bRequestType != 0x20 || request->bRequest != 9 || card->fault == SWITCH_REFUSING)
		return false;
	gadget_accept(request, report);
	if ((report[0] == 0xff || report[0] == 0xfd) && report[1] >= 1 && report[1] <= 4)
		move_switch(card, report[1], report[0] == 0xff);
	return true;
}

const struct gadget_model gadget_relay_card = {
	.vendor = 0x16c0,
	.product = 0x05df,
	.name = "USBRelay4",
	.describe = relay_describe,
	.control = relay_control,
};

static void ykush_describe(void *state, struct buf *out)
{
	describe_hid(out, 2);
	gadget_add_endpoint(out, 2, USB_ENDPOINT_XFER_INT, 64);
}

static void ykush_serve(void *state)
{
	struct switch_state *hub = state;

	for (;;) {
		uint8_t command[64], reply[64] = { 0 };
		size_t len = gadget_read(command, sizeof(command));
		unsigned action = command[0] >> 4, port = command[0] & 0xf;
		bool valid = len == sizeof(command) && port >= 1 && port <= 3;

		if (valid && action == 2) {
			reply[0] = 1;
			reply[1] = (hub->mask >> (port - 1) & 1) << 4 | (port + (hub->fault == SWITCH_GARBLING));
		} else if (valid && action < 2 && hub->fault != SWITCH_REFUSING) {
			reply[0] = 1;
			move_switch(hub, port, action);
		}
		hold_while_mute(hub);
		gadget_write(reply, sizeof(reply));
	}
}

const struct gadget_model gadget_ykush = {
	.vendor = 0x04d8,
	.product = 0xf11b,
	.name = "YKUSH3",
	.serial = "YK21001",
	.describe = ykush_describe,
	.control = hid_control,
	.serve = ykush_serve,
};
