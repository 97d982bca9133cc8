/* A local time of day at which something ends. Any thread may call these. */
#ifndef DAEMON_END_TIME_H
#define DAEMON_END_TIME_H

#include "base/error.h"

/* Reads H:MM or HH:MM, from 0:00 to 24:00, as minutes after midnight. */
MUST_CHECK bool end_time_parse(const char *text, unsigned *minute, struct error *err);
/*
 * The first date after now at which the local clock reaches that minute. Where daylight saving skips the minute, that
 * is the moment of the change.
 */
int64_t end_time_next(unsigned minute, int64_t now);

#endif
