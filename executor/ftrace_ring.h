/* Reads ftrace's ring buffers in their binary form. The supervisor uses it. */
#ifndef EXECUTOR_FTRACE_RING_H
#define EXECUTOR_FTRACE_RING_H

#include "base/util.h"

/* Where this kernel has what is needed in its events. */
struct ring_layout {
	unsigned function_type, function_ip, marker_type, marker_bytes;
};

struct ring_visitor {
	/* Not for those that an interrupt handler calls. */
	void (*function)(uint32_t tid, uint64_t ip);
	/* The eight bytes that were written to trace_marker_raw. */
	void (*marker)(uint32_t tid, uint64_t marker);
};

/* top is where tracefs is mounted. */
bool ring_read_layout(struct ring_layout *layout, const char *top);
/* Visits the events of one page, in order. */
void ring_visit_page(const struct ring_layout *layout, const uint8_t *page, size_t size,
		     const struct ring_visitor *visitor);

#endif
