/* Mutations that make calls run at the same time. */
#include "prog/depends.h"
#include "prog/gen.h"

/* The executor has few threads to spare. */
#define MAX_ASYNC_CALLS 3
#define MAX_CROWD_CALLS 6

static size_t count_async(const struct prog *prog)
{
	size_t count = 0;

	for (size_t i = 0; i < prog->ncalls; i++)
		count += prog->calls[i]->props.async;
	return count;
}

bool gen_toggle_async(struct prog *prog, struct rng *rng)
{
	if (prog->ncalls < 2)
		return false;

	/* The last call has nothing to overlap with, and a resource must be there before its users run. */
	struct call *call = prog->calls[rng_below(rng, prog->ncalls - 1)];

	if (!call->props.async && (count_async(prog) >= MAX_ASYNC_CALLS || call_defines_variable(call)))
		return false;
	call->props.async = !call->props.async;
	return true;
}

/* Puts an async copy of `racer` just before the call at index. Both repeat, since one try seldom hits a window. */
static bool race_with(struct prog *prog, struct rng *rng, const struct call *racer, size_t index)
{
	if (prog->ncalls == WIRE_MAX_CALLS || count_async(prog) >= MAX_ASYNC_CALLS)
		return false;

	struct call *copy = call_repeat(prog, racer), *call = prog->calls[index];
	uint32_t rerun = rng_one_in(rng, 4) ? 0 : 8U << rng_below(rng, 4);

	copy->props = (struct call_props){ .async = true, .rerun = rerun };
	call->props = (struct call_props){ .rerun = rerun };
	prog_insert_call(prog, index, copy);
	return true;
}

bool gen_race_pair(struct prog *prog, struct rng *rng, size_t index)
{
	uint64_t others = prog_relatives_of(prog, index) & ~(1ULL << index), plain = 0;

	for (size_t i = 0; i < index; i++)
		if (!call_defines_variable(prog->calls[i]))
			plain |= 1ULL << i;
	if (others & plain && !rng_one_in(rng, 8))
		others &= plain;
	if (!others)
		return false;

	size_t other = gen_pick_bit(rng, others);

	if (!race_with(prog, rng, prog->calls[other], index))
		return false;
	/* What works only once, such as closing, must not have happened before the race. */
	if (plain >> other & 1 && rng_one_in(rng, 2))
		prog_unlink_call(prog, other);
	return true;
}

bool gen_race_self(struct prog *prog, struct rng *rng, size_t index)
{
	return race_with(prog, rng, prog->calls[index], index);
}

static bool uses_variable(const struct call *call)
{
	struct walk walk;

	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk))
		if (arg->use)
			return true;
	return false;
}

bool gen_race_all(struct prog *prog, struct rng *rng)
{
	size_t room = MIN(WIRE_MAX_CALLS - prog->ncalls, MAX_CROWD_CALLS);
	uint64_t users = 0;

	for (size_t i = 0; i < prog->ncalls; i++)
		if (uses_variable(prog->calls[i]))
			users |= 1ULL << i;
	if (room < 2 || __builtin_popcountll(users) < 2 || count_async(prog) >= MAX_ASYNC_CALLS)
		return false;
	for (; users && room; room--) {
		size_t index = gen_pick_bit(rng, users);
		struct call *copy = call_repeat(prog, prog->calls[index]);

		users &= ~(1ULL << index);
		copy->props.async = users && room > 1;
		prog_insert_call(prog, prog->ncalls, copy);
	}
	return true;
}
