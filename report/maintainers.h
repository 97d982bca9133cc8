/* Who looks after a file, by the F:, X: and N: lines of a kernel tree's MAINTAINERS. */
#ifndef REPORT_MAINTAINERS_H
#define REPORT_MAINTAINERS_H

#include "base/error.h"
#include "report/report.h"

/*
 * Adds maintainers and reviewers to people, and open mailing lists to lists, the most specific first.
 * file is relative to the tree. One that the tree does not have gets nobody.
 */
MUST_CHECK bool maintainers_find(const char *tree, const char *file, struct strings *people, struct strings *lists,
				 struct error *err);

#endif
