/* Generation and mutation for a caller that decides what to try, and learns from the results. */
#ifndef PROG_MUTATE_H
#define PROG_MUTATE_H

#include "prog/bias.h"

enum mutation_kind {
	MUTATE_ARGUMENT,
	MUTATE_INSERT,
	MUTATE_SPLICE,
	MUTATE_DUPLICATE,
	MUTATE_WALK,   /* many calls on one resource, all through the program */
	MUTATE_SQUASH, /* turns a struct into plain bytes and resources, and edits the bytes */
	/* These pay only on boards with several CPUs, and prog_mutate() leaves them out. */
	MUTATE_RACE_PAIR, /* two calls that share something run side by side, many times */
	MUTATE_RACE_SELF, /* a call runs beside a copy of itself, many times */
	MUTATE_RACE_ALL,  /* the calls that use resources run once more, all at once */
	MUTATIONS_ALONE,
	/* Alone, these find next to nothing. */
	MUTATE_REMOVE = MUTATIONS_ALONE,
	MUTATE_ASYNC, /* of one call, on or off */
	MUTATION_KINDS,
};

extern const char *const mutation_names[MUTATION_KINDS];

struct prog_source {
	const struct call_table *table;
	struct rng *rng;
	/* Optional. */
	const struct call_bias *bias;
	const struct prog *donor; /* to splice from */
	uint64_t aim;		  /* a bit for each call of the program that changes should favour */
	unsigned kinds_off;	  /* a bit for each kind that prog_mutate_from() is to leave out */
};

/* As prog_generate() and prog_mutate(). */
struct prog *prog_generate_from(const struct prog_source *source, size_t ncalls);
void prog_mutate_from(struct prog *prog, const struct prog_source *source);
/* That call, after the makers of its resources, with no mistake made on purpose. NULL where it does not fit. */
struct prog *prog_generate_for(const struct prog_source *source, const struct syscall *call);
/* Applies one mutation of that kind. False where it found nothing to change; the program is still valid. */
bool prog_mutate_as(struct prog *prog, const struct prog_source *source, enum mutation_kind kind);

#endif
