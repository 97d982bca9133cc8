/* Asks the target's C compiler for the values of constants. */
#ifndef SYS_PROBE_H
#define SYS_PROBE_H

#include "sys/consts.h"
#include "sys/unit.h"

/* Sets values[i] to what names[i] is under the description's includes and defines, or to CONST_ABSENT. */
MUST_CHECK bool probe_constants(const struct description *file, const struct header_options *options,
				const char *const *names, size_t count, struct const_value *values, struct error *err);

#endif
