#include "tests/support/expect.h"

#include "base/clock.h"

#include <string.h>

bool console_expect(struct console *con, uint64_t *cursor, const char *text, unsigned timeout_ms, struct error *err)
{
	SCOPED(buf_free) struct buf window = { 0 };
	uint64_t deadline = clock_ms() + timeout_ms, end = *cursor;
	size_t len = strlen(text);

	do {
		console_read(con, &end, &window, clock_left_ms(deadline));
		const char *start = buf_str(&window), *found = memmem(start, window.len, text, len);

		if (found) {
			*cursor = end - window.len + (found - start) + len;
			return true;
		}
		/* The text may straddle two reads. */
		buf_consume(&window, window.len - MIN(window.len, len));
	} while (clock_ms() < deadline);
	return console_healthy(con, err) &&
	       error_set(err, ERROR_LAB, "\"%s\" did not appear on the console in %u ms", text, timeout_ms);
}
