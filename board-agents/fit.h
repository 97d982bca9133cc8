/* Fits a kernel's image to one board: its root, overlay and device tree. */
#ifndef BOARD_AGENTS_FIT_H
#define BOARD_AGENTS_FIT_H

#include "base/interrupt.h"
#include "board-agents/image.h"
#include "board-agents/settings.h"

#include <limits.h>

/* What a fitted image points into. */
struct fitting {
	char root[PATH_MAX], dtb[PATH_MAX];
};

/*
 * Changes the board's own copy of an image; a second call does no harm. takes_files is false where the
 * board finds its kernel by itself. The first use of the stock root downloads and builds it.
 */
MUST_CHECK bool fit_image(struct image *image, struct fitting *fitting, const struct settings *settings,
			  bool takes_files, const struct interrupt *interrupt, struct error *err);

#endif
