#include "bench/support/bench.h"

#include "base/conf.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void bench_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(2);
}

static void set_option(const struct bench_option *option, const char *text)
{
	uint64_t *value = option->value;
	struct error err;

	if (option->type == OPTION_SWITCH) {
		*value = true;
	} else if (option->type == OPTION_DURATION) {
		if (!conf_parse_duration(text, value, &err))
			bench_fail("--%s: %s", option->name, err.text);
		if (!*value || *value % 1000)
			bench_fail("--%s: expected one or more whole seconds, not '%s'", option->name, text);
	} else {
		*value = strtoull(text, NULL, 10);
		if (!*text || text[strspn(text, "0123456789")] || *value < option->min || *value > option->max)
			bench_fail("--%s: expected a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option->name,
				   option->min, option->max, text);
	}
}

char **bench_read_options(int argc, char **argv, const struct bench_option *options, int min_operands, int max_operands,
			  const char *usage)
{
	SCOPED(freep) struct option *known = NULL;
	size_t count = 0;

	for (const struct bench_option *option = options; option->name; option++)
		PUSH(known, count, ((struct option){ .name = option->name, .has_arg = option->type != OPTION_SWITCH }));
	PUSH(known, count, (struct option){ 0 });
	for (int found, index; (found = getopt_long(argc, argv, "", known, &index)) != -1;) {
		if (found == '?')
			bench_fail("usage: %s", usage);
		set_option(&options[index], optarg);
	}
	if (argc - optind < min_operands || argc - optind > max_operands)
		bench_fail("usage: %s", usage);
	setvbuf(stdout, NULL, _IOLBF, 0);
	return argv + optind;
}

static int ascending(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

double bench_median(double *values, size_t count)
{
	if (!count)
		return NAN;
	qsort(values, count, sizeof(*values), ascending);
	return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

bool bench_verdict(const char *label, double value, enum bench_bound bound, double target, const char *unit)
{
	static const char *const bounds[] = { "at least", "at most", "under" };
	bool met = bound == AT_LEAST ? value >= target : bound == AT_MOST ? value <= target : value < target;
	SCOPED(freep)
	char *figure = isfinite(value) ? xasprintf("%.2f%s", value, unit) : xstrdup(isinf(value) ? "never" : "-");

	printf("%-62s %12s  %s: %s %g%s\n", label, figure,
	       isnan(value) ? "NOT MEASURED"
	       : met	    ? "met"
			    : "MISSED",
	       bounds[bound], target, unit);
	return met;
}
