#include "daemon/export/export.h"

#include "daemon/export/formats.h"
#include "daemon/fields.h"

#include <inttypes.h>

#define DEFAULT_ORIGIN "labfuzz"
#define MAX_ORIGIN_BYTES 64

static const char *const format_names[] = {
	[EXPORT_JSON] = "json", [EXPORT_JUNIT] = "junit", [EXPORT_KCIDB] = "kcidb"
};

bool export_read_request(const char *format, const char *origin, struct export_request *request, struct error *err)
{
	size_t index = 0;

	while (format && index < ARRAY_LEN(format_names) && strcasecmp(format, format_names[index]) != 0)
		index++;
	if (index == ARRAY_LEN(format_names))
		return error_set(err, ERROR_INPUT, "there is no format '%.64s'; choose json, junit or kcidb", format);
	*request = (struct export_request){ .format = index, .origin = origin ? origin : DEFAULT_ORIGIN };
	if (!origin)
		return true;
	if (index != EXPORT_KCIDB)
		return error_set(err, ERROR_INPUT, "only the format kcidb takes an origin");
	size_t len = strspn(origin, "abcdefghijklmnopqrstuvwxyz0123456789_");

	return (len && len <= MAX_ORIGIN_BYTES && !origin[len]) ||
	       error_set(err, ERROR_INPUT, "the origin '%.64s' must be up to %d small letters, digits and '_'", origin,
			 MAX_ORIGIN_BYTES);
}

/* Keeps the run's own samples, or where later ones have taken their place the newest, without console logs. */
static void trim_details(json_t *details, int64_t run)
{
	json_t *samples = json_object_get(details, "samples"), *kept = json_array(), *sample;
	size_t i;

	json_array_foreach(samples, i, sample) {
		json_object_del(sample, "log");
		if (field_integer(sample, "campaign") == run)
			json_array_append(kept, sample);
	}
	if (!json_array_size(kept))
		json_array_append(kept, json_array_get(samples, 0));
	json_object_set_new(details, "samples", kept);
	json_object_del(json_object_get(details, "repro"), "progress");
}

static json_t *gather(struct lab *lab, int64_t id, struct error *err)
{
	json_auto_t *run = lab_campaign(lab, id, err);
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(run, "bugs"), i, item) {
		json_t *details = lab_bug(lab, field_integer(item, "id"), err);

		if (!details)
			return NULL;
		trim_details(details, id);
		json_object_set_new(item, "details", details);
	}
	json_array_foreach(json_object_get(run, "kernels"), i, item)
		json_object_set_new(item, "results", results_of_kernel(run, item));
	return json_incref(run);
}

static void add_json(struct buf *out, const json_t *json)
{
	SCOPED(freep) char *text = json_dumps(json, JSON_INDENT(2) | JSON_REAL_PRECISION(10));

	buf_printf(out, "%s\n", text ? text : "null");
}

bool export_campaign(struct lab *lab, int64_t id, const struct export_request *request, struct buf *out,
		     struct error *err)
{
	json_auto_t *run = gather(lab, id, err);

	if (!run)
		return false;
	if (request->format == EXPORT_JSON) {
		add_json(out, run);
		return true;
	}
	if (field_is(run, "state", "running") || field_is(run, "state", "queued"))
		return error_set(err, ERROR_LAB,
				 "run %" PRId64 " of campaign %s is still %s, so it has no verdicts yet", id,
				 field_text(run, "name"), field_text(run, "state"));
	json_auto_t *report = request->format == EXPORT_KCIDB ? kcidb_make(run, request->origin) : NULL;

	if (report)
		add_json(out, report);
	else
		junit_write(run, out);
	return true;
}
