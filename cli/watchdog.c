#include "cli/watchdog.h"

#include "daemon/fields.h"

#include <limits.h>
#include <systemd/sd-daemon.h>

#define FEEDS_PER_LIMIT 10

unsigned watchdog_interval_ms(void)
{
	uint64_t limit_us;

	return sd_watchdog_enabled(0, &limit_us) > 0 ? MIN(limit_us / 1000 / FEEDS_PER_LIMIT + 1, UINT_MAX) : UINT_MAX;
}

/*
 * The status takes the locks of the lab, its campaigns and its boards, and waits for the store's writer. A writer that
 * fails still answers, as it should: a restart makes no room on a disk.
 */
void watchdog_feed(struct lab *lab)
{
	struct error err;
	json_auto_t *status = lab_status(lab, &err);

	sd_notifyf(0, "WATCHDOG=1\nSTATUS=boards: %zu, campaigns: %zu, bugs: %" JSON_INTEGER_FORMAT,
		   json_array_size(json_object_get(status, "boards")),
		   json_array_size(json_object_get(status, "campaigns")), field_integer(status, "bugs"));
}
