#include "tests/support/gadget.h"

#include "base/clock.h"
#include "tests/support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/usb/raw_gadget.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 60000
#define EVENT_RESET 5 /* from Linux 6.7, which is later than Debian 12's headers */
#define NAME_BYTES 16

enum { LANGUAGES, NAME_STRING, SERIAL_STRING };

static pid_t devices[GADGET_SOCKETS];

/* In a device's process. */
static struct {
	const struct gadget_model *model;
	void *state;
	int fd, in, out;
	bool serving;
} self;

static int move(unsigned long operation, int endpoint, const void *from, void *to, size_t len)
{
	SCOPED(freep) struct usb_raw_ep_io *io = xcalloc(1, sizeof(*io) + len);

	io->ep = endpoint;
	io->length = len;
	if (from)
		memcpy(io->data, from, len);
	int moved = ioctl(self.fd, operation, io);

	if (to && moved > 0)
		memcpy(to, io->data, moved);
	return moved;
}

bool gadget_answer(const struct usb_ctrlrequest *request, const void *data, size_t len)
{
	move(USB_RAW_IOCTL_EP0_WRITE, 0, data, NULL, MIN(len, request->wLength));
	return true;
}

bool gadget_accept(const struct usb_ctrlrequest *request, void *data)
{
	move(USB_RAW_IOCTL_EP0_READ, 0, NULL, data, request->wLength);
	return true;
}

size_t gadget_read(void *data, size_t len)
{
	int moved = move(USB_RAW_IOCTL_EP_READ, self.out, NULL, data, MIN(len, GADGET_MAX_IO));

	if (moved < 0)
		pthread_exit(NULL);
	return moved;
}

void gadget_write(const void *data, size_t len)
{
	if (move(USB_RAW_IOCTL_EP_WRITE, self.in, data, NULL, len) < 0)
		pthread_exit(NULL);
}

void gadget_add_interface(struct buf *out, uint8_t alt, uint8_t endpoints, uint8_t class, uint8_t subclass,
			  uint8_t protocol, uint8_t string)
{
	const uint8_t bytes[] = {
		USB_DT_INTERFACE_SIZE, USB_DT_INTERFACE, 0, alt, endpoints, class, subclass, protocol, string
	};

	buf_add(out, bytes, sizeof(bytes));
}

void gadget_add_endpoint(struct buf *out, uint8_t address, uint8_t type, uint16_t packet_bytes)
{
	const uint8_t bytes[] = { USB_DT_ENDPOINT_SIZE, USB_DT_ENDPOINT,   address, type,
				  packet_bytes,		packet_bytes >> 8, 1 };

	buf_add(out, bytes, sizeof(bytes));
}

static bool send_string(const struct usb_ctrlrequest *request, unsigned index)
{
	const char *text = index == NAME_STRING ? self.model->name : index == SERIAL_STRING ? self.model->serial : NULL;
	uint16_t units[128] = { 0, 0x0409 };
	size_t count = 1;

	for (unsigned i = 0; self.model->strings && self.model->strings[i]; i++)
		if (index == GADGET_FIRST_STRING + i)
			text = self.model->strings[i];
	if (text)
		for (count = 0; text[count]; count++)
			units[count + 1] = (unsigned char)text[count];
	units[0] = USB_DT_STRING << 8 | (2 + 2 * count);
	return (text || index == LANGUAGES) && gadget_answer(request, units, 2 + 2 * count);
}

static bool send_configuration(const struct usb_ctrlrequest *request)
{
	struct usb_config_descriptor head = {
		.bLength = USB_DT_CONFIG_SIZE,
		.bDescriptorType = USB_DT_CONFIG,
		.bNumInterfaces = 1,
		.bConfigurationValue = 1,
		.bmAttributes = USB_CONFIG_ATT_ONE,
	};
	SCOPED(buf_free) struct buf whole = { 0 };

	buf_add(&whole, &head, sizeof(head));
	self.model->describe(self.state, &whole);
	((struct usb_config_descriptor *)whole.data)->wTotalLength = whole.len;
	return gadget_answer(request, whole.data, whole.len);
}

static bool send_device(const struct usb_ctrlrequest *request)
{
	struct usb_device_descriptor device = {
		.bLength = USB_DT_DEVICE_SIZE,
		.bDescriptorType = USB_DT_DEVICE,
		.bcdUSB = 0x0200,
		.bMaxPacketSize0 = 64,
		.idVendor = self.model->vendor,
		.idProduct = self.model->product,
		.iProduct = NAME_STRING,
		.iSerialNumber = self.model->serial ? SERIAL_STRING : 0,
		.bNumConfigurations = 1,
	};

	return gadget_answer(request, &device, sizeof(device));
}

static void *serve(void *unused)
{
	self.model->serve(self.state);
	return NULL;
}

static void start_endpoints(void)
{
	SCOPED(buf_free) struct buf all = { 0 };
	pthread_t thread;

	self.model->describe(self.state, &all);
	for (size_t at = 0; at < all.len; at += all.data[at]) {
		struct usb_endpoint_descriptor endpoint = { 0 };

		if (all.data[at + 1] != USB_DT_ENDPOINT)
			continue;
		memcpy(&endpoint, all.data + at, USB_DT_ENDPOINT_SIZE);
		*(usb_endpoint_dir_in(&endpoint) ? &self.in : &self.out) =
			ioctl(self.fd, USB_RAW_IOCTL_EP_ENABLE, &endpoint);
	}
	if (self.model->serve)
		pthread_create(&thread, NULL, serve, NULL);
	self.serving = true;
}

