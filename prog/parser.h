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
};

/* Gives the name to a new variable, which later lines can use. */
MUST_CHECK bool prog_parser_define(struct prog_parser *parser, struct word name, uint16_t *def);
/* Fills a blank argument. */
MUST_CHECK bool prog_parser_arg(struct prog_parser *parser, struct arg *arg, unsigned depth);

#endif
