/* The consoles that this process has open, to tell where a crossed cable leads. Any thread may call these. */
#ifndef BOARD_AGENTS_ROSTER_H
#define BOARD_AGENTS_ROSTER_H

#include "console/console.h"

/* Both stay valid until roster_remove(). */
void roster_add(struct console *console, const char *board);
/* Takes a console that was never added. */
void roster_remove(struct console *console);
/* The name of a board whose console, other than `except`, has lately shown text, or NULL. The caller frees it. */
char *roster_who_heard(const char *text, const struct console *except);

#endif
