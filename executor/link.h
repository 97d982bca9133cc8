/* The supervisor's end of the frames in wire.h, on stdin and stdout. When the host goes away, it exits. */
#ifndef EXECUTOR_LINK_H
#define EXECUTOR_LINK_H

#include "base/reader.h"
#include "base/util.h"
#include "executor/wire.h"

struct link {
	size_t in_start, in_end;
	size_t out_len, frame_start;
	bool may_repeat;  /* set by whoever ends a frame that a REPEAT may follow; the next frame clears it */
	unsigned repeats; /* in the REPEAT frame that ends the buffer, or 0 */
	uint8_t in[WIRE_FRAME_HEADER_BYTES + WIRE_MAX_FRAME_BYTES];
	uint8_t out[WIRE_MAX_FRAME_BYTES];
};

/* Reads what has arrived, and waits if that is nothing. */
void link_receive(struct link *link);
/* The next frame, from its type on, if all of it is here. It stays the next until link_drop(). */
bool link_peek(struct link *link, struct reader *frame);
void link_drop(struct link *link, const struct reader *frame);
/* text has room for WIRE_MAX_TEXT_BYTES and a NUL. */
void link_take_text(struct reader *frame, char *text);

/* A frame may be up to half of WIRE_MAX_FRAME_BYTES. One that is begun and never ended is not sent. */
void link_begin(struct link *link, enum wire_frame type);
void link_put_text(struct link *link, const char *text);
void link_end(struct link *link);
/* Counts one more in a REPEAT frame. */
void link_repeat(struct link *link);
/* A whole NOTE frame. What passes WIRE_MAX_NOTE_BYTES is left out. */
void link_note(struct link *link, enum wire_note kind, uint64_t number, const char *name, const void *bytes,
	       size_t len);
void link_flush(struct link *link);
/* Sends one at once, during a long wait. */
void link_heartbeat(struct link *link);

static inline void link_put(struct link *link, uint64_t value)
{
	uint8_t *at = link->out + link->out_len;

	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	link->out_len = at - link->out;
}

/* Tells the host why the executor cannot go on, and exits. */
__attribute__((noreturn)) void link_fatal(struct link *link, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
