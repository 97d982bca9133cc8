#include "console/ring.h"

#include <string.h>

/* A UART delivers a few bytes at a time. Pieces this close together share one mark. */
#define MARK_INTERVAL_MS 10

static const struct console_mark *nth_mark(const struct console_ring *ring, uint64_t n)
{
	return &ring->marks[n % CONSOLE_RING_MARKS];
}

void console_ring_add(struct console_ring *ring, const char *data, size_t len, uint64_t time_ms)
{
	if (!ring->nmarks || time_ms - nth_mark(ring, ring->nmarks - 1)->time_ms >= MARK_INTERVAL_MS)
		ring->marks[ring->nmarks++ % CONSOLE_RING_MARKS] = (struct console_mark){ ring->end, time_ms };
	while (len) {
		size_t at = ring->end % CONSOLE_RING_BYTES, part = MIN(len, CONSOLE_RING_BYTES - at);

		memcpy(ring->bytes + at, data, part);
		ring->end += part;
		data += part;
		len -= part;
	}
}

size_t console_ring_copy(const struct console_ring *ring, uint64_t *cursor, struct buf *out)
{
	uint64_t oldest = ring->end - MIN(ring->end, CONSOLE_RING_BYTES);
	uint64_t start = MIN(MAX(*cursor, oldest), ring->end);

	for (*cursor = start; *cursor < ring->end;) {
		size_t at = *cursor % CONSOLE_RING_BYTES, part = MIN(ring->end - *cursor, CONSOLE_RING_BYTES - at);

		buf_add(out, ring->bytes + at, part);
		*cursor += part;
	}
	return ring->end - start;
}

bool console_ring_arrival(const struct console_ring *ring, uint64_t position, uint64_t *time_ms)
{
	uint64_t oldest = ring->nmarks - MIN(ring->nmarks, CONSOLE_RING_MARKS);

	for (uint64_t n = ring->nmarks; n > oldest && position < ring->end; n--) {
		if (nth_mark(ring, n - 1)->position <= position) {
			*time_ms = nth_mark(ring, n - 1)->time_ms;
			return true;
		}
	}
	return false;
}
