/* What `prog run` shows of the console. */
#include "cli/prog_print.c" /* NOLINT(bugprone-suspicious-include) */
#include "cli/view.c"	    /* NOLINT(bugprone-suspicious-include) */

#include "tests/support/test.h"

#define CUT_HERE "[    5.000000] ------------[ cut here ]------------\n"
#define RULE "[    5.000000] ==================================================================\n"
#define WARNING \
	"[    5.000001] WARNING: CPU: 0 PID: 7 at drivers/cam.c:9 cam_open+0x10/0x40\n[    5.000002] Call Trace:\n"
#define KASAN "[    5.000001] BUG: KASAN: use-after-free in cam_read+0x10/0x40\n"
#define CHATTER "[    4.000000] cam: opened\n"
#define FIVE(lines) lines lines lines lines lines

static void the_console_ends_where_the_report_begins(void **state)
{
	static const struct {
		const char *before, *report;
	} cases[] = {
		{ "", CUT_HERE WARNING },
		{ CHATTER, CUT_HERE WARNING },
		{ CHATTER, WARNING },
		{ CHATTER RULE, KASAN },
		{ CUT_HERE FIVE(FIVE(CHATTER)), CUT_HERE WARNING },
		{ CHATTER "cam: bad name 'WARNING: CPU: 0 PID: 7 at drivers/cam.c:9'\n" CHATTER, WARNING },
		{ CHATTER "no report, and no end of line", "" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(freep) char *console = xasprintf("%s%s", cases[i].before, cases[i].report);
		size_t len = len_before_report(console);

		if (len != strlen(cases[i].before))
			test_fail("case %zu: \"%.*s\"", i, (int)len, console);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_console_ends_where_the_report_begins) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
