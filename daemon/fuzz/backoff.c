#include "daemon/fuzz/backoff.h"

#include "base/lock.h"
#include "base/log.h"
#include "daemon/fuzz/signal.h"

#include <inttypes.h>
#include <string.h>

#define FIRST_HOLD_MS (5 * 60 * 1000)
#define LONGEST_HOLD_MS (80 * 60 * 1000)
/* Culprits often share values only because they share an ancestor, so after this many misses values are ignored. */
#define MISSES_WITH_VALUES 2

/* A call that every culprit had, and hashes of the argument values that it had in all of them. */
struct feature {
	const struct syscall *call;
	struct signal values;
};

/* A program matches if it has every feature. Each further culprit can only widen a pattern. */
struct pattern {
	char *title;
	struct feature *features;
	size_t nfeatures;
	unsigned misses; /* crashes that got past the hold */
	uint64_t hold_ms, until_ms;
	uint64_t held;
};

struct backoff {
	char *kernel;
	pthread_mutex_t lock;
	struct pattern *patterns;
	size_t npatterns;
};

struct backoff *backoff_new(const char *kernel)
{
	struct backoff *backoff = xmalloc(sizeof(*backoff));

	*backoff = (struct backoff){ .kernel = xstrdup(kernel), .lock = PTHREAD_MUTEX_INITIALIZER };
	return backoff;
}

void backoff_free(struct backoff *backoff)
{
	if (!backoff)
		return;
	for (size_t i = 0; i < backoff->npatterns; i++) {
		struct pattern *pattern = &backoff->patterns[i];

		for (size_t j = 0; j < pattern->nfeatures; j++)
			signal_free(&pattern->features[j].values);
		free(pattern->features);
		free(pattern->title);
	}
	free(backoff->patterns);
	free(backoff->kernel);
	free(backoff);
}

static void add_value(void *ctx, uint64_t place, uint64_t value)
{
	struct signal *values = ctx;
	struct rng mixer = { place };

	mixer.state = rng_next(&mixer) ^ value;
	PUSH(values->elements, values->len, rng_next(&mixer));
}

/* The values of every use of call in prog. */
static struct signal values_of(const struct prog *prog, const struct syscall *call)
{
	SCOPED(signal_free) struct signal unsorted = { 0 };

	for (size_t i = 0; i < prog_len(prog); i++)
		if (prog_call(prog, i) == call)
			prog_visit_values(prog, i, add_value, &unsorted);
	return signal_from(unsorted.elements, unsorted.len);
}

static bool has_call(const struct prog *prog, const struct syscall *call, size_t before)
{
	for (size_t i = 0; i < before; i++)
		if (prog_call(prog, i) == call)
			return true;
	return false;
}

static bool uses_syscall(const struct prog *prog, const char *syscall)
{
	for (size_t i = 0; syscall && i < prog_len(prog); i++)
		if (strcmp(prog_call(prog, i)->base_name, syscall) == 0)
			return true;
	return false;
}

static void start_pattern(struct backoff *backoff, const char *title, const char *syscall, const struct prog *culprit)
{
	struct pattern pattern = { .title = xstrdup(title) };
	bool narrowed = uses_syscall(culprit, syscall);

	for (size_t i = 0; i < prog_len(culprit); i++) {
		const struct syscall *call = prog_call(culprit, i);

		if (has_call(culprit, call, i) || (narrowed && strcmp(call->base_name, syscall) != 0))
			continue;
		struct feature feature = { call, values_of(culprit, call) };

		PUSH(pattern.features, pattern.nfeatures, feature);
	}
	PUSH(backoff->patterns, backoff->npatterns, pattern);
}

static size_t count_shared_calls(const struct pattern *pattern, const struct prog *prog)
{
	size_t count = 0;

	for (size_t i = 0; i < pattern->nfeatures; i++)
		count += has_call(prog, pattern->features[i].call, prog_len(prog));
	return count;
}

