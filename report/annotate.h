/* Adds source lines to a report's text, once it has been seen to come from this build. */
#ifndef REPORT_ANNOTATE_H
#define REPORT_ANNOTATE_H

#include "report/build.h"

/*
 * Replaces the crash's text and missing_modules, or fails and leaves them.
 * files has one element for each file of the build, and keeps what was opened.
 */
MUST_CHECK bool annotate_text(struct matcher *matcher, const struct build *build, struct open_file *files,
			      struct crash *crash, struct error *err);

#endif
