/* What the report tests share: parsing a whole log, and comparing the results. */
#ifndef TESTS_REPORT_CRASHES_H
#define TESTS_REPORT_CRASHES_H

#include "report/report.h"
#include "tests/support/test.h"

#define LOGS "tests/report/logs/"

static inline const char *or_dash(const char *text)
{
	return text ? text : "-";
}

/* Takes the finished crashes, and adds a line for each: "title", with " (corrupted)" where it is. */
static inline void take_titles(struct report_parser *parser, struct buf *titles)
{
	for (struct crash *crash; (crash = report_parser_take(parser)); crash_free(crash))
		buf_printf(titles, "%s%s\n", crash->title, crash->corrupted ? " (corrupted)" : "");
}

/* The parser may have been used before: a boot banner makes it forget. */
static inline void expect_titles(struct report_parser *parser, const char *log, const char *wanted)
{
	static const char banner[] = "Linux version 6.12.0\n";
	SCOPED(buf_free) struct buf titles = { 0 };

	report_parser_feed(parser, banner, strlen(banner));
	report_parser_feed(parser, log, strlen(log));
	report_parser_flush(parser);
	take_titles(parser, &titles);
	if (strcmp(buf_str(&titles), wanted) != 0)
		test_fail("wanted\n%sgot\n%sfrom\n%.600s", wanted, titles.data, log);
}

static inline struct crash *first_crash(struct report_parser *parser, const char *log)
{
	report_parser_feed(parser, log, strlen(log));
	report_parser_flush(parser);
	struct crash *crash = report_parser_take(parser);

	if (!crash)
		test_fail("no crash in\n%.600s", log);
	return crash;
}

/* cmocka fixtures that put a parser in *state. */
static inline int make_parser(void **state)
{
	*state = report_parser_new();
	return 0;
}

static inline int free_parser(void **state)
{
	report_parser_free(*state);
	return 0;
}

#define parser_test(function) cmocka_unit_test_setup_teardown(function, make_parser, free_parser)

#endif
