/* New calls, and where their resources come from. */
#include "prog/gen.h"

#include <string.h>
#include <sys/mman.h>

/* The longest chain of calls that is inserted to make one resource. */
#define MAX_MAKING 5
/* A call that is too large for the wire costs an attempt; descriptions may hold nothing else. */
#define MAX_ATTEMPTS 16

static void add_sample(struct gen_samples *samples, const struct arg *arg)
{
	samples->args[samples->seen++ % GEN_MAX_SAMPLES] = arg;
}

static void add_resource(struct gen *gen, const struct type *type, uint16_t *def)
{
	/* When full, the newest still gets in: a call may be waiting for it. */
	gen->nresources = MIN(gen->nresources + 1, GEN_MAX_RESOURCES);
	gen->resources[gen->nresources - 1].kind = type->resource;
	gen->resources[gen->nresources - 1].def = def;
}

static const struct gen_resource *find_variable(const struct gen *gen, unsigned var)
{
	for (size_t i = gen->nresources; i--;)
		if (*gen->resources[i].def == var)
			return &gen->resources[i];
	return NULL;
}

static void learn_call(struct gen *gen, struct call *call)
{
	size_t known = gen->nresources;
	unsigned first_use = 0;
	struct walk walk;

	if (call->desc->result)
		add_resource(gen, call->desc->result, &call->def);
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		const struct type *type = arg->type;

		if (!first_use)
			first_use = arg->use;
		if (type->kind == TYPE_RESOURCE && arg->dir & DIR_OUT && !type->format &&
		    type->resource != &any_resource)
			add_resource(gen, type, &arg->def);
		else if (type->kind == TYPE_INT && arg->value)
			add_sample(&gen->integers, arg);
		else if (type->kind == TYPE_VMA && arg->pages)
			add_sample(&gen->mappings, arg);
		else if (type->kind == TYPE_BUFFER && type->buffer.kind == BUFFER_FILENAME && arg->data)
			add_sample(&gen->file_names, arg);
	}
	if (gen->nresources > known)
		gen->latest = &gen->resources[known + rng_below(gen->rng, gen->nresources - known)];
	else if (first_use)
		gen->latest = find_variable(gen, first_use);
}

void gen_start(struct gen *gen, struct prog *prog, const struct prog_source *source, size_t at)
{
	/* Field by field: the arrays are large, and this runs for every mutation. */
	gen->prog = prog;
	gen->table = source->table;
	gen->bias = source->bias;
	gen->rng = source->rng;
	gen->at = at;
	gen->nresources = gen->integers.seen = gen->file_names.seen = gen->mappings.seen = 0;
	gen->latest = gen->wanted = NULL;
	gen->making = gen->pointers = 0;
	gen->nargs = 0;
	for (size_t i = 0; i < at; i++)
		learn_call(gen, prog->calls[i]);
}

bool gen_insert(struct gen *gen, struct call *call)
{
	if (gen->prog->ncalls == WIRE_MAX_CALLS)
		return false;
	prog_insert_call(gen->prog, gen->at++, call);
	learn_call(gen, call);
	return true;
}

/* The data area is mapped already, so without MAP_FIXED a mapping lands where no later call of the program looks. */
static void fix_mapping(struct gen *gen, struct call *call)
{
	struct arg *args = call->args;

	if (call->desc->nargs > 3 && args[0].type->kind == TYPE_VMA && args[0].pages &&
	    (args[3].type->kind == TYPE_FLAGS || args[3].type->kind == TYPE_INT) &&
	    strcmp(call->desc->base_name, "mmap") == 0 && !gen_mistake(gen, 16))
		args[3].value |= MAP_FIXED;
}

static bool make_call(struct gen *gen, const struct syscall *desc)
{
	struct call *call = call_new(gen->prog, desc);

	gen->pointers = 0;
	gen->nargs = 0;
	for (size_t i = 0; i < desc->nargs; i++)
		if (!gen_arg(gen, &call->args[i], 0))
			return false;
	fix_mapping(gen, call);
	gen_settle_call(gen, call);
	return gen_insert(gen, call);
}

/* One of the resources from index `from` on that is a `kind`, the later the likelier; or NULL. */
static const struct gen_resource *find_fitting(struct gen *gen, const struct resource *kind, size_t from)
{
	const struct gen_resource *chosen = NULL;
	uint64_t count = 0, total = 0;

	for (size_t i = from; i < gen->nresources; i++) {
		if (!resource_is_a(gen->resources[i].kind, kind))
			continue;
		total += ++count;
		if (rng_below(gen->rng, total) < count)
			chosen = &gen->resources[i];
	}
	return chosen;
}

static size_t count_missing_inputs(struct gen *gen, const struct syscall *call)
{
	size_t missing = 0;

	for (size_t i = 0; i < call->ninputs; i++)
		missing += !find_fitting(gen, call->inputs[i], 0);
	return missing;
}

/* The longer the chain is already, the harder this looks for a maker that needs nothing more. */
static const struct syscall *pick_maker(struct gen *gen, const struct resource *kind)
{
	const struct syscall *best = NULL;
	size_t fewest = SIZE_MAX;

	for (unsigned tries = 3 + 4 * gen->making; tries && fewest; tries--) {
		const struct syscall *maker = call_table_maker(gen->table, gen->rng, kind);
		size_t missing = maker ? count_missing_inputs(gen, maker) : SIZE_MAX;

		if (missing < fewest) {
			best = maker;
			fewest = missing;
		}
	}
	return best;
}

