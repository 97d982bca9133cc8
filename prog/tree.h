/* What a program is made of. Outside prog/, only what takes programs apart includes this. */
#ifndef PROG_TREE_H
#define PROG_TREE_H

#include "base/arena.h"
#include "base/bits.h"
#include "executor/wire.h"
#include "prog/prog.h"

/* A call's own arguments are at depth 0, and every argument is above this depth. */
#define PROG_MAX_DEPTH 64
#define PROG_MAX_ARGS 65536
/* While a program is being built or changed. A settled one has at most WIRE_MAX_SLOTS. */
#define PROG_MAX_VARS 1024

/* Where the data area starts in the text form. */
#define PROG_TEXT_BASE 0x7f0000000000ULL
/* The address of a pointee that prog_place_rest() has yet to see. */
#define ADDRESS_UNPLACED UINT64_MAX
/* A proc argument that passes 0 whichever worker runs it. */
#define PROC_NONE UINT64_MAX

struct arg {
	const struct type *type;
	union {
		uint64_t value;	  /* a number; a resource or pointer that refers to nothing */
		uint64_t address; /* of a pointee or of pages, from the start of the data area */
		uint64_t option;  /* a union's choice */
		uint64_t len;	  /* a buffer's bytes */
		uint64_t add;	  /* a resource with `use` */
	};
	union {
		struct arg *items; /* fields, elements, the chosen option or the pointee */
		uint8_t *data;	   /* NULL in a buffer that only the kernel fills */
		uint64_t pages;	   /* 0 in a vma that refers to nothing */
		uint64_t div;	   /* a resource with `use` */
	};
	uint32_t nitems;
	/* The variables that a resource is saved in and taken from, or 0. */
	uint16_t def, use;
	uint8_t dir;
	/*
	 * A length that keeps its value. call_update_lengths() leaves this set only on wrong ones.
	 * While a call is parsed, also a union with conditions whose option the text names.
	 */
	bool pinned;
};

struct call {
	const struct syscall *desc;
	struct arg *args;
	uint16_t def;  /* the variable for its result, or 0 */
	bool harmless; /* known to be; any change of an argument clears it */
	struct call_props props;
};

/* Once settled, variables are numbered from 1 in the order of their definitions, and each has a use. */
struct prog {
	struct arena arena;
	const struct sys *sys;
	size_t allowance; /* bytes that prog_alloc() may still give */
	unsigned nvars;
	size_t ncalls;
	struct call *calls[WIRE_MAX_CALLS];
};

/*
 * Visits a call's arguments, each before its items. The items of the latest argument are
 * read only at the next step, so the caller may replace them. The elements of an array of
 * constants are passed over: reserved fields are many, and nothing ever happens to them.
 */
struct walk {
	struct arg *latest;
	unsigned depth;
	struct {
		struct arg *parent, *next, *end;
	} levels[PROG_MAX_DEPTH];
};

static inline void walk_start(struct walk *walk, const struct call *call)
{
	walk->latest = NULL;
	walk->depth = 0;
	walk->levels[0].parent = NULL;
	walk->levels[0].next = call->args;
	walk->levels[0].end = call->args + call->desc->nargs;
}

static inline struct arg *walk_next(struct walk *walk)
{
	struct arg *arg = walk->latest;

	if (arg && arg->nitems && (arg->type->kind != TYPE_ARRAY || arg->type->array.elem->kind != TYPE_CONST)) {
		walk->depth++;
		walk->levels[walk->depth].parent = arg;
		walk->levels[walk->depth].next = arg->items + 1;
		walk->levels[walk->depth].end = arg->items + arg->nitems;
		return walk->latest = arg->items;
	}
	while (walk->levels[walk->depth].next == walk->levels[walk->depth].end) {
		if (!walk->depth)
			return NULL;
		walk->depth--;
	}
	return walk->latest = walk->levels[walk->depth].next++;
}

static inline struct arg *walk_first(struct walk *walk, const struct call *call)
{
	walk_start(walk, call);
	return walk_next(walk);
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
	return unit > 1 ? (value + unit - 1) / unit * unit : value;
}

static inline unsigned type_bits(const struct type *type)
{
	return type->bit_len ? type->bit_len : 8 * (type->format ? type->value_size : type->size);
}

static inline bool type_has_fixed_count(const struct type *array)
{
	return array->array.ranged && array->array.min_len == array->array.max_len;
}

/* A fixed number of one constant, such as reserved bytes. */
static inline bool type_is_filler(const struct type *type)
{
	return type->kind == TYPE_ARRAY && type_has_fixed_count(type) && type->array.elem->kind == TYPE_CONST &&
	       !type->array.elem->format && !type->array.elem->checksum;
}

/* A pointer that refers to nothing is NULL or one of the last few addresses, which no process can map. */
static inline bool is_special_pointer(uint64_t value)
{
	return 0 - value < 16;
}

static inline bool arg_has_pointee(const struct arg *arg)
{
	return arg->nitems && arg->type->kind == TYPE_PTR;
}

