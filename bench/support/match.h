/* One side-by-side run of the comparison, and what is made of several. */
#ifndef BENCH_SUPPORT_MATCH_H
#define BENCH_SUPPORT_MATCH_H

#include "base/buf.h"

#include <jansson.h>

enum match_kind {
	MATCH_SHORT,
	MATCH_LONG,
	MATCH_OWN, /* short, and labfuzz has its own descriptions */
	MATCH_KINDS,
};

struct match {
	enum match_kind kind;
	char name[32];
	uint64_t seconds;
	json_t *ours, *peer;		  /* the results of trial_poll() and peer_poll() */
	json_t *our_replay, *peer_replay; /* of recount() */
};

/* Prints each match's figures, then the targets. Returns whether all of those were measured and met. */
bool match_print_scores(const struct match *matches, size_t count);
/* Appends an SVG picture of coverage against time. */
void match_plot(const struct match *matches, size_t count, struct buf *svg);

#endif
