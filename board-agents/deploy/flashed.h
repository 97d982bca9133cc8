/*
 * What a board's flash is thought to hold, so that it is not worn by writing the same image again. The record is a
 * hash for each role ("boot", "kernel") in the board's folder, and so outlives the daemon.
 */
#ifndef BOARD_AGENTS_DEPLOY_FLASHED_H
#define BOARD_AGENTS_DEPLOY_FLASHED_H

#include "base/buf.h"
#include "base/error.h"

/* One write to a board. The strings are borrowed. */
struct flashing {
	const char *dir, *role;
	const char *serial; /* of the device: a board that was swapped holds nothing that we know of */
	const char *place;  /* the partition */
	const struct buf *image;
};

bool flashed_already(const struct flashing *flashing);
/* Call before the first byte is sent, and send nothing if it fails. */
MUST_CHECK bool flashed_begin(const struct flashing *flashing, struct error *err);
/* Call once the device has confirmed the write. */
MUST_CHECK bool flashed_finish(const struct flashing *flashing, struct error *err);
/* Forgets every role. A failure is logged. */
void flashed_forget(const char *dir);

#endif
