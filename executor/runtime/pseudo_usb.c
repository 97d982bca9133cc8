/*
 * A USB device that the program plays, through raw-gadget. It plugs only into dummy_hcd, whose other
 * end is this kernel's own USB stack, and never into a real port.
 */
#include "executor/runtime/pseudo.h"
#include "executor/runtime/pseudo_support.h"
#include "executor/runtime/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/usb/ch9.h>
#include <linux/usb/raw_gadget.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#define GADGET_MAX_DEVICES 16
#define GADGET_MAX_PORTS 32
#define GADGET_MAX_BYTES 4096 /* of a transfer, and of a device's descriptors */
#define GADGET_MAX_ANSWERS 64
#define GADGET_ENDPOINTS 32
#define GADGET_BUSY_MS 2000

struct gadget {
	int fd;
	size_t len;    /* of descriptors; 0 for no device */
	size_t config; /* where the chosen configuration starts in them, or 0 */
	struct {
		bool enabled;
		uint8_t interface, handle;
	} endpoints[GADGET_ENDPOINTS];
	uint8_t descriptors[GADGET_MAX_BYTES];
};

/* Without bytes, it stalls the request. */
struct gadget_answer {
	const void *bytes;
	size_t len;
};

/* These three are as programs lay them out. */
struct __attribute__((packed)) gadget_blob {
	uint32_t len;
	const void *bytes;
};

struct __attribute__((packed)) gadget_extras {
	struct gadget_blob qualifier, bos;
	uint32_t nstrings;
	struct gadget_blob strings[];
};

struct __attribute__((packed)) gadget_table {
	uint32_t table_bytes;
	/* The first is for requests that no other fits. */
	const struct __attribute__((packed)) gadget_entry {
		uint8_t type, key;
		uint32_t len;
		uint8_t bytes[];
	} * entries[];
};

static struct gadget gadgets[GADGET_MAX_DEVICES];

static struct gadget *gadget_find(long fd)
{
	struct gadget *gadget = &gadgets[(unsigned)fd % GADGET_MAX_DEVICES];

	return gadget->len && gadget->fd == (int)fd ? gadget : NULL;
}

void pseudo_usb_forget(void)
{
	for (size_t i = 0; i < GADGET_MAX_DEVICES; i++)
		if (gadgets[i].len)
			gadgets[i].len = 0;
}

/* Returns how many bytes moved. from and to may each be NULL. */
static long gadget_transfer(const struct gadget *gadget, unsigned long request, unsigned handle, const void *from,
			    void *to, size_t len)
{
	union {
		struct usb_raw_ep_io io;
		uint8_t bytes[sizeof(struct usb_raw_ep_io) + GADGET_MAX_BYTES];
	} buffer = { .io = { .ep = (uint16_t)handle, .length = (uint32_t)pseudo_min(len, GADGET_MAX_BYTES) } };

	if (from)
		memcpy(buffer.bytes + sizeof(buffer.io), from, buffer.io.length);
	long moved = raw(SYS_ioctl, gadget->fd, request, &buffer);
	if (to && moved > 0)
		memcpy(to, buffer.bytes + sizeof(buffer.io), pseudo_min(moved, buffer.io.length));
	return moved;
}

/* Endpoints */

static unsigned gadget_endpoint_index(unsigned address)
{
	return (address & USB_ENDPOINT_NUMBER_MASK) | (address & USB_DIR_IN ? GADGET_ENDPOINTS / 2 : 0);
}

/* Where the next configuration starts. One whose length is wrong runs to the end. */
static size_t gadget_config_end(const struct gadget *gadget, size_t at)
{
	if (at + USB_DT_CONFIG_SIZE > gadget->len)
		return gadget->len;
	size_t total = gadget->descriptors[at + 2] | gadget->descriptors[at + 3] << 8;
	return total < USB_DT_CONFIG_SIZE ? gadget->len : pseudo_min(at + total, gadget->len);
}

