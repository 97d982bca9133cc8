/* Makes the programs that explore: inherited, generated, or mutated from the corpus. One thread uses a breeder. */
#ifndef DAEMON_FUZZ_BREEDER_H
#define DAEMON_FUZZ_BREEDER_H

#include "daemon/fuzz/corpus.h"

/* What one way of making programs has lately found, and the board's time that it took. */
struct yield {
	double found, spent_us;
};

/* Set corpus and rng, and leave the rest zero. */
struct breeder {
	struct corpus *corpus;
	struct rng rng;
	struct prog *parent, *donor;
	size_t parent_entry;
	unsigned children_left;
	struct yield generation, mutation;
};

#define BREEDER_NO_PARENT SIZE_MAX

/* The caller frees the result, which may hold corpus calls that table lacks. *parent is the entry that it came from. */
struct prog *breeder_next(struct breeder *breeder, const struct call_table *table, size_t *parent);
/* Tells it how long one of its programs ran, and how much new signal that showed. */
void breeder_learn(struct breeder *breeder, size_t parent, unsigned duration_us, size_t found);
void breeder_free(struct breeder *breeder);

#endif
