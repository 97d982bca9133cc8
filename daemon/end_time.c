#include "daemon/end_time.h"

#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define MINUTES_A_DAY (24 * 60)

bool end_time_parse(const char *text, unsigned *minute, struct error *err)
{
	size_t digits = strspn(text, DIGITS);

	if (digits >= 1 && digits <= 2 && text[digits] == ':' && strspn(text + digits + 1, DIGITS) == 2 &&
	    !text[digits + 3]) {
		unsigned long hours = strtoul(text, NULL, 10), minutes = strtoul(text + digits + 1, NULL, 10);

		*minute = (hours * 60 + minutes) % MINUTES_A_DAY;
		if (minutes < 60 && hours * 60 + minutes <= MINUTES_A_DAY)
			return true;
	}
	return error_set(err, ERROR_INPUT, "'%.80s' is not a time of day on the 24-hour clock, such as 06:30", text);
}

/* What the wall clock shows at that date, in minutes since it showed 1970. */
static int64_t wall_minutes(int64_t date)
{
	time_t when = date;
	struct tm local;

	return (date + localtime_r(&when, &local)->tm_gmtoff) / 60;
}

/* mktime() leaves open what it makes of a skipped or a repeated time, so this walks the clock instead. */
int64_t end_time_next(unsigned minute, int64_t now)
{
	tzset();
	int64_t shown = wall_minutes(now), wanted = shown - shown % MINUTES_A_DAY + minute, date = now - now % 60;

	if (wanted <= shown)
		wanted += MINUTES_A_DAY;
	while (wall_minutes(date) < wanted)
		date += 60;
	return date;
}
