/*
 * Tells the [notify] endpoints of new bugs, regressions and ended runs. A thread of its own reads those from the
 * store each second, so the rest of the lab calls nothing and waits for no endpoint. Any thread may call these.
 */
#ifndef DAEMON_NOTIFY_NOTIFIER_H
#define DAEMON_NOTIFY_NOTIFIER_H

#include "base/interrupt.h"
#include "daemon/config.h"
#include "daemon/store/store.h"

struct notifier;

/* It does nothing until it is started. store, and each config that it is given, must outlive it. */
NEVER_NULL struct notifier *notifier_new(struct store *store, const struct config *config);
/* A second call does nothing. */
MUST_CHECK bool notifier_start(struct notifier *notifier, struct error *err);
void notifier_configure(struct notifier *notifier, const struct config *config);
/* Queues what has happened since it last looked, gives a try that is under way a moment, and frees. Takes NULL. */
void notifier_close(struct notifier *notifier);

/* Starts it, queues a test message, and has all that waits for the endpoint tried now. Returns its id, or 0. */
int64_t notifier_test(struct notifier *notifier, const char *name, struct error *err);
/* For a lab that is about to close: tries all notices now, and waits for each endpoint up to its exit-wait. */
void notifier_drain(struct notifier *notifier, const struct interrupt *interrupt);

#endif
