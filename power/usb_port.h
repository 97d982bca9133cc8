/* What the kernel knows of a hub's ports, and how the two halves of a USB 3 hub pair up. Any thread may call these. */
#ifndef POWER_USB_PORT_H
#define POWER_USB_PORT_H

#include "power/usb_list.h"

struct usb_port {
	struct usb_info hub;
	unsigned number; /* from 1 */
};

bool usb_is_hub(const struct usb_info *info);
bool usb_is_superspeed(const struct usb_info *info);

/* The path of a file in the port's sysfs folder, which need not exist. The caller frees it. */
NEVER_NULL char *usb_port_file(const struct usb_port *port, const char *name);
/* The port of the hub's other half that shares this one's socket. False where the kernel knows of none. */
bool usb_port_peer(const struct usb_port *port, struct usb_port *peer);
/* For a port without a peer: whether its hub looks like a half of a USB 3 hub all the same. */
bool usb_port_may_have_peer(const struct usb_port *port);
/* False if the port is empty. */
bool usb_port_device(const struct usb_port *port, struct usb_info *device);

#endif
