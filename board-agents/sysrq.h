/* SysRq keys on a serial console. */
#ifndef BOARD_AGENTS_SYSRQ_H
#define BOARD_AGENTS_SYSRQ_H

#include "base/clock.h"
#include "console/console.h"

/* What the kernel's answer to any key starts with. */
#define SYSRQ_ANSWER "sysrq: "
#define SYSRQ_BREAK_TO_KEY_MS 100

MUST_CHECK static inline bool sysrq_send(struct console *console, char key, struct error *err)
{
	if (!console_break(console, err))
		return false;
	clock_sleep_ms(SYSRQ_BREAK_TO_KEY_MS);
	return console_write(console, &key, 1, err);
}

#endif
