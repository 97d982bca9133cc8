/* A program as a list of calls. */
#include "prog/tree.h"

#include <assert.h>
#include <string.h>

/* Several times what a program within the limits needs, since building one leaves dead nodes behind. */
#define ALLOWANCE_BYTES (16U << 20)

struct prog *prog_new(const struct sys *sys)
{
	struct arena arena = { 0 };
	struct prog *prog = arena_array(&arena, 1, sizeof(*prog));

	prog->arena = arena;
	prog->sys = sys;
	prog_renew_allowance(prog);
	return prog;
}

void prog_free(struct prog *prog)
{
	if (prog)
		arena_free(&prog->arena);
}

void prog_renew_allowance(struct prog *prog)
{
	prog->allowance = ALLOWANCE_BYTES;
}

void *prog_alloc(struct prog *prog, uint64_t count, size_t size)
{
	if (count > ALLOWANCE_BYTES || count * size > prog->allowance)
		return NULL;
	prog->allowance -= count * size;
	return arena_array(&prog->arena, count, size);
}

struct call *call_new(struct prog *prog, const struct syscall *desc)
{
	struct call *call = arena_array(&prog->arena, 1, sizeof(*call));

	call->desc = desc;
	call->args = arena_array(&prog->arena, desc->nargs, sizeof(*call->args));
	for (size_t i = 0; i < desc->nargs; i++)
		call->args[i] = (struct arg){ .type = desc->args[i].type, .dir = DIR_IN };
	return call;
}

struct call *call_copy(struct prog *prog, const struct call *call)
{
	struct call *copy = arena_memdup(&prog->arena, call, sizeof(*call));

	copy->args = arena_memdup(&prog->arena, call->args, call->desc->nargs * sizeof(*call->args));
	for (size_t i = 0; i < call->desc->nargs; i++)
		arg_unshare(prog, &copy->args[i]);
	return copy;
}

struct call *call_repeat(struct prog *prog, const struct call *call)
{
	struct call *copy = call_copy(prog, call);
	struct walk walk;

	copy->def = 0;
	copy->props = (struct call_props){ 0 };
	for (struct arg *arg = walk_first(&walk, copy); arg; arg = walk_next(&walk))
		arg->def = 0;
	return copy;
}

bool call_defines_variable(const struct call *call)
{
	struct walk walk;

	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk))
		if (arg->def)
			return true;
	return call->def;
}

static struct prog *copy_calls(const struct prog *prog, uint64_t calls)
{
	struct prog *copy = prog_new(prog->sys);

	copy->nvars = prog->nvars;
	for (size_t i = 0; i < prog->ncalls; i++)
		if (calls >> i & 1)
			copy->calls[copy->ncalls++] = call_copy(copy, prog->calls[i]);
	return copy;
}

struct prog *prog_clone(const struct prog *prog)
{
	return copy_calls(prog, UINT64_MAX);
}

struct prog *prog_select(const struct prog *prog, uint64_t calls)
{
	struct prog *copy = copy_calls(prog, calls);

	prog_settle_vars(copy);
	return copy;
}

size_t prog_len(const struct prog *prog)
{
	return prog->ncalls;
}

const struct syscall *prog_call(const struct prog *prog, size_t index)
{
	assert(index < prog->ncalls);
	return prog->calls[index]->desc;
}

struct call_props prog_props(const struct prog *prog, size_t index)
{
	assert(index < prog->ncalls);
	return prog->calls[index]->props;
}

void prog_set_props(struct prog *prog, size_t index, struct call_props props)
{
	assert(index < prog->ncalls);
	prog->calls[index]->props = props;
}

void prog_insert_call(struct prog *prog, size_t index, struct call *call)
{
	assert(index <= prog->ncalls && prog->ncalls < WIRE_MAX_CALLS);
	memmove(prog->calls + index + 1, prog->calls + index, (prog->ncalls - index) * sizeof(*prog->calls));
	prog->calls[index] = call;
	prog->ncalls++;
}

