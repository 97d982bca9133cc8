#include "tests/support/gadget_dfu.h"

#include "base/clock.h"

#include <stdio.h>
#include <string.h>

#define UNEXPECTED_REQUEST 15

enum { DETACH = 0, DNLOAD = 1, GETSTATUS = 3, CLRSTATUS = 4, ABORT = 6 };

static const char *const names[DFU_DEVICE_ALTS + 1] = { "script", "fdt", "Image", "ramdisk", NULL };

static void note(struct dfu_device *device, const char *event)
{
	size_t used = strlen(device->log);

	snprintf(device->log + used, sizeof(device->log) - used, "%s ", event);
}

static void describe(void *state, struct buf *out)
{
	const struct dfu_device *device = state;
	const uint8_t functional[] = { 9,    0x21, device->intolerant ? 1 : 5, 0xff, 0, 0, DFU_DEVICE_BLOCK >> 8,
				       0x10, 0x01 };

	if (device->state < DFU_IDLE)
		gadget_add_interface(out, 0, 0, USB_CLASS_APP_SPEC, 1, 1, 0);
	else
		for (unsigned alt = 0; alt < DFU_DEVICE_ALTS; alt++)
			gadget_add_interface(out, alt, 0, USB_CLASS_APP_SPEC, 1, 2, GADGET_FIRST_STRING + alt);
	buf_add(out, functional, sizeof(functional));
}

static bool refuse(struct dfu_device *device, unsigned status)
{
	device->state = DFU_ERROR;
	device->status = status;
	return false;
}

static bool take_block(struct dfu_device *device, const struct usb_ctrlrequest *request)
{
	size_t *len = &device->alts[device->alt].len;

	if (device->state == DFU_IDLE && request->wLength)
		*len = device->block = 0;
	else if (device->state != DFU_DNLOAD_IDLE)
		return refuse(device, UNEXPECTED_REQUEST);
	if (request->wValue != device->block++ || request->wLength > DFU_DEVICE_BLOCK ||
	    *len + request->wLength > sizeof(device->alts[0].data))
		return refuse(device, UNEXPECTED_REQUEST);
	if (device->block == 2 && device->stall_status)
		return refuse(device, device->stall_status);
	device->state = request->wLength ? DFU_DNLOAD_SYNC : DFU_MANIFEST_SYNC;
	*len += request->wLength;
	return gadget_accept(request, device->alts[device->alt].data + *len - request->wLength);
}

static bool send_status(struct dfu_device *device, const struct usb_ctrlrequest *request)
{
	unsigned delay_ms = 0;

	if (clock_ms() < device->busy_until_ms || (device->state == DFU_MANIFEST && device->intolerant))
		return refuse(device, UNEXPECTED_REQUEST);
	if (device->state == DFU_DNLOAD_SYNC && device->block == 2 && device->busy_ms) {
		device->state = DFU_DNBUSY;
		delay_ms = device->busy_ms;
	} else if (device->state == DFU_DNLOAD_SYNC || device->state == DFU_DNBUSY) {
		device->state = DFU_DNLOAD_IDLE;
	} else if (device->state == DFU_MANIFEST_SYNC) {
		device->state = DFU_MANIFEST;
		device->awaits_reset = device->intolerant;
		note(device, names[device->alt]);
	} else if (device->state == DFU_MANIFEST) {
		device->status = device->verify_status;
		device->state = device->status ? DFU_ERROR : DFU_IDLE;
	}
	const uint8_t status[] = { device->status, delay_ms, delay_ms >> 8, delay_ms >> 16, device->state, 0 };

	device->busy_until_ms = clock_ms() + delay_ms;
	return gadget_answer(request, status, sizeof(status));
}

static bool move_on(struct dfu_device *device, const struct usb_ctrlrequest *request, bool allowed,
		    enum dfu_device_state next, const char *event)
{
	if (!allowed)
		return refuse(device, UNEXPECTED_REQUEST);
	device->state = next;
	device->status = 0;
	note(device, event);
	return gadget_accept(request, NULL);
}

static bool control(void *state, const struct usb_ctrlrequest *request)
{
	struct dfu_device *device = state;

	if (request->bRequestType == USB_RECIP_INTERFACE && request->bRequest == USB_REQ_SET_INTERFACE) {
		device->alt = request->wValue % DFU_DEVICE_ALTS;
		return gadget_accept(request, NULL);
	}
	if ((request->bRequestType & ~USB_DIR_IN) != (USB_TYPE_CLASS | USB_RECIP_INTERFACE))
		return false;
	switch (request->bRequest) {
	case DNLOAD:
		return take_block(device, request);
	case GETSTATUS:
		return send_status(device, request);
	case CLRSTATUS:
		return move_on(device, request, device->state == DFU_ERROR, DFU_IDLE, "clear");
	case ABORT:
		return move_on(device, request, device->state == DFU_DNLOAD_IDLE, DFU_IDLE, "abort");
	case DETACH:
		device->awaits_reset = true;
		if (device->state < DFU_IDLE)
			return move_on(device, request, true, APP_DETACH, "to-dfu");
		return move_on(device, request, device->state == DFU_IDLE, DFU_IDLE, "detach");
	default:
		return refuse(device, UNEXPECTED_REQUEST);
	}
}

static void reset(void *state)
{
	struct dfu_device *device = state;

	if (!device->awaits_reset)
		return;
	device->awaits_reset = false;
	device->state = DFU_IDLE;
	note(device, "reset");
}

const struct gadget_model gadget_dfu = {
	.vendor = 0x0525,
	.product = 0xa4a5,
	.name = "Download gadget",
	.serial = "DFU0001",
	.strings = names,
	.describe = describe,
	.control = control,
	.reset = reset,
};
