/* What the parsers of calls and of arguments share. Only they include this. */
#ifndef PROG_PARSER_H
#define PROG_PARSER_H

#include "prog/scanner.h"
#include "prog/tree.h"

struct prog_parser {
	struct scanner in;
	struct prog *prog;
	struct word names[PROG_MAX_VARS + 1]; /* by variable */
	unsigned nvisible;		      /* the variables of earlier lines */
	bool follows_program;		      /* a blank line ended another program before this one */
	/* Only while repairing. */
	struct prog_repairs *repairs;
	enum prog_repair misfit; /* what the latest failure counts as */
	bool reshaped;		 /* a repair may have changed sizes in the current call */
};

/* Counts a repair, and says whether repairs are allowed at all. */
static inline bool prog_parser_repairs(struct prog_parser *parser, enum prog_repair repair)
{
	if (parser->repairs) {
		parser->repairs->counts[repair]++;
		parser->reshaped |= repair != REPAIR_UNKNOWN_VARIABLE && repair != REPAIR_UNKNOWN_PROPERTY;
	}
	return parser->repairs;
}

/* Gives the name to a new variable, which later lines can use. */
MUST_CHECK bool prog_parser_define(struct prog_parser *parser, struct word name, uint16_t *def);
/* Fills a blank argument. */
MUST_CHECK bool prog_parser_arg(struct prog_parser *parser, struct arg *arg, unsigned depth);

/* repair.c */

/* Fills a blank argument that the text has nothing usable for. Its pointees get memory of their own. */
MUST_CHECK bool prog_parser_replace(struct prog_parser *parser, struct arg *arg, unsigned depth);
/* Drops what is left of a list, up to its closing bracket. The scanner is at the start of an item. */
MUST_CHECK bool prog_parser_drop_items(struct prog_parser *parser);
/* The call that an unknown name stands for, judged by the arguments at the scanner; or NULL. */
const struct syscall *prog_parser_guess_call(const struct prog_parser *parser, struct word name);

#endif
