/* Makes the programs that explore: inherited, generated, or mutated from the corpus. One thread uses a breeder. */
#ifndef DAEMON_FUZZ_BREEDER_H
#define DAEMON_FUZZ_BREEDER_H

#include "daemon/fuzz/corpus.h"

/* Set corpus and rng, and leave the rest zero. */
struct breeder {
	struct corpus *corpus;
	struct rng rng;
	struct prog *parent, *donor;
	unsigned children_left;
};

/* The caller frees the result. It may hold corpus calls that table lacks. */
struct prog *breeder_next(struct breeder *breeder, const struct call_table *table);
void breeder_free(struct breeder *breeder);

#endif
