/* What makes a call harmful to a board or its link, as data. Only prog/ and its tests include this. */
#ifndef PROG_HARM_H
#define PROG_HARM_H

#include "base/util.h"

enum harm_test_kind {
	HARM_NO_TEST,
	HARM_NUMBER, /* the argument's low 32 bits, masked, are one of the values */
	HARM_FIELD,  /* so are the 32 bits at an offset of what it points to */
	HARM_TEXT,   /* it points to a string that matches one of the patterns */
};

struct harm_test {
	enum harm_test_kind kind;
	unsigned arg, offset;
	uint32_t mask; /* 0 for all bits */
	const uint32_t *values;
	size_t nvalues;
	const char *const *patterns; /* for fnmatch(), then NULL; each starts with a slash, or a star and a slash */
};

/*
 * A call is harmful where `test` holds, and `also` if there is one. The cure changes the argument of `test`:
 * the masked bits of a number become `cure`, and a pointer becomes NULL.
 */
struct harm_rule {
	const char *call; /* without $variant */
	struct harm_test test, also;
	uint32_t cure;
};

extern const struct harm_rule harm_rules[];
extern const size_t harm_rule_count;

#endif
