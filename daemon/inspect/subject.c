#include "daemon/inspect/subject.h"

#include "daemon/json.h"

#include <string.h>

#define STUDY_RUNS 3
/* For a crash that did not come every time. */
#define FLAKY_TRIES 4
/* An interrupt or a slow path in the allocator may take the place of a few blocks. */
#define COVERAGE_TRIES 2

void subject_free(struct subject *subject)
{
	recipe_free(&subject->recipe);
	pool_free(&subject->pool);
	crash_free(subject->crash);
	signal_free(&subject->signal);
}

static bool narrow_to_function(struct subject *subject, struct error *err)
{
	const struct source_map *map = subject->map;
	SCOPED(freep) uint64_t *blocks = NULL;
	size_t count = 0;

	for (size_t i = 0; i < map->nmarks; i++)
		if (strcmp(map->names + map->marks[i].function, subject->function) == 0)
			PUSH(blocks, count, map->blocks[map->marks[i].block]);
	if (!count)
		return error_set(err, ERROR_INPUT, "the kernel has no instrumented function %.200s", subject->function);
	SCOPED(signal_free) struct signal inside = signal_from(blocks, count);

	signal_replace(&subject->signal, signal_common(&subject->signal, &inside));
	return subject->signal.len ||
	       error_set(err, ERROR_INPUT, "it does not reach %.200s in every run", subject->function);
}

bool subject_study(struct subject *subject, struct error *err)
{
	SCOPED(observation_free) struct observation seen = { 0 };
	unsigned crashes = 0;

	for (unsigned run = 0; run < STUDY_RUNS; run++) {
		if (!probe_run(subject->probe, &subject->recipe, !run, &seen, err))
			return false;
		crashes += seen.crash && (!subject->crash || crash_same_bug(seen.crash, subject->crash));
		if (!subject->crash) {
			subject->crash = seen.crash;
			seen.crash = NULL;
		}
		signal_replace(&subject->signal, signal_common(&seen.signal, run ? &subject->signal : &seen.signal));
	}
	if (subject->crash && subject->keep == KEEP_COVERAGE)
		return error_set(err, ERROR_INPUT, "it has no coverage to keep, since it crashes: %s",
				 subject->crash->title);
	if (!subject->crash && subject->keep == KEEP_CRASH)
		return error_set(err, ERROR_INPUT, "it did not crash in %d runs", STUDY_RUNS);
	subject->tries = !subject->crash ? COVERAGE_TRIES : crashes < STUDY_RUNS ? FLAKY_TRIES : 1;
	if (subject->crash)
		return true;
	if (!subject->signal.len)
		return error_set(err, ERROR_INPUT, "it neither crashes nor reaches anything in every run");
	return !subject->function || narrow_to_function(subject, err);
}

bool subject_try(struct subject *subject, const struct recipe *changed, bool fresh, enum effect *effect,
		 struct error *err)
{
	SCOPED(observation_free) struct observation seen = { 0 };

	*effect = EFFECT_CRASH;
	for (unsigned try = 0; try < subject->tries && *effect != EFFECT_NONE; try++) {
		if (!probe_run(subject->probe, changed, fresh && !try, &seen, err))
			return false;
		if (seen.crash || subject->crash)
			*effect = seen.crash && subject->crash && crash_same_bug(seen.crash, subject->crash)
					  ? EFFECT_NONE
					  : EFFECT_CRASH;
		else
			*effect = signal_count_common(&seen.signal, &subject->signal) == subject->signal.len
					  ? EFFECT_NONE
					  : EFFECT_COVERAGE;
	}
	return true;
}

bool subject_try_step(struct subject *subject, size_t step, const struct prog *prog, enum effect *effect,
		      struct error *err)
{
	SCOPED(recipe_free) struct recipe changed = { 0 };

	recipe_copy(&changed, &subject->recipe, NULL);
	changed.steps[step].prog = prog;
	return subject_try(subject, &changed, false, effect, err);
}

bool subject_try_without(struct subject *subject, size_t step, struct recipe *fewer, enum effect *effect,
			 struct error *err)
{
	SCOPED(freep) bool *keep = xcalloc(subject->recipe.nsteps, sizeof(*keep));

	for (size_t i = 0; i < subject->recipe.nsteps; i++)
		keep[i] = i != step;
	recipe_copy(fewer, &subject->recipe, keep);
	return subject_try(subject, fewer, false, effect, err);
}

json_t *subject_describe(const struct subject *subject)
{
	return json_pack("{s:s, s:o, s:o, s:I}", "keep", subject->crash ? "crash" : "coverage", "crash",
			 json_text(subject->crash ? subject->crash->title : NULL), "coverage",
			 subject->crash ? json_null() : json_integer((json_int_t)subject->signal.len), "runs",
			 (json_int_t)probe_count_runs(subject->probe));
}
