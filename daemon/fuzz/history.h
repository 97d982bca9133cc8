/* The programs that each worker last ran in place, whose leftovers a later program may have needed. */
#ifndef DAEMON_FUZZ_HISTORY_H
#define DAEMON_FUZZ_HISTORY_H

#include "executor/wire.h"
#include "prog/prog.h"

#define HISTORY_PROGRAMS 3

/* A zeroed struct is empty. */
struct history {
	struct prog *progs[WIRE_MAX_WORKERS][HISTORY_PROGRAMS]; /* oldest first */
};

/* Takes over prog. */
void history_add(struct history *history, unsigned worker, struct prog *prog);
/* A new program: prog after as many of the worker's preceding ones as fit, or NULL. */
struct prog *history_in_front(const struct history *history, unsigned worker, const struct prog *prog);
void history_clear(struct history *history);

#endif
