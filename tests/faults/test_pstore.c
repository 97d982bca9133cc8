/* Which report the records of a pstore amount to. The log is a real one, cut up as the backends do. */
#include "board-agents/pstore.h"
#include "tests/support/test.h"

#define TITLE "WARNING in lkdtm_WARNING"

static const char *whole_log(void)
{
	return test_read("tests/report/logs/x86_64/panic-on-warn.log");
}

/* The start of the line that holds text. */
static const char *line_with(const char *log, const char *text)
{
	const char *at = strstr(log, text);

	assert_non_null(at);
	while (at > log && at[-1] != '\n')
		at--;
	return at;
}

static void assert_title(struct buf *records, const char *title)
{
	struct crash *crash = pstore_find_crash(buf_str(records), records->len);

	assert_string_equal(crash ? crash->title : "none", title);
	assert_false(crash && crash->corrupted);
	crash_free(crash);
}

static void the_parts_of_a_dump_are_put_in_order(void **state)
{
	SCOPED(buf_free) struct buf records = { 0 };
	const char *log = whole_log(), *cut = line_with(log, "Call Trace:");

	buf_printf(&records, "\n" PSTORE_HEADING "dmesg-efi-1\nPanic#1 Part1\n%s", cut);
	buf_printf(&records, "\n" PSTORE_HEADING "dmesg-efi-2\nPanic#1 Part2\n%.*s", (int)(cut - log), log);
	assert_title(&records, TITLE);
}

static void a_report_beats_the_panic_that_it_ended_in(void **state)
{
	SCOPED(buf_free) struct buf records = { 0 };
	const char *log = whole_log();

	buf_printf(&records, "\n" PSTORE_HEADING "console-ramoops-0\n%s", line_with(log, "Kernel panic"));
	buf_printf(&records, "\n" PSTORE_HEADING "dmesg-ramoops-0\nPanic#1 Part1\n%s", log);
	assert_title(&records, TITLE);
}

static void records_without_a_report_give_none(void **state)
{
	SCOPED(buf_free) struct buf records = { 0 };

	assert_title(&records, "none");
	buf_printf(&records, "\n" PSTORE_HEADING "console-ramoops-0\n%s",
		   test_read("tests/report/logs/x86_64/boot.log"));
	buf_puts(&records, "\n" PSTORE_HEADING "empty\n\n" PSTORE_HEADING "bare\nOops#\n" PSTORE_HEADING "cut off");
	assert_title(&records, "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_parts_of_a_dump_are_put_in_order),
		cmocka_unit_test(a_report_beats_the_panic_that_it_ended_in),
		cmocka_unit_test(records_without_a_report_give_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
