#include "daemon/fuzz/breeder.h"

/* Each way keeps enough of a share for its yield to be measured. */
#define LEAST_GENERATED 0.1
#define MOST_GENERATED 0.8
/* A yield looks back over about this many programs. */
#define YIELD_MEMORY 500
#define MOST_GENERATED_CALLS 12
/* Decoding an entry costs more than mutating it, so each pick has several children. */
#define CHILDREN 8

static double rate_of(const struct yield *yield)
{
	return (yield->found + 1) / (yield->spent_us + 1);
}

/* Generation finds most while the corpus is young, and mutation later. */
static bool should_generate(struct breeder *breeder)
{
	double generation = rate_of(&breeder->generation), mutation = rate_of(&breeder->mutation);
	double share = MIN(MAX(generation / (generation + mutation), LEAST_GENERATED), MOST_GENERATED);

	return (double)rng_below(&breeder->rng, 1000) < share * 1000;
}

void breeder_learn(struct breeder *breeder, size_t parent, unsigned duration_us, size_t found)
{
	struct yield *yield = parent == BREEDER_NO_PARENT ? &breeder->generation : &breeder->mutation;

	yield->found += (double)found - yield->found / YIELD_MEMORY;
	yield->spent_us += duration_us - yield->spent_us / YIELD_MEMORY;
	if (parent != BREEDER_NO_PARENT)
		corpus_charge(breeder->corpus, parent, duration_us);
}

struct prog *breeder_next(struct breeder *breeder, const struct call_table *table, size_t *parent)
{
	struct rng *rng = &breeder->rng;
	struct prog *prog = corpus_take_inherited(breeder->corpus);

	*parent = BREEDER_NO_PARENT;
	if (prog)
		return prog;
	if (!breeder->children_left) {
		prog_free(breeder->donor);
		breeder->donor = breeder->parent;
		breeder->parent = corpus_pick(breeder->corpus, rng, &breeder->parent_entry);
		breeder->children_left = CHILDREN;
	}
	breeder->children_left--;
	if (!breeder->parent || should_generate(breeder))
		return prog_generate(table, rng, 2 + rng_below(rng, MOST_GENERATED_CALLS - 1));
	*parent = breeder->parent_entry;
	prog = prog_clone(breeder->parent);
	prog_mutate(prog, table, rng, breeder->donor);
	return prog;
}

void breeder_free(struct breeder *breeder)
{
	prog_free(breeder->parent);
	prog_free(breeder->donor);
	breeder->parent = breeder->donor = NULL;
}
