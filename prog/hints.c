#include "prog/hints.h"

#include "prog/input.h"
#include "prog/tree.h"

#define MAX_SEARCHED_BYTES 4096
/* An operand that is found in more places than this is a common value, not a clue. */
#define MAX_PLACES 16

/* One direction of a comparison, at a width in which both operands can be told. */
struct swap {
	uint64_t from, to;
	unsigned width;
	unsigned origin; /* the same for all widths of that direction */
};

struct origin {
	unsigned size;
	bool is_const;
	uint64_t site;
	unsigned places;   /* where it has matched */
	size_t last_place; /* so that only its widest match there counts */
};

struct hint {
	size_t arg;	 /* in the order of struct walk */
	uint64_t field;	 /* and the comparison's site: the same in every program */
	unsigned offset; /* in a buffer */
	unsigned width;	 /* of a change to a buffer */
	uint64_t value;	 /* a number's whole new value; a buffer's new bytes, the first lowest */
	unsigned origin, doubt;
	size_t order;
};

struct hints {
	struct prog *prog;
	size_t index;
	struct hint *items;
	size_t count, next;
	struct map *tried; /* or NULL */
};

struct search {
	struct swap *swaps;
	size_t nswaps;
	struct origin *origins;
	size_t norigins;
	size_t place;	  /* counts the numbers and buffer offsets looked at */
	struct hint site; /* the current one */
	struct hints *hints;
};

static uint64_t sign_extend(uint64_t value, unsigned width)
{
	unsigned spare = 64 - 8 * width;

	return (uint64_t)((int64_t)(value << spare) >> spare);
}

static uint64_t reversed(uint64_t value, unsigned width)
{
	return __builtin_bswap64(value) >> (64 - 8 * width);
}

static bool widens_to(uint64_t value, unsigned width, unsigned size)
{
	return value == low_bits(value, 8 * width) || value == low_bits(sign_extend(value, width), 8 * size);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	struct rng first = { hash }, second = { rng_next(&first) + value };

	return rng_next(&second);
}

static void add_swaps(struct search *search, struct map *seen, uint64_t from, uint64_t to, struct origin origin)
{
	from = low_bits(from, 8 * origin.size);
	to = low_bits(to, 8 * origin.size);
	if (from == to || (*map_put(seen, mix(mix(from, to), origin.size)))++)
		return;
	for (unsigned width = origin.size; width; width /= 2) {
		struct swap swap = { low_bits(from, 8 * width), low_bits(to, 8 * width), width, search->norigins };

		if (widens_to(from, width, origin.size) && widens_to(to, width, origin.size))
			PUSH(search->swaps, search->nswaps, swap);
	}
	PUSH(search->origins, search->norigins, origin);
}

static int by_operand(const void *a, const void *b)
{
	const struct swap *left = a, *right = b;

	if (left->width != right->width)
		return left->width < right->width ? -1 : 1;
	if (left->from != right->from)
		return left->from < right->from ? -1 : 1;
	return (left->origin > right->origin) - (left->origin < right->origin);
}

static void index_comparisons(struct search *search, const struct hint_comparison *comparisons, size_t count)
{
	struct map seen = { 0 };

	for (const struct hint_comparison *at = comparisons; at < comparisons + count; at++) {
		struct origin origin = { .size = at->size, .is_const = at->first_is_const, .site = at->site };

		if (at->size != 1 && at->size != 2 && at->size != 4 && at->size != 8)
			continue;
		add_swaps(search, &seen, at->second, at->first, origin);
		if (!at->first_is_const)
			add_swaps(search, &seen, at->first, at->second, origin);
	}
	map_free(&seen);
	if (search->swaps)
		qsort(search->swaps, search->nswaps, sizeof(*search->swaps), by_operand);
}

