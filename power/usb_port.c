#include "power/usb_port.h"

#include "base/text.h"

#include <limits.h>
#include <linux/usb/ch9.h>
#include <string.h>
#include <unistd.h>

#define SUPERSPEED_MBPS 5000
#define ROOT_PREFIX "usb"
#define PORT_MARK "-port"

bool usb_is_hub(const struct usb_info *info)
{
	return info->class == USB_CLASS_HUB;
}

bool usb_is_superspeed(const struct usb_info *info)
{
	return usb_attribute(info->path, "speed", 10) >= SUPERSPEED_MBPS;
}

static bool is_root(const struct usb_info *hub)
{
	return text_starts_with(hub->path, ROOT_PREFIX);
}

/* How the names of a hub's interface and children begin: its path, or for a root hub the bus's number. */
static const char *stem(const struct usb_info *hub)
{
	return hub->path + (is_root(hub) ? strlen(ROOT_PREFIX) : 0);
}

char *usb_port_file(const struct usb_port *port, const char *name)
{
	const struct usb_info *hub = &port->hub;

	return xasprintf(USB_SYSFS "/%s%s:%ld.0/%s" PORT_MARK "%u/%s", stem(hub), is_root(hub) ? "-0" : "",
			 usb_attribute(hub->path, "bConfigurationValue", 10), hub->path, port->number, name);
}

/* The link ends in a name such as "2-1-port3". */
bool usb_port_peer(const struct usb_port *port, struct usb_port *peer)
{
	SCOPED(freep) char *link = usb_port_file(port, "peer");
	char target[PATH_MAX] = "";
	char *slash = readlink(link, target, sizeof(target) - 1) > 0 ? strrchr(target, '/') : NULL;
	char *mark = slash ? strstr(slash, PORT_MARK) : NULL;

	if (!mark)
		return false;
	peer->number = strtoul(mark + strlen(PORT_MARK), NULL, 10);
	*mark = '\0';
	return usb_info_read(slash + 1, &peer->hub);
}

/*
 * The kernel pairs the ports of root hubs itself. It pairs those of other hubs only where it has paired the ports
 * that they hang on, which fails when the firmware's tables are wrong or the halves reach different controllers.
 */
bool usb_port_may_have_peer(const struct usb_port *port)
{
	if (usb_is_superspeed(&port->hub))
		return true;
	if (is_root(&port->hub))
		return false;
	size_t count = 0;
	SCOPED(freep) struct usb_info *list = usb_list(&count);

	for (size_t i = 0; i < count; i++) {
		struct usb_port other = { list[i], port->number }, taken;

		if (usb_is_hub(&other.hub) && other.hub.vendor == port->hub.vendor && usb_is_superspeed(&other.hub) &&
		    !usb_port_peer(&other, &taken))
			return true;
	}
	return false;
}

bool usb_port_device(const struct usb_port *port, struct usb_info *device)
{
	SCOPED(freep) char *path = xasprintf("%s%c%u", stem(&port->hub), is_root(&port->hub) ? '-' : '.', port->number);

	return usb_info_read(path, device);
}
