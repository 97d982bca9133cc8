#include "daemon/data/calendar.h"

#include "base/conf.h"
#include "base/log.h"

#include <inttypes.h>

#define DAY_SECONDS (24 * 3600)
#define JUMP_SECONDS 300
#define LONG_IDLE_DAYS 30
#define CONSEQUENCE "so nothing is removed for its age during the next day"

void calendar_init(struct calendar *calendar, int64_t date, uint64_t now_ms, int64_t last_active)
{
	int64_t idle_days = last_active ? (date - last_active) / DAY_SECONDS : 0;

	*calendar = (struct calendar){ .offset_seconds = date - (int64_t)(now_ms / 1000) };
	if (idle_days < LONG_IDLE_DAYS)
		return;
	log_warn("by this host's clock the lab has been idle for %" PRId64 " days, " CONSEQUENCE, idle_days);
	calendar->doubted_until_ms = now_ms + CALENDAR_DOUBT_SECONDS * 1000;
}

int64_t calendar_read(struct calendar *calendar, int64_t date, uint64_t now_ms)
{
	int64_t jump_seconds = date - (int64_t)(now_ms / 1000) - calendar->offset_seconds;

	calendar->offset_seconds += jump_seconds;
	if (llabs(jump_seconds) >= JUMP_SECONDS) {
		SCOPED(buf_free) struct buf length = { 0 };

		conf_add_duration(&length, (llabs(jump_seconds) + 30) / 60 * 60000);
		log_warn("the clock has jumped %s by %s, " CONSEQUENCE, jump_seconds > 0 ? "ahead" : "back",
			 buf_str(&length));
		calendar->doubted_until_ms = now_ms + CALENDAR_DOUBT_SECONDS * 1000;
	}
	return now_ms < calendar->doubted_until_ms ? 0 : date;
}
