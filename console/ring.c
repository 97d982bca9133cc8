#include "console/ring.h"

#include <string.h>

void console_ring_add(struct console_ring *ring, const char *data, size_t len)
{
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
