#include "daemon/fuzz/backoff.h"

#include "base/lock.h"
#include "base/log.h"
#include "daemon/fuzz/pattern.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define FIRST_HOLD_MS (5 * 60 * 1000)
#define LONGEST_HOLD_MS (80 * 60 * 1000)
/* A probe that meets the bug costs at most this share of the hold before it. */
#define HOLD_PER_COST 30
/* A crash that costs this much counts as one miss, and one that costs four times as much as two. */
#define USUAL_COST_MS 10000

/* Culprits often share a trait only because they share an ancestor, and each crash that shows it costs board time. */
static const unsigned traits_after_misses[] = { 3, 2, 1, 1, 0 };

struct hold {
	char *title;
	struct pattern pattern;
	double misses; /* crashes that got past the hold, by their cost */
	double strays; /* those of this hold that lacked one of the calls */
	uint64_t hold_ms, until_ms;
	uint64_t held;
};

struct backoff {
	char *kernel;
	struct corpus *corpus;
	pthread_mutex_t lock;
	struct hold *holds;
	size_t nholds;
};

struct backoff *backoff_new(const char *kernel, struct corpus *corpus)
{
	struct backoff *backoff = xmalloc(sizeof(*backoff));

	*backoff = (struct backoff){ .kernel = xstrdup(kernel), .corpus = corpus, .lock = PTHREAD_MUTEX_INITIALIZER };
	return backoff;
}

void backoff_free(struct backoff *backoff)
{
	if (!backoff)
		return;
	for (size_t i = 0; i < backoff->nholds; i++) {
		pattern_free(&backoff->holds[i].pattern);
		free(backoff->holds[i].title);
	}
	free(backoff->holds);
	free(backoff->kernel);
	free(backoff);
}

static void announce(const struct backoff *backoff, const struct hold *hold)
{
	SCOPED(buf_free) struct buf calls = { 0 };

	for (size_t i = 0; i < hold->pattern.ncalls; i++)
		buf_printf(&calls, "%s%s", i ? " + " : "", hold->pattern.calls[i]->name);
	log_info("kernel %s: backing off %s%s for %" PRIu64 " minutes, because of \"%s\"", backoff->kernel,
		 hold->pattern.spare	     ? "most mixes of "
		 : hold->pattern.telling.len ? "some uses of "
					     : "",
		 buf_str(&calls), hold->hold_ms / 60000, hold->title);
}

static struct hold *find_nearest(struct backoff *backoff, const char *title, const struct prog *culprit)
{
	struct hold *nearest = NULL;
	size_t most = 0;

	for (size_t i = 0; i < backoff->nholds; i++) {
		struct hold *hold = &backoff->holds[i];
		size_t shared = strcmp(hold->title, title) == 0 ? pattern_count_calls_in(&hold->pattern, culprit) : 0;

		if (shared > most) {
			most = shared;
			nearest = hold;
		}
	}
	return nearest;
}

/*
 * A long culprit has calls that play no part, and each further crash exposes only some of them. So the more that has
 * cost, the fewer of the calls a program needs in order to be held, down to two.
 */
static size_t count_spare_calls(const struct hold *hold)
{
	size_t ncalls = hold->pattern.ncalls, needed = (size_t)ceil(2.0 * (double)ncalls / MAX(2, 1 + hold->strays));

	return ncalls - MIN(ncalls, MAX(needed, 2));
}

/* A culprit that the hold would have stopped was sent before it, as when several boards meet a bug at once. */
static bool got_past(const struct hold *hold, const struct lesson *lesson)
{
	size_t call;

	return lesson->stands_in || !pattern_matches(&hold->pattern, lesson->culprit, &call);
}

void backoff_learn(struct backoff *backoff, const struct lesson *lesson, uint64_t now_ms)
{
	const struct prog *culprit = lesson->culprit;
	uint64_t cost_ms = MAX(lesson->boot_ms, LEAST_CRASH_MS);

	LOCKED(&backoff->lock);
	struct hold *hold = find_nearest(backoff, lesson->title, culprit);

	if (!hold) {
		struct hold first = { .title = xstrdup(lesson->title),
				      .pattern = pattern_of(culprit, lesson->syscall) };

		PUSH(backoff->holds, backoff->nholds, first);
		hold = &backoff->holds[backoff->nholds - 1];
	}
	if (now_ms < hold->until_ms) {
		double miss = got_past(hold, lesson) ? sqrt((double)cost_ms / USUAL_COST_MS) : 0;

		hold->misses += miss;
		hold->strays += pattern_count_calls_in(&hold->pattern, culprit) < hold->pattern.ncalls ? miss : 0;
	} else {
		hold->hold_ms =
			MIN(MAX(2 * hold->hold_ms, MAX(FIRST_HOLD_MS, HOLD_PER_COST * cost_ms)), LONGEST_HOLD_MS);
		hold->strays = 0;
	}
	hold->until_ms = now_ms + hold->hold_ms;
	pattern_widen(&hold->pattern, culprit);
	hold->pattern.spare = count_spare_calls(hold);
	pattern_sharpen(&hold->pattern, backoff->corpus,
			traits_after_misses[MIN((size_t)hold->misses, ARRAY_LEN(traits_after_misses) - 1)]);
	announce(backoff, hold);
}

bool backoff_match(struct backoff *backoff, const struct prog *prog, uint64_t now_ms, size_t *call)
{
	LOCKED(&backoff->lock);
	for (size_t i = 0; i < backoff->nholds; i++) {
		struct hold *hold = &backoff->holds[i];

		if (now_ms < hold->until_ms && pattern_matches(&hold->pattern, prog, call)) {
			hold->held++;
			return true;
		}
	}
	return false;
}

void backoff_list(struct backoff *backoff, uint64_t now_ms, json_t *array)
{
	LOCKED(&backoff->lock);
	for (size_t i = 0; i < backoff->nholds; i++) {
		const struct hold *hold = &backoff->holds[i];

		if (now_ms >= hold->until_ms)
			continue;
		json_t *calls = json_array();

		for (size_t j = 0; j < hold->pattern.ncalls; j++)
			json_array_append_new(calls, json_string(hold->pattern.calls[j]->name));
		json_array_append_new(array, json_pack("{s:s, s:s, s:o, s:I}", "kernel", backoff->kernel, "title",
						       hold->title, "calls", calls, "held", (json_int_t)hold->held));
	}
}