/* The controller may have no endpoint that fits. The host then finds it dead, which devices can be. */
static void gadget_enable(struct gadget *gadget, const uint8_t *bytes, size_t len, uint8_t interface)
{
	struct usb_endpoint_descriptor descriptor = { .bLength = 0 };

	memcpy(&descriptor, bytes, pseudo_min(len, sizeof(descriptor)));
	unsigned index = gadget_endpoint_index(descriptor.bEndpointAddress);
	if (gadget->endpoints[index].enabled)
		return;
	long handle = raw(SYS_ioctl, gadget->fd, USB_RAW_IOCTL_EP_ENABLE, &descriptor);
	gadget->endpoints[index].interface = interface;
	gadget->endpoints[index].handle = (uint8_t)handle;
	gadget->endpoints[index].enabled = !raw_failed(handle);
}

/* Switches an interface to a setting. Interface -1 puts each in the first setting that it lists. */
static void gadget_select(struct gadget *gadget, int interface, unsigned setting)
{
	size_t end = gadget_config_end(gadget, gadget->config);
	int current = -1;
	bool wanted = false;

	for (size_t i = 0; i < GADGET_ENDPOINTS; i++)
		if (gadget->endpoints[i].enabled && (interface < 0 || gadget->endpoints[i].interface == interface) &&
		    !raw(SYS_ioctl, gadget->fd, USB_RAW_IOCTL_EP_DISABLE, gadget->endpoints[i].handle))
			gadget->endpoints[i].enabled = false;
	for (size_t at = gadget->config, len; at + 2 <= end; at += len) {
		const uint8_t *item = gadget->descriptors + at;

		len = item[0];
		if (len < 2 || at + len > end)
			break;
		if (item[1] == USB_DT_INTERFACE && len >= USB_DT_INTERFACE_SIZE) {
			wanted = interface < 0 ? item[2] != current : item[2] == interface && item[3] == setting;
			current = item[2];
		} else if (item[1] == USB_DT_ENDPOINT && len >= USB_DT_ENDPOINT_SIZE && wanted) {
			gadget_enable(gadget, item, len, (uint8_t)current);
		}
	}
}

static void gadget_configure(struct gadget *gadget, unsigned value)
{
	gadget->config = USB_DT_DEVICE_SIZE;
	for (size_t at = gadget->config; at + USB_DT_CONFIG_SIZE <= gadget->len; at = gadget_config_end(gadget, at))
		if (gadget->descriptors[at + offsetof(struct usb_config_descriptor, bConfigurationValue)] == value)
			gadget->config = at;
	gadget_select(gadget, -1, 0);
	raw(SYS_ioctl, gadget->fd, USB_RAW_IOCTL_CONFIGURE);
}

/* The control endpoint */

static bool gadget_is_standard(const struct usb_ctrlrequest *request, unsigned code)
{
	return (request->bRequestType & USB_TYPE_MASK) == USB_TYPE_STANDARD && request->bRequest == code;
}

static long gadget_await_request(const struct gadget *gadget, struct usb_ctrlrequest *request)
{
	union {
		struct usb_raw_event head;
		uint8_t bytes[sizeof(struct usb_raw_event) + sizeof(*request)];
	} event = { .bytes = { 0 } };

	while (event.head.type != USB_RAW_EVENT_CONTROL) {
		event.head.length = sizeof(*request);
		long result = raw(SYS_ioctl, gadget->fd, USB_RAW_IOCTL_EVENT_FETCH, &event);
		if (result)
			return result;
	}
	memcpy(request, event.bytes + sizeof(event.head), sizeof(*request));
	return 0;
}

