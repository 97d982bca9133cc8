/* What must hold across a program's calls once they have changed: variables, addresses and limits. */
#include "prog/tree.h"

#include <string.h>

#define POINTEE_ALIGN 8
#define SECTOR_BYTES 512

/* Upper bounds on the wire form: all of a header, and a value with the write and the read that may go with it. */
#define WIRE_HEADER_BYTES 32
#define WIRE_VALUE_BYTES 48

struct definitions {
	uint16_t *places[PROG_MAX_VARS]; /* in program order */
	size_t count;
	/* By variable. */
	uint8_t known_from[PROG_MAX_VARS + 1]; /* the call after the one that defines it, or 0 */
	uint16_t renamed[PROG_MAX_VARS + 1];   /* until the renumbering, whether it has a use */
};

static void define(struct definitions *defs, uint16_t *place, size_t call_index)
{
	defs->places[defs->count++] = place;
	defs->known_from[*place] = call_index + 1;
}

static void find_definitions(struct prog *prog, struct definitions *defs, struct buf *uses)
{
	struct walk walk;

	for (size_t i = 0; i < prog->ncalls; i++) {
		if (prog->calls[i]->def)
			define(defs, &prog->calls[i]->def, i);
		for (struct arg *arg = walk_first(&walk, prog->calls[i]); arg; arg = walk_next(&walk)) {
			if (arg->def)
				define(defs, &arg->def, i);
			if (!arg->use)
				continue;
			if (!defs->known_from[arg->use] || defs->known_from[arg->use] > i) {
				arg_drop_use(arg);
				continue;
			}
			defs->renamed[arg->use] = true;
			buf_add(uses, &arg, sizeof(arg));
		}
	}
}

void prog_settle_vars(struct prog *prog)
{
	SCOPED(buf_free) struct buf uses = { 0 };
	struct definitions defs;

	defs.count = 0;
	memset(defs.known_from, 0, (prog->nvars + 1) * sizeof(*defs.known_from));
	memset(defs.renamed, 0, (prog->nvars + 1) * sizeof(*defs.renamed));
	find_definitions(prog, &defs, &uses);
	prog->nvars = 0;
	for (size_t i = 0; i < defs.count; i++) {
		uint16_t *renamed = &defs.renamed[*defs.places[i]];

		if (*renamed)
			*renamed = ++prog->nvars;
		*defs.places[i] = *renamed;
	}
	for (size_t at = 0; at < uses.len; at += sizeof(struct arg *)) {
		struct arg *arg;

		memcpy(&arg, uses.data + at, sizeof(arg));
		arg->use = defs.renamed[arg->use];
	}
}

/* Whole sectors and pages are aligned as such, which direct I/O and vmsplice ask for. */
static uint64_t first_fit(const struct arg *pointee, uint64_t size, uint64_t from)
{
	uint64_t align = MAX(pointee->type->align, POINTEE_ALIGN);

	if (pointee->type->kind == TYPE_BUFFER && size && size % SECTOR_BYTES == 0)
		align = size % WIRE_PAGE_SIZE ? SECTOR_BYTES : WIRE_PAGE_SIZE;
	return (from + align - 1) & ~(align - 1);
}

struct span {
	uint64_t start, end;
};

