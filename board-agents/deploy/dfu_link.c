#include "board-agents/deploy/dfu_link.h"

#include "base/clock.h"
#include "base/reader.h"
#include "power/pause.h"
#include "power/usb_choice.h"

#include <string.h>

#define SUBCLASS 0x01
#define RUNTIME_PROTOCOL 1
#define FUNCTIONAL_DESCRIPTOR 0x21
#define DFUSE_VERSION 0x011a
#define MAX_BLOCK_BYTES 4096 /* the longest control transfer that libusb makes on Linux */
#define DETACH_MS 1000
#define SWITCH_POLL_MS 250

enum request { DETACH = 0, DNLOAD = 1, GETSTATUS = 3, CLRSTATUS = 4, ABORT = 6 };
enum attribute { CAN_DOWNLOAD = 1, MANIFESTATION_TOLERANT = 4, WILL_DETACH = 8 };
enum state {
	IDLE = 2,
	DNLOAD_SYNC,
	DNBUSY,
	DNLOAD_IDLE,
	MANIFEST_SYNC,
	MANIFEST,
	MANIFEST_WAIT_RESET,
	UPLOAD_IDLE,
	FAILED,
};

static const char *const status_texts[] = {
	"no cause given",
	"the file is not for this device",
	"the file fails the device's own test",
	"it cannot write its memory",
	"erasing failed",
	"the memory is not blank after erasing",
	"programming failed",
	"the memory does not read back as written",
	"the address is out of range",
	"the file ends too early",
	"its firmware is corrupt",
	"an error of the vendor's own",
	"an unexpected bus reset",
	"an unexpected power-on reset",
	"an unknown error",
	"an unexpected request",
};

struct dfu_link {
	struct usb_device *device;
	const struct libusb_interface *interface;
	int stop_fd;
	uint64_t deadline_ms;
	unsigned attributes, block_bytes;
	/* From the last status. */
	unsigned status, state;
	uint64_t next_poll_ms;
};

static bool is_dfu(const struct usb_info *info)
{
	return usb_has_interface(info, LIBUSB_CLASS_APPLICATION, SUBCLASS, USB_ANY_PROTOCOL);
}

static const struct usb_kind dfu_kind = { .noun = "DFU device", .matches = is_dfu };

static struct usb_request request_of(const struct dfu_link *link, enum request request, uint16_t value)
{
	return (struct usb_request){
		.type = LIBUSB_REQUEST_TYPE_CLASS | LIBUSB_RECIPIENT_INTERFACE,
		.request = request,
		.value = value,
		.index = link->interface->altsetting->bInterfaceNumber,
		.deadline_ms = link->deadline_ms,
	};
}

static bool order(struct dfu_link *link, enum request request, uint16_t value, struct error *err)
{
	return usb_control_out(link->device, request_of(link, request, value), NULL, 0, err);
}

/* Returns what follows the descriptor's length and type: 5 bytes, and 2 more from DFU 1.1 on. */
static struct reader find_functional(const void *extra, int len)
{
	struct reader in = reader_of(extra, len);

	while (reader_left(&in)) {
		unsigned size = reader_byte(&in), type = reader_byte(&in);
		const uint8_t *body = size >= 2 ? reader_bytes(&in, size - 2) : NULL;

		if (!body || in.failed)
			break;
		if (type == FUNCTIONAL_DESCRIPTOR)
			return reader_of(body, size - 2);
	}
	return reader_of(NULL, 0);
}

static unsigned read16(struct reader *in)
{
	unsigned low = reader_byte(in);

	return low | reader_byte(in) << 8;
}

/* It follows one of the alternate settings, most often the last. */
static bool read_functional(struct dfu_link *link, struct error *err)
{
	const struct libusb_config_descriptor *configuration = usb_configuration(link->device);
	struct reader in = find_functional(configuration->extra, configuration->extra_length);

	for (int i = 0; i < link->interface->num_altsetting && !reader_left(&in); i++)
		in = find_functional(link->interface->altsetting[i].extra, link->interface->altsetting[i].extra_length);
	link->attributes = reader_byte(&in);
	read16(&in); /* the detach timeout */
	link->block_bytes = read16(&in);
	link->block_bytes = MIN(link->block_bytes, MAX_BLOCK_BYTES);
	if (in.failed || !link->block_bytes)
		return error_set(err, ERROR_LAB, "it has no DFU functional descriptor with a transfer size");
	if (read16(&in) == DFUSE_VERSION)
		return error_set(err, ERROR_LAB, "it speaks ST's DfuSe, which is not DFU 1.1");
	return link->attributes & CAN_DOWNLOAD || error_set(err, ERROR_LAB, "it takes no downloads");
}

