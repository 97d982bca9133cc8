/* Hashes of what goes into a snapshot, by which boards know the one that they can share. */
#ifndef BOARD_AGENTS_EMULATED_SHAPE_H
#define BOARD_AGENTS_EMULATED_SHAPE_H

#include "board-agents/dut.h"

/*
 * Of a deployed board and the executor that these settings would start, apart from their globs. *image_hash is 0, or
 * what an earlier call left there for this image.
 */
MUST_CHECK bool shape_of_board(const struct dut *dut, const struct settings *settings, uint64_t *image_hash,
			       uint64_t *shape, struct error *err);
/* 0 for NULL. */
uint64_t shape_of_globs(const char *const *globs);

#endif
