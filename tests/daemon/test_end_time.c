/* A campaign's end as a time of day, around midnight and the changes of daylight saving time. */
#include "tests/support/test.h"

#include "daemon/end_time.h"

#include <time.h>

/* A POSIX rule needs no zone files. In 2026 the clock skips 02:00 on 29 March and repeats it on 25 October. */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

static int64_t utc(const char *text)
{
	struct tm parts = { 0 };

	assert_non_null(strptime(text, "%Y-%m-%d %H:%M:%S", &parts));
	return timegm(&parts);
}

static void the_end_is_when_the_clock_next_shows_it(void **state)
{
	static const struct {
		const char *zone, *now, *end, *expected;
	} cases[] = {
		{ "UTC0", "2026-12-31 22:00:00", "23:30", "2026-12-31 23:30:00" },
		{ "UTC0", "2026-12-31 22:00:07", "6:30", "2027-01-01 06:30:00" },
		{ "UTC0", "2026-12-31 22:00:00", "24:00", "2027-01-01 00:00:00" },
		{ "UTC0", "2026-12-31 06:29:59", "06:30", "2026-12-31 06:30:00" },
		{ "UTC0", "2026-12-31 06:30:00", "06:30", "2027-01-01 06:30:00" },
		{ "NPT-5:45", "2026-06-01 20:00:00", "06:00", "2026-06-02 00:15:00" },
		{ BERLIN, "2026-03-28 21:00:00", "06:00", "2026-03-29 04:00:00" },
		{ BERLIN, "2026-03-28 21:00:00", "02:30", "2026-03-29 01:00:00" },
		{ BERLIN, "2026-10-24 20:00:00", "06:00", "2026-10-25 05:00:00" },
		{ BERLIN, "2026-10-24 20:00:00", "02:30", "2026-10-25 00:30:00" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct error err;
		unsigned minute;

		setenv("TZ", cases[i].zone, 1);
		assert_ok(end_time_parse(cases[i].end, &minute, &err), &err);
		int64_t off = end_time_next(minute, utc(cases[i].now)) - utc(cases[i].expected);

		if (off)
			test_fail("%s from %s in %s is off by %lld s", cases[i].end, cases[i].now, cases[i].zone,
				  (long long)off);
	}
}

static void other_text_is_refused(void **state)
{
	static const char *const cases[] = { "",      "6",	"6:3",	  ":30",      "24:01",
					     "06:60", "006:30", "6:30pm", "06:30:00", "-1:30" };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct error err;
		unsigned minute;

		if (end_time_parse(cases[i], &minute, &err))
			test_fail("'%s' was read as minute %u", cases[i], minute);
		assert_contains(err.text, "not a time of day");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_end_is_when_the_clock_next_shows_it),
		cmocka_unit_test(other_text_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
