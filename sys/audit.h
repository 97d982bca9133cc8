/* Compares the structs and unions of descriptions with the C types that their headers declare. */
#ifndef SYS_AUDIT_H
#define SYS_AUDIT_H

#include "sys/unit.h"

enum audit_verdict {
	AUDIT_SAME,
	AUDIT_DIFFERENT,
	AUDIT_NO_C_TYPE, /* the headers have none of its name */
	AUDIT_EXEMPT,	 /* by "# C: none" */
};

/* What became of one type. A template has one, for the first instance that differs. It lasts for the callback. */
struct audit_result {
	const char *name;
	struct pos pos;
	enum audit_verdict verdict;
	const char *difference;
	size_t nfields; /* that were compared */
};

typedef void audit_callback(const struct audit_result *result, void *context);

/* path and base are as for selection_open(). Mistakes in the descriptions go to diagnostics, and the first to err. */
MUST_CHECK bool sys_audit(const char *path, const char *base, const struct header_options *options,
			  audit_callback *callback, void *context, struct buf *diagnostics, struct error *err);

#endif
