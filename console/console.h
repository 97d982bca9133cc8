/*
 * A board's serial console. A thread of its own reads it into a ring and never waits for a
 * reader. Any thread may call these while the console is open.
 */
#ifndef CONSOLE_CONSOLE_H
#define CONSOLE_CONSOLE_H

#include "base/buf.h"
#include "base/error.h"

struct console;

/* How many bytes have arrived since it was opened. Readers keep such a position as their cursor. */
uint64_t console_position(struct console *con);
/* Waits until the ring and the listener have all that the device holds now, or for a moment if more keeps coming. */
void console_catch_up(struct console *con);
/*
 * Appends what arrived since *cursor and moves the cursor, waiting up to timeout_ms for something.
 * A reader that fell behind the ring resumes at its oldest byte. Returns the bytes appended.
 */
size_t console_read(struct console *con, uint64_t *cursor, struct buf *out, unsigned timeout_ms);
MUST_CHECK bool console_write(struct console *con, const void *data, size_t len, struct error *err);
/* Sends a serial BREAK, the first half of a SysRq. Fails where the driver cannot. */
MUST_CHECK bool console_break(struct console *con, struct error *err);
/* False, with the cause, while the device is away. The thread keeps trying to reopen it. */
MUST_CHECK bool console_healthy(struct console *con, struct error *err);
/*
 * Call just before and just after the board is switched or reset. With console.appear-time, the device's
 * absence is then no fault while the board is off, or for that long after it came on.
 */
void console_note_power(struct console *con, bool on);
/* No call waits from now until console_resume(). Output is still read and logged. */
void console_interrupt(struct console *con);
void console_resume(struct console *con);

/*
 * Has the reading thread call listen with each piece as it arrives; it must not block.
 * There is one listener. NULL removes it, and no call is running or made once that returns.
 */
void console_listen(struct console *con, void (*listen)(void *ctx, const char *data, size_t len), void *ctx);

#endif