static bool handle(const struct usb_ctrlrequest *request)
{
	bool enumerating = (request->bRequestType & ~USB_DIR_IN) == (USB_TYPE_STANDARD | USB_RECIP_DEVICE);
	unsigned type = request->wValue >> 8;

	if (!enumerating)
		return self.model->control && self.model->control(self.state, request);
	switch (request->bRequest) {
	case USB_REQ_GET_DESCRIPTOR:
		return (type == USB_DT_DEVICE && send_device(request)) ||
		       (type == USB_DT_CONFIG && send_configuration(request)) ||
		       (type == USB_DT_STRING && send_string(request, request->wValue & 0xff));
	case USB_REQ_GET_CONFIGURATION:
		return gadget_answer(request, "\1", 1);
	case USB_REQ_SET_CONFIGURATION:
		if (!self.serving)
			start_endpoints();
		ioctl(self.fd, USB_RAW_IOCTL_CONFIGURE, 0);
		return gadget_accept(request, NULL);
	default:
		return false;
	}
}

__attribute__((noreturn)) static void run_device(unsigned socket)
{
	struct usb_raw_init init = { .driver_name = "dummy_udc", .speed = USB_SPEED_HIGH };
	struct usb_raw_event *event = xmalloc(sizeof(*event) + sizeof(struct usb_ctrlrequest));

	snprintf((char *)init.device_name, sizeof(init.device_name), "dummy_udc.%u", socket);
	self.fd = open("/dev/raw-gadget", O_RDWR);
	bool running = ioctl(self.fd, USB_RAW_IOCTL_INIT, &init) == 0 && ioctl(self.fd, USB_RAW_IOCTL_RUN, 0) == 0;

	while (running) {
		*event = (struct usb_raw_event){ .length = sizeof(struct usb_ctrlrequest) };
		running = ioctl(self.fd, USB_RAW_IOCTL_EVENT_FETCH, event) == 0;
		if (event->type == USB_RAW_EVENT_CONTROL && !handle((struct usb_ctrlrequest *)event->data))
			ioctl(self.fd, USB_RAW_IOCTL_EP0_STALL, 0);
		if (event->type == EVENT_RESET && self.model->reset)
			self.model->reset(self.state);
	}
	perror("raw gadget");
	_exit(1);
}

void *gadget_state(size_t size)
{
	void *state = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (state == MAP_FAILED)
		test_fail("mmap: %s", strerror(errno));
	return state;
}

const char *gadget_hub(unsigned socket, bool superspeed)
{
	static char names[GADGET_SOCKETS][2][NAME_BYTES];
	char *name = names[socket][superspeed];
	SCOPED(freep) char *pattern = xasprintf("/sys/devices/platform/dummy_hcd.%u/usb[1-9]", socket);
	glob_t hubs;

	if (name[0])
		return name;
	if (glob(pattern, 0, NULL, &hubs) != 0 || hubs.gl_pathc <= superspeed)
		test_fail("too few matches for %s", pattern);
	snprintf(name, NAME_BYTES, "%s", strrchr(hubs.gl_pathv[superspeed], '/') + 1);
	globfree(&hubs);
	return name;
}

const char *gadget_path(unsigned socket)
{
	static char paths[GADGET_SOCKETS][NAME_BYTES];

	snprintf(paths[socket], NAME_BYTES, "%s-1", gadget_hub(socket, false) + strlen("usb"));
	return paths[socket];
}

static void await_device(unsigned socket, bool present)
{
	const char *path = gadget_path(socket);
	SCOPED(freep) char *file = xasprintf("/sys/bus/usb/devices/%s%s", path, present ? ":1.0/modalias" : "");

	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; (access(file, F_OK) == 0) != present; clock_sleep_ms(20))
		if (clock_ms() >= deadline_ms)
			test_fail("the device at %s does not %s", path, present ? "appear" : "go away");
}

void gadget_plug_later(unsigned socket, const struct gadget_model *model, void *state, unsigned delay_ms)
{
	assert_int_equal(devices[socket], 0);
	pid_t pid = fork();

	if (pid < 0)
		test_fail("fork: %s", strerror(errno));
	devices[socket] = pid;
	if (pid)
		return;
	self.model = model;
	self.state = state;
	clock_sleep_ms(delay_ms);
	run_device(socket);
}

void gadget_plug(unsigned socket, const struct gadget_model *model, void *state)
{
	gadget_plug_later(socket, model, state, 0);
	await_device(socket, true);
}

void gadget_unplug(unsigned socket)
{
	if (!devices[socket])
		return;
	kill(devices[socket], SIGKILL);
	waitpid(devices[socket], NULL, 0);
	devices[socket] = 0;
	await_device(socket, false);
}

int gadget_unplug_all(void **state)
{
	for (unsigned socket = 0; socket < GADGET_SOCKETS; socket++)
		gadget_unplug(socket);
	return 0;
}
