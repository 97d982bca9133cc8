/* Takes away each call of an input, and changes each argument and byte of the calls that matter. */
#include "daemon/inspect/subject.h"

#include "daemon/fields.h"
#include "daemon/json.h"
#include "prog/vary.h"

#include <inttypes.h>

/* A buffer is told apart down to single bytes, or to so many parts. */
#define MAX_PARTS 256

static const char *const effect_names[] = { "none", "coverage", "crash" };

struct spot {
	struct subject *subject;
	size_t step;
	const struct variable *variable;
};

/* One value may do as well as the old one by chance, so both are tried. */
static bool try_values(const struct spot *spot, size_t offset, size_t len, enum effect *effect, struct error *err)
{
	const struct prog *prog = spot->subject->recipe.steps[spot->step].prog;

	*effect = EFFECT_NONE;
	for (int zero = 0; zero < 2 && *effect == EFFECT_NONE; zero++) {
		SCOPED(prog_freep) struct prog *varied = prog_vary(prog, spot->variable, offset, len, !zero);

		if (varied && !subject_try_step(spot->subject, spot->step, varied, effect, err))
			return false;
	}
	return true;
}

static void add_range(json_t *ranges, size_t offset, size_t len, enum effect effect)
{
	json_t *last = json_array_get(ranges, json_array_size(ranges) - 1);

	if (field_is(last, "effect", effect_names[effect]))
		json_object_set_new(last, "length", json_integer(field_integer(last, "length") + (json_int_t)len));
	else
		json_array_append_new(ranges, json_pack("{s:I, s:I, s:s}", "offset", (json_int_t)offset, "length",
							(json_int_t)len, "effect", effect_names[effect]));
}

/* For a buffer that matters as a whole. A range that does is halved, and one that does not is passed over whole. */
static bool try_bytes(const struct spot *spot, json_t *ranges, struct error *err)
{
	size_t total = spot->variable->nbytes, smallest = (total + MAX_PARTS - 1) / MAX_PARTS;
	enum effect effect;

	for (size_t offset = 0, len = (total + 1) / 2; offset < total;) {
		len = MIN(len, total - offset);
		if (!try_values(spot, offset, len, &effect, err))
			return false;
		if (effect != EFFECT_NONE && len > smallest) {
			len = (len + 1) / 2;
			continue;
		}
		add_range(ranges, offset, len, effect);
		offset += len;
		len *= effect == EFFECT_NONE ? 2 : 1;
	}
	return true;
}

static bool analyze_variable(const struct spot *spot, json_t *arguments, struct error *err)
{
	const struct variable *variable = spot->variable;
	bool is_number = !variable->nbytes && !variable->is_resource;
	json_auto_t *ranges = variable->nbytes ? json_array() : NULL;
	enum effect effect;

	if (!try_values(spot, 0, variable->nbytes, &effect, err))
		return false;
	json_array_append_new(arguments,
			      json_pack("{s:s, s:o, s:s, s:O?}", "name", variable->name, "value",
					is_number ? json_sprintf("0x%" PRIx64, variable->value) : json_null(), "effect",
					effect_names[effect], "bytes", ranges));
	if (ranges && effect == EFFECT_NONE)
		add_range(ranges, 0, variable->nbytes, effect);
	return !ranges || effect == EFFECT_NONE || try_bytes(spot, ranges, err);
}

static bool analyze_call(struct subject *subject, size_t step, size_t index, json_t *calls, struct error *err)
{
	const struct prog *prog = subject->recipe.steps[step].prog;
	SCOPED(prog_freep) struct prog *without = prog_clone(prog);
	SCOPED(recipe_free) struct recipe fewer = { 0 };
	json_auto_t *arguments = json_array();
	/* Without any call, nothing is left of the crash or the coverage. */
	enum effect effect = subject->crash ? EFFECT_CRASH : EFFECT_COVERAGE;
	size_t count;
	SCOPED(freep) struct variable *variables = prog_variables(prog, index, &count);

	prog_remove_call(without, index);
	if (prog_len(without) ? !subject_try_step(subject, step, without, &effect, err)
			      : subject->recipe.nsteps > 1 && !subject_try_without(subject, step, &fewer, &effect, err))
		return false;
	json_array_append_new(calls, json_pack("{s:I, s:I, s:s, s:s, s:O}", "program", (json_int_t)step, "index",
					       (json_int_t)index, "call", prog_call(prog, index)->name, "effect",
					       effect_names[effect], "arguments", arguments));
	for (size_t i = 0; effect != EFFECT_NONE && i < count; i++)
		if (!analyze_variable(&(struct spot){ subject, step, &variables[i] }, arguments, err))
			return false;
	return true;
}

/* Each call, argument and range is listed as soon as its effect is known, so work that is cut short gives those. */
json_t *subject_analyze(struct subject *subject, struct error *err)
{
	json_auto_t *calls = json_array();
	bool ended = true;

	if (!subject_study(subject, err))
		return NULL;
	for (size_t step = 0; step < subject->recipe.nsteps; step++)
		for (size_t i = 0; ended && i < prog_len(subject->recipe.steps[step].prog); i++)
			ended = analyze_call(subject, step, i, calls, err);
	json_t *result = subject_describe(subject);

	json_object_set(result, "calls", calls);
	json_set_text(result, "unfinished", ended ? NULL : err->text);
	return result;
}
