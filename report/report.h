/* Finds kernel crash reports in console text, as it arrives. One thread uses a parser at a time. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "base/util.h"

/* What it takes before the same bug is reported again. */
enum crash_rearm {
	REARM_BOOT,	  /* the kernel is dead or stuck, or says this only once in a boot */
	REARM_NOTHING,	  /* it is reported every time */
	REARM_WARN_ONCE,  /* writing 1 to clear_warn_once in debugfs */
	REARM_MULTI_SHOT, /* nothing if the kernel was booted with kasan_multi_shot, and otherwise a boot */
};

/* Strings that the list owns. A zeroed struct is empty, and PUSH(list.at, list.count, text) adds one. */
struct strings {
	char **at;
	size_t count;
};

bool strings_contain(const struct strings *strings, const char *name);
/* Takes text over, and frees it if the list has the same already. */
void strings_adopt(struct strings *strings, char *text);
void strings_add_all(struct strings *to, const struct strings *from);
void strings_free(struct strings *strings);

#define CRASH_MAX_FRAMES 16
/* The kind of a crash that is not the kernel's, and that no parser gives. */
#define CRASH_OF_HARNESS "HARNESS"

/* Plain data. All text is valid UTF-8 without control characters, apart from text's newlines and tabs. */
struct crash {
	char *title; /* as syzbot would give it */
	/* What the same bug is called when another checker or architecture catches it: "bad-access in cam_read". */
	struct strings alt_titles;
	/* The stack's functions, innermost first, without helpers and without the architecture's entry code. */
	struct strings frames;
	const char *kind; /* static: "KASAN", "WARNING", ... */
	bool corrupted;	  /* damaged or cut off, so the title may be wrong */
	bool survived;	  /* the kernel runs on after this kind of report, unless it was told to panic */
	bool harmless;	  /* of a kind that is survived and reported again without a boot, with no memory overwritten */
	enum crash_rearm rearm;
	char *guilty_file; /* or NULL */
	char *task;	   /* the name of the task that crashed, or NULL */
	char *syscall;	   /* the system call on its stack, such as "ioctl", or NULL */
	char *text;	   /* the report without timestamps and other tasks' lines */
	char *banner;	   /* the last "Linux version" line before it, or NULL */

	/* symbolizer_annotate() fills these in. Each entry is "Name <address>" or an address. */
	struct strings maintainers, lists;
	struct strings missing_modules; /* on the stack, but not among the build's objects */
};

void crash_free(struct crash *crash);
/* Whether its text has a frame of the module, named as the kernel spells it. */
bool crash_names_module(const struct crash *crash, const char *module);

/*
 * Whether two crashes are one bug, on whatever boards and architectures. Clean ones are if they share a title or an
 * alternative title. A corrupted one is also the same as a clean one whose stack holds what is left of its own.
 * It reads only title, alt_titles, frames and corrupted, so those are what a store must keep.
 */
bool crash_same_bug(const struct crash *a, const struct crash *b);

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
