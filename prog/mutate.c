/* Mutations of a program's list of calls, and the choice among all mutations. */
#include "prog/gen.h"

#include <assert.h>

/* Programs stop growing here, give or take the makers of a last call's resources. */
#define ENOUGH_CALLS 30
#define MAX_SPLICED_CALLS 12
#define MAX_ATTEMPTS 32
/* The executor has few threads to spare. */
#define MAX_ASYNC_CALLS 3

struct mutation {
	struct prog *prog;
	const struct prog *donor;
	const struct call_table *table;
	struct rng *rng;
	struct gen gen;
};

static struct gen *gen_at(struct mutation *mutation, size_t at)
{
	gen_start(&mutation->gen, mutation->prog, mutation->table, mutation->rng, at);
	return &mutation->gen;
}

/* Below bound, the later the likelier: late calls find the most state. */
static size_t late_index(struct rng *rng, size_t bound)
{
	size_t first = rng_below(rng, bound), second = rng_below(rng, bound);

	return MAX(first, second);
}

static bool insert_calls(struct mutation *mutation)
{
	struct prog *prog = mutation->prog;

	if (prog->ncalls >= ENOUGH_CALLS)
		return false;

	struct gen *gen = gen_at(mutation, late_index(mutation->rng, prog->ncalls + 1));

	if (!gen_next_call(gen))
		return false;
	while (prog->ncalls < ENOUGH_CALLS && gen_percent(gen, 30) && gen_next_call(gen))
		continue;
	return true;
}

static bool defines_variable(const struct call *call)
{
	struct walk walk;

	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk))
		if (arg->def)
			return true;
	return call->def;
}

static bool remove_call(struct mutation *mutation)
{
	struct prog *prog = mutation->prog;

	if (prog->ncalls < 2)
		return false;

	size_t index = rng_below(mutation->rng, prog->ncalls);

	/* Without it, the calls that use its resource fail their first check. */
	if (defines_variable(prog->calls[index]) && !rng_one_in(mutation->rng, 8))
		return false;
	prog_unlink_call(prog, index);
	return true;
}

static bool change_argument(struct mutation *mutation)
{
	if (!mutation->prog->ncalls)
		return false;

	size_t index = late_index(mutation->rng, mutation->prog->ncalls);

	return gen_mutate_call(gen_at(mutation, index), mutation->prog->calls[index]);
}

/* The copy works on the same resources, at once or after other calls, and half of the time with one change. */
static bool duplicate_call(struct mutation *mutation)
{
	struct prog *prog = mutation->prog;
	struct walk walk;

	if (!prog->ncalls || prog->ncalls >= ENOUGH_CALLS)
		return false;

	size_t index = rng_below(mutation->rng, prog->ncalls);
	size_t at = index + 1 + rng_below(mutation->rng, prog->ncalls - index);

	if (!call_table_has(mutation->table, prog->calls[index]->desc))
		return false;

	struct call *copy = call_copy(prog, prog->calls[index]);

	copy->def = 0;
	copy->props = (struct call_props){ 0 };
	for (struct arg *arg = walk_first(&walk, copy); arg; arg = walk_next(&walk))
		arg->def = 0;
	prog_insert_call(prog, at, copy);
	if (rng_one_in(mutation->rng, 2))
		gen_mutate_call(gen_at(mutation, at), copy);
	return true;
}

static void rename_definition(struct prog *prog, uint16_t *def, uint16_t *renamed)
{
	if (*def) {
		renamed[*def] = prog->nvars < PROG_MAX_VARS ? ++prog->nvars : 0;
		*def = renamed[*def];
	}
}

/* What the donor made outside the spliced calls is replaced with a resource of the receiving program. */
static bool graft_call(struct gen *gen, const struct call *original, uint16_t *renamed)
{
	struct call *call = call_copy(gen->prog, original);
	struct walk walk;

	call->props = (struct call_props){ 0 };
	rename_definition(gen->prog, &call->def, renamed);
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		unsigned use = arg->use;

		rename_definition(gen->prog, &arg->def, renamed);
		if (use && renamed[use]) {
			arg->use = renamed[use];
		} else if (use) {
			gen_resource(gen, arg);
			renamed[use] = arg->use;
		}
	}
	return gen_insert(gen, call);
}

static bool splice_calls(struct mutation *mutation)
{
	const struct prog *donor = mutation->donor;
	struct prog *prog = mutation->prog;
	uint16_t renamed[WIRE_MAX_SLOTS + 1] = { 0 };
	size_t spliced = 0;

	if (!donor || !donor->ncalls || prog->ncalls >= ENOUGH_CALLS)
		return false;

	/* A whole program brings its own resources; a tail acts on those of this one. */
	size_t first = rng_one_in(mutation->rng, 2) ? 0 : rng_below(mutation->rng, donor->ncalls);
	struct gen *gen = gen_at(mutation, late_index(mutation->rng, prog->ncalls + 1));

	for (size_t i = first; i < donor->ncalls && spliced < MAX_SPLICED_CALLS && prog->ncalls < ENOUGH_CALLS; i++)
		if (call_table_has(mutation->table, donor->calls[i]->desc))
			spliced += graft_call(gen, donor->calls[i], renamed);
	return spliced;
}

static bool toggle_async(struct mutation *mutation)
{
	struct prog *prog = mutation->prog;
	size_t nasync = 0;

	if (prog->ncalls < 2)
		return false;

	/* The last call has nothing to overlap with, and a resource must be there before its users run. */
	struct call *call = prog->calls[rng_below(mutation->rng, prog->ncalls - 1)];

	for (size_t i = 0; i < prog->ncalls; i++)
		nasync += prog->calls[i]->props.async;
	if (!call->props.async && (nasync >= MAX_ASYNC_CALLS || defines_variable(call)))
		return false;
	call->props.async = !call->props.async;
	return true;
}

static const struct {
	bool (*apply)(struct mutation *mutation);
	unsigned percent;
} mutations[] = {
	{ change_argument, 46 }, { insert_calls, 30 },	{ splice_calls, 8 },
	{ remove_call, 8 },	 { duplicate_call, 7 }, { toggle_async, 1 },
};

static bool mutate_once(struct mutation *mutation)
{
	uint64_t roll = rng_below(mutation->rng, 100);
	size_t i = 0;

	for (; i + 1 < ARRAY_LEN(mutations) && roll >= mutations[i].percent; i++)
		roll -= mutations[i].percent;
	return mutations[i].apply(mutation);
}

void prog_mutate(struct prog *prog, const struct call_table *table, struct rng *rng, const struct prog *donor)
{
	SCOPED(prog_freep) struct prog *snapshot = donor == prog ? prog_clone(prog) : NULL;
	struct mutation mutation;
	unsigned attempts = 0;

	assert(prog->sys == call_table_sys(table) && (!donor || donor->sys == prog->sys));
	mutation.prog = prog;
	mutation.donor = snapshot ? snapshot : donor;
	mutation.table = table;
	mutation.rng = rng;
	do {
		prog_renew_allowance(prog);
		while (attempts++ < MAX_ATTEMPTS && !(mutate_once(&mutation) && rng_below(rng, 100) < 55))
			continue;
		prog_settle(prog);
	} while (!prog->ncalls && attempts < MAX_ATTEMPTS);
}
