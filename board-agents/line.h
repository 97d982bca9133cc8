/* The host's end of an emulated board's line: see WIRE_LINE_ADDRESS. One thread uses it. */
#ifndef BOARD_AGENTS_LINE_H
#define BOARD_AGENTS_LINE_H

#include "base/buf.h"
#include "base/error.h"

/* Sends what there is room for and takes it off out, then waits up to timeout_ms for something to append to in. */
MUST_CHECK bool line_exchange(int fd, struct buf *out, struct buf *in, unsigned timeout_ms, struct error *err);
/* A few bytes, on a line that nothing has been sent on. */
MUST_CHECK bool line_send(int fd, const struct buf *out, struct error *err);
/* The emulator stands still while nobody reads what its guest sends. From here on it drops that. */
void line_hang_up(int fd);

#endif
