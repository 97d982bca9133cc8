/*
 * What a notice says, as the JSON that a webhook gets; docs/notify.md gives the keys. It is made once and stored,
 * so that each try sends the same. Any thread may call these. Results belong to the caller.
 */
#ifndef DAEMON_NOTIFY_MESSAGE_H
#define DAEMON_NOTIFY_MESSAGE_H

#include "base/util.h"

#include <jansson.h>

/* An id that no other message of any lab has. */
NEVER_NULL char *message_new_key(void);
/* bug is as lab_bug() gives it and run as lab_campaign() does; either may be NULL. date is the event's. */
json_t *message_new(const char *key, const char *event, int64_t date, const json_t *bug, const json_t *run);

#endif
