/* Which bytes each csum[] field of a call sums. */
#include "prog/layout.h"

#include <string.h>

/* A struct that encloses the argument being looked at. */
struct enclosure {
	const struct arg *arg;
	uint64_t address;
	const struct enclosure *outer;
};

struct plans {
	struct checksum_plan *items;
	size_t count;
};

static bool has_addresses(const struct arg *header, uint64_t address, struct checksum_plan *plan)
{
	uint64_t base = 0, src_bytes = 0, dst_bytes = 0;

	for (size_t i = 0; header->type->kind == TYPE_STRUCT && i < header->nitems; i++) {
		const char *name = header->type->group.fields[i].name;
		uint64_t at = address + arg_field_offset(header, i, &base);

		if (strcmp(name, "src_ip") == 0) {
			plan->src = at;
			src_bytes = arg_size(&header->items[i]);
		} else if (strcmp(name, "dst_ip") == 0) {
			plan->dst = at;
			dst_bytes = arg_size(&header->items[i]);
		}
	}
	plan->address_bytes = src_bytes;
	return src_bytes == dst_bytes && (src_bytes == 4 || src_bytes == 16);
}

/* The nearest packet that has the addresses itself or in a header, so that a tunnel's inner packet gets its own. */
static bool find_addresses(const struct enclosure *packet, struct checksum_plan *plan)
{
	for (; packet; packet = packet->outer) {
		uint64_t base = 0;

		if (has_addresses(packet->arg, packet->address, plan))
			return true;
		for (size_t i = 0; i < packet->arg->nitems; i++)
			if (has_addresses(&packet->arg->items[i],
					  packet->address + arg_field_offset(packet->arg, i, &base), plan))
				return true;
	}
	return false;
}

/* Shorter sums go first, since a longer one may cover their fields. */
static void add_plan(struct plans *plans, const struct checksum *sum, uint64_t address, const struct enclosure *over)
{
	struct checksum_plan plan = { .address = address, .pseudo = sum->pseudo, .protocol = sum->protocol };

	while (over && strcmp(sum->over, "parent") != 0 && strcmp(sum->over, over->arg->type->name) != 0)
		over = over->outer;
	if (!over || (sum->pseudo && !find_addresses(over, &plan)))
		return;
	plan.start = over->address;
	plan.len = arg_size(over->arg);
	PUSH(plans->items, plans->count, plan);
	for (size_t i = plans->count - 1; i && plans->items[i - 1].len > plan.len; i--) {
		plans->items[i] = plans->items[i - 1];
		plans->items[i - 1] = plan;
	}
}

static void find_checksums(struct plans *plans, const struct arg *arg, uint64_t address, const struct enclosure *outer)
{
	const struct enclosure self = { arg, address, outer };
	uint64_t base = 0;

	if (arg->type->checksum && arg->dir & DIR_IN) {
		add_plan(plans, arg->type->checksum, address, outer);
	} else if (arg_has_pointee(arg)) {
		find_checksums(plans, arg->items, arg->address, outer);
	} else if (arg->type->kind == TYPE_STRUCT) {
		for (size_t i = 0; i < arg->nitems; i++)
			find_checksums(plans, &arg->items[i], address + arg_field_offset(arg, i, &base), &self);
	} else {
		for (size_t i = 0; i < arg->nitems; address += arg_size(&arg->items[i++]))
			find_checksums(plans, &arg->items[i], address, outer);
	}
}

struct checksum_plan *call_checksums(const struct call *call, size_t *count)
{
	struct plans plans = { 0 };

	for (size_t i = 0; i < call->desc->nargs; i++)
		find_checksums(&plans, &call->args[i], 0, NULL);
	*count = plans.count;
	return plans.items;
}
