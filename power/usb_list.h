/*
 * The USB devices of this host, from what the kernel keeps in sysfs. That takes no permission, and sends nothing to
 * a device that another board is using. Any thread may call these.
 */
#ifndef POWER_USB_LIST_H
#define POWER_USB_LIST_H

#include "base/buf.h"

#define USB_SYSFS "/sys/bus/usb/devices"
#define USB_PATH_BYTES 40
#define USB_TEXT_BYTES 256
#define USB_ANY_PROTOCOL (-1)

/* Plain data. The strings are printable. */
struct usb_info {
	char path[USB_PATH_BYTES]; /* "1-4.2", or "usb1" for a root hub */
	uint16_t vendor, product;
	uint8_t class;
	char serial[USB_TEXT_BYTES], name[USB_TEXT_BYTES];
};

bool usb_is_path(const char *text);
/* False if nothing is plugged in there. */
bool usb_info_read(const char *path, struct usb_info *info);
/* Every device, in the order of their paths. The caller frees the array. */
struct usb_info *usb_list(size_t *count);

/* A numeric attribute of a device, or -1. */
long usb_attribute(const char *path, const char *name, int base);
bool usb_has_interface(const struct usb_info *info, unsigned class, unsigned subclass, int protocol);
/* Stores a device's own words as one of the strings of a usb_info. */
void usb_copy_text(char to[USB_TEXT_BYTES], const char *text, size_t len);

#endif