/* What the descriptors that the device was connected with can answer. extras may be NULL. */
static struct gadget_answer gadget_describe(const struct gadget *gadget, const struct usb_ctrlrequest *request,
					    const struct gadget_extras *extras)
{
	static const uint8_t languages[] = { 4, USB_DT_STRING, 0x09, 0x04 };
	static const uint8_t name[] = { 8, USB_DT_STRING, 'l', 0, 'a', 0, 'b', 0 };
	unsigned index = request->wValue & 0xff;
	size_t at = USB_DT_DEVICE_SIZE;

	switch (gadget_is_standard(request, USB_REQ_GET_DESCRIPTOR) ? request->wValue >> 8 : 0) {
	case USB_DT_DEVICE:
		return (struct gadget_answer){ gadget->descriptors, USB_DT_DEVICE_SIZE };
	case USB_DT_CONFIG:
		while (index-- && gadget_config_end(gadget, at) < gadget->len)
			at = gadget_config_end(gadget, at);
		return (struct gadget_answer){ gadget->descriptors + at, gadget_config_end(gadget, at) - at };
	case USB_DT_STRING:
		if (extras && index < extras->nstrings && extras->strings[index].bytes)
			return (struct gadget_answer){ extras->strings[index].bytes, extras->strings[index].len };
		return (struct gadget_answer){ index ? name : languages, index ? sizeof(name) : sizeof(languages) };
	case USB_DT_DEVICE_QUALIFIER:
		if (extras)
			return (struct gadget_answer){ extras->qualifier.bytes, extras->qualifier.len };
		break;
	case USB_DT_BOS:
		if (extras)
			return (struct gadget_answer){ extras->bos.bytes, extras->bos.len };
		break;
	default:
		break;
	}
	return (struct gadget_answer){ NULL, 0 };
}

/* A request that asks for no data is accepted, whatever the answer. */
static long gadget_reply(struct gadget *gadget, const struct usb_ctrlrequest *request, struct gadget_answer answer)
{
	if (!(request->bRequestType & USB_DIR_IN) || !request->wLength) {
		if (gadget_is_standard(request, USB_REQ_SET_CONFIGURATION))
			gadget_configure(gadget, request->wValue & 0xff);
		else if (gadget_is_standard(request, USB_REQ_SET_INTERFACE))
			gadget_select(gadget, request->wIndex & 0xff, request->wValue & 0xff);
		return gadget_transfer(gadget, USB_RAW_IOCTL_EP0_READ, 0, NULL, NULL, request->wLength);
	}
	if (!answer.bytes)
		return raw(SYS_ioctl, gadget->fd, USB_RAW_IOCTL_EP0_STALL);
	return gadget_transfer(gadget, USB_RAW_IOCTL_EP0_WRITE, 0, answer.bytes, NULL,
			       pseudo_min(answer.len, request->wLength));
}

/* Plugging in */

/* 0 if nothing is plugged into it, -EBUSY, or -ENOENT. Asking raw-gadget instead would fill the console. */
static long gadget_check_port(unsigned port)
{
	char path[64], driver;

	snprintf(path, sizeof(path), "/sys/class/udc/dummy_udc.%u/function", port);
	long fd = raw(SYS_openat, AT_FDCWD, path, O_RDONLY);
	if (raw_failed(fd))
		return fd;
	long len = raw(SYS_read, fd, &driver, 1);
	raw(SYS_close, fd);
	return len > 0 ? -EBUSY : len;
}

/* Each sandbox has the port of its number. Where there are too few, they take turns. */
static unsigned gadget_own_port(void)
{
	unsigned count = 1;

	while (count <= sandbox_index && count < GADGET_MAX_PORTS && gadget_check_port(count) != -ENOENT)
		count++;
	return sandbox_index % count;
}

static long gadget_plug(unsigned port, uint8_t speed)
{
	struct usb_raw_init init = { .driver_name = "dummy_udc", .speed = speed };
	long result = gadget_check_port(port);

	if (result)
		return result;
	long fd = raw(SYS_openat, AT_FDCWD, "/dev/raw-gadget", O_RDWR);
	if (raw_failed(fd))
		return fd;
	snprintf((char *)init.device_name, sizeof(init.device_name), "dummy_udc.%u", port);
	result = raw(SYS_ioctl, fd, USB_RAW_IOCTL_INIT, &init);
	if (!result)
		result = raw(SYS_ioctl, fd, USB_RAW_IOCTL_RUN);
	if (result)
		raw(SYS_close, fd);
	return result ? result : fd;
}