static int by_start(const void *a, const void *b)
{
	const struct span *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

/* The memory that placed pointees and vma arguments take, in address order. */
static struct span *taken_spans(const struct prog *prog, size_t *count)
{
	struct span *spans = NULL;
	struct walk walk;

	for (size_t i = 0; i < prog->ncalls; i++) {
		for (struct arg *arg = walk_first(&walk, prog->calls[i]); arg; arg = walk_next(&walk)) {
			uint64_t size = 0;

			if (arg_has_pointee(arg) && arg->address != ADDRESS_UNPLACED)
				size = arg_size(arg->items);
			else if (arg->type->kind == TYPE_VMA)
				size = arg->pages * WIRE_PAGE_SIZE;
			if (size)
				PUSH(spans, *count, ((struct span){ arg->address, arg->address + size }));
		}
	}
	if (spans)
		qsort(spans, *count, sizeof(*spans), by_start);
	return spans;
}

void prog_place_rest(struct prog *prog)
{
	size_t nspans = 0, next = 0;
	SCOPED(freep) struct span *spans = taken_spans(prog, &nspans);
	struct walk walk;
	uint64_t end = 0;

	for (size_t i = 0; i < prog->ncalls; i++) {
		for (struct arg *arg = walk_first(&walk, prog->calls[i]); arg; arg = walk_next(&walk)) {
			if (!arg_has_pointee(arg) || arg->address != ADDRESS_UNPLACED)
				continue;
			uint64_t size = arg_size(arg->items);

			for (; next < nspans && spans[next].start < first_fit(arg->items, size, end) + size; next++)
				end = MAX(end, spans[next].end);
			arg->address = first_fit(arg->items, size, end);
			end = arg->address + size;
		}
	}
}

struct footprint {
	uint64_t args, vars, wire_bytes, data_end;
};

/* With `pack`, each pointee first moves to just after the one before, which saves mutation a walk. */
static void add_call(struct footprint *total, const struct call *call, bool pack)
{
	struct walk walk;

	total->args += call->desc->nargs;
	total->vars += call->def != 0;
	total->wire_bytes += WIRE_HEADER_BYTES + call->desc->nargs * WIRE_VALUE_BYTES;
	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		total->args += arg->nitems;
		total->vars += arg->def != 0;
		if (arg->type->kind == TYPE_RESOURCE || arg->type->kind == TYPE_PROC || arg->type->checksum) {
			total->wire_bytes += WIRE_VALUE_BYTES;
		} else if (arg_has_pointee(arg)) {
			const struct arg *pointee = arg->items;
			uint64_t size = arg_size(pointee);

			if (pack)
				arg->address = first_fit(pointee, size, total->data_end);
			total->data_end = MAX(total->data_end, MIN(arg->address, WIRE_DATA_SIZE + 1) + size);
			if (pointee->type->kind != TYPE_BUFFER || pointee->data)
				total->wire_bytes += WIRE_HEADER_BYTES + size;
		}
	}
}

static bool check_footprint(const struct footprint *total, struct error *err)
{
	if (total->args > PROG_MAX_ARGS)
		return error_set(err, ERROR_INPUT, "the program has more than %d arguments and fields", PROG_MAX_ARGS);
	if (total->vars > WIRE_MAX_SLOTS)
		return error_set(err, ERROR_INPUT, "the program uses more than %d variables", WIRE_MAX_SLOTS);
	if (total->wire_bytes > WIRE_MAX_PROGRAM_BYTES)
		return error_set(err, ERROR_INPUT, "the program may take more than %u KiB on the wire",
				 WIRE_MAX_PROGRAM_BYTES >> 10);
	if (total->data_end > WIRE_DATA_SIZE)
		return error_set(err, ERROR_INPUT, "data runs past the end of the %llu MiB data area",
				 WIRE_DATA_SIZE >> 20);
	return true;
}

static size_t count_fitting(const struct prog *prog, bool pack, struct error *err)
{
	struct footprint total = { .wire_bytes = WIRE_HEADER_BYTES };

	for (size_t i = 0; i < prog->ncalls; i++) {
		add_call(&total, prog->calls[i], pack);
		if (!check_footprint(&total, err))
			return i;
	}
	return prog->ncalls;
}

size_t prog_calls_within_limits(const struct prog *prog, struct error *err)
{
	return count_fitting(prog, false, err);
}

void prog_settle(struct prog *prog)
{
	struct error err;

	prog_settle_vars(prog);

	size_t fitting = count_fitting(prog, true, &err);

	if (fitting < prog->ncalls) {
		prog->ncalls = fitting;
		prog_settle_vars(prog);
	}
}