/* prog.c */

/* Zeroed memory, or NULL once the allowance is spent: types and input can both ask for any amount. */
void *prog_alloc(struct prog *prog, uint64_t count, size_t size);
void prog_renew_allowance(struct prog *prog);
/* These calls are not in the program yet. A new one has blank arguments; a copy has the original's variables. */
NEVER_NULL struct call *call_new(struct prog *prog, const struct syscall *desc);
NEVER_NULL struct call *call_copy(struct prog *prog, const struct call *call);
/* A copy that works on the same resources, defines none, and has no properties. */
NEVER_NULL struct call *call_repeat(struct prog *prog, const struct call *call);
bool call_defines_variable(const struct call *call);
/* Neither settles the program. There must be room for one more call. */
void prog_insert_call(struct prog *prog, size_t index, struct call *call);
void prog_unlink_call(struct prog *prog, size_t index);
/* A settled copy with only the calls whose bit is set. */
struct prog *prog_select(const struct prog *prog, uint64_t calls);

/* arg.c */

uint64_t arg_size(const struct arg *arg);
/* Where a struct's field starts. Call it for each field in turn, with *base at 0 for the first. */
uint64_t arg_field_offset(const struct arg *group, size_t index, uint64_t *base);
/* The type and direction that the item at index must have. A union's option must be set. */
struct arg arg_blank_item(const struct arg *parent, size_t index);
/* Gives arg that many blank items. Like all that follow, fails when out of allowance or too deep. */
MUST_CHECK bool arg_make_items(struct prog *prog, struct arg *arg, uint64_t count, unsigned depth);
/* Keeps what fits of the contents, and pads with zeros. */
MUST_CHECK bool arg_resize_buffer(struct prog *prog, struct arg *arg, uint64_t len);
/* Fills a blank argument with what the text form means by leaving it out. */
MUST_CHECK bool arg_fill_default(struct prog *prog, struct arg *arg, unsigned depth);
bool arg_is_default(const struct arg *arg);
/* Makes a resource refer to no variable and have its default value. */
void arg_drop_use(struct arg *arg);
/* Replaces what arg points to, all the way down, with copies in prog. */
void arg_unshare(struct prog *prog, struct arg *arg);
void arg_remove_items(struct arg *array, size_t index, size_t count);
/* The fewest and most bytes of a buffer, or elements of an array, that its type allows. */
uint64_t type_min_len(const struct type *type);
uint64_t type_max_len(const struct type *type);

/* squash.c */

/* Any pointer may have a pointee of this type in place of its own. Its resources take variables of every kind. */
extern const struct type any_type;
extern const struct resource any_resource;

static inline struct arg arg_blank_any(void)
{
	return (struct arg){ .type = &any_type, .dir = DIR_INOUT };
}

static inline bool arg_is_squashed(const struct arg *pointer)
{
	return arg_has_pointee(pointer) && pointer->items->type == &any_type;
}

/* Replaces the pointee with the same bytes and resources, untyped. False where that would lose something. */
bool arg_squash(struct prog *prog, struct arg *pointer, unsigned depth);

/* lengths.c */

/* Where a path leads from the argument that the walk is at, or NULL. */
const struct arg *call_arg_at_path(const struct call *call, const struct walk *walk, struct path path);
/* The right value for the length that the walk is at. */
uint64_t call_length_at(const struct call *call, const struct walk *walk);
/* Must follow every change of a call's arguments. Returns whether some union now breaks its condition. */
bool call_update_lengths(struct call *call);
void call_unpin_lengths(struct call *call);

/* conditions.c */

bool type_has_conditions(const struct type *type);
/* These three are about the union that the walk is at. */
bool call_option_is_allowed(const struct call *call, const struct walk *walk, size_t option);
/* Gives it the first option allowed, with default contents. */
bool call_choose_default(struct prog *prog, const struct call *call, const struct walk *walk);

static inline bool call_breaks_condition(const struct call *call, const struct walk *walk)
{
	const struct arg *arg = walk->latest;

	return arg->type->kind == TYPE_UNION &&
	       (arg->type->group.conditional || arg->type->group.fields[arg->option].condition) &&
	       !call_option_is_allowed(call, walk, arg->option);
}

/* Updates lengths and mends conditions. Returns whether that changed an option, and so maybe sizes and variables. */
bool call_settle(struct prog *prog, struct call *call);

/* harm.c */

bool call_is_harmful(struct call *call);

/* settle.c */

/* Gives defaults to the uses of variables that no earlier call defines, drops unused ones and renumbers. */
void prog_settle_vars(struct prog *prog);
/* Places the unplaced pointees around the others. */
void prog_place_rest(struct prog *prog);
/* How many of the first calls stay within every limit. Where that is not all, err names the limit. */
size_t prog_calls_within_limits(const struct prog *prog, struct error *err);
/* Settles and packs a changed program, and drops calls from its end while it passes a limit. */
void prog_settle(struct prog *prog);

#endif
