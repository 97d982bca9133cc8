/*
 * USB devices for a lab_host guest that was booted with dummy_hcd.num=N. Each is a child process behind the kernel's
 * raw gadget interface, which shows it every request, the choice of an alternate setting and each bus reset.
 */
#ifndef TESTS_SUPPORT_GADGET_H
#define TESTS_SUPPORT_GADGET_H

#include "base/buf.h"

#include <linux/usb/ch9.h>

#define GADGET_SOCKETS 3
#define GADGET_MAX_IO 4096
#define GADGET_FIRST_STRING 3

/* The functions run in the device's process. state is from gadget_state(). */
struct gadget_model {
	uint16_t vendor, product;
	const char *name, *serial;
	const char *const *strings; /* numbered from GADGET_FIRST_STRING, then NULL; or NULL */
	/* Appends the descriptors of the one interface. */
	void (*describe)(void *state, struct buf *out);
	/* Optional: answers a request other than those of enumeration, or returns false to stall it. */
	bool (*control)(void *state, const struct usb_ctrlrequest *request);
	/* Optional. */
	void (*reset)(void *state);
	/* Optional: a thread for the endpoints, started once the device is configured. */
	void (*serve)(void *state);
};

/* For the test. A failure fails it. */

/* Zeroed memory that the test and a device share. It lasts until the program ends. */
void *gadget_state(size_t size);
/* Returns once the kernel has configured the device. */
void gadget_plug(unsigned socket, const struct gadget_model *model, void *state);
/* Returns at once, and the device appears after the delay. */
void gadget_plug_later(unsigned socket, const struct gadget_model *model, void *state, unsigned delay_ms);
void gadget_unplug(unsigned socket);
/* A cmocka teardown. */
int gadget_unplug_all(void **state);
/* The path of whatever is plugged in there, such as "3-1". */
const char *gadget_path(unsigned socket);
/* The path of the socket's root hub, such as "usb3". Its USB 3 half needs dummy_hcd.is_super_speed=1. */
const char *gadget_hub(unsigned socket, bool superspeed);

/* For a model. */

void gadget_add_interface(struct buf *out, uint8_t alt, uint8_t endpoints, uint8_t class, uint8_t subclass,
			  uint8_t protocol, uint8_t string);
void gadget_add_endpoint(struct buf *out, uint8_t address, uint8_t type, uint16_t packet_bytes);
/* These end a control request, and return true. */
bool gadget_answer(const struct usb_ctrlrequest *request, const void *data, size_t len);
bool gadget_accept(const struct usb_ctrlrequest *request, void *data);
/* On the endpoints. Once the host has gone, they end the thread. */
size_t gadget_read(void *data, size_t len);
void gadget_write(const void *data, size_t len);

#endif
