/* A DFU device: the first part of the input is its extra descriptors, and the rest its status replies. */
#include "base/clock.h"
#include "board-agents/deploy/dfu_link.h"
#include "power/pause.h"
#include "power/usb_choice.h"
#include "tests/fuzz/fuzz.h"

#define DFU_MODE 2
#define DNLOAD 1

static struct reader input;
static struct libusb_interface_descriptor setting = { .bInterfaceProtocol = DFU_MODE };
static struct buf received;

uint64_t clock_ms(void)
{
	return 0;
}

struct usb_choice usb_choice_of(const struct conf_section *conf, const char *group, const struct usb_kind *kind,
				int stop_fd)
{
	return (struct usb_choice){ .kind = kind };
}

struct usb_device *usb_await(const struct usb_choice *choice, uint64_t deadline_ms, struct error *err)
{
	return (struct usb_device *)&setting;
}

void usb_close(struct usb_device *device)
{
}

const struct usb_info *usb_info(const struct usb_device *device)
{
	static const struct usb_info info = { .path = "1-1" };

	return &info;
}

const struct libusb_config_descriptor *usb_configuration(const struct usb_device *device)
{
	static const struct libusb_config_descriptor configuration;

	return &configuration;
}

const struct libusb_interface *usb_interface(const struct usb_device *device, int class, int subclass, int protocol)
{
	static const struct libusb_interface interface = { .altsetting = &setting, .num_altsetting = 1 };

	return &interface;
}

libusb_device_handle *usb_handle(struct usb_device *device)
{
	return NULL;
}

bool usb_claim(struct usb_device *device, const struct libusb_interface *interface, struct error *err)
{
	return true;
}

int libusb_set_interface_alt_setting(libusb_device_handle *dev_handle, int interface_number, int alternate_setting)
{
	return 0;
}

bool power_pause(int stop_fd, uint64_t ms, struct error *err)
{
	return true;
}

bool usb_control_out(struct usb_device *device, struct usb_request request, const void *data, uint16_t len,
		     struct error *err)
{
	if (request.request == DNLOAD)
		buf_add(&received, data, len);
	return true;
}

bool usb_control_in(struct usb_device *device, struct usb_request request, void *data, uint16_t len, struct error *err)
{
	const uint8_t *reply = reader_bytes(&input, len);

	if (!reply)
		return error_set(err, ERROR_LAB, "the device has gone");
	memcpy(data, reply, len);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	input = reader_of(data, size);
	SCOPED(buf_free) struct buf extra = fuzz_next_part(&input), image = fuzz_buf("a kernel's image", 16);
	SCOPED(dfu_link_closep) struct dfu_link *link = NULL;
	struct error err;

	setting.extra = (const uint8_t *)extra.data;
	setting.extra_length = (int)extra.len;
	if (explained((link = dfu_link_open(NULL, 0, UINT32_MAX, -1, &err)) && dfu_download(link, 0, &image, &err),
		      &err))
		require(fuzz_equal(&received, &image));
	else
		require(err.kind == ERROR_LAB && fuzz_is_printable(err.text, false));
	buf_free(&received);
	return 0;
}
