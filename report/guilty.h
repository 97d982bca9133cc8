/* Finds whom a report blames: a function for its title, and a source file. */
#ifndef REPORT_GUILTY_H
#define REPORT_GUILTY_H

#include "report/rules.h"
#include "report/stack.h"

/* report starts at its header. The result points into it or is a constant, and is empty if there is none. */
struct span guilty_function(struct matcher *matcher, const struct rule *rule, struct span report,
			    const struct stack *stack);
/* Whom the title would name had the compiler not inlined it into that function. Empty without source lines. */
struct span guilty_inlined(struct matcher *matcher, const struct rule *rule, struct span report, struct span function);
/* Adds the functions that tell this bug from others, as struct crash has them. */
void guilty_frames(struct matcher *matcher, const struct rule *rule, struct span report, const struct stack *stack,
		   struct strings *frames);
/* From the source lines that the text itself has. The caller frees the result, which may be NULL. */
char *guilty_file(struct matcher *matcher, const struct rule *rule, struct span report, const struct stack *stack);

#endif
