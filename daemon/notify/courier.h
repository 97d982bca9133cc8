/* Sends one endpoint's notices, on a thread of its own. Any thread may call these, and only courier_free() waits. */
#ifndef DAEMON_NOTIFY_COURIER_H
#define DAEMON_NOTIFY_COURIER_H

#include "base/conf.h"
#include "daemon/store/store.h"

struct courier;

/* It tries all that waits at once. store, and each section that it is given, must outlive it. */
struct courier *courier_start(struct store *store, const struct conf_section *endpoint, struct error *err);
const char *courier_name(const struct courier *courier);
/* NULL has it rest. A change ends the try that is under way, and all that waits is tried at once. */
void courier_configure(struct courier *courier, const struct conf_section *endpoint);
/* Tells it that there is a new notice. */
void courier_wake(struct courier *courier);
/* Has it try all that waits at once, and start its back-off anew. */
void courier_hurry(struct courier *courier);
/* Whether it is sending, or will begin to before a clock_ms() time. */
bool courier_is_busy(struct courier *courier, uint64_t before_ms);
/* It begins no other try, and gives up the one under way after grace_ms. */
void courier_stop(struct courier *courier, uint64_t grace_ms);
/* After courier_stop(). */
void courier_free(struct courier *courier);

#endif
