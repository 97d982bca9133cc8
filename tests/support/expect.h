/* Waiting for a text on a console. Any thread may. */
#ifndef TESTS_SUPPORT_EXPECT_H
#define TESTS_SUPPORT_EXPECT_H

#include "console/console.h"

/* Waits for text to appear after *cursor, and moves the cursor past it. */
MUST_CHECK bool console_expect(struct console *con, uint64_t *cursor, const char *text, unsigned timeout_ms,
			       struct error *err);

#endif
