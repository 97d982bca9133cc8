#include "daemon/hub/outbox.h"

#include "daemon/hub/message.h"
#include "daemon/hub/reproducer.h"

#include <string.h>
#include <xxhash.h>

/* A message is closed once it has this much, so that a slow link gets each through in time. */
#define FULL_BYTES (128 << 10)

/* As the store takes it. */
static char *kernels_of(const struct hub_settings *settings)
{
	json_auto_t *list = json_array();

	for (const char *const *name = settings->kernels; *name; name++)
		json_array_append_new(list, json_string(*name));
	return json_array_size(list) ? json_dumps(list, JSON_COMPACT) : NULL;
}

uint64_t hub_outbox_terms(const struct hub_settings *settings)
{
	SCOPED(freep) char *kernels = kernels_of(settings);

	return kernels ? XXH3_64bits(kernels, strlen(kernels)) : 0;
}

struct packing {
	const struct hub_outbox *outbox;
	struct hub_parcel *parcel;
	int64_t entry;
	size_t bytes;
	bool full;
};

static bool has_room(const struct hub_outbox *outbox, size_t bytes)
{
	return HUB_ENVELOPE_BYTES + bytes <= outbox->max_message_bytes;
}

/* Two builds may have the same program. */
static bool is_packed(const struct hub_step *step, const struct hub_item *item)
{
	for (size_t i = 0; i < step->nitems; i++)
		if (step->items[i].hash == item->hash && strcmp(step->items[i].arch, item->arch) == 0)
			return true;
	return false;
}

/* False where it has to wait for the next message. */
static bool pack(struct packing *packing, const struct hub_item *item)
{
	struct hub_step *step = &packing->parcel->step;
	size_t cost = hub_message_cost(item->text);

	if (strlen(item->text) > HUB_MAX_TEXT_BYTES || !has_room(packing->outbox, cost)) {
		step->too_large++;
		return true;
	}
	if (step->nitems && (strcmp(step->items[0].arch, item->arch) != 0 || packing->bytes >= FULL_BYTES ||
			     !has_room(packing->outbox, packing->bytes + cost)))
		return false;
	hub_parcel_add(packing->parcel, item);
	packing->bytes += cost;
	return true;
}

static void offer_program(void *ctx, int64_t entry, const struct hub_item *item)
{
	struct packing *packing = ctx;

	packing->full = packing->full || (item && !is_packed(&packing->parcel->step, item) && !pack(packing, item));
	if (!packing->full)
		packing->entry = entry;
}

bool hub_outbox_programs(const struct hub_outbox *outbox, int64_t *entry, struct hub_parcel *parcel, struct error *err)
{
	SCOPED(freep) char *kernels = kernels_of(outbox->settings);
	struct packing packing = { .outbox = outbox, .parcel = parcel, .entry = *entry };

	if (outbox->settings->sends_programs &&
	    !store_each_hub_entry(outbox->store, *entry, HUB_MAX_PROGRAMS, kernels, offer_program, &packing, err))
		return false;
	*entry = packing.entry;
	return true;
}

static void offer_reproducer(void *ctx, int64_t bug, const struct hub_item *item)
{
	if (item)
		hub_parcel_add(ctx, item);
}

static bool is_sendable(const struct hub_outbox *outbox, const struct hub_item *item)
{
	return strlen(item->text) <= HUB_MAX_TEXT_BYTES &&
	       has_room(outbox, hub_message_cost(item->text) + hub_message_cost(item->title));
}

bool hub_outbox_reproducers(const struct hub_outbox *outbox, struct hub_parcel *parcel, struct error *err)
{
	SCOPED(freep) char *kernels = kernels_of(outbox->settings);
	SCOPED(hub_parcel_free) struct hub_parcel all = { 0 };

	if (outbox->settings->sends_reproducers &&
	    !store_each_own_reproducer(outbox->store, kernels, offer_reproducer, &all, err))
		return false;
	for (size_t i = 0; i < all.step.nitems; i++) {
		struct hub_item *item = &all.step.items[i];
		bool held;

		item->hash = hub_reproducer_hash(item->text);
		if (!store_hub_holds(outbox->store, item, &held, err))
			return false;
		if (held || is_packed(&parcel->step, item))
			continue;
		if (is_sendable(outbox, item))
			hub_parcel_add(parcel, item);
		else
			parcel->step.too_large++;
	}
	return true;
}

bool hub_outbox_count(const struct hub_outbox *outbox, int64_t *count, struct error *err)
{
	SCOPED(freep) char *kernels = kernels_of(outbox->settings);
	SCOPED(hub_parcel_free) struct hub_parcel reproducers = { 0 };

	*count = 0;
	if ((outbox->settings->sends_programs && !store_count_hub_unsent(outbox->store, kernels, count, err)) ||
	    !hub_outbox_reproducers(outbox, &reproducers, err))
		return false;
	*count += (int64_t)(reproducers.step.nitems + reproducers.step.too_large);
	return true;
}
