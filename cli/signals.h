/* SIGINT, SIGTERM and SIGHUP as something that the main thread waits for. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include "base/util.h"

#include <signal.h>

/* Blocks the first two, and ignores SIGPIPE. Call it before any thread starts, since threads inherit the mask. */
void signals_block(void);
/* The same for SIGHUP, in a command that has a use for it. */
void signals_block_hangup(void);
/* The signal that has come or comes in time, or 0. */
int signals_wait(unsigned timeout_ms);

#endif
