/*
 * One open USB device, through libusb. Whoever has it open has it alone: other threads and other labfuzz processes
 * wait in usb_open(), so keep a shared switch open for one request only. Every wait has a limit, and gives up once
 * stop_fd is readable. One thread uses a device at a time.
 */
#ifndef POWER_USB_H
#define POWER_USB_H

#include "base/error.h"
#include "power/usb_list.h"

#include <libusb-1.0/libusb.h>

/* How long a healthy device may take over a request that asks for no real work. */
#define USB_REQUEST_MS 5000

struct usb_device;

struct usb_device *usb_open(const struct usb_info *info, int stop_fd, struct error *err);
/* Takes NULL. */
void usb_close(struct usb_device *device);

static inline void usb_closep(struct usb_device **device)
{
	usb_close(*device);
}

/* These belong to the device. */
const struct usb_info *usb_info(const struct usb_device *device);
const struct libusb_config_descriptor *usb_configuration(const struct usb_device *device);
libusb_device_handle *usb_handle(struct usb_device *device);

/* The first interface of a class, or NULL. A negative subclass or protocol matches any. */
const struct libusb_interface *usb_interface(const struct usb_device *device, int class, int subclass, int protocol);
/* Takes an interface, from the kernel's driver if it has one, until the device is closed. */
MUST_CHECK bool usb_claim(struct usb_device *device, const struct libusb_interface *interface, struct error *err);

/* A pair of bulk or interrupt endpoints. */
struct usb_pipe {
	uint8_t type, in, out;
	uint16_t in_packet_bytes;
};

/* Claims the interface and finds its endpoints of that LIBUSB_TRANSFER_TYPE. */
MUST_CHECK bool usb_claim_pipe(struct usb_device *device, const struct libusb_interface *interface, uint8_t type,
			       struct usb_pipe *pipe, struct error *err);
/* A short write is an error. */
MUST_CHECK bool usb_write(struct usb_device *device, const struct usb_pipe *pipe, const void *data, size_t len,
			  uint64_t deadline_ms, struct error *err);
/* *len is the room in data, and then the length of what came. */
MUST_CHECK bool usb_read(struct usb_device *device, const struct usb_pipe *pipe, void *data, size_t *len,
			 uint64_t deadline_ms, struct error *err);

struct usb_request {
	uint8_t type; /* bmRequestType, without the direction */
	uint8_t request;
	uint16_t value, index;
	uint64_t deadline_ms; /* 0: USB_REQUEST_MS from now */
};

/* Control transfers. Any other length than len is an error. */
MUST_CHECK bool usb_control_out(struct usb_device *device, struct usb_request request, const void *data, uint16_t len,
				struct error *err);
MUST_CHECK bool usb_control_in(struct usb_device *device, struct usb_request request, void *data, uint16_t len,
			       struct error *err);

/* Turns the result of a libusb call into an error, if it is one. */
MUST_CHECK bool usb_check(int result, const char *action, struct error *err);

#endif
