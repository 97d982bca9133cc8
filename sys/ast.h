/* A description as it was written. Every part lives in the arena that the parser was given. */
#ifndef SYS_AST_H
#define SYS_AST_H

#include "base/arch.h"
#include "base/arena.h"
#include "sys/diag.h"

#include <string.h>

/* How deep types, templates, flags and resources may nest. It bounds every recursion in the compiler. */
#define MAX_NESTING 64

enum expr_kind { EXPR_NAME, EXPR_NUMBER, EXPR_STRING, EXPR_OPERATOR };

/* A type, a value or an attribute: only its place tells which. `a:b[c, d]` has text a, colon b and two args. */
struct expr {
	enum expr_kind kind;
	unsigned nargs;
	struct pos pos;
	const char *text; /* a name, an operator, or a string's bytes */
	uint64_t number;  /* a number's value, or a string's length */
	const struct expr *colon;
	const struct expr *args;
};

/* A struct member, union option or call argument. */
struct member {
	const char *name;
	struct pos pos;
	struct expr type;
	const struct expr *attrs;
	size_t nattrs;
};

enum decl_kind {
	DECL_BROKEN, /* did not parse: its name is known, so that its uses raise no further mistakes */
	DECL_INCLUDE,
	DECL_INCDIR,
	DECL_DEFINE,
	DECL_RESOURCE,
	DECL_FLAGS,
	DECL_ALIAS,
	DECL_STRUCT,
	DECL_UNION,
	DECL_CALL,
};

struct decl {
	enum decl_kind kind;
	struct pos pos;
	const char *name;	   /* the path, for include and incdir */
	const char *c_text;	   /* of a define; of a type, what its "# C:" comment says, or NULL */
	const struct expr *params; /* of a template */
	size_t nparams;
	const struct expr *type; /* what a resource is based on, an alias stands for or a call returns */
	const struct expr *values;
	size_t nvalues;
	const struct member *members;
	size_t nmembers;
	const struct expr *attrs;
	size_t nattrs;
};

struct description {
	const char *path;
	const struct decl *decls;
	size_t ndecls;
	bool excluded[ARCH_COUNT]; /* by meta arches */
	bool noextract;
	bool extra; /* it is from the folder that is loaded beside the others */
};

/* Returns whatever parsed; the rest is in diag. It borrows path, and keeps nothing of text. */
struct description parse_description(const char *path, const char *text, size_t len, struct arena *arena,
				     struct diag *diag);

/* A name with neither arguments nor a colon. */
static inline bool expr_is_word(const struct expr *expr)
{
	return expr->kind == EXPR_NAME && !expr->nargs && !expr->colon;
}

static inline bool expr_is(const struct expr *expr, const char *word)
{
	return expr_is_word(expr) && strcmp(expr->text, word) == 0;
}

#endif
