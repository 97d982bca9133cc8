#include "power/usb.h"

#include "base/clock.h"
#include "power/pause.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#define TURN_WAIT_MS 60000
#define TURN_POLL_MS 25
#define STOP_POLL_US 50000

struct usb_device {
	struct usb_info info;
	int fd, stop_fd;
	libusb_context *context;
	libusb_device_handle *handle;
	struct libusb_config_descriptor *configuration;
	int claimed; /* an interface's number, or -1 */
};

bool usb_check(int result, const char *action, struct error *err)
{
	return result >= 0 || error_set(err, ERROR_LAB, "cannot %s: %s", action, libusb_strerror(result));
}

static bool open_node(struct usb_device *device, struct error *err)
{
	const struct usb_info *info = &device->info;
	long bus = usb_attribute(info->path, "busnum", 10), address = usb_attribute(info->path, "devnum", 10);
	SCOPED(freep) char *node = xasprintf("/dev/bus/usb/%03ld/%03ld", bus, address);

	if (bus < 0 || address < 0)
		return error_set(err, ERROR_LAB, "it was unplugged");
	device->fd = open(node, O_RDWR | O_CLOEXEC);
	if (device->fd < 0 && errno == EACCES)
		return error_set(
			err, ERROR_LAB,
			"no permission to open %s; put this line in /etc/udev/rules.d/70-labfuzz.rules, with a "
			"group of labfuzz's user, and replug the device: SUBSYSTEM==\"usb\", "
			"ATTR{idVendor}==\"%04x\", ATTR{idProduct}==\"%04x\", GROUP=\"plugdev\", MODE=\"0660\"",
			node, info->vendor, info->product);
	return device->fd >= 0 || error_errno(err, ERROR_LAB, "%s", node);
}

static bool await_turn(const struct usb_device *device, struct error *err)
{
	uint64_t deadline_ms = clock_ms() + TURN_WAIT_MS;

	while (flock(device->fd, LOCK_EX | LOCK_NB) != 0) {
		if (errno != EWOULDBLOCK)
			return error_errno(err, ERROR_LAB, "cannot lock it");
		if (clock_ms() >= deadline_ms)
			return error_set(err, ERROR_LAB, "another board or program keeps it busy");
		if (!power_pause(device->stop_fd, TURN_POLL_MS, err))
			return false;
	}
	return true;
}

/* libusb's own list follows udev's events, so it goes stale where there are none, as in a container. */
static void turn_off_discovery(void)
{
	libusb_set_option(NULL, LIBUSB_OPTION_NO_DEVICE_DISCOVERY);
}

/* With a context for each device, no board's thread handles the events of another's. */
static bool attach_libusb(struct usb_device *device, struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, turn_off_discovery);
	return usb_check(libusb_init(&device->context), "start libusb", err) &&
	       usb_check(libusb_wrap_sys_device(device->context, device->fd, &device->handle), "open it", err) &&
	       usb_check(libusb_get_active_config_descriptor(libusb_get_device(device->handle), &device->configuration),
			 "read its configuration", err);
}

struct usb_device *usb_open(const struct usb_info *info, int stop_fd, struct error *err)
{
	struct usb_device *device = xmalloc(sizeof(*device));

	*device = (struct usb_device){ .info = *info, .fd = -1, .stop_fd = stop_fd, .claimed = -1 };
	if (open_node(device, err) && await_turn(device, err) && attach_libusb(device, err))
		return device;
	usb_close(device);
	return NULL;
}

void usb_close(struct usb_device *device)
{
	if (!device)
		return;
	/* A child between fork and exec shares the descriptor, so closing alone would free neither claim nor lock. */
	if (device->claimed >= 0)
		libusb_release_interface(device->handle, device->claimed);
	libusb_free_config_descriptor(device->configuration);
	libusb_close(device->handle);
	if (device->context)
		libusb_exit(device->context);
	if (device->fd >= 0)
		flock(device->fd, LOCK_UN);
	closep(&device->fd);
	free(device);
}

const struct usb_info *usb_info(const struct usb_device *device)
{
	return &device->info;
}

const struct libusb_config_descriptor *usb_configuration(const struct usb_device *device)
{
	return device->configuration;
}

libusb_device_handle *usb_handle(struct usb_device *device)
{
	return device->handle;
}

const struct libusb_interface *usb_interface(const struct usb_device *device, int class, int subclass, int protocol)
{
	for (unsigned i = 0; i < device->configuration->bNumInterfaces; i++) {
		const struct libusb_interface *interface = &device->configuration->interface[i];
		const struct libusb_interface_descriptor *first = interface->altsetting;

		if (interface->num_altsetting > 0 && first->bInterfaceClass == class &&
		    (subclass < 0 || first->bInterfaceSubClass == subclass) &&
		    (protocol < 0 || first->bInterfaceProtocol == protocol))
			return interface;
	}
	return NULL;
}

bool usb_claim(struct usb_device *device, const struct libusb_interface *interface, struct error *err)
{
	if (!interface)
		return error_set(err, ERROR_LAB, "it lacks the interface that such a device has");
	int number = interface->altsetting->bInterfaceNumber;

	/* This leaves another program's claim alone. Whatever else goes wrong here, the claim reports it. */
	libusb_detach_kernel_driver(device->handle, number);
	int result = libusb_claim_interface(device->handle, number);

	if (result == LIBUSB_ERROR_BUSY)
		return error_set(err, ERROR_LAB, "another program is using it");
	if (result == 0)
		device->claimed = number;
	return usb_check(result, "claim its interface", err);
}

