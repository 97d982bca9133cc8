/* What labfuzz knows about the kernel's reports, as PCRE2 patterns. docs/reports.md says how to add to it. */
#ifndef REPORT_RULES_H
#define REPORT_RULES_H

#include "report/report.h"

/* Pieces of patterns. FUNCTION's group is the name without the compiler's suffixes, such as .isra.0 or .cold. */
#define OFFSET "\\+0x[0-9a-f]+/0x[0-9a-f]+"
#define FUNCTION "([A-Za-z_]\\w*+)[\\w.]*+" OFFSET
#define ADDRESSES "(?:\\[<?[0-9a-f]+>?\\] *)*"
#define SOURCE_LINE "([\\w.+/-]+\\.(?:[chS]|rs)):\\d+"

#define RULE_MAX_SITES 3

/* How a title's function is chosen among the candidates that are not helpers. */
enum pick {
	PICK_FIRST,
	/* A CPU that loops is caught at a random place in the loop, so take the work that it was handed. */
	PICK_DISPATCHED,
	/* The same, but settle for the first where the stack is too deep to show who handed it out. */
	PICK_DISPATCHED_OR_FIRST,
};

struct rule {
	const char *header; /* matches the report's first line */
	const char *body;   /* optional: must match in the report too, from its first line on */
	const char *kind;
	/*
	 * {1} and {2} are the header's groups and {body} is the body's group, with numbers and
	 * addresses blanked out. {frame} is the guilty function.
	 */
	const char *title;
	const char *alt_title; /* optional, in the same form */

	/* The candidates for {frame}: the group of each of these that matches, then the frames of the stack. */
	const char *sites[RULE_MAX_SITES];
	const char *stack; /* matches where the stack starts; NULL for the first "Call Trace:" */
	const char *skip;  /* further helpers */
	const char *needs; /* optional: a report that lacks this is corrupted */
	enum pick pick;
	bool stackless; /* whole without a stack */
	bool fragment;	/* what is left of a report whose start was lost, so always corrupted */

	/* The parser takes these from the first rule whose header matches. */
	const char *end;      /* the last line, where the kernel prints one */
	const char *restated; /* headers that say the same again, if they come before the stack */
	const char *absorbs;  /* headers that belong to this report wherever they come */
	bool ends_with_stack;
	bool one_line; /* the header is all there is, and a report in progress goes on after it */
	bool all_cpus; /* other CPUs add their backtraces to it */

	bool survivable;
	enum crash_rearm rearm; /* of a report that is survivable */
};

/* In rules.c. The first match wins, so specific rules come first. */
extern const struct rule report_rules[];
extern const size_t report_rule_count;

/* A line that lacks this is no header, lead-in or boot banner. It spares ordinary lines every other pattern. */
extern const char rules_trigger[];
/* Lines that the kernel prints just before a header, and that explain it. */
extern const char rules_lead_in[];
extern const char rules_boot_banner[];
/* Panics that say only that a report came before, and the last lines of any panic. */
extern const char rules_caused_panic[];
extern const char rules_panic_end[];
/* The line above a stack, and the last one of a stack where that can be told. */
extern const char rules_stack_start[];
extern const char rules_stack_bottom[];
/* The start of a backtrace that one CPU prints at another's request. */
extern const char rules_cpu_backtrace[];
/* Signs that another task's dump runs through a report, for logs without caller IDs. */
extern const char rules_foreign_dump[];
/* Signs that the kernel, though it runs on, has overwritten memory or lost track of it. */
extern const char rules_damage[];
/* Where a report names its task, best first, then NULL. */
extern const char *const rules_task[];

/* In frames.c: what is known about the kernel's functions and files. */
extern const char frames_helper[];
extern const char frames_entry[];
extern const char frames_dispatcher[];
extern const char frames_helper_file[];
/* Group 1 is the part of a function's name that titles show. */
extern const char frames_shown_name[];
/* Group 1 is a system call's name. */
extern const char frames_syscall[];

/* Functions that wait for other CPUs: every caller that is stuck in one has the same bug. */
struct frame_alias {
	const char *pattern, *name;
};
extern const struct frame_alias frames_aliases[]; /* ends with a NULL pattern */

#endif
