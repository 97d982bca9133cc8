/* The newest bytes of a stream. Positions count from the stream's start. Not thread-safe. */
#ifndef CONSOLE_RING_H
#define CONSOLE_RING_H

#include "base/buf.h"

#define CONSOLE_RING_BYTES (4 << 20)

/* A zeroed struct is empty. It is too large for a stack. */
struct console_ring {
	uint64_t end;
	char bytes[CONSOLE_RING_BYTES];
};

void console_ring_add(struct console_ring *ring, const char *data, size_t len);
/* Appends what it still has from *cursor on, and moves the cursor to the end. Returns the bytes appended. */
size_t console_ring_copy(const struct console_ring *ring, uint64_t *cursor, struct buf *out);

#endif
