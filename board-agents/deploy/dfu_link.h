/* USB Device Firmware Upgrade 1.1, for downloads. Replies are untrusted. Every wait gives up on stop_fd. */
#ifndef BOARD_AGENTS_DEPLOY_DFU_LINK_H
#define BOARD_AGENTS_DEPLOY_DFU_LINK_H

#include "base/conf.h"

struct dfu_link;

/*
 * Waits up to wait_ms for the device that the section names, and takes it from run-time mode to DFU mode if need be.
 * All that follows on the link must end within work_ms.
 */
struct dfu_link *dfu_link_open(const struct conf_section *conf, uint64_t wait_ms, uint64_t work_ms, int stop_fd,
			       struct error *err);
/* Takes NULL. */
void dfu_link_close(struct dfu_link *link);

static inline void dfu_link_closep(struct dfu_link **link)
{
	dfu_link_close(*link);
}

const char *dfu_serial(const struct dfu_link *link);
/* False for a device that needs a reset after each download. */
bool dfu_takes_several(const struct dfu_link *link);

/* Finds an alternate setting by its name. The error lists those that the device has. */
MUST_CHECK bool dfu_find_alt(struct dfu_link *link, const char *name, unsigned *alt, struct error *err);
/* Clears what an earlier attempt left, sends the image, which is not empty, and waits until the device has it. */
MUST_CHECK bool dfu_download(struct dfu_link *link, unsigned alt, const struct buf *image, struct error *err);
/* Ends DFU mode with a detach request, and with a bus reset if that is asked for or the device waits for one. */
MUST_CHECK bool dfu_leave(struct dfu_link *link, bool reset, struct error *err);

#endif
