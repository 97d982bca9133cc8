/* The lab's part in a hub. Any thread may call this. */
#ifndef DAEMON_HUB_HUB_H
#define DAEMON_HUB_HUB_H

#include "daemon/lab.h"

/* docs/hub.md gives the keys. A lab without [hub] has a status too. */
json_t *lab_hub_status(struct lab *lab, struct error *err);

#endif
