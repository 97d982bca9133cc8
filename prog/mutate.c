/* Mutations of a program's list of calls, and the choice among all mutations. */
#include "prog/gen.h"

#include <assert.h>

/* Programs stop growing here, give or take the makers of a last call's resources. */
#define ENOUGH_CALLS 30
#define MAX_SPLICED_CALLS 12
#define MIN_WALK 4
#define MAX_WALK 16
#define MAX_ATTEMPTS 32

struct mutation {
	struct prog *prog;
	const struct prog *donor;
	const struct prog_source *source;
	struct rng *rng;
	uint64_t aim;
	struct gen gen;
};

static struct gen *gen_at(struct mutation *mutation, size_t at)
{
	gen_start(&mutation->gen, mutation->prog, mutation->source, at);
	return &mutation->gen;
}

/* Below bound, the later the likelier: late calls find the most state. */
static size_t late_index(struct rng *rng, size_t bound)
{
	size_t first = rng_below(rng, bound), second = rng_below(rng, bound);

	return MAX(first, second);
}

/* One of the calls aimed at, half of the time; else a late index below bound. */
static size_t aimed_index(struct mutation *mutation, size_t bound)
{
	uint64_t aim = low_bits(mutation->aim, mutation->prog->ncalls);

	return aim && rng_one_in(mutation->rng, 2) ? gen_pick_bit(mutation->rng, aim)
						   : late_index(mutation->rng, bound);
}

static bool insert_calls(struct mutation *mutation)
{
	struct prog *prog = mutation->prog;

	if (prog->ncalls >= ENOUGH_CALLS)
		return false;

	struct gen *gen = gen_at(mutation, aimed_index(mutation, prog->ncalls + 1));

	if (!gen_next_call(gen))
		return false;
	while (prog->ncalls < ENOUGH_CALLS && gen_percent(gen, 30) && gen_next_call(gen))
		continue;
	return true;
}

static bool remove_call(struct mutation *mutation)
{
	struct prog *prog = mutation->prog;

	if (prog->ncalls < 2)
		return false;

	size_t index = rng_below(mutation->rng, prog->ncalls);

	/* Without it, the calls that use its resource fail their first check. */
	if (call_defines_variable(prog->calls[index]) && !rng_one_in(mutation->rng, 8))
		return false;
	prog_unlink_call(prog, index);
	return true;
}

static bool change_argument(struct mutation *mutation)
{
	if (!mutation->prog->ncalls)
		return false;

	size_t index = aimed_index(mutation, mutation->prog->ncalls);

	return gen_mutate_call(gen_at(mutation, index), mutation->prog->calls[index]);
}

/* The copy works on the same resources, at once or after other calls, and half of the time with one change. */
static bool duplicate_call(struct mutation *mutation)
{
	struct prog *prog = mutation->prog;

	if (!prog->ncalls || prog->ncalls >= ENOUGH_CALLS)
		return false;

	size_t index = rng_below(mutation->rng, prog->ncalls);
	size_t at = index + 1 + rng_below(mutation->rng, prog->ncalls - index);

	if (!call_table_has(mutation->source->table, prog->calls[index]->desc))
		return false;

	struct call *copy = call_repeat(prog, prog->calls[index]);

	prog_insert_call(prog, at, copy);
	if (rng_one_in(mutation->rng, 2))
		gen_mutate_call(gen_at(mutation, at), copy);
	return true;
}

/* Signal rewards no step towards a bug in the order of calls, so this takes many steps at once. */
static bool walk_resource(struct mutation *mutation)
{
	struct prog *prog = mutation->prog;
	size_t ncalls = prog->ncalls;
	const struct gen_resource *aimed = ncalls ? gen_at(mutation, aimed_index(mutation, ncalls) + 1)->latest : NULL;

	if (!aimed)
		return false;

	const uint16_t *def = aimed->def;
	uint64_t steps = MIN_WALK + rng_below(mutation->rng, MAX_WALK - MIN_WALK + 1);

	for (; steps && prog->ncalls < ENOUGH_CALLS; steps--) {
		struct gen *gen = gen_at(mutation, 1 + rng_below(mutation->rng, prog->ncalls));
		size_t i = 0;

		while (i < gen->nresources && gen->resources[i].def != def)
			i++;
		if (i < gen->nresources)
			gen_call_on(gen, &gen->resources[i]);
	}
	return prog->ncalls > ncalls;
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
	bool rewired = false;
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
			rewired = true;
		}
	}
	if (rewired)
		gen_settle_call(gen, call);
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
		if (call_table_has(mutation->source->table, donor->calls[i]->desc))
			spliced += graft_call(gen, donor->calls[i], renamed);
	return spliced;
}

