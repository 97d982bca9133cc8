/* The last mail and webhooks of a command with a lab of its own. */
#ifndef CLI_NOTIFY_H
#define CLI_NOTIFY_H

#include "cli/service.h"

/* Call it before service_stop(). It sends what is queued, until the sections' exit-wait is over or a signal comes. */
void notify_before_exit(struct service *service);

#endif
