/* fastboot's packets as bulk transfers. */
#include "board-agents/deploy/fastboot_link.h"
#include "power/usb_choice.h"

#define SUBCLASS 0x42
#define PROTOCOL 0x03

struct usb_link {
	struct fastboot_link link;
	struct usb_device *device;
	struct usb_pipe pipe;
};

static bool is_fastboot(const struct usb_info *info)
{
	return usb_has_interface(info, LIBUSB_CLASS_VENDOR_SPEC, SUBCLASS, PROTOCOL);
}

static const struct usb_kind fastboot_kind = { .noun = "fastboot device", .matches = is_fastboot };

static bool bulk_send(struct fastboot_link *link, const void *data, size_t len, struct error *err)
{
	struct usb_link *usb = (struct usb_link *)link;

	return usb_write(usb->device, &usb->pipe, data, len, link->deadline_ms, err);
}

/* At full speed a reply is one packet of at most 64 bytes. Asking for more would join a full one to the next. */
static bool bulk_receive(struct fastboot_link *link, char reply[FASTBOOT_MAX_REPLY], size_t *len, struct error *err)
{
	struct usb_link *usb = (struct usb_link *)link;

	*len = MIN(FASTBOOT_MAX_REPLY, usb->pipe.in_packet_bytes);
	return usb_read(usb->device, &usb->pipe, reply, len, link->deadline_ms, err);
}

static void bulk_close(struct fastboot_link *link)
{
	usb_close(((struct usb_link *)link)->device);
	free(link);
}

static const struct fastboot_transport transport = { .send = bulk_send, .receive = bulk_receive, .close = bulk_close };

struct fastboot_link *fastboot_usb_open(const struct conf_section *conf, uint64_t deadline_ms, int stop_fd,
					struct error *err)
{
	struct usb_choice choice = usb_choice_of(conf, "deploy", &fastboot_kind, stop_fd);
	struct usb_link usb = {
		.link = { .transport = &transport, .board = conf_name(conf), .deadline_ms = deadline_ms },
		.device = usb_await(&choice, deadline_ms, err),
	};

	if (!usb.device)
		return NULL;
	if (usb_claim_pipe(usb.device, usb_interface(usb.device, LIBUSB_CLASS_VENDOR_SPEC, SUBCLASS, PROTOCOL),
			   LIBUSB_TRANSFER_TYPE_BULK, &usb.pipe, err))
		return xmemdup(&usb, sizeof(usb));
	usb_blame(&fastboot_kind, usb_info(usb.device), err);
	usb_close(usb.device);
	return NULL;
}
