/* What the long benchmarks share: their command lines, their way of giving up, and their verdicts. */
#ifndef BENCH_SUPPORT_BENCH_H
#define BENCH_SUPPORT_BENCH_H

#include "base/error.h"

#define MINUTE_MS 60000ULL

/* Says why nothing can be measured, and exits with 2. The benchmark's children die with it. */
__attribute__((noreturn)) void bench_fail(const char *format, ...) PRINTF_LIKE(1, 2);
#define bench_check(result, err) ((result) ? (void)0 : bench_fail("%s", (err)->text))

struct bench_option {
	const char *name;
	enum { OPTION_COUNT, OPTION_DURATION, OPTION_SWITCH } type;
	uint64_t *value; /* holds the default; a duration is in ms and of whole seconds */
	uint64_t min, max;
};

/* options ends with a NULL name. Returns the operands, then NULL. */
char **bench_read_options(int argc, char **argv, const struct bench_option *options, int min_operands, int max_operands,
			  const char *usage);

/* NAN for none. It sorts the values. */
double bench_median(double *values, size_t count);

enum bench_bound { AT_LEAST, AT_MOST, UNDER };

/* Prints a figure beside its target, and returns whether it is met. NAN was not measured, and INFINITY is "never". */
bool bench_verdict(const char *label, double value, enum bench_bound bound, double target, const char *unit);

#endif
