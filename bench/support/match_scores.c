/* The comparison's tables and targets. */
#include "bench/support/match.h"

#include "bench/support/bench.h"
#include "bench/support/curve.h"
#include "tests/support/background.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define SHORT_SECONDS (15 * 60)
#define LONG_SECONDS (90 * 60)

static double our_coverage(const struct match *match)
{
	return curve_final(json_at(match->our_replay, "curve"));
}

static double peer_coverage(const struct match *match)
{
	return curve_final(json_at(match->peer_replay, "curve"));
}

static double catch_up_seconds(const struct match *match)
{
	return curve_reaches(json_at(match->our_replay, "curve"), peer_coverage(match));
}

static double catch_up_percent(const struct match *match)
{
	return 100 * catch_up_seconds(match) / (double)match->seconds;
}

static double our_rate(const struct match *match)
{
	return number_at(match->ours, "summary.programs") / number_at(match->ours, "summary.seconds");
}

static double peer_rate(const struct match *match)
{
	return number_at(match->peer, "programs") / number_at(match->peer, "seconds");
}

static double peak_mb(const struct match *match)
{
	return number_at(match->ours, "peak_bytes") / 1e6;
}

static void print_replay(const char *name, const char *side, const json_t *replay, double claimed)
{
	SCOPED(freep) char *repairs = json_dumps(json_at(replay, "repairs"), 0);

	printf("%-9s %-9s %8.0f %9.0f %8.0f %8.0f %10.0f %7.0f %4.0f %7zu %s\n", name, side,
	       curve_final(json_at(replay, "curve")), claimed, number_at(replay, "programs"),
	       number_at(replay, "repaired"), number_at(replay, "unreadable"), number_at(replay, "refused"),
	       number_at(replay, "lost"), json_array_size(json_at(replay, "crashes")),
	       json_object_size(json_at(replay, "repairs")) ? repairs : "");
}

static void print_coverage(const struct match *matches, size_t count)
{
	printf("\n%-9s %-9s %8s %9s %8s %8s %10s %7s %4s %7s\n", "replay", "", "coverage", "own count", "programs",
	       "repaired", "unreadable", "refused", "lost", "crashes");
	for (const struct match *match = matches; match < matches + count; match++) {
		print_replay(match->name, "labfuzz", match->our_replay, number_at(match->ours, "summary.coverage"));
		print_replay("", "syzkaller", match->peer_replay, number_at(match->peer, "coverage"));
	}
	for (const struct match *match = matches; match < matches + count; match++)
		if (peer_coverage(match) < number_at(match->peer, "coverage"))
			printf("%s: the replay credits syzkaller with only %.0f%% of its own count\n", match->name,
			       100 * peer_coverage(match) / number_at(match->peer, "coverage"));
}

static void print_runs(const struct match *matches, size_t count)
{
	printf("\n%-17s | %-49s | %s\n", "", "labfuzz", "syzkaller (it does not count calls)");
	printf("%-9s %7s | %10s %8s %8s %7s %12s | %10s %7s %10s %s\n", "run", "seconds", "programs/s", "calls/s",
	       "peak MB", "crashes", "catches up s", "programs/s", "crashes", "start-up s", "revision");
	for (const struct match *match = matches; match < matches + count; match++)
		printf("%-9s %7" PRIu64 " | %10.1f %8.1f %8.1f %7.0f %12.0f | %10.1f %7.0f %10.0f %.12s\n", match->name,
		       match->seconds, our_rate(match),
		       number_at(match->ours, "summary.calls") / number_at(match->ours, "summary.seconds"),
		       peak_mb(match), number_at(match->ours, "summary.boards.0.crashes"), catch_up_seconds(match),
		       peer_rate(match), number_at(match->peer, "crashes"), number_at(match->peer, "startup_seconds"),
		       text_at(match->peer, "revision"));
}

typedef double figure_of(const struct match *match);

static double median_of(const struct match *matches, size_t count, enum match_kind kind, figure_of *figure)
{
	SCOPED(freep) double *values = NULL;
	size_t nvalues = 0;

	for (size_t i = 0; i < count; i++)
		if (matches[i].kind == kind)
			PUSH(values, nvalues, figure(&matches[i]));
	return bench_median(values, nvalues);
}

bool match_print_scores(const struct match *matches, size_t count)
{
	static const struct {
		const char *label;
		enum match_kind kind;
		enum bench_bound bound;
		figure_of *figure, *over; /* the second may be NULL */
		double target;
		const char *unit;
	} targets[] = {
		{ "short: time to reach syzkaller's final coverage", MATCH_SHORT, AT_MOST, catch_up_percent, NULL, 10,
		  "%" },
		{ "long: time to reach syzkaller's final coverage", MATCH_LONG, AT_MOST, catch_up_percent, NULL, 10,
		  "%" },
		{ "short: coverage against syzkaller's", MATCH_SHORT, AT_LEAST, our_coverage, peer_coverage, 2, "x" },
		{ "long: coverage against syzkaller's", MATCH_LONG, AT_LEAST, our_coverage, peer_coverage, 1.3, "x" },
		{ "short: programs a second against syzkaller's", MATCH_SHORT, AT_LEAST, our_rate, peer_rate, 30, "x" },
		{ "long: programs a second against syzkaller's", MATCH_LONG, AT_LEAST, our_rate, peer_rate, 30, "x" },
		{ "own descriptions: coverage against syzkaller's", MATCH_OWN, AT_LEAST, our_coverage, peer_coverage, 1,
		  "x" },
		{ "long: the daemon's peak memory", MATCH_LONG, UNDER, peak_mb, NULL, 150, " MB" },
	};
	bool met = true, full_length = true;

	print_coverage(matches, count);
	print_runs(matches, count);
	puts("\nMedians:");
	for (size_t i = 0; i < ARRAY_LEN(targets); i++) {
		double value = median_of(matches, count, targets[i].kind, targets[i].figure);
		double over = targets[i].over ? median_of(matches, count, targets[i].kind, targets[i].over) : 1;

		/* A peer that did nothing has not been beaten. */
		met &= bench_verdict(targets[i].label, over > 0 ? value / over : NAN, targets[i].bound,
				     targets[i].target, targets[i].unit);
	}
	for (size_t i = 0; i < count; i++)
		full_length &= matches[i].seconds == (matches[i].kind == MATCH_LONG ? LONG_SECONDS : SHORT_SECONDS);
	if (!full_length)
		printf("The targets are for runs of %d and %d minutes, so these runs show none of them.\n",
		       SHORT_SECONDS / 60, LONG_SECONDS / 60);
	return met && full_length;
}
