/* Whether a described struct or union lies in memory as a C type does. */
#ifndef SYS_COMPARE_H
#define SYS_COMPARE_H

#include "base/buf.h"
#include "sys/ctype.h"
#include "sys/sys.h"

/*
 * False, with the first difference appended, unless they agree. Adds to *nfields the fields that it compared.
 * With open_ended, fields past the end of the C type are a payload that follows it.
 */
bool compare_layouts(const struct type *type, const struct ctype *c_type, bool open_ended, size_t *nfields,
		     struct buf *difference);

#endif