void prog_unlink_call(struct prog *prog, size_t index)
{
	assert(index < prog->ncalls);
	prog->ncalls--;
	memmove(prog->calls + index, prog->calls + index + 1, (prog->ncalls - index) * sizeof(*prog->calls));
}

void prog_remove_call(struct prog *prog, size_t index)
{
	prog_unlink_call(prog, index);
	prog_settle_vars(prog);
}

static uint64_t data_end(const struct prog *prog)
{
	struct walk walk;
	uint64_t end = 0;

	for (size_t i = 0; i < prog->ncalls; i++)
		for (struct arg *arg = walk_first(&walk, prog->calls[i]); arg; arg = walk_next(&walk))
			if (arg_has_pointee(arg))
				end = MAX(end, arg->address + arg_size(arg->items));
	return end;
}

/*
 * How far to move tail's pointees so that they lie on fresh memory, as they do when it runs alone.
 * Whole pages keep their alignment. They stay put where they might leave or meet a mapping.
 */
static uint64_t data_shift(const struct prog *head, const struct prog *tail)
{
	uint64_t shift = round_up(data_end(head), WIRE_PAGE_SIZE), end = shift + data_end(tail);
	struct walk walk;

	for (size_t i = 0; i < tail->ncalls; i++)
		for (struct arg *arg = walk_first(&walk, tail->calls[i]); arg; arg = walk_next(&walk))
			if (arg->type->kind == TYPE_VMA && arg->pages && arg->address < end)
				return 0;
	return end <= WIRE_DATA_SIZE / 2 ? shift : 0;
}

static void shift_call(struct call *call, unsigned vars, uint64_t bytes)
{
	struct walk walk;

	if (call->def)
		call->def += vars;
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		if (arg->def)
			arg->def += vars;
		if (arg->use)
			arg->use += vars;
		if (arg_has_pointee(arg))
			arg->address += bytes;
	}
}

bool prog_append(struct prog *prog, const struct prog *tail)
{
	size_t head_calls = prog->ncalls, tail_calls = tail->ncalls;
	uint64_t shift = data_shift(prog, tail);
	unsigned head_vars = prog->nvars;
	struct error err;

	assert(prog->sys == tail->sys);
	if (head_calls + tail_calls > WIRE_MAX_CALLS)
		return false;
	for (size_t i = 0; i < tail_calls; i++) {
		struct call *call = call_copy(prog, tail->calls[i]);

		shift_call(call, head_vars, shift);
		prog->calls[prog->ncalls++] = call;
	}
	prog->nvars += tail->nvars;
	if (prog_calls_within_limits(prog, &err) == prog->ncalls)
		return true;
	prog->ncalls = head_calls;
	prog->nvars = head_vars;
	return false;
}

static uint64_t place_within(uint64_t place, uint64_t step)
{
	struct rng mixer = { place + step };

	return rng_next(&mixer);
}

static void visit_arg(const struct arg *arg, uint64_t place, void (*visit)(void *, uint64_t, uint64_t), void *ctx)
{
	enum type_kind kind = arg->type->kind;

	if (arg->dir & DIR_IN && (kind == TYPE_INT || kind == TYPE_FLAGS || kind == TYPE_UNION || kind == TYPE_BUFFER))
		visit(ctx, place, arg->value);
	for (size_t i = 0; i < arg->nitems; i++) {
		/* The elements of an array are all one field. */
		uint64_t step = kind == TYPE_STRUCT ? i : kind == TYPE_UNION ? arg->option : 0;

		visit_arg(&arg->items[i], place_within(place, step), visit, ctx);
	}
}

void prog_visit_values(const struct prog *prog, size_t index, void (*visit)(void *ctx, uint64_t place, uint64_t value),
		       void *ctx)
{
	for (size_t i = 0; i < prog_call(prog, index)->nargs; i++)
		visit_arg(&prog->calls[index]->args[i], place_within(0, i), visit, ctx);
}
