/* A DFU 1.1 device for gadget_plug(), with U-Boot's detach. It goes to dfuERROR when the host breaks a rule. */
#ifndef TESTS_SUPPORT_GADGET_DFU_H
#define TESTS_SUPPORT_GADGET_DFU_H

#include "tests/support/gadget.h"

#define DFU_DEVICE_ALTS 4
#define DFU_DEVICE_BLOCK 1024

enum dfu_device_state {
	APP_IDLE,
	APP_DETACH,
	DFU_IDLE,
	DFU_DNLOAD_SYNC,
	DFU_DNBUSY,
	DFU_DNLOAD_IDLE,
	DFU_MANIFEST_SYNC,
	DFU_MANIFEST,
	DFU_MANIFEST_WAIT_RESET,
	DFU_ERROR = 10,
};

struct dfu_device {
	/* The test sets these. */
	enum dfu_device_state state;
	bool intolerant;	/* needs a reset after a download */
	unsigned busy_ms;	/* that the second block of each file takes */
	unsigned stall_status;	/* if set, why the second block is refused */
	unsigned verify_status; /* if set, why manifestation fails */
	char log[256];		/* what happened, each followed by a blank */
	struct {
		size_t len;
		char data[16384];
	} alts[DFU_DEVICE_ALTS];

	/* The device's own. */
	unsigned alt, block, status;
	uint64_t busy_until_ms;
	bool awaits_reset;
};

/* The alternate settings are "script", "fdt", "Image" and "ramdisk". Its serial number is DFU0001. */
extern const struct gadget_model gadget_dfu;

#endif
