/* What the drivers can see on this host. It switches nothing, and needs no lab. */
#ifndef DAEMON_DISCOVER_H
#define DAEMON_DISCOVER_H

#include "console/driver.h"
#include "power/driver.h"

#include <jansson.h>

/*
 * Asks each driver that can look. Both lists end with NULL. The result has `drivers`, each with
 * its `kind`, its name as `driver`, the `lines` for lab.conf, and an `error` or null.
 */
json_t *discover_with(const struct console_ops *const *consoles, const struct power_ops *const *switches);
json_t *discover_hardware(void);

#endif
