/* Drops the programs, calls and arguments that an input does not need. */
#include "daemon/inspect/subject.h"

#include "daemon/json.h"
#include "prog/minimize.h"

static bool drop_steps(struct subject *subject, struct error *err)
{
	SCOPED(recipe_free) struct recipe fewer = { 0 };

	for (size_t step = subject->recipe.nsteps; step-- && subject->recipe.nsteps > 1;) {
		enum effect effect;

		if (!subject_try_without(subject, step, &fewer, &effect, err))
			return false;
		if (effect == EFFECT_NONE)
			recipe_copy(&subject->recipe, &fewer, NULL);
	}
	return true;
}

static bool shrink_step(struct subject *subject, size_t step, struct error *err)
{
	const struct prog **prog = &subject->recipe.steps[step].prog;
	SCOPED(minimizer_freep)
	struct minimizer *minimizer = minimizer_new(*prog, MINIMIZE_ANY_CALL, MINIMIZE_ARGUMENTS);
	enum effect effect;
	bool ok = true;
	size_t kept;

	for (const struct prog *candidate; (candidate = minimizer_candidate(minimizer, &kept)) &&
					   (ok = subject_try_step(subject, step, candidate, &effect, err));)
		minimizer_answer(minimizer, effect == EFFECT_NONE);
	*prog = pool_add(&subject->pool, prog_clone(minimizer_best(minimizer, &kept)));
	return ok;
}

static json_int_t count_calls(const struct recipe *recipe)
{
	size_t calls = 0;

	for (size_t i = 0; i < recipe->nsteps; i++)
		calls += prog_len(recipe->steps[i].prog);
	return (json_int_t)calls;
}

/* Work that is cut short still gives what it has. */
json_t *subject_minimize(struct subject *subject, struct error *err)
{
	json_int_t calls_before = count_calls(&subject->recipe);
	SCOPED(buf_free) struct buf text = { 0 };
	enum effect effect = EFFECT_CRASH;

	if (!subject_study(subject, err))
		return NULL;
	bool ended = drop_steps(subject, err);

	for (size_t step = 0; ended && step < subject->recipe.nsteps; step++)
		ended = shrink_step(subject, step, err);
	ended = ended && subject_try(subject, &subject->recipe, true, &effect, err);
	recipe_format(&subject->recipe, &text);

	json_t *result = subject_describe(subject);

	json_object_update_new(result, json_pack("{s:s, s:I, s:I, s:b, s:o}", "program", buf_str(&text), "calls_before",
						 calls_before, "calls", count_calls(&subject->recipe), "confirmed",
						 ended && effect == EFFECT_NONE, "unfinished",
						 json_text(ended ? NULL : err->text)));
	return result;
}
