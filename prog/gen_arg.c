/* New argument trees. */
#include "prog/gen.h"

/* Past the first three bounds a call gets nothing optional; past the others, no more pointees. */
#define FRUGAL_POINTERS 4
#define FRUGAL_ARGS 150
#define FRUGAL_DEPTH 28
#define MAX_POINTERS 8
#define MAX_CALL_ARGS 4000

/* Mappings crowd into these pages of the data area's upper half, so that calls meet each other's. */
#define AREA_PAGES (WIRE_DATA_SIZE / WIRE_PAGE_SIZE)
#define WINDOW_FIRST_PAGE (AREA_PAGES * 3 / 4)
#define WINDOW_PAGES 16

const struct arg *gen_sample(struct gen *gen, const struct gen_samples *samples)
{
	return samples->seen ? samples->args[rng_below(gen->rng, MIN(samples->seen, GEN_MAX_SAMPLES))] : NULL;
}

static bool is_frugal(const struct gen *gen, unsigned depth)
{
	return gen->pointers >= FRUGAL_POINTERS || gen->nargs >= FRUGAL_ARGS || depth >= FRUGAL_DEPTH;
}

uint64_t gen_special_pointer(struct gen *gen)
{
	return gen_percent(gen, 70) ? 0 : UINT64_MAX;
}

static void gen_vma(struct gen *gen, struct arg *arg)
{
	const struct type *type = arg->type;
	const struct arg *earlier = gen_percent(gen, 65) ? gen_sample(gen, &gen->mappings) : NULL;
	uint64_t pages = 1 + gen_skewed(gen->rng, gen_percent(gen, 95) ? 4 : 64);
	uint64_t first = WINDOW_FIRST_PAGE + rng_below(gen->rng, WINDOW_PAGES);

	if (type->optional ? gen_percent(gen, 15) : gen_mistake(gen, 200))
		return;
	if (earlier) {
		/* All of it, or a part, which splits it. */
		uint64_t skipped = gen_percent(gen, 60) ? 0 : rng_below(gen->rng, earlier->pages);

		first = earlier->address / WIRE_PAGE_SIZE + skipped;
		pages = earlier->pages - skipped;
		if (gen_percent(gen, 25))
			pages = 1 + rng_below(gen->rng, pages);
	} else if (gen_mistake(gen, 200)) {
		first = rng_below(gen->rng, AREA_PAGES);
	}
	if (type->vma.max_pages && (pages < type->vma.min_pages || pages > type->vma.max_pages))
		pages = type->vma.min_pages + gen_skewed(gen->rng, type->vma.max_pages - type->vma.min_pages + 1);
	arg->pages = MIN(MAX(pages, 1), AREA_PAGES);
	arg->address = MIN(first, AREA_PAGES - arg->pages) * WIRE_PAGE_SIZE;
}

static bool gen_pointer(struct gen *gen, struct arg *arg, unsigned depth)
{
	if (gen->pointers >= MAX_POINTERS || gen->nargs >= MAX_CALL_ARGS)
		return true;
	if (arg->type->optional && (is_frugal(gen, depth) || gen_percent(gen, 20)))
		return true;
	if (gen_mistake(gen, 300)) {
		arg->value = gen_special_pointer(gen);
		return true;
	}
	gen->pointers++;
	bool made = gen_items(gen, arg, 1, depth);

	gen->pointers--;
	return made;
}

static uint64_t array_len(struct gen *gen, const struct type *type, unsigned depth)
{
	uint64_t min = type_min_len(type), max = type_max_len(type), len = MAX(min, 1);

	if (is_frugal(gen, depth) || gen_mistake(gen, 25))
		return min;
	if (max <= 64 && gen_percent(gen, 5))
		return max;
	len += gen_skewed(gen->rng, gen_percent(gen, 90) ? 3 : 10);
	return MIN(len, max);
}

bool gen_items(struct gen *gen, struct arg *arg, uint64_t count, unsigned depth)
{
	if (!arg_make_items(gen->prog, arg, count, depth))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!gen_arg(gen, &arg->items[i], depth + 1))
			return false;
	return true;
}

static void gen_scalar(struct gen *gen, struct arg *arg)
{
	const struct type *type = arg->type;

	if (type->kind == TYPE_INT)
		arg->value = gen_integer(gen, type);
	else if (type->kind == TYPE_FLAGS)
		arg->value = gen_flags(gen, type);
	else if (type->kind == TYPE_PROC)
		arg->value = type->proc.per_worker ? gen_skewed(gen->rng, type->proc.per_worker) : PROC_NONE;
	else if (type->kind == TYPE_RESOURCE)
		gen_resource(gen, arg);
	else
		gen_vma(gen, arg);
}

bool gen_arg(struct gen *gen, struct arg *arg, unsigned depth)
{
	const struct type *type = arg->type;

	gen->nargs++;
	switch (type->kind) {
	case TYPE_LEN:
		return true;
	case TYPE_PTR:
		return gen_pointer(gen, arg, depth);
	case TYPE_BUFFER:
		return gen_buffer(gen, arg);
	case TYPE_ARRAY:
		return gen_items(gen, arg, array_len(gen, type, depth), depth);
	case TYPE_STRUCT:
		return gen_items(gen, arg, type->group.nfields, depth);
	case TYPE_UNION:
		/* A conditional field starts absent, so that no resource is made for one that stays so. */
		arg->option = type->group.conditional ? 1 : rng_below(gen->rng, type->group.nfields);
		return gen_items(gen, arg, 1, depth);
	default:
		if (arg->dir == DIR_OUT || type->kind == TYPE_CONST)
			return arg_fill_default(gen->prog, arg, depth);
		gen_scalar(gen, arg);
		return true;
	}
}

static void choose_allowed(struct gen *gen, const struct call *call, const struct walk *walk)
{
	struct arg *arg = walk->latest, fresh = { .type = arg->type, .dir = arg->dir };
	size_t allowed = 0;

	for (size_t i = 0; i < arg->type->group.nfields; i++)
		if (call_option_is_allowed(call, walk, i) && rng_one_in(gen->rng, ++allowed))
			fresh.option = i;
	if (gen_items(gen, &fresh, 1, walk->depth))
		*arg = fresh;
}

void gen_settle_call(struct gen *gen, struct call *call)
{
	struct walk walk;

	if (!call_update_lengths(call))
		return;
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk))
		if (call_breaks_condition(call, &walk))
			choose_allowed(gen, call, &walk);
	call_unpin_lengths(call);
	call_settle(gen->prog, call);
}