bool usb_claim_pipe(struct usb_device *device, const struct libusb_interface *interface, uint8_t type,
		    struct usb_pipe *pipe, struct error *err)
{
	*pipe = (struct usb_pipe){ .type = type };
	if (!usb_claim(device, interface, err))
		return false;
	for (unsigned i = 0; i < interface->altsetting->bNumEndpoints; i++) {
		const struct libusb_endpoint_descriptor *endpoint = &interface->altsetting->endpoint[i];

		if ((endpoint->bmAttributes & LIBUSB_TRANSFER_TYPE_MASK) != type)
			continue;
		if (endpoint->bEndpointAddress & LIBUSB_ENDPOINT_IN) {
			pipe->in = endpoint->bEndpointAddress;
			pipe->in_packet_bytes = endpoint->wMaxPacketSize;
		} else {
			pipe->out = endpoint->bEndpointAddress;
		}
	}
	return (pipe->in && pipe->out) || error_set(err, ERROR_LAB, "its interface lacks an endpoint");
}

static void note_completion(struct libusb_transfer *transfer)
{
	*(int *)transfer->user_data = 1;
}

static const char *failure_text(enum libusb_transfer_status status)
{
	switch (status) {
	case LIBUSB_TRANSFER_TIMED_OUT:
		return "no answer in time";
	case LIBUSB_TRANSFER_CANCELLED:
		return "interrupted";
	case LIBUSB_TRANSFER_STALL:
		return "the device refused the request";
	case LIBUSB_TRANSFER_NO_DEVICE:
		return "the device was disconnected";
	case LIBUSB_TRANSFER_OVERFLOW:
		return "the device sent too much";
	default:
		return "the transfer failed on the bus";
	}
}

/* libusb's blocking calls cannot be interrupted. *len is the size of data, and then how much of it was moved. */
static bool transfer(struct usb_device *device, uint8_t type, uint8_t endpoint, void *data, size_t *len,
		     uint64_t deadline_ms, struct error *err)
{
	if (!power_pause(device->stop_fd, 0, err))
		return false;
	struct libusb_transfer *job = libusb_alloc_transfer(0);
	int done = 0;

	if (!job)
		return usb_check(LIBUSB_ERROR_NO_MEM, "start a transfer", err);
	/* To libusb, a timeout of 0 is none. */
	libusb_fill_bulk_transfer(job, device->handle, endpoint, data, *len, note_completion, &done,
				  MAX(clock_left_ms(deadline_ms), 1));
	job->type = type;
	bool ok = usb_check(libusb_submit_transfer(job), "start a transfer", err);

	while (ok && !done) {
		struct timeval slice = { .tv_usec = STOP_POLL_US };

		libusb_handle_events_timeout_completed(device->context, &slice, &done);
		if (!done && !power_pause(device->stop_fd, 0, err))
			libusb_cancel_transfer(job);
	}
	if (ok && job->status != LIBUSB_TRANSFER_COMPLETED)
		ok = error_set(err, ERROR_LAB, "%s", failure_text(job->status));
	*len = job->actual_length;
	libusb_free_transfer(job);
	return ok;
}

static bool is_whole(size_t moved, size_t len, const char *verb, struct error *err)
{
	return moved == len || error_set(err, ERROR_LAB, "the device %s %zu of %zu bytes", verb, moved, len);
}

bool usb_write(struct usb_device *device, const struct usb_pipe *pipe, const void *data, size_t len,
	       uint64_t deadline_ms, struct error *err)
{
	size_t moved = len;

	return transfer(device, pipe->type, pipe->out, (void *)data, &moved, deadline_ms, err) &&
	       is_whole(moved, len, "took", err);
}

bool usb_read(struct usb_device *device, const struct usb_pipe *pipe, void *data, size_t *len, uint64_t deadline_ms,
	      struct error *err)
{
	return transfer(device, pipe->type, pipe->in, data, len, deadline_ms, err);
}

/* packet has room for the setup stage, followed by len bytes. */
static bool control(struct usb_device *device, struct usb_request request, uint8_t direction, uint8_t *packet,
		    uint16_t len, struct error *err)
{
	uint64_t deadline_ms = request.deadline_ms ? request.deadline_ms : clock_ms() + USB_REQUEST_MS;
	size_t moved = LIBUSB_CONTROL_SETUP_SIZE + len;

	libusb_fill_control_setup(packet, request.type | direction, request.request, request.value, request.index, len);
	return transfer(device, LIBUSB_TRANSFER_TYPE_CONTROL, 0, packet, &moved, deadline_ms, err) &&
	       is_whole(moved, len, direction == LIBUSB_ENDPOINT_IN ? "sent" : "took", err);
}

bool usb_control_out(struct usb_device *device, struct usb_request request, const void *data, uint16_t len,
		     struct error *err)
{
	SCOPED(freep) uint8_t *packet = xmalloc(LIBUSB_CONTROL_SETUP_SIZE + len);

	if (len)
		memcpy(packet + LIBUSB_CONTROL_SETUP_SIZE, data, len);
	return control(device, request, LIBUSB_ENDPOINT_OUT, packet, len, err);
}

bool usb_control_in(struct usb_device *device, struct usb_request request, void *data, uint16_t len, struct error *err)
{
	SCOPED(freep) uint8_t *packet = xcalloc(1, LIBUSB_CONTROL_SETUP_SIZE + len);

	if (!control(device, request, LIBUSB_ENDPOINT_IN, packet, len, err))
		return false;
	memcpy(data, packet + LIBUSB_CONTROL_SETUP_SIZE, len);
	return true;
}