/* A device that comes back as something else is, to libusb, gone. */
static bool reset_bus(struct dfu_link *link, struct error *err)
{
	int result = libusb_reset_device(usb_handle(link->device));

	return result == LIBUSB_ERROR_NOT_FOUND || result == LIBUSB_ERROR_NO_DEVICE ||
	       usb_check(result, "reset it", err);
}

/* Whether this worked shows in what the device comes back as. */
static void ask_for_dfu_mode(struct dfu_link *link, struct error *err)
{
	error_format(err, ERROR_LAB, "it stays in run-time mode");
	if (order(link, DETACH, DETACH_MS, err) && !(link->attributes & WILL_DETACH))
		reset_bus(link, err);
}

struct dfu_link *dfu_link_open(const struct conf_section *conf, uint64_t wait_ms, uint64_t work_ms, int stop_fd,
			       struct error *err)
{
	struct usb_choice choice = usb_choice_of(conf, "deploy", &dfu_kind, stop_fd);
	uint64_t deadline_ms = clock_ms() + wait_ms;
	bool switching = false;

	do {
		struct dfu_link link = { .device = usb_await(&choice, deadline_ms, err), .stop_fd = stop_fd };

		if (!link.device)
			return NULL;
		link.interface = usb_interface(link.device, LIBUSB_CLASS_APPLICATION, SUBCLASS, -1);
		bool usable = usb_claim(link.device, link.interface, err) && read_functional(&link, err);

		if (usable && link.interface->altsetting->bInterfaceProtocol != RUNTIME_PROTOCOL) {
			link.deadline_ms = clock_ms() + work_ms;
			return xmemdup(&link, sizeof(link));
		}
		if (usable)
			ask_for_dfu_mode(&link, err);
		/* While it switches, the device may vanish at any step. */
		switching = switching || usable;
		usb_blame(&dfu_kind, usb_info(link.device), err);
		usb_close(link.device);
	} while (switching && clock_ms() < deadline_ms && power_pause(stop_fd, SWITCH_POLL_MS, err));
	return NULL;
}

void dfu_link_close(struct dfu_link *link)
{
	if (link)
		usb_close(link->device);
	free(link);
}

const char *dfu_serial(const struct dfu_link *link)
{
	return usb_info(link->device)->serial;
}

bool dfu_takes_several(const struct dfu_link *link)
{
	return link->attributes & MANIFESTATION_TOLERANT;
}

bool dfu_find_alt(struct dfu_link *link, const char *name, unsigned *alt, struct error *err)
{
	SCOPED(buf_free) struct buf names = { 0 };
	unsigned nmatches = 0;

	for (int i = 0; i < link->interface->num_altsetting; i++) {
		const struct libusb_interface_descriptor *setting = &link->interface->altsetting[i];
		unsigned char raw[USB_TEXT_BYTES];
		char text[USB_TEXT_BYTES];

		if (!setting->iInterface)
			continue;
		int len = libusb_get_string_descriptor_ascii(usb_handle(link->device), setting->iInterface, raw,
							     sizeof(raw));

		if (!usb_check(len, "read the names of its alternate settings", err) ||
		    !power_pause(link->stop_fd, 0, err))
			return false;
		usb_copy_text(text, (const char *)raw, len);
		buf_printf(&names, "%s\"%s\"", names.len ? ", " : "", text);
		if (strcmp(text, name) == 0) {
			*alt = setting->bAlternateSetting;
			nmatches++;
		}
	}
	return nmatches == 1 ||
	       error_set(err, ERROR_LAB, "%s alternate setting is named \"%s\"; the device has %s",
			 nmatches ? "more than one" : "no", name, names.len ? buf_str(&names) : "no names");
}

