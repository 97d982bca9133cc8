#include "prog/depends.h"

#include <string.h>

#define VAR_WORDS (WIRE_MAX_SLOTS / 64 + 1)

/* What a call touches. Two names or pages may share a bit, which only makes calls look more related. */
struct touched {
	uint64_t defs[VAR_WORDS], uses[VAR_WORDS];
	uint64_t names, pages;
};

static void add_var(uint64_t *set, unsigned var)
{
	if (var)
		set[var / 64] |= 1ULL << var % 64;
}

/* By the first component, so that a directory goes with what is in it. */
static uint64_t name_bit(const struct arg *name)
{
	size_t at = name->len >= 2 && memcmp(name->data, "./", 2) == 0 ? 2 : 0;
	unsigned hash = 0;

	for (; at < name->len && name->data[at] && name->data[at] != '/'; at++)
		hash = 31 * hash + name->data[at];
	return 1ULL << hash % 64;
}

static struct touched touched_by(const struct call *call)
{
	struct touched touched = { 0 };
	struct walk walk;

	add_var(touched.defs, call->def);
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		const struct type *type = arg->type;

		add_var(touched.defs, arg->def);
		add_var(touched.uses, arg->use);
		if (type->kind == TYPE_BUFFER && type->buffer.kind == BUFFER_FILENAME && arg->data)
			touched.names |= name_bit(arg);
		for (uint64_t page = 0; type->kind == TYPE_VMA && page < MIN(arg->pages, 64); page++)
			touched.pages |= 1ULL << (arg->address / WIRE_PAGE_SIZE + page) % 64;
	}
	return touched;
}

static bool makes_for(const struct touched *maker, const struct touched *user)
{
	for (size_t i = 0; i < VAR_WORDS; i++)
		if (maker->defs[i] & user->uses[i])
			return true;
	return false;
}

static bool shares_with(const struct touched *a, const struct touched *b)
{
	for (size_t i = 0; i < VAR_WORDS; i++)
		if ((a->defs[i] | a->uses[i]) & (b->defs[i] | b->uses[i]))
			return true;
	return a->names & b->names || a->pages & b->pages;
}

static uint64_t closure(const struct prog *prog, size_t index,
			bool (*is_tied)(const struct touched *other, const struct touched *member))
{
	struct touched touched[WIRE_MAX_CALLS];
	uint64_t members = 1ULL << index, done = 0;

	for (size_t i = 0; i <= index; i++)
		touched[i] = touched_by(prog->calls[i]);
	while (members != done) {
		unsigned member = __builtin_ctzll(members & ~done);

		done |= 1ULL << member;
		for (size_t i = 0; i < index; i++)
			if (is_tied(&touched[i], &touched[member]))
				members |= 1ULL << i;
	}
	return members;
}

uint64_t prog_makers_of(const struct prog *prog, size_t index)
{
	return closure(prog, index, makes_for);
}

uint64_t prog_relatives_of(const struct prog *prog, size_t index)
{
	return closure(prog, index, shares_with);
}
