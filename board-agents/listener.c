#include "board-agents/listener.h"

#include "base/clock.h"

#include <string.h>

bool listener_wait(struct listener *listener, unsigned timeout_ms)
{
	SCOPED(buf_free) struct buf output = { 0 };
	size_t len = strlen(listener->text);

	if (listener->heard) {
		clock_sleep_ms(timeout_ms);
		return true;
	}
	/* The first read brings back the end of the last step's output, where the text may have begun. */
	console_read(listener->console, &listener->cursor, &output, 0);
	if (!memmem(buf_str(&output), output.len, listener->text, len))
		console_read(listener->console, &listener->cursor, &output, timeout_ms);
	listener->heard = memmem(buf_str(&output), output.len, listener->text, len);
	listener->cursor -= MIN(output.len, len - 1);
	return listener->heard;
}
