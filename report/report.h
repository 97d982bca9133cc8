/* Finds kernel crash reports in console text, as it arrives. One thread uses a parser at a time. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "base/util.h"

/* Plain data. All text is valid UTF-8 without control characters, apart from text's newlines and tabs. */
struct crash {
	char *title;	   /* as syzbot would give it; crashes with one title are one bug */
	const char *kind;  /* static: "KASAN", "WARNING", ... */
	bool corrupted;	   /* damaged or cut off, so the title may be wrong */
	char *guilty_file; /* or NULL */
	char *task;	   /* the name of the task that crashed, or NULL */
	char *syscall;	   /* the system call on its stack, such as "ioctl", or NULL */
	char *text;	   /* the report without timestamps and other tasks' lines */
};

void crash_free(struct crash *crash);

struct report_parser;

struct report_parser *report_parser_new(void);
void report_parser_free(struct report_parser *parser);

/* Takes any bytes, split anywhere. Memory stays bounded as long as crashes are taken. */
void report_parser_feed(struct report_parser *parser, const char *data, size_t len);
/* Whether a report has begun and not yet ended. */
bool report_parser_busy(const struct report_parser *parser);
/* No more is coming for now: ends the line and the report in progress. */
void report_parser_flush(struct report_parser *parser);
/* The oldest finished crash, which the caller frees, or NULL. The panic that a report causes is part of it. */
struct crash *report_parser_take(struct report_parser *parser);

#endif
