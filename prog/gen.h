/* Making new calls and arguments at one place in a program. Generation and mutation share it. */
#ifndef PROG_GEN_H
#define PROG_GEN_H

#include "prog/mutate.h"
#include "prog/table.h"
#include "prog/tree.h"

#define GEN_MAX_RESOURCES 128
#define GEN_MAX_SAMPLES 16

/* A resource that an earlier call gives. It gets its variable when something first uses it. */
struct gen_resource {
	const struct resource *kind;
	uint16_t *def;
};

/* The latest arguments of one sort, for later calls to repeat. */
struct gen_samples {
	const struct arg *args[GEN_MAX_SAMPLES];
	size_t seen;
};

struct gen {
	struct prog *prog;
	const struct call_table *table;
	const struct call_bias *bias; /* or NULL */
	struct rng *rng;
	size_t at; /* where the next call goes; all below describes the calls before it */
	struct gen_resource resources[GEN_MAX_RESOURCES];
	size_t nresources;
	const struct gen_resource *latest; /* what the previous call made or worked on, or NULL */
	const struct gen_resource *wanted; /* what the call being made was picked for, until it takes it */
	struct gen_samples integers, file_names, mappings;
	unsigned making;   /* how many calls wait for the one being made, to use its resource */
	unsigned pointers; /* above the argument being made */
	size_t nargs;	   /* made for this call so far */
};

static inline bool gen_percent(struct gen *gen, unsigned percent)
{
	return rng_below(gen->rng, 100) < percent;
}

/* Whether to make a mistake on purpose. Never in a call whose only job is to give a resource. */
static inline bool gen_mistake(struct gen *gen, unsigned one_in)
{
	return !gen->making && rng_one_in(gen->rng, one_in);
}

/* The position of one of the bits that are set. */
static inline size_t gen_pick_bit(struct rng *rng, uint64_t bits)
{
	for (uint64_t skipped = rng_below(rng, __builtin_popcountll(bits)); skipped; skipped--)
		bits &= bits - 1;
	return __builtin_ctzll(bits);
}

/* After the last change. A cure can change sizes, so the program is then packed again. */
static inline void gen_finish(struct prog *prog)
{
	prog_settle(prog);
	if (prog_neutralize(prog))
		prog_settle(prog);
}

/* generate.c */

void gen_start(struct gen *gen, struct prog *prog, const struct prog_source *source, size_t at);
/* Inserts a call that suits those before it, after any that it needs. False where there is no room. */
bool gen_next_call(struct gen *gen);
/* Inserts a call that is made for one of gen->resources. False where there is none, or no room. */
bool gen_call_on(struct gen *gen, const struct gen_resource *resource);
/* Puts a finished call at gen->at and moves past it. False where there is no room. */
bool gen_insert(struct gen *gen, struct call *call);
/* Sets what a resource argument passes in. This may insert calls that make it. */
void gen_resource(struct gen *gen, struct arg *arg);

/* gen_pick.c */

/* A call that suits those around gen->at. Sets gen->wanted to the resource that it was picked for, or NULL. */
const struct syscall *gen_pick_call(struct gen *gen);

/* gen_arg.c */

/* These fill a blank argument, leaving lengths and addresses for later. False where it would be too large. */
MUST_CHECK bool gen_arg(struct gen *gen, struct arg *arg, unsigned depth);
MUST_CHECK bool gen_items(struct gen *gen, struct arg *arg, uint64_t count, unsigned depth);
/* Like call_settle(), but a union whose condition fails gets a random option and contents. */
void gen_settle_call(struct gen *gen, struct call *call);
/* One of the samples, or NULL. */
const struct arg *gen_sample(struct gen *gen, const struct gen_samples *samples);
uint64_t gen_special_pointer(struct gen *gen);

/* gen_number.c */

/* In [0, bound), with each order of magnitude about as likely as the next. */
uint64_t gen_skewed(struct rng *rng, uint64_t bound);
uint64_t gen_number(struct rng *rng, unsigned bits);
uint64_t gen_integer(struct gen *gen, const struct type *type);
uint64_t gen_flags(struct gen *gen, const struct type *type);
/* Whether a set is used by combining its values rather than by choosing one. */
bool gen_flags_combine(const struct type *type);

/* gen_buffer.c */

MUST_CHECK bool gen_buffer(struct gen *gen, struct arg *arg);
void gen_bytes(struct rng *rng, uint8_t *bytes, size_t len);

/* gen_code.c */

/* Fills a blank buffer with instructions, or adds some to one that has them. */
MUST_CHECK bool gen_code(struct gen *gen, struct arg *arg);

/* gen_image.c */

MUST_CHECK bool gen_image(struct gen *gen, struct arg *arg);
MUST_CHECK bool gen_mutate_image(struct gen *gen, struct arg *arg);

/* mutate_arg.c */

/* Changes an argument of the call at gen->at, which may insert calls before it. False if nothing changed. */
bool gen_mutate_call(struct gen *gen, struct call *call);
/* Squashes a struct of that call, and edits its bytes. */
bool gen_squash_call(struct gen *gen, struct call *call);

/* mutate_bytes.c */

MUST_CHECK bool gen_mutate_bytes(struct gen *gen, struct arg *buffer);
/* Changes a few of the bytes in place. There must be some. */
void gen_overwrite(struct rng *rng, uint8_t *data, size_t len);

/* race.c; each returns false where it changed nothing. */

bool gen_toggle_async(struct prog *prog, struct rng *rng);
bool gen_race_pair(struct prog *prog, struct rng *rng, size_t index);
bool gen_race_self(struct prog *prog, struct rng *rng, size_t index);
bool gen_race_all(struct prog *prog, struct rng *rng);

#endif
