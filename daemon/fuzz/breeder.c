#include "daemon/fuzz/breeder.h"

#define GENERATE_ONE_IN 8
#define MOST_GENERATED_CALLS 12
/* Decoding an entry costs more than mutating it, so each pick has several children. */
#define CHILDREN 8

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
	if (!breeder->parent || rng_one_in(rng, GENERATE_ONE_IN))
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
