/* What one campaign has added to the histories of earlier bugs. */
#include "daemon/life/life.h"

#include "daemon/fields.h"
#include "daemon/store/life_rows.h"

static const struct {
	const char *event, *list;
} lists[] = {
	{ EVENT_FIXED, "fixed" },
	{ EVENT_REGRESSION, "returned" },
	{ EVENT_STOPPED, "stopped" },
	{ EVENT_FIX_FAILS, "fix_fails" },
};

/* A bug that passed its retest may still crash in that night's fuzzing. */
static bool is_overtaken(const json_t *events, size_t index)
{
	const json_t *event = json_array_get(events, index), *later;
	bool is_fixed = field_is(event, "event", EVENT_FIXED);

	if (!is_fixed && !field_is(event, "event", EVENT_STOPPED))
		return false;
	while ((later = json_array_get(events, ++index))) {
		bool here = field_is(later, "kernel", field_text(event, "kernel"));

		if (field_integer(later, "bug") == field_integer(event, "bug") &&
		    (field_is(later, "event", EVENT_REGRESSION) || field_is(later, "event", EVENT_FIXED) ||
		     (here && field_is(later, "event", EVENT_RESUMED))))
			return true;
	}
	return false;
}

static json_t *describe(const json_t *event)
{
	const json_t *fix = json_object_get(event, "fix");
	const char *commit = field_text(fix, field_text(fix, "commit")[0] ? "commit" : "title");

	return json_pack("{s:I, s:s, s:s, s:s, s:s?}", "id", field_integer(event, "bug"), "title",
			 field_text(event, "title"), "kernel", field_text(event, "kernel"), "text",
			 field_text(event, "text"), "commit", commit[0] ? commit : NULL);
}

json_t *life_campaign_changes(struct store *store, int64_t campaign, struct error *err)
{
	json_auto_t *events = store_get_campaign_events(store, campaign, err);
	const json_t *event;
	size_t i;

	if (!events)
		return NULL;
	json_t *changes = json_object();

	for (size_t kind = 0; kind < ARRAY_LEN(lists); kind++) {
		json_t *list = json_array();

		json_array_foreach(events, i, event)
			if (field_is(event, "event", lists[kind].event) && !is_overtaken(events, i))
				json_array_append_new(list, describe(event));
		json_object_set_new(changes, lists[kind].list, list);
	}
	return changes;
}
