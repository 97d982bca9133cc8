/* Reads the stack out of a report's text. */
#ifndef REPORT_STACK_H
#define REPORT_STACK_H

#include "report/match.h"

#define STACK_MAX_FRAMES 256

struct stack {
	/* Innermost first, pointing into the text. Inlined frames and the unwinder's guesses are left out. */
	struct span functions[STACK_MAX_FRAMES];
	size_t count;
	struct span text; /* the lines that they came from */
};

/* The stack that follows the first line that matches start, or the first "Call Trace:" if start is NULL. */
void stack_read(struct matcher *matcher, struct span report, const char *start, struct stack *stack);

#endif
