/*
 * The compiler's state, and the passes that share it. sys/compile.c runs them in order.
 * A pass that meets a mistake records it in diag and goes on, with a stand-in where it needs a type.
 */
#ifndef SYS_COMPILER_H
#define SYS_COMPILER_H

#include "executor/wire.h"
#include "sys/ast.h"
#include "sys/consts.h"
#include "sys/sys.h"

#define POINTER_BYTES 8
#define MAX_TYPE_BYTES WIRE_DATA_SIZE
#define MAX_RESOURCES 8192
#define MAX_CALLS 65536
#define MAX_TEMPLATE_PARAMS 16
/* Where the built-in aliases and templates are said to be declared. */
#define PRELUDE_PATH "<built-in>"

enum progress { NOT_STARTED, IN_PROGRESS, FINISHED };

/* A type with what only the compiler needs to know about it. Every struct type is the start of one of these. */
struct node {
	struct type type;
	struct pos pos;	   /* pos.file is valid only while compiling */
	const char *lacks; /* a name that it needs and that this architecture does not have */
	struct group *group;
	uint32_t least_bytes; /* of its smallest value; empty parts count as a byte, which bounds their number too */
	uint32_t visitor;     /* the last walk that came by, and the ways in which it came */
	uint8_t visited;
	bool unsure; /* after a mistake or a lack: checks that depend on its shape are skipped */
};

static inline struct node *node_of(const struct type *type)
{
	return (struct node *)type;
}

struct layout_rules {
	bool packed, varlen;
	uint64_t align, size; /* 0 where not given */
};

struct holder {
	struct group *group;
	struct holder *next;
};

/* A struct, a union, an instance of a template, or a call's arguments. */
struct group {
	const struct decl *decl;
	struct node *node; /* NULL for a call */
	struct field *fields;
	size_t nfields;
	struct names by_name; /* of its fields */
	struct layout_rules rules;
	enum progress layout, cycle_search;
	unsigned open_arrays;	/* the compiler's, when it started on this group */
	bool recursive;		/* it holds an array of itself */
	struct holder *holders; /* the groups whose fields lead to this one */
	uint32_t visitor;
};

/* A path, and the group whose field has it. */
struct reference {
	enum { REFERENCE_SIZE, REFERENCE_OFFSET, REFERENCE_VALUE, REFERENCE_CHECKSUM } kind;
	struct path path;
	struct pos pos;
	struct group *owner;
	const struct type *self; /* a length's own type */
	bool from_above;	 /* it starts in whatever holds the owner */
};

/* A declared name, with what has been compiled from it. */
struct symbol {
	const struct decl *decl;
	bool foreign; /* its file is not for this architecture */
	bool sound;   /* it compiled, and this architecture has it */
	enum progress progress;
	const char *lacks;
	struct resource *resource;
	const struct type *base; /* the integer under a resource, or what an alias stands for */
	const uint64_t *numbers; /* of flags */
	const char *const *names;
	const struct bytes *strings;
	size_t count;
	bool bitmask;
};

/* A constant's value on this architecture, and the line that gave it. */
struct known_const {
	struct const_value value;
	struct pos pos;
	const char *kept_name;
};

/* A pointer whose target is yet to be compiled. Putting that off is what lets structs point at each other. */
struct pending_target {
	struct node *pointer;
	const struct expr *target;
	unsigned nesting;
};

/* A call, before it is known whether this architecture has all that it needs. */
struct draft_call {
	struct syscall call;
	struct pos pos;
	bool disabled;
	const char *lacks;
};

struct compiler {
	enum arch arch;
	struct arena kept;    /* becomes the struct sys */
	struct arena scratch; /* ends with the compiler */
	struct diag diag;
	struct description *files;
	size_t nfiles, source_bytes;
	bool adding_extra;
	struct names consts, extra_consts; /* of struct known_const */
	struct names call_numbers;	   /* the same, from the built-in files, once a call lacks its number */
	struct names types, flags, broken; /* of struct symbol */
	struct names instances;		   /* of struct group, by its name and arguments */
	struct group **groups;
	size_t ngroups;
	struct pending_target *pending;
	size_t npending;
	struct reference *references;
	size_t nreferences;
	unsigned open_arrays; /* those that may be empty and whose element is being compiled */
	unsigned open_cycles; /* recursive groups that are being compiled */
	struct node **unsettled;
	size_t nunsettled;
	struct resource *resources;
	size_t nresources;
	struct draft_call *calls;
	size_t ncalls;
	struct sys result;
	/* Constants are not looked up but listed in `wanted`, as if this architecture had none. */
	bool extracting;
	struct expr *wanted;
	size_t nwanted;
	unsigned depth;	  /* of the compiler's recursion */
	unsigned nesting; /* of types within the current field, pointers included */
	uint32_t visitor;
	uint64_t work;
};

/* compile.c */

void compiler_add_description(struct compiler *compiler, const char *path, const char *text, size_t len);
/* Takes the constants whose names start with prefix. */
void compiler_add_consts(struct compiler *compiler, struct names *table, const char *prefix, const char *path,
			 const char *text, size_t len);
/* Runs every pass. On failure, diagnostics and err are as for sys_load(). */
MUST_CHECK bool compiler_run(struct compiler *compiler, struct buf *diagnostics, struct error *err);
void compiler_free(struct compiler *compiler);

/* Templates multiply, so work is counted: a step of a walk is 1, and so is each byte allocated. */
bool compiler_spend(struct compiler *compiler, struct pos pos, uint64_t work);
/* The work of comparing a wrong name with one candidate. */
#define SUGGESTION_WORK 64
/* Brackets a recursion. Call compiler_leave() only if compiler_enter() returned true. */
bool compiler_enter(struct compiler *compiler, struct pos pos);
void compiler_leave(struct compiler *compiler);