static size_t first_swap(const struct search *search, uint64_t from, unsigned width)
{
	const struct swap wanted = { .from = from, .width = width };
	size_t low = 0, high = search->nswaps;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (by_operand(&search->swaps[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Leaves out the bytes that stay the same, so that one change has one form. */
static void trim_change(struct hint *hint, uint64_t old)
{
	unsigned skipped = __builtin_ctzll(hint->value ^ old) / 8;

	hint->width = 8 - __builtin_clzll(hint->value ^ old) / 8 - skipped;
	hint->offset += skipped;
	hint->value = low_bits(hint->value >> 8 * skipped, 8 * hint->width);
}

/* Looks for the low `width` bytes of `old`, which is a number of that many bits or else a buffer's next bytes. */
static void match(struct search *search, uint64_t old, unsigned bits, unsigned width, bool reverse)
{
	uint64_t low = low_bits(old, 8 * width), from = reverse ? reversed(low, width) : low;

	for (size_t i = first_swap(search, from, width); i < search->nswaps; i++) {
		const struct swap *swap = &search->swaps[i];
		struct origin *origin = &search->origins[swap->origin];
		struct hint hint = search->site;

		if (swap->from != from || swap->width != width)
			break;
		hint.value = old ^ low ^ (reverse ? reversed(swap->to, width) : swap->to);
		if (origin->last_place == search->place || origin->places == MAX_PLACES ||
		    (bits && hint.value != low_bits(hint.value, bits)))
			continue;
		origin->last_place = search->place;
		origin->places++;
		hint.origin = swap->origin;
		hint.field = mix(hint.field, origin->site);
		hint.doubt = (origin->is_const ? 0 : 3) +
			     (from > 0xff ? 0
			      : from > 1  ? 2
					  : 4) +
			     reverse + (width == origin->size ? 0 : 1) + (bits && old != low ? 4 : 0);
		if (!bits)
			trim_change(&hint, old);
		hint.order = search->hints->count;
		PUSH(search->hints->items, search->hints->count, hint);
	}
}

static void search_number(struct search *search, const struct arg *arg)
{
	unsigned bits = type_bits(arg->type), widest = bits > 32 ? 8 : bits > 16 ? 4 : bits > 8 ? 2 : 1;

	/* The order in which the number lies in memory may or may not be the one that the kernel compares in. */
	for (int reverse = 0; reverse < 2; reverse++) {
		uint64_t value = low_bits(arg->value, bits);

		search->place++;
		for (unsigned width = widest; width > (unsigned)reverse; width /= 2)
			if (!reverse || value || arg->type->big_endian)
				match(search, value, bits, width, reverse);
	}
}

static void search_buffer(struct search *search, const struct arg *arg)
{
	for (size_t at = 0; at < MIN(arg->len, MAX_SEARCHED_BYTES); at++) {
		size_t room = MIN(arg->len - at, sizeof(uint64_t));
		uint64_t bytes = 0;

		for (size_t i = 0; i < room; i++)
			bytes |= (uint64_t)arg->data[at + i] << 8 * i;
		search->site.offset = at;
		search->place++;
		for (unsigned width = 8; width; width /= 2) {
			/* Zeros match anywhere, so they count only as whole aligned words. */
			bool zero = !low_bits(bytes, 8 * width);

			if (width > room || (zero && at % MAX(width, 4)))
				continue;
			match(search, bytes, 0, width, false);
			if (width > 1)
				match(search, bytes, 0, width, true);
		}
	}
}

static uint64_t field_at(const struct call *call, const struct walk *walk)
{
	uint64_t field = mix(call->desc->id, walk->levels[0].next - call->args);

	for (unsigned level = 1; level <= walk->depth; level++) {
		const struct arg *parent = walk->levels[level].parent;

		if (parent->type->kind == TYPE_STRUCT)
			field = mix(field, walk->levels[level].next - parent->items);
		else if (parent->type->kind == TYPE_UNION)
			field = mix(field, parent->option);
	}
	return field;
}

/* Paths and listed strings stay as the descriptions have them. */
static bool is_editable_buffer(const struct arg *arg)
{
	const struct type *type = arg->type;

	return type->kind == TYPE_BUFFER && type->buffer.kind != BUFFER_FILENAME && !type->buffer.nvalues &&
	       !type->buffer.glob && !type->buffer.compressed;
}

static void search_call(struct search *search, const struct call *call)
{
	struct walk walk;
	size_t index = 0;

	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk), index++) {
		enum type_kind kind = arg->type->kind;
		bool is_number =
			kind == TYPE_INT || kind == TYPE_FLAGS || (kind == TYPE_LEN && !input_is_call(call->desc));

		if (!(arg->dir & DIR_IN) || (!is_number && !is_editable_buffer(arg)))
			continue;
		search->site = (struct hint){ .arg = index, .field = field_at(call, &walk) };
		if (is_number)
			search_number(search, arg);
		else
			search_buffer(search, arg);
	}
}

static int by_doubt(const void *a, const void *b)
{
	const struct hint *left = a, *right = b;

	if (left->doubt != right->doubt)
		return left->doubt < right->doubt ? -1 : 1;
	return (left->order > right->order) - (left->order < right->order);
}

static uint64_t change_at(const struct hint *hint, uint64_t place)
{
	return mix(mix(mix(hint->offset, hint->width), hint->value), place);
}

static void keep_likeliest(struct hints *hints, const struct origin *origins, size_t most)
{
	struct map seen = { 0 };
	size_t kept = 0;

	if (!hints->count)
		return;
	for (size_t i = 0; i < hints->count; i++)
		hints->items[i].doubt += origins[hints->items[i].origin].places / 2;
	qsort(hints->items, hints->count, sizeof(*hints->items), by_doubt);
	for (size_t i = 0; i < hints->count && kept < most; i++) {
		struct hint hint = hints->items[i];

		if (!(*map_put(&seen, change_at(&hint, hint.arg)))++ &&
		    !(hints->tried && map_find(hints->tried, change_at(&hint, hint.field))))
			hints->items[kept++] = hint;
	}
	hints->count = kept;
	map_free(&seen);
}

struct hints *hints_new(const struct prog *prog, size_t index, const struct hint_comparison *comparisons, size_t count,
			size_t most, struct map *tried)
{
	struct hints *hints = xcalloc(1, sizeof(*hints));
	struct search search = { .hints = hints };

	hints->prog = prog_clone(prog);
	hints->index = index;
	hints->tried = tried;
	index_comparisons(&search, comparisons, count);
	if (search.nswaps) {
		search_call(&search, prog->calls[index]);
		keep_likeliest(hints, search.origins, most);
	}
	free(search.swaps);
	free(search.origins);
	return hints;
}

void hints_free(struct hints *hints)
{
	if (!hints)
		return;
	prog_free(hints->prog);
	free(hints->items);
	free(hints);
}

/* False where the result is harmful or too large. */
static bool apply(struct prog *prog, struct call *call, const struct hint *hint)
{
	struct walk walk;
	struct arg *arg = walk_first(&walk, call);
	size_t ncalls = prog->ncalls;

	for (size_t i = 0; i < hint->arg; i++)
		arg = walk_next(&walk);
	if (arg->type->kind == TYPE_BUFFER) {
		for (unsigned i = 0; i < hint->width; i++)
			arg->data[hint->offset + i] = hint->value >> 8 * i;
	} else {
		arg->value = hint->value;
		arg->pinned = arg->type->kind == TYPE_LEN;
	}
	if (call_settle(prog, call))
		prog_settle(prog);
	if (call_is_harmful(call))
		return false;
	prog_neutralize(prog);
	return prog->ncalls == ncalls;
}

struct prog *hints_next(struct hints *hints)
{
	while (hints->next < hints->count) {
		const struct hint *hint = &hints->items[hints->next++];

		if (hints->tried && (*map_put(hints->tried, change_at(hint, hint->field)))++)
			continue;
		struct prog *mutant = prog_clone(hints->prog);

		if (apply(mutant, mutant->calls[hints->index], hint))
			return mutant;
		prog_free(mutant);
	}
	return NULL;
}
