/* The newest bytes of a stream, and when they came. Positions count from the stream's start. Not thread-safe. */
#ifndef CONSOLE_RING_H
#define CONSOLE_RING_H

#include "base/buf.h"

#define CONSOLE_RING_BYTES (4 << 20)
#define CONSOLE_RING_MARKS 16384

/* A zeroed struct is empty. It is too large for a stack. */
struct console_ring {
	uint64_t end;
	uint64_t nmarks;
	struct console_mark {
		uint64_t position, time_ms;
	} marks[CONSOLE_RING_MARKS];
	char bytes[CONSOLE_RING_BYTES];
};

void console_ring_add(struct console_ring *ring, const char *data, size_t len, uint64_t time_ms);
/* Appends what it still has from *cursor on, and moves the cursor to the end. Returns the bytes appended. */
size_t console_ring_copy(const struct console_ring *ring, uint64_t *cursor, struct buf *out);
MUST_CHECK bool console_ring_arrival(const struct console_ring *ring, uint64_t position, uint64_t *time_ms);

#endif
