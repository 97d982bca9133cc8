/* The initramfs that a board boots: the image's root, then an archive of what this lab and board add to it. */
#ifndef BOARD_AGENTS_RAMROOT_H
#define BOARD_AGENTS_RAMROOT_H

#include "board-agents/image.h"
#include "board-agents/ssh/key.h"

/* Holds each of the image's modules under its file name. */
#define RAMROOT_MODULE_DIR "/lib/modules/labfuzz"

/* host_key may be NULL. The same inputs give the same bytes, so a board need not be flashed again. */
MUST_CHECK bool ramroot_build(const struct image *image, ssh_key login_key, ssh_key host_key, struct buf *out,
			      struct error *err);

#endif
