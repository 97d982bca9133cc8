/* Makes and changes a harness's inputs, which have no description. Any thread may call these. */
#ifndef PROG_HAVOC_H
#define PROG_HAVOC_H

#include "base/rng.h"
#include "prog/dictionary.h"

/* Plain data. */
struct havoc {
	struct dictionary dictionary;
	size_t max_len;
};

/* Each leaves at most max_len bytes. */
void havoc_generate(const struct havoc *havoc, struct rng *rng, struct buf *input);
void havoc_change(const struct havoc *havoc, struct rng *rng, struct buf *input);
/* Two to 32 changes. */
void havoc_stack(const struct havoc *havoc, struct rng *rng, struct buf *input);
/* Brings in a part of another input. */
void havoc_splice(const struct havoc *havoc, struct rng *rng, struct buf *input, struct bytes donor);

#endif