/* Each status says how long the device wants to be left alone. */
static bool await_poll_time(const struct dfu_link *link, struct error *err)
{
	if (MAX(link->next_poll_ms, clock_ms()) >= link->deadline_ms)
		return error_set(err, ERROR_LAB, "the device does not finish within deploy.timeout");
	return power_pause(link->stop_fd, clock_left_ms(link->next_poll_ms), err);
}

static bool get_status(struct dfu_link *link, struct error *err)
{
	uint8_t reply[6];

	if (!await_poll_time(link, err) ||
	    !usb_control_in(link->device, request_of(link, GETSTATUS, 0), reply, sizeof(reply), err))
		return false;
	unsigned delay_ms = reply[1] | reply[2] << 8 | reply[3] << 16;

	link->status = reply[0];
	link->state = reply[4];
	/* The clock's last millisecond may be nearly over. */
	link->next_poll_ms = delay_ms ? clock_ms() + delay_ms + 1 : 0;
	return true;
}

static bool expect_state(const struct dfu_link *link, enum state wanted, struct error *err)
{
	if (link->status || link->state == FAILED)
		return error_set(err, ERROR_LAB, "the device reports status %u: %s", link->status,
				 link->status < ARRAY_LEN(status_texts) ? status_texts[link->status] : "undefined");
	return link->state == wanted ||
	       error_set(err, ERROR_LAB, "the device is in DFU state %u instead of %u", link->state, wanted);
}

/* Polls while the device is busy. One that is not tolerant answers nothing once it has begun to manifest. */
static bool settle(struct dfu_link *link, struct error *err)
{
	do {
		if (!get_status(link, err))
			return false;
		if (link->state == MANIFEST && !link->status && !dfu_takes_several(link)) {
			link->state = MANIFEST_WAIT_RESET;
			return await_poll_time(link, err);
		}
	} while (!link->status && (link->state == DNLOAD_SYNC || link->state == DNBUSY ||
				   link->state == MANIFEST_SYNC || link->state == MANIFEST));
	return true;
}

static bool make_idle(struct dfu_link *link, struct error *err)
{
	if (!settle(link, err))
		return false;
	if (link->state == IDLE && !link->status)
		return true;
	bool failed = link->state == FAILED || link->status;

	return order(link, failed ? CLRSTATUS : ABORT, 0, err) && settle(link, err) && expect_state(link, IDLE, err);
}

/* A device refuses a block by stalling, and keeps the reason in its status. */
static bool send_block(struct dfu_link *link, uint16_t number, const char *data, size_t len, struct error *err)
{
	struct error second;

	if (usb_control_out(link->device, request_of(link, DNLOAD, number), data, len, err))
		return settle(link, err);
	if (get_status(link, &second) && link->status)
		expect_state(link, DNLOAD_IDLE, err);
	return false;
}

bool dfu_download(struct dfu_link *link, unsigned alt, const struct buf *image, struct error *err)
{
	int interface = link->interface->altsetting->bInterfaceNumber;
	uint16_t number = 0; /* it wraps around */

	if (!usb_check(libusb_set_interface_alt_setting(usb_handle(link->device), interface, alt), "select it", err) ||
	    !make_idle(link, err))
		return false;
	for (size_t sent = 0; sent < image->len; sent += link->block_bytes)
		if (!send_block(link, number++, image->data + sent, MIN(image->len - sent, link->block_bytes), err) ||
		    !expect_state(link, DNLOAD_IDLE, err))
			return error_prefix(err, "at byte %zu of %zu", sent, image->len);
	return (send_block(link, number, NULL, 0, err) &&
		expect_state(link, link->state == MANIFEST_WAIT_RESET ? MANIFEST_WAIT_RESET : IDLE, err)) ||
	       error_prefix(err, "after the last block");
}

/*
 * DFU 1.1 ends with a bus reset, and allows a detach only in run-time mode. U-Boot leaves its `dfu` command on a
 * detach, and reboots if a reset follows.
 */
bool dfu_leave(struct dfu_link *link, bool reset, struct error *err)
{
	link->deadline_ms = clock_ms() + USB_REQUEST_MS;
	if (link->state == MANIFEST_WAIT_RESET)
		return link->attributes & WILL_DETACH || reset_bus(link, err);
	bool detached = order(link, DETACH, DETACH_MS, err) || error_prefix(err, "detach");

	return reset ? reset_bus(link, err) : detached;
}
