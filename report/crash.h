/* Turns the text of one finished report into a crash. */
#ifndef REPORT_CRASH_H
#define REPORT_CRASH_H

#include "report/match.h"
#include "report/report.h"
#include "report/rules.h"

struct report_text {
	const struct rule *rule; /* the first whose header matches */
	struct span text;
	struct span banner; /* may be empty */
	size_t header_at;   /* the lines before it are its lead-in */
	bool damaged;	    /* lines were lost, or a reset cut it off */
	bool interrupted;   /* another report began before its end */
	bool panicked;	    /* the kernel panicked because of it */
	bool mixed;	    /* there were no caller IDs to keep other tasks' lines out */
};

NEVER_NULL struct crash *crash_from_report(struct matcher *matcher, const struct report_text *report);

#endif
