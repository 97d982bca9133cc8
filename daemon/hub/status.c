#include "daemon/hub/status.h"

#include "daemon/fields.h"
#include "daemon/hub/message.h"
#include "daemon/hub/outbox.h"
#include "daemon/store/tryout_rows.h"

#define LISTED_REPRODUCERS 100

static json_t *describe_settings(const struct hub_settings *settings)
{
	json_t *kernels = json_array();

	for (const char *const *name = settings->kernels; *name; name++)
		json_array_append_new(kernels, json_string(*name));
	return json_pack("{s:s, s:s, s:s, s:s, s:s, s:o, s:I}", "url", settings->url, "stream", settings->stream,
			 "name", settings->name, "programs",
			 hub_direction(settings->sends_programs, settings->takes_programs), "reproducers",
			 hub_direction(settings->sends_reproducers, settings->takes_reproducers), "kernels", kernels,
			 "max_received", (json_int_t)MIN(settings->max_received_bytes, INT64_MAX));
}

bool hub_status_note_settings(struct store *store, const struct config *config, struct error *err)
{
	const struct hub_settings settings = config->hub ? hub_settings_of(config) : (struct hub_settings){ 0 };
	json_auto_t *described = config->hub ? describe_settings(&settings) : NULL;

	store_put_hub_settings(store, described);
	return store_flush(store, err);
}

static bool sends(const json_t *described, const char *what)
{
	return field_is(described, what, hub_direction(true, false)) ||
	       field_is(described, what, hub_direction(true, true));
}

static bool count_due(struct store *store, const json_t *described, int64_t *due, struct error *err)
{
	const json_t *names = json_object_get(described, "kernels");
	SCOPED(freep) const char **kernels = xcalloc(json_array_size(names) + 1, sizeof(*kernels));
	const struct hub_settings settings = {
		.sends_programs = sends(described, "programs"),
		.sends_reproducers = sends(described, "reproducers"),
		.kernels = kernels,
	};

	for (size_t i = 0; i < json_array_size(names); i++)
		kernels[i] = json_string_value(json_array_get(names, i));
	return hub_outbox_count(&(struct hub_outbox){ store, &settings, HUB_MAX_MESSAGE_BYTES }, due, err);
}

json_t *hub_status(struct store *store, const char *state, struct error *err)
{
	json_auto_t *figures = store_get_hub_figures(store, err);
	json_auto_t *reproducers = figures ? store_get_tryouts(store, LISTED_REPRODUCERS, err) : NULL;
	const json_t *settings = json_object_get(figures, "settings");
	json_t *received = json_object_get(figures, "received");
	bool on = json_is_object(settings);
	int64_t due = 0;

	if (!reproducers || !count_due(store, settings, &due, err))
		return NULL;
	json_t *status = json_pack("{s:s, s:b}", "state", on ? state : "off", "connected",
				   on && strcmp(state, "connected") == 0);

	json_object_set_new(
		received, "full",
		json_boolean(on && field_integer(received, "bytes") >= field_integer(settings, "max_received")));
	json_object_set_new(json_object_get(figures, "behind"), "to_send", json_integer(due));
	json_object_update(status, figures);
	json_object_set(status, "reproducers", reproducers);
	return status;
}
