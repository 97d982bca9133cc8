/*
 * How a [board] section names a USB device: GROUP.usb-path, GROUP.usb-serial or both, where GROUP is "power" or
 * "deploy". The device is looked up for each use, so one that was replugged is found again. Any thread may call these.
 */
#ifndef POWER_USB_CHOICE_H
#define POWER_USB_CHOICE_H

#include "base/conf.h"
#include "power/usb.h"

/* For a driver's table of keys. */
#define USB_PATH_KEY(group) .name = group ".usb-path", .type = CONF_TEXT, .check = usb_check_path
#define USB_SERIAL_KEY(group) .name = group ".usb-serial", .type = CONF_TEXT, .check = usb_check_filled

struct usb_kind {
	const char *noun; /* such as "relay card" */
	bool (*matches)(const struct usb_info *info);
	/* Optional, for devices that have an ID of their own in place of a serial number. */
	bool (*read_serial)(struct usb_device *device, char serial[USB_TEXT_BYTES], struct error *err);
};

/* The strings belong to the section. One of path and serial may be NULL. */
struct usb_choice {
	const struct usb_kind *kind;
	const char *group, *path, *serial;
	int stop_fd;
};

bool usb_check_path(const char *value, struct error *err);
/* An empty name would match every device that has none. */
bool usb_check_filled(const char *value, struct error *err);
/* Whether the section has a line for either key, good or bad. */
bool usb_is_chosen(const struct conf_section *conf, const char *group);
/* Reports a section that has neither key. labfuzz never picks a device by itself. */
void usb_require_choice(const struct conf_section *conf, const char *group, struct conf_problems *problems);
/* The same, as a power driver's `check`. */
void usb_require_switch(const struct conf_section *conf, struct conf_problems *problems);
struct usb_choice usb_choice_of(const struct conf_section *conf, const char *group, const struct usb_kind *kind,
				int stop_fd);

/* No match, or several, is an error that lists the candidates. */
MUST_CHECK bool usb_find(const struct usb_choice *choice, struct usb_info *found, struct error *err);
struct usb_device *usb_open_chosen(const struct usb_choice *choice, struct error *err);
/* The same, for a device that is about to appear, and whose permissions udev may not have set yet. */
struct usb_device *usb_await(const struct usb_choice *choice, uint64_t deadline_ms, struct error *err);
/* Puts the kind and the path in front of an error. Returns false. */
bool usb_blame(const struct usb_kind *kind, const struct usb_info *info, struct error *err);

/* Appends to out a power driver's own lines for one device. False, with the cause, if it is of no use. */
typedef bool usb_describe_fn(struct usb_device *device, struct buf *out, struct error *err);
/* A power driver's `discover`. A device that cannot be used becomes a comment that says why. */
void usb_discover(const struct usb_kind *kind, const char *driver, usb_describe_fn *describe, struct buf *out);

#endif
