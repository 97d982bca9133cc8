/* The sleep of every driver and deploy method. Any thread may call it. */
#ifndef POWER_PAUSE_H
#define POWER_PAUSE_H

#include "base/error.h"

/* Fails, with "interrupted", once stop_fd is readable. It looks at that even for 0 ms. */
MUST_CHECK bool power_pause(int stop_fd, uint64_t ms, struct error *err);

#endif
