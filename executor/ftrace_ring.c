/* The format is that of events/header_page and events/header_event in tracefs. */
#include "executor/ftrace_ring.h"

#include "executor/os.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* page := u64 time, u64 length with flags above it, events */
#define PAGE_HEADER_BYTES 16
#define PAGE_LENGTH_MASK ((1U << 27) - 1)
/* An event starts with five bits that give its length in words, or one of these, and then its time. */
enum { LONG_EVENT = 0, PADDING = 29, TIME_EXTEND, TIME_STAMP };
/* entry := u16 type, u8 flags, u8 preempt_count, s32 pid, ... */
#define ENTRY_FLAGS 2
#define ENTRY_PID 4
#define IN_HARD_INTERRUPT (0x08 | 0x40)

static bool read_format(const char *top, const char *event, const char *field, unsigned *type, unsigned *offset)
{
	char path[PATH_MAX], text[2048];

	snprintf(path, sizeof(path), "%s/events/ftrace/%s/format", top, event);
	const char *id = os_read_text(path, text, sizeof(text)) ? strstr(text, "ID: ") : NULL;
	const char *place = id ? strstr(id, field) : NULL;

	if (!place)
		return false;
	*type = strtoul(id + strlen("ID: "), NULL, 10);
	*offset = strtoul(place + strlen(field), NULL, 10);
	return true;
}

bool ring_read_layout(struct ring_layout *layout, const char *top)
{
	return read_format(top, "function", " ip;\toffset:", &layout->function_type, &layout->function_ip) &&
	       read_format(top, "raw_data", " id;\toffset:", &layout->marker_type, &layout->marker_bytes);
}

static uint64_t number_at(const uint8_t *at, size_t size)
{
	uint64_t number = 0;

	memcpy(&number, at, size);
	return number;
}

static void visit_entry(const struct ring_layout *layout, const uint8_t *entry, size_t len,
			const struct ring_visitor *visitor)
{
	unsigned type = len >= sizeof(uint64_t) ? number_at(entry, 2) : 0;

	if (type == layout->function_type && len >= layout->function_ip + sizeof(uint64_t) &&
	    !(entry[ENTRY_FLAGS] & IN_HARD_INTERRUPT))
		visitor->function(number_at(entry + ENTRY_PID, 4), number_at(entry + layout->function_ip, 8));
	else if (type == layout->marker_type && len >= layout->marker_bytes + sizeof(uint64_t))
		visitor->marker(number_at(entry + ENTRY_PID, 4), number_at(entry + layout->marker_bytes, 8));
}

void ring_visit_page(const struct ring_layout *layout, const uint8_t *page, size_t size,
		     const struct ring_visitor *visitor)
{
	size_t end = size < PAGE_HEADER_BYTES
			     ? 0
			     : MIN(size, PAGE_HEADER_BYTES + (number_at(page + 8, 4) & PAGE_LENGTH_MASK));

	for (size_t at = PAGE_HEADER_BYTES, len; at + 8 <= end; at += len) {
		uint32_t header = number_at(page + at, 4), kind = header & 31;
		size_t skipped = kind == LONG_EVENT ? 8 : 4;

		len = kind >= TIME_EXTEND		      ? 8
		      : kind == LONG_EVENT || kind == PADDING ? 4 + number_at(page + at + 4, 4)
							      : 4 + 4 * kind;
		if (header == PADDING || len < 8 || len > end - at)
			return;
		if (kind < PADDING)
			visit_entry(layout, page + at + skipped, len - skipped, visitor);
	}
}
