/*
 * Sorts programs into price bands by the time that their calls have taken before, and turns away so many of the dear
 * ones that each band gets the board's time in proportion to what it finds. One thread uses a tariff.
 */
#ifndef DAEMON_FUZZ_TARIFF_H
#define DAEMON_FUZZ_TARIFF_H

#include "base/rng.h"
#include "daemon/fuzz/yield.h"
#include "prog/prog.h"

struct tariff;

struct quote {
	double price_us; /* what the program is likely to take */
	unsigned band;
};

struct tariff *tariff_new(const struct sys *sys);
void tariff_free(struct tariff *tariff);

/* The bands follow the quotes, so that each holds an equal part of the programs that are offered. */
struct quote tariff_quote(struct tariff *tariff, const struct prog *prog);
bool tariff_accepts(const struct tariff *tariff, struct quote quote, struct rng *rng);

/* Learns the prices of a program's calls from one run of it. */
void tariff_time(struct tariff *tariff, const struct prog *prog, double spent_us);
/* Counts what an accepted program, or its vetting, took and found. */
void tariff_count(struct tariff *tariff, unsigned band, struct yield news);

#endif