static void widen(struct pattern *pattern, const struct prog *culprit)
{
	size_t kept = 0;

	for (size_t i = 0; i < pattern->nfeatures; i++) {
		struct feature feature = pattern->features[i];
		SCOPED(signal_free) struct signal values = { 0 };

		if (!has_call(culprit, feature.call, prog_len(culprit))) {
			signal_free(&feature.values);
			continue;
		}
		if (pattern->misses < MISSES_WITH_VALUES)
			values = values_of(culprit, feature.call);
		signal_replace(&feature.values, signal_common(&feature.values, &values));
		pattern->features[kept++] = feature;
	}
	pattern->nfeatures = kept;
}

static void announce(const struct backoff *backoff, const struct pattern *pattern)
{
	SCOPED(buf_free) struct buf calls = { 0 };

	for (size_t i = 0; i < pattern->nfeatures; i++)
		buf_printf(&calls, "%s%s%s", i ? " + " : "", pattern->features[i].call->name,
			   pattern->features[i].values.len ? " (some arguments)" : "");
	log_info("kernel %s: backing off %s for %" PRIu64 " minutes, since \"%s\" repeats", backoff->kernel,
		 buf_str(&calls), pattern->hold_ms / 60000, pattern->title);
}

void backoff_learn(struct backoff *backoff, const char *title, const char *syscall, const struct prog *culprit,
		   uint64_t now_ms)
{
	struct pattern *nearest = NULL;
	size_t most = 0;

	LOCKED(&backoff->lock);
	for (size_t i = 0; i < backoff->npatterns; i++) {
		struct pattern *pattern = &backoff->patterns[i];
		size_t shared = strcmp(pattern->title, title) == 0 ? count_shared_calls(pattern, culprit) : 0;

		if (shared > most) {
			most = shared;
			nearest = pattern;
		}
	}
	if (!nearest) {
		start_pattern(backoff, title, syscall, culprit);
		return;
	}
	if (now_ms < nearest->until_ms)
		nearest->misses++;
	else
		nearest->hold_ms = nearest->hold_ms ? MIN(2 * nearest->hold_ms, LONGEST_HOLD_MS) : FIRST_HOLD_MS;
	nearest->until_ms = now_ms + nearest->hold_ms;
	widen(nearest, culprit);
	announce(backoff, nearest);
}

static bool matches(const struct pattern *pattern, const struct prog *prog, size_t *last)
{
	if (count_shared_calls(pattern, prog) < pattern->nfeatures)
		return false;
	*last = 0;
	for (size_t i = 0; i < pattern->nfeatures; i++) {
		const struct feature *feature = &pattern->features[i];
		SCOPED(signal_free) struct signal values = values_of(prog, feature->call);

		if (signal_count_common(&feature->values, &values) < feature->values.len)
			return false;
		for (size_t j = *last; j < prog_len(prog); j++)
			if (prog_call(prog, j) == feature->call)
				*last = j;
	}
	return true;
}

bool backoff_match(struct backoff *backoff, const struct prog *prog, uint64_t now_ms, size_t *call)
{
	LOCKED(&backoff->lock);
	for (size_t i = 0; i < backoff->npatterns; i++) {
		struct pattern *pattern = &backoff->patterns[i];

		if (now_ms < pattern->until_ms && matches(pattern, prog, call)) {
			pattern->held++;
			return true;
		}
	}
	return false;
}

void backoff_list(struct backoff *backoff, uint64_t now_ms, json_t *array)
{
	LOCKED(&backoff->lock);
	for (size_t i = 0; i < backoff->npatterns; i++) {
		const struct pattern *pattern = &backoff->patterns[i];

		if (now_ms >= pattern->until_ms)
			continue;
		json_t *calls = json_array();

		for (size_t j = 0; j < pattern->nfeatures; j++)
			json_array_append_new(calls, json_string(pattern->features[j].call->name));
		json_array_append_new(array,
				      json_pack("{s:s, s:s, s:o, s:I}", "kernel", backoff->kernel, "title",
						pattern->title, "calls", calls, "held", (json_int_t)pattern->held));
	}
}
