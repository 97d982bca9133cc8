#include "daemon/repro/sieve.h"

#include <string.h>

#define MAX_SUBSET_UNITS 8

enum phase {
	PHASE_GROW,    /* the needed units and the first `size` open ones */
	PHASE_ENOUGH,  /* the needed units alone */
	PHASE_PROBE,   /* all but the first open one */
	PHASE_SUBSETS, /* the needed units and those open ones that have a bit in `subset` */
};

/* The needed and the open units together are known to hit. */
struct sieve {
	size_t count;
	unsigned strides;
	bool *needed, *question;
	size_t *open; /* undecided, likeliest first */
	size_t nopen;
	enum phase phase;
	size_t size, floor;
	size_t subset;
	size_t missed; /* the largest size that missed */
};

size_t sieve_grow(size_t size, size_t floor, unsigned strides)
{
	return size + 1 + (size - floor) * 3 / strides;
}

/* The needed units with the first `missed` open ones are known to miss. */
static void grow_from(struct sieve *sieve, size_t missed)
{
	sieve->phase = PHASE_GROW;
	sieve->floor = sieve->missed = missed;
	sieve->size = missed + 1;
}

struct sieve *sieve_new(const size_t *order, size_t count, size_t known, unsigned strides)
{
	struct sieve *sieve = xmalloc(sizeof(*sieve));

	*sieve = (struct sieve){
		.count = count,
		.strides = strides,
		.needed = xcalloc(count + 1, sizeof(bool)),
		.question = xcalloc(count + 1, sizeof(bool)),
		.open = xmemdup(order + known, (count - known) * sizeof(*order)),
		.nopen = count - known,
	};
	for (size_t i = 0; i < known; i++)
		sieve->needed[order[i]] = true;
	grow_from(sieve, 0);
	return sieve;
}

void sieve_free(struct sieve *sieve)
{
	if (!sieve)
		return;
	free(sieve->needed);
	free(sieve->question);
	free(sieve->open);
	free(sieve);
}

static void decide(struct sieve *sieve, size_t at, bool needed)
{
	sieve->needed[sieve->open[at]] = needed;
	memmove(&sieve->open[at], &sieve->open[at + 1], (--sieve->nopen - at) * sizeof(*sieve->open));
}

static void answer_growth(struct sieve *sieve, bool hit)
{
	if (!hit) {
		sieve->missed = sieve->size;
		sieve->size = sieve_grow(sieve->size, sieve->floor, sieve->strides);
		return;
	}
	sieve->nopen = MIN(sieve->size, sieve->nopen);
	if (sieve->nopen > sieve->missed + 1) {
		grow_from(sieve, sieve->missed);
		return;
	}
	decide(sieve, sieve->nopen - 1, true);
	sieve->phase = PHASE_ENOUGH;
}

/* By size, and then likeliest first. It returns the whole set last. */
static size_t next_subset(size_t subset, size_t count)
{
	int size = __builtin_popcountl(subset);

	while (++subset >> count == 0)
		if (__builtin_popcountl(subset) == size)
			return subset;
	return ((size_t)1 << (size + 1)) - 1;
}

static void answer_subset(struct sieve *sieve, bool hit)
{
	if (!hit)
		sieve->subset = next_subset(sieve->subset, sieve->nopen);
	if (hit || sieve->subset + 1 == (size_t)1 << sieve->nopen)
		sieve->nopen = 0;
}

/* The likeliest unit was not needed, so the order is worth little. */
static void distrust_order(struct sieve *sieve)
{
	if (sieve->nopen <= MAX_SUBSET_UNITS && (size_t)1 << sieve->nopen <= 2 * (size_t)sieve->strides) {
		sieve->phase = PHASE_SUBSETS;
		sieve->subset = 0;
		answer_subset(sieve, !sieve->nopen);
	} else {
		grow_from(sieve, 0);
	}
}

void sieve_answer(struct sieve *sieve, bool hit)
{
	if (sieve->phase == PHASE_GROW) {
		answer_growth(sieve, hit);
	} else if (sieve->phase == PHASE_SUBSETS) {
		answer_subset(sieve, hit);
	} else if (sieve->phase == PHASE_ENOUGH && hit) {
		sieve->nopen = 0;
	} else if (sieve->phase == PHASE_ENOUGH && sieve->nopen > 1) {
		sieve->phase = PHASE_PROBE;
	} else {
		decide(sieve, 0, !hit);
		if (hit)
			distrust_order(sieve);
		else
			sieve->phase = PHASE_ENOUGH;
	}
}

const bool *sieve_question(struct sieve *sieve)
{
	while (sieve->nopen && sieve->phase == PHASE_GROW && sieve->size >= sieve->nopen)
		answer_growth(sieve, true);
	if (!sieve->nopen)
		return NULL;
	size_t end = sieve->phase == PHASE_GROW ? sieve->size : sieve->phase == PHASE_PROBE ? sieve->nopen : 0;

	memcpy(sieve->question, sieve->needed, sieve->count * sizeof(bool));
	for (size_t i = sieve->phase == PHASE_PROBE; i < end; i++)
		sieve->question[sieve->open[i]] = true;
	for (size_t i = 0; sieve->phase == PHASE_SUBSETS && i < sieve->nopen; i++)
		sieve->question[sieve->open[i]] = sieve->subset >> i & 1;
	return sieve->question;
}