static const struct gen_resource *make_resource(struct gen *gen, const struct resource *kind)
{
	/* The maker and every call that waits for it need room. */
	if (gen->making == MAX_MAKING || gen->prog->ncalls + gen->making + 2 > WIRE_MAX_CALLS)
		return NULL;

	const struct syscall *maker = pick_maker(gen, kind);
	const struct gen_resource *wanted = gen->wanted;
	size_t known = MIN(gen->nresources, GEN_MAX_RESOURCES - 1), nargs = gen->nargs;
	unsigned pointers = gen->pointers;

	if (!maker)
		return NULL;
	gen->wanted = NULL;
	gen->making++;
	bool made = make_call(gen, maker);

	gen->making--;
	gen->wanted = wanted;
	gen->pointers = pointers;
	gen->nargs = nargs;
	/* What the maker itself gave comes after what was made for it. */
	if (made && gen->latest && resource_is_a(gen->latest->kind, kind))
		return gen->latest;
	return made ? find_fitting(gen, kind, known) : NULL;
}

static const struct resource *root_of(const struct resource *kind)
{
	while (kind->parent)
		kind = kind->parent;
	return kind;
}

/* Special values that a kind adds to its parent's, such as AT_FDCWD, are valid ones. Inherited ones seldom are. */
static size_t count_own_values(const struct resource *kind)
{
	return kind->parent ? kind->nvalues - kind->parent->nvalues : 0;
}

static uint64_t special_value(struct gen *gen, const struct resource *kind)
{
	size_t own = count_own_values(kind);

	if (own && !gen_mistake(gen, 16))
		return kind->values[kind->nvalues - 1 - rng_below(gen->rng, own)];
	return kind->values[gen_percent(gen, 60) ? 0 : rng_below(gen->rng, kind->nvalues)];
}

/* NULL stands for a special value. */
static const struct gen_resource *choose_resource(struct gen *gen, const struct type *type)
{
	const struct resource *kind = type->resource;
	const struct gen_resource *found = gen->wanted;

	if (kind == &any_resource)
		return gen->nresources && gen_percent(gen, 90) ? &gen->resources[rng_below(gen->rng, gen->nresources)]
							       : NULL;
	if (found && resource_is_a(found->kind, kind)) {
		gen->wanted = NULL;
		return found;
	}
	if (gen_mistake(gen, 50))
		return gen_percent(gen, 50) ? find_fitting(gen, root_of(kind), 0) : NULL;
	found = find_fitting(gen, kind, 0);
	if ((type->optional || count_own_values(kind)) && gen_percent(gen, found ? 35 : 70))
		return NULL;
	/* A call with long arrays of resources would otherwise bring a crowd of makers. */
	if (found && (gen->making || gen->nargs > 16 || gen_percent(gen, 90)))
		return found;

	const struct gen_resource *made = make_resource(gen, kind);

	return made ? made : found;
}

void gen_resource(struct gen *gen, struct arg *arg)
{
	const struct gen_resource *source = choose_resource(gen, arg->type);

	if (source && !*source->def && gen->prog->nvars < PROG_MAX_VARS)
		*source->def = ++gen->prog->nvars;
	arg->use = source ? *source->def : 0;
	arg->div = 0;
	arg->value = arg->use ? 0 : special_value(gen, arg->type->resource);
}

static bool make_picked(struct gen *gen, const struct syscall *desc)
{
	bool made = desc && gen->prog->ncalls < WIRE_MAX_CALLS && make_call(gen, desc);

	gen->wanted = NULL;
	return made;
}

bool gen_next_call(struct gen *gen)
{
	return make_picked(gen, gen_pick_call(gen));
}

bool gen_call_on(struct gen *gen, const struct gen_resource *resource)
{
	gen->wanted = resource;
	return make_picked(gen, call_table_own_user(gen->table, gen->rng, resource->kind));
}

struct prog *prog_generate_from(const struct prog_source *source, size_t ncalls)
{
	struct prog *prog = prog_new(call_table_sys(source->table));
	struct gen gen;

	ncalls = MIN(ncalls, WIRE_MAX_CALLS);
	for (unsigned attempt = 0; attempt < MAX_ATTEMPTS && prog->ncalls < ncalls; attempt++) {
		prog_renew_allowance(prog);
		gen_start(&gen, prog, source, prog->ncalls);
		while (prog->ncalls < ncalls && gen_next_call(&gen))
			continue;
		gen_finish(prog);
	}
	return prog;
}

struct prog *prog_generate(const struct call_table *table, struct rng *rng, size_t ncalls)
{
	return prog_generate_from(&(struct prog_source){ .table = table, .rng = rng }, ncalls);
}

struct prog *prog_generate_for(const struct prog_source *source, const struct syscall *call)
{
	struct prog *prog = prog_new(call_table_sys(source->table));
	struct gen gen;

	gen_start(&gen, prog, source, 0);
	gen.making = 1;
	if (make_call(&gen, call)) {
		const struct call *last = prog->calls[prog->ncalls - 1];

		gen_finish(prog);
		if (prog->ncalls && prog->calls[prog->ncalls - 1] == last)
			return prog;
	}
	prog_free(prog);
	return NULL;
}
