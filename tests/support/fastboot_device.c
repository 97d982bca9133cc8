#include "tests/support/fastboot_device.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

static void say(const struct fastboot_wire *wire, const char *packets)
{
	while (*packets) {
		size_t len = strcspn(packets, "|");

		wire->write(wire->ctx, packets, len);
		packets += len + (packets[len] == '|');
	}
}

static void download(struct fastboot_device *device, const struct fastboot_wire *wire, const char *size)
{
	size_t wanted = strtoul(size, NULL, 16), got = 1;
	SCOPED(freep) char *ready = xasprintf("DATA%s", size);

	if (strlen(size) != 8 || wanted > sizeof(device->image)) {
		say(wire, "FAILbad size");
		return;
	}
	say(wire, ready);
	for (device->len = 0; got && device->len < wanted; device->len += got)
		got = wire->read(wire->ctx, device->image + device->len, wanted - device->len);
	say(wire, "OKAY");
}

static void obey(struct fastboot_device *device, const struct fastboot_wire *wire, const char *command)
{
	if (device->when[0] && text_starts_with(command, device->when))
		say(wire, device->replies);
	else if (strcmp(command, "getvar:max-download-size") == 0)
		say(wire, "OKAY0x00100000");
	else if (strcmp(command, "getvar:serialno") == 0)
		say(wire, "OKAYFB0001");
	else if (text_starts_with(command, "download:"))
		download(device, wire, command + strlen("download:"));
	else if (text_starts_with(command, "flash:"))
		say(wire, "INFOerasing||TEXTwriting|OKAY");
	else if (strcmp(command, "boot") == 0 || strcmp(command, "continue") == 0 || strcmp(command, "reboot") == 0)
		say(wire, "OKAY");
	else
		say(wire, "FAILunknown command");
}

void fastboot_device_serve(struct fastboot_device *device, const struct fastboot_wire *wire)
{
	char command[65];

	for (size_t len; (len = wire->read(wire->ctx, command, sizeof(command) - 1));) {
		size_t used = strlen(device->log);

		command[len] = '\0';
		snprintf(device->log + used, sizeof(device->log) - used, "%s ", command);
		obey(device, wire, command);
	}
}

void fastboot_device_script(struct fastboot_device *device, const char *when, const char *replies)
{
	device->log[0] = '\0';
	snprintf(device->when, sizeof(device->when), "%s", when ? when : "");
	snprintf(device->replies, sizeof(device->replies), "%s", when ? replies : "");
}

static void describe(void *state, struct buf *out)
{
	gadget_add_interface(out, 0, 2, USB_CLASS_VENDOR_SPEC, 0x42, 0x03, 0);
	gadget_add_endpoint(out, USB_DIR_IN | 1, USB_ENDPOINT_XFER_BULK, 512);
	gadget_add_endpoint(out, 2, USB_ENDPOINT_XFER_BULK, 512);
}

static size_t bulk_read(void *ctx, void *data, size_t len)
{
	return gadget_read(data, len);
}

static void bulk_write(void *ctx, const void *data, size_t len)
{
	gadget_write(data, len);
}

static void serve(void *state)
{
	fastboot_device_serve(state, &(struct fastboot_wire){ .read = bulk_read, .write = bulk_write });
}

const struct gadget_model gadget_fastboot = {
	.vendor = 0x18d1,
	.product = 0xd00d,
	.name = "Bootloader",
	.serial = "FB0001",
	.describe = describe,
	.serve = serve,
};