static bool squash_argument(struct mutation *mutation)
{
	if (!mutation->prog->ncalls)
		return false;

	size_t index = aimed_index(mutation, mutation->prog->ncalls);

	return gen_squash_call(gen_at(mutation, index), mutation->prog->calls[index]);
}

static bool toggle_async(struct mutation *mutation)
{
	return gen_toggle_async(mutation->prog, mutation->rng);
}

static bool race_pair(struct mutation *mutation)
{
	struct prog *prog = mutation->prog;

	return prog->ncalls && gen_race_pair(prog, mutation->rng, aimed_index(mutation, prog->ncalls));
}

static bool race_self(struct mutation *mutation)
{
	struct prog *prog = mutation->prog;

	return prog->ncalls && gen_race_self(prog, mutation->rng, aimed_index(mutation, prog->ncalls));
}

static bool race_all(struct mutation *mutation)
{
	return gen_race_all(mutation->prog, mutation->rng);
}

const char *const mutation_names[MUTATION_KINDS] = {
	[MUTATE_ARGUMENT] = "argument",	  [MUTATE_INSERT] = "insert",	    [MUTATE_SPLICE] = "splice",
	[MUTATE_REMOVE] = "remove",	  [MUTATE_DUPLICATE] = "duplicate", [MUTATE_WALK] = "walk",
	[MUTATE_SQUASH] = "squash",	  [MUTATE_ASYNC] = "async",	    [MUTATE_RACE_PAIR] = "race-pair",
	[MUTATE_RACE_SELF] = "race-self", [MUTATE_RACE_ALL] = "race-all",
};

static const struct {
	bool (*apply)(struct mutation *mutation);
	unsigned percent; /* of prog_mutate()'s choices */
} mutations[MUTATION_KINDS] = {
	[MUTATE_ARGUMENT] = { change_argument, 45 }, [MUTATE_INSERT] = { insert_calls, 30 },
	[MUTATE_SPLICE] = { splice_calls, 8 },	     [MUTATE_REMOVE] = { remove_call, 8 },
	[MUTATE_DUPLICATE] = { duplicate_call, 7 },  [MUTATE_WALK] = { walk_resource, 0 },
	[MUTATE_SQUASH] = { squash_argument, 1 },    [MUTATE_ASYNC] = { toggle_async, 1 },
	[MUTATE_RACE_PAIR] = { race_pair, 0 },	     [MUTATE_RACE_SELF] = { race_self, 0 },
	[MUTATE_RACE_ALL] = { race_all, 0 },
};

static enum mutation_kind usual_kind(struct rng *rng)
{
	uint64_t roll = rng_below(rng, 100);
	enum mutation_kind kind = 0;

	for (; kind + 1 < MUTATION_KINDS && roll >= mutations[kind].percent; kind++)
		roll -= mutations[kind].percent;
	return kind;
}

/* One mutation of that kind, or with MUTATION_KINDS, one or more of the usual kinds. */
static bool mutate(struct prog *prog, const struct prog_source *source, enum mutation_kind only)
{
	SCOPED(prog_freep) struct prog *snapshot = source->donor == prog ? prog_clone(prog) : NULL;
	bool mixed = only == MUTATION_KINDS, changed = false;
	struct mutation mutation;
	unsigned attempts = mixed ? MAX_ATTEMPTS : MAX_ATTEMPTS / 4;

	assert(prog->sys == call_table_sys(source->table) && (!source->donor || source->donor->sys == prog->sys));
	mutation.prog = prog;
	mutation.donor = snapshot ? snapshot : source->donor;
	mutation.source = source;
	mutation.rng = source->rng;
	mutation.aim = source->aim;
	do {
		prog_renew_allowance(prog);
		for (bool done = false; attempts && !done; attempts--) {
			size_t ncalls = prog->ncalls;
			enum mutation_kind kind = mixed ? usual_kind(source->rng) : only;
			bool applied = !(mixed && source->kinds_off >> kind & 1) && mutations[kind].apply(&mutation);

			/* The bits of the aim no longer say which calls they meant. */
			if (prog->ncalls != ncalls)
				mutation.aim = 0;
			changed |= applied;
			done = applied && (!mixed || rng_below(source->rng, 100) < 55);
		}
		gen_finish(prog);
	} while (!prog->ncalls && attempts);
	return changed && prog->ncalls;
}

bool prog_mutate_as(struct prog *prog, const struct prog_source *source, enum mutation_kind kind)
{
	assert(kind < MUTATION_KINDS);
	return mutate(prog, source, kind);
}

void prog_mutate_from(struct prog *prog, const struct prog_source *source)
{
	mutate(prog, source, MUTATION_KINDS);
}

void prog_mutate(struct prog *prog, const struct call_table *table, struct rng *rng, const struct prog *donor)
{
	prog_mutate_from(prog, &(struct prog_source){ .table = table, .rng = rng, .donor = donor });
}