/* load.c */

/* Adds descriptions as sys_load() finds them, and their .const files unless extracting. */
MUST_CHECK bool load_sources(struct compiler *compiler, const char *dir, const char *extra, struct error *err);
/* Fills call_numbers, unless it is filled. A call has the same number in every kernel. */
void load_call_numbers(struct compiler *compiler);
/* Reads a description or a .const file, however it was saved. */
MUST_CHECK bool load_text(const char *path, struct buf *text, struct error *err);

/* symbols.c */

void symbols_declare(struct compiler *compiler);
/* Compiles every declaration but the calls, used or not, so that each mistake shows. */
void symbols_compile(struct compiler *compiler);
/* NULL, with the mistake recorded, where `table` has no such name. */
struct symbol *symbols_find(struct compiler *compiler, const struct names *table, const struct expr *name);
void symbols_compile_resource(struct compiler *compiler, struct symbol *symbol);

/* values.c */

/* False after a mistake, or with *lacks set for a constant that this architecture does not have. */
bool values_number(struct compiler *compiler, const struct expr *expr, uint64_t *number, const char **lacks);
/* Whether any .const file has the name, if only as ???. */
bool values_knows(struct compiler *compiler, const struct expr *name);
/* The constant's name, which lasts as long as the result. NULL for anything else. */
const char *values_constant_name(struct compiler *compiler, const struct expr *expr);
/* As values_number(), for N or MIN:MAX. */
bool values_range(struct compiler *compiler, const struct expr *expr, uint64_t *min, uint64_t *max, const char **lacks);
/* The flags that expr names, compiled, which must be strings or numbers as asked. Otherwise node becomes unsure. */
const struct symbol *values_find_flags(struct compiler *compiler, const struct expr *expr, bool strings,
				       struct node *node);
void values_compile_flags(struct compiler *compiler, struct symbol *symbol);

/* templates.c */

/* Replaces the template's parameters in body with args. Returns NULL past a limit. */
const struct expr *templates_expand(struct compiler *compiler, const struct decl *template, const struct expr *args,
				    const struct expr *body);
/* Appends text that is the same for two uses exactly when they mean the same type. */
void templates_spell(const struct compiler *compiler, const struct expr *expr, struct buf *out);

/* types.c */

enum place {
	PLACE_ARGUMENT,	 /* must fit a register; its integer type defaults to intptr */
	PLACE_FIELD,	 /* of a struct: the only place for a bitfield */
	PLACE_INNER,	 /* a union's option, an array's element or a pointer's target */
	PLACE_FORMATTED, /* the value in fmt[]; its integer type defaults to intptr */
};

/* One of the language's own types. `use` has the right number of arguments, with any `opt` taken off. */
struct builtin {
	const char *name;
	void (*compile)(struct compiler *compiler, const struct expr *use, enum place place, struct node *node);
	unsigned min_args, max_args;
	const char *usage;
};

/* The result is the caller's to change, unless it is a struct or a union. */
struct node *types_compile(struct compiler *compiler, const struct expr *expr, enum place place);
void types_compile_targets(struct compiler *compiler);
struct node *types_new_node(struct compiler *compiler, struct pos pos);
/* Records a mistake and makes the node unsure. */
void types_reject(struct compiler *compiler, struct node *node, struct pos pos, const char *format, ...)
	PRINTF_LIKE(4, 5);
/* Makes `whole` share the doubts and lacks of a part. Returns whether it is still sure. */
bool types_inherit(struct node *whole, const struct node *part);
/* Sets least_bytes, or rejects a node that is over the limit. */
bool types_bound(struct compiler *compiler, struct node *node, uint64_t least_bytes);
/* 0 unless expr is in, out or inout. */
enum dir types_direction(const struct expr *expr);
void types_offer_builtins(struct suggestion *suggestion);
bool types_is_builtin(const char *name);

/* integers.c, memory.c and encodings.c. The tables end with a NULL name. */

extern const struct builtin integer_builtins[], memory_builtins[], encoding_builtins[];

/* groups.c */

/* The struct or union that `use` names, whose arguments match the parameters. NULL after a mistake. */
struct node *groups_compile(struct compiler *compiler, const struct decl *decl, const struct expr *use);
/* Compiles the members of a struct, union or call. args is for a template. */
void groups_compile_members(struct compiler *compiler, struct group *group, const struct expr *args);

/* layout.c */

/* Places the group's fields, and gives its node a size and an alignment. */
void layout_group(struct compiler *compiler, struct group *group);
/* Inside a recursive group, remembers an array, a group or a conditional field for layout_settle(). */
void layout_note(struct compiler *compiler, struct node *node);
/* Brings alignments up to date once the outermost recursive group is complete. */
void layout_settle(struct compiler *compiler);

/* conditions.c */

/* Applies the attribute if[] to a field of a struct or a union. */
void conditions_compile(struct compiler *compiler, struct group *group, const struct expr *attr, struct field *field);

/* paths.c */

/* Takes the names in a:b:c. A mistake makes node unsure. */
bool paths_compile(struct compiler *compiler, const struct expr *first, struct node *node, struct path *path);
/* Needs every group's holders. */
void paths_check(struct compiler *compiler, const struct reference *ref);

/* calls.c */

/* Leaves the drafts in name order. */
void calls_compile(struct compiler *compiler);

/* links.c */

/* Checks what spans several groups: that lengths find their targets, and that recursion can end. */
void links_check(struct compiler *compiler);

/* flow.c */

/* Fills in `result`: leaves out the calls that lack something, and finds what the rest take and give. */
void flow_trace(struct compiler *compiler);

#endif
