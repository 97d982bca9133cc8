#include "prog/simplify.h"

#include "prog/input.h"

#include <string.h>

/* Each try costs a run, so long arrays and dense flags are not taken apart to the last piece. */
#define MAX_SINGLE_ELEMENTS 16
#define MAX_SINGLE_FLAGS 12
/* Cut everything, then a half, a quarter and an eighth. */
#define CUT_STEPS 4
#define PROPERTY_STEPS 3
/* An input is worked on in blocks of each power of two below 1 << BLOCK_SIZES, but in no more than so many. */
#define BLOCK_SIZES 18
#define MAX_REMOVED_BLOCKS 16
#define MAX_ZEROED_BLOCKS 128

enum outcome { CHANGED, UNCHANGED, NO_MORE_STEPS };

static bool reset_number(struct arg *arg)
{
	const struct type *type = arg->type;
	uint64_t simplest = 0;

	if (type->kind != TYPE_INT && type->kind != TYPE_FLAGS)
		return false;
	if (type->kind == TYPE_INT && type->integer.ranged &&
	    0 - type->integer.min > type->integer.max - type->integer.min)
		simplest = type->integer.min;
	if (!arg->value || arg->value == simplest)
		return false;
	arg->value = simplest;
	return true;
}

static enum outcome simplify_flags(struct arg *arg, unsigned step)
{
	unsigned nbits = __builtin_popcountll(arg->value);
	uint64_t rest = arg->value;

	if (!step)
		return reset_number(arg) ? CHANGED : UNCHANGED;
	if (nbits < 2 || nbits > MAX_SINGLE_FLAGS || step > nbits)
		return NO_MORE_STEPS;
	while (--step)
		rest &= rest - 1;
	arg->value &= ~(rest & (0 - rest));
	return CHANGED;
}

/* How much to cut from the end at this step. A cut that the step before would have made too is 0. */
static uint64_t cut_at_step(const struct type *type, uint64_t len, unsigned step)
{
	uint64_t min = type_min_len(type);

	return len > min ? (len - min) >> step : 0;
}

static enum outcome simplify_buffer(struct arg *arg, unsigned step)
{
	/* A name or a listed string that is cut is another name, not a simpler one. */
	if ((arg->data && arg->type->buffer.kind != BUFFER_BLOB) || arg->type->buffer.compressed || step > CUT_STEPS)
		return NO_MORE_STEPS;
	if (step < CUT_STEPS) {
		uint64_t cut = cut_at_step(arg->type, arg->len, step);

		arg->len -= cut;
		return cut ? CHANGED : UNCHANGED;
	}
	for (size_t i = 0; arg->data && i < arg->len; i++) {
		if (arg->data[i]) {
			memset(arg->data, 0, arg->len);
			return CHANGED;
		}
	}
	return NO_MORE_STEPS;
}

static enum outcome simplify_array(struct arg *arg, unsigned step)
{
	if (step < 2) {
		uint64_t cut = cut_at_step(arg->type, arg->nitems, step);

		if (!cut || (step && arg->nitems < 4))
			return UNCHANGED;
		arg_remove_items(arg, arg->nitems - cut, cut);
		return CHANGED;
	}
	if (arg->nitems < 2 || arg->nitems <= type_min_len(arg->type) ||
	    step - 2 >= MIN(arg->nitems, MAX_SINGLE_ELEMENTS))
		return NO_MORE_STEPS;
	arg_remove_items(arg, step - 2, 1);
	return CHANGED;
}

static enum outcome simplify_arg(struct arg *arg, unsigned step)
{
	switch (arg->type->kind) {
	case TYPE_INT:
		return !step && reset_number(arg) ? CHANGED : NO_MORE_STEPS;
	case TYPE_FLAGS:
		return simplify_flags(arg, step);
	case TYPE_LEN:
		if (step || !arg->pinned)
			return NO_MORE_STEPS;
		arg->pinned = false;
		return CHANGED;
	case TYPE_PTR:
		if (step || !arg->nitems || !arg->type->optional)
			return NO_MORE_STEPS;
		*arg = (struct arg){ .type = arg->type, .dir = arg->dir };
		return CHANGED;
	case TYPE_BUFFER:
		return simplify_buffer(arg, step);
	case TYPE_ARRAY:
		return simplify_array(arg, step);
	default:
		return NO_MORE_STEPS;
	}
}

