/* SIGINT and SIGTERM as something that the main thread waits for. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include "base/util.h"

/* Blocks both, and ignores SIGPIPE. Call it before any thread starts, since threads inherit the mask. */
void signals_block(void);
/* True if one has come, or comes in time. */
bool signals_wait(unsigned timeout_ms);

#endif
