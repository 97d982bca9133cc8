/* A lab's queue of mail and webhooks. The rules of lab.h hold, and docs/notify.md gives the keys. */
#ifndef DAEMON_LAB_NOTICES_H
#define DAEMON_LAB_NOTICES_H

#include "base/interrupt.h"
#include "daemon/lab.h"

json_t *lab_notices(struct lab *lab, struct error *err);
/* These return the notice, or NULL with ERROR_INPUT where the id or the section does not exist. */
json_t *lab_notice(struct lab *lab, int64_t id, struct error *err);
/* Gives it up, unless it is finished. */
json_t *lab_notice_drop(struct lab *lab, int64_t id, struct error *err);
/* Queues a test message for [notify NAME], and does not wait for it. */
json_t *lab_notice_test(struct lab *lab, const char *name, struct error *err);

/* Before a command closes its own lab: sends what is queued for a bounded time, and logs what is left. */
void lab_notices_drain(struct lab *lab, const struct interrupt *interrupt);

#endif
