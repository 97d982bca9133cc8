/* A bootloader's side of fastboot, for a TCP mock and as a USB gadget. */
#ifndef TESTS_SUPPORT_FASTBOOT_DEVICE_H
#define TESTS_SUPPORT_FASTBOOT_DEVICE_H

#include "tests/support/gadget.h"

/* Plain data. All is recorded before the reply goes out. */
struct fastboot_device {
	/* A command that starts with `when` gets the packets of `replies`, which are apart by '|', and nothing else. */
	char when[64], replies[256];
	char log[1024]; /* the commands, each followed by a blank */
	size_t len;	/* of the last download */
	char image[1 << 20];
};

struct fastboot_wire {
	/* Part of a download, or a command. 0 is the end. */
	size_t (*read)(void *ctx, void *data, size_t len);
	void (*write)(void *ctx, const void *data, size_t len);
	void *ctx;
};

void fastboot_device_serve(struct fastboot_device *device, const struct fastboot_wire *wire);
/* Empties the log and sets the replies. A NULL `when` makes the device healthy. */
void fastboot_device_script(struct fastboot_device *device, const char *when, const char *replies);

/* Its serial number is FB0001. */
extern const struct gadget_model gadget_fastboot;

#endif
