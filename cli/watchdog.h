/* systemd's watchdog. Outside a service that has one, the interval is endless and feeding tells nobody. */
#ifndef CLI_WATCHDOG_H
#define CLI_WATCHDOG_H

#include "daemon/lab.h"

unsigned watchdog_interval_ms(void);
/* Does not return, and so does not feed, while the lab is stuck. */
void watchdog_feed(struct lab *lab);

#endif