static long gadget_enumerate(struct gadget *gadget, const struct gadget_extras *extras)
{
	struct usb_ctrlrequest request = { .bRequest = 0 };

	while (!gadget->config) {
		long result = gadget_await_request(gadget, &request);

		if (result)
			return result;
		/* The host starts over after a transfer that failed. */
		if (gadget_reply(gadget, &request, gadget_describe(gadget, &request, extras)) == -EINTR)
			return -EINTR;
	}
	return 0;
}

long syz_usb_connect(const long *args)
{
	struct gadget made = { .len = pseudo_min((size_t)args[1], GADGET_MAX_BYTES) };
	unsigned port = gadget_own_port(), waited_ms = 0;
	long fd;

	if (made.len < USB_DT_DEVICE_SIZE)
		return -EINVAL;
	memcpy(made.descriptors, (const void *)args[2], made.len);
	while ((fd = gadget_plug(port, (uint8_t)args[0])) == -EBUSY && waited_ms < GADGET_BUSY_MS && pseudo_nap(50))
		waited_ms += 50;
	if (raw_failed(fd))
		return fd;
	made.fd = (int)fd;

	long result = gadget_enumerate(&made, (const struct gadget_extras *)args[3]);
	if (result) {
		raw(SYS_close, fd);
		return result;
	}
	gadgets[fd % GADGET_MAX_DEVICES] = made;
	return fd;
}

long syz_usb_disconnect(const long *args)
{
	struct gadget *gadget = gadget_find(args[0]);

	if (!gadget)
		return -EBADF;
	gadget->len = 0;
	return raw(SYS_close, args[0]);
}

/* Talking */

static const struct gadget_entry *gadget_look_up(const struct gadget_table *table, unsigned type, unsigned key)
{
	size_t count = table && table->table_bytes > sizeof(*table)
			       ? pseudo_min((table->table_bytes - sizeof(*table)) / sizeof(void *), GADGET_MAX_ANSWERS)
			       : 0;

	for (size_t i = 1; i < count; i++)
		if (table->entries[i] && table->entries[i]->type == type && table->entries[i]->key == key)
			return table->entries[i];
	return count ? table->entries[0] : NULL;
}

long syz_usb_control_io(const long *args)
{
	struct gadget *gadget = gadget_find(args[0]);
	struct usb_ctrlrequest request;

	if (!gadget)
		return -EBADF;
	long result = gadget_await_request(gadget, &request);
	if (result)
		return result;

	bool describes =
		request.bRequest == USB_REQ_GET_DESCRIPTOR && (request.bRequestType & USB_TYPE_MASK) != USB_TYPE_VENDOR;
	const struct gadget_entry *entry = gadget_look_up((const struct gadget_table *)args[describes ? 1 : 2],
							  request.bRequestType & USB_TYPE_MASK,
							  describes ? request.wValue >> 8 : request.bRequest);
	return gadget_reply(gadget, &request,
			    entry ? (struct gadget_answer){ entry->bytes, entry->len }
				  : gadget_describe(gadget, &request, NULL));
}

static long gadget_endpoint_io(const long *args, bool to_host)
{
	const struct gadget *gadget = gadget_find(args[0]);
	unsigned index = gadget_endpoint_index((args[1] & USB_ENDPOINT_NUMBER_MASK) | (to_host ? USB_DIR_IN : 0));
	void *data = (void *)args[3];

	if (!gadget)
		return -EBADF;
	if (!gadget->endpoints[index].enabled)
		return -ENXIO;
	return gadget_transfer(gadget, to_host ? USB_RAW_IOCTL_EP_WRITE : USB_RAW_IOCTL_EP_READ,
			       gadget->endpoints[index].handle, to_host ? data : NULL, to_host ? NULL : data,
			       (size_t)args[2]);
}

long syz_usb_ep_write(const long *args)
{
	return gadget_endpoint_io(args, true);
}

long syz_usb_ep_read(const long *args)
{
	return gadget_endpoint_io(args, false);
}
