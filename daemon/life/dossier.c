#include "daemon/life/dossier.h"

#include "base/log.h"
#include "base/text.h"
#include "daemon/fields.h"

#include <assert.h>
#include <inttypes.h>

const char *const bug_state_names[] = { "open", "fixed", "invalid", "duplicate", NULL };
const char *const bug_substate_names[] = { "stopped", "regression", "fix-fails", "fix-pending", NULL };

bool bug_state_of(const char *name, enum bug_state *state)
{
	for (*state = 0; bug_state_names[*state]; ++*state)
		if (strcmp(bug_state_names[*state], name) == 0)
			return true;
	*state = BUG_OPEN;
	return false;
}

void dossier_of_row(struct dossier *dossier, json_t *row)
{
	*dossier = (struct dossier){
		.bug = field_integer(row, "id"),
		.duplicate_of = field_integer(row, "duplicate_of"),
		.row = json_incref(row),
		.life = json_object_get(row, "life"),
	};
	bug_state_of(field_text(row, "state"), &dossier->state);
}

bool dossier_read(struct dossier *dossier, struct store *store, int64_t bug, struct error *err)
{
	json_auto_t *rows = store_flush(store, err) ? store_get_lives(store, bug, err) : NULL;

	dossier_of_row(dossier, bug > 0 ? json_array_get(rows, 0) : NULL);
	return rows && (dossier->row || error_set(err, ERROR_INPUT, "there is no bug %" PRId64, bug));
}

void dossier_free(struct dossier *dossier)
{
	for (size_t i = 0; i < dossier->nevents; i++)
		free((char *)dossier->events[i].text);
	json_decref(dossier->row);
}

void dossier_tell(struct dossier *dossier, const char *event, const char *format, ...)
{
	SCOPED(buf_free) struct buf raw = { 0 };
	struct buf text = { 0 };
	va_list args;

	assert(dossier->nevents < DOSSIER_MAX_EVENTS);
	va_start(args, format);
	buf_vprintf(&raw, format, args);
	va_end(args);
	text_add_printable(&text, raw.data, raw.len, true);
	dossier->events[dossier->nevents++] = (struct event_row){
		dossier->bug, event, buf_take(&text), dossier->campaign, dossier->kernel, dossier->author,
	};
}

json_t *dossier_get(const struct dossier *dossier, const char *key)
{
	json_t *value = json_object_get(dossier->life, key);

	return json_is_null(value) ? NULL : value;
}

json_t *dossier_entry(const struct dossier *dossier, const char *list, const char *kernel)
{
	json_t *entry;
	size_t i;

	json_array_foreach(dossier_get(dossier, list), i, entry)
		if (field_is(entry, "kernel", kernel))
			return entry;
	return NULL;
}

void dossier_put_entry(struct dossier *dossier, const char *list, json_t *entry)
{
	json_t *old = dossier_entry(dossier, list, field_text(entry, "kernel"));

	if (!old) {
		json_array_append_new(dossier_get(dossier, list), entry);
		return;
	}
	json_object_clear(old);
	json_object_update_new(old, entry);
}

bool dossier_fix_fails(const struct dossier *dossier, const char *but_kernel)
{
	const json_t *sighting;
	size_t i;

	json_array_foreach(dossier_get(dossier, "sightings"), i, sighting)
		if (field_is_true(sighting, "has_fix") && !field_is_true(sighting, "stopped") &&
		    !(but_kernel && field_is(sighting, "kernel", but_kernel)))
			return true;
	return false;
}

static bool has_stopped(const struct dossier *dossier)
{
	const json_t *sightings = dossier_get(dossier, "sightings"), *sighting;
	size_t i;

	json_array_foreach(sightings, i, sighting)
		if (!field_is_true(sighting, "stopped"))
			return false;
	return json_array_size(sightings);
}

static const char *substate_of(const struct dossier *dossier)
{
	if (dossier->state != BUG_OPEN)
		return NULL;
	if (has_stopped(dossier))
		return "stopped";
	if (field_is_true(dossier->life, "returned"))
		return "regression";
	if (dossier_fix_fails(dossier, NULL))
		return "fix-fails";
	return dossier_get(dossier, "fix") ? "fix-pending" : NULL;
}

bool dossier_write(struct dossier *dossier, struct store *store, struct error *err)
{
	const struct life_row row = { dossier->bug, bug_state_names[dossier->state], dossier->duplicate_of,
				      dossier->life };

	json_object_set_new(dossier->life, "substate", json_pack("s?", substate_of(dossier)));
	store_put_life(store, &row, dossier->events, dossier->nevents);
	if (!store_flush(store, err))
		return error_prefix(err, "the change to bug %" PRId64 " waits in memory until it can be stored",
				    dossier->bug);
	for (size_t i = 0; dossier->kernel && i < dossier->nevents; i++)
		log_info("bug %" PRId64 ": %s", dossier->bug, dossier->events[i].text);
	return true;
}