static bool clear_property(struct call_props *props, unsigned step)
{
	struct call_props old = *props;

	if (step == 0)
		props->rerun = 0;
	else if (step == 1)
		props->async = false;
	else
		props->fail_nth = 0;
	return props->rerun != old.rerun || props->async != old.async || props->fail_nth != old.fail_nth;
}

/* First its properties go. Then all its numbers are reset at once, where that may save a few runs. */
static enum outcome simplify_call(struct call *call, unsigned step)
{
	size_t resettable = 0;
	struct walk walk;

	if (step < PROPERTY_STEPS)
		return clear_property(&call->props, step) ? CHANGED : UNCHANGED;
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		struct arg copy = *arg;

		resettable += reset_number(&copy);
	}
	if (step > PROPERTY_STEPS || resettable < 3)
		return NO_MORE_STEPS;
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk))
		reset_number(arg);
	return CHANGED;
}

/* First its end is cut off, then blocks are taken out, and then zeroed. Here way->arg counts passes and block sizes. */
static enum outcome simplify_bytes(struct arg *bytes, const struct simplification *way)
{
	enum { CUT, REMOVE, ZERO } pass = way->arg / BLOCK_SIZES;
	size_t block = 1U << (BLOCK_SIZES - 1 - way->arg % BLOCK_SIZES), at = way->step * block;
	size_t most_blocks = pass == CUT ? SIZE_MAX : pass == REMOVE ? MAX_REMOVED_BLOCKS : MAX_ZEROED_BLOCKS;

	if (block > bytes->len || bytes->len / block > most_blocks || (pass == CUT && at) ||
	    (pass == REMOVE ? at + block : at) >= bytes->len)
		return NO_MORE_STEPS;
	if (pass == ZERO) {
		size_t len = MIN(block, bytes->len - at);
		bool was_zero = !bytes->data[at] && !memcmp(bytes->data + at, bytes->data + at + 1, len - 1);

		memset(bytes->data + at, 0, len);
		return was_zero ? UNCHANGED : CHANGED;
	}
	bytes->len -= block;
	if (pass == REMOVE)
		memmove(bytes->data + at, bytes->data + at + block, bytes->len - at);
	return CHANGED;
}

static bool simplify_input(struct call *call, struct simplification *way)
{
	struct arg *bytes = arg_has_pointee(call->args) && !arg_is_squashed(call->args) ? call->args->items : NULL;

	while (bytes && way->arg < 3UL * BLOCK_SIZES) {
		enum outcome outcome = simplify_bytes(bytes, way);

		if (outcome == CHANGED)
			return true;
		way->step = outcome == UNCHANGED ? way->step + 1 : 0;
		way->arg += outcome == NO_MORE_STEPS;
	}
	return false;
}

static bool simplify_within(struct call *call, struct simplification *way)
{
	struct arg *arg = NULL;
	struct walk walk;

	walk_start(&walk, call);
	for (size_t i = 0; i < way->arg; i++)
		arg = walk_next(&walk);
	while (arg || !way->arg) {
		enum outcome outcome = arg ? simplify_arg(arg, way->step) : simplify_call(call, way->step);

		if (outcome == CHANGED)
			return true;
		way->step++;
		if (outcome == NO_MORE_STEPS) {
			way->arg++;
			way->step = 0;
			arg = walk_next(&walk);
		}
	}
	return false;
}

bool prog_simplify(struct prog *prog, struct simplification *way)
{
	while (way->call < prog->ncalls) {
		struct call *original = prog->calls[way->call];
		struct call *call = original->desc->no_minimize ? NULL : call_copy(prog, original);
		struct error err;

		if (!call || !(input_is_call(call->desc) ? simplify_input(call, way) : simplify_within(call, way))) {
			*way = (struct simplification){ .call = way->call + 1 };
			continue;
		}
		bool reshaped = call_settle(prog, call);

		prog->calls[way->call] = call;
		/* Zero is not always the safe value, nor the one that makes a call smaller. */
		if ((!call_is_harmful(call) || call_is_harmful(original)) &&
		    (!reshaped || prog_calls_within_limits(prog, &err) == prog->ncalls)) {
			prog_settle_vars(prog);
			return true;
		}
		prog->calls[way->call] = original;
		way->step++;
	}
	return false;
}
