#include "daemon/notify/message.h"

#include "base/rng.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/triage/bundle.h"

#include <limits.h>
#include <unistd.h>

#define KEY_DIGITS 32
/* A crash is stored a moment before the event that it causes. */
#define FILING_SECONDS 2

char *message_new_key(void)
{
	char key[KEY_DIGITS + 1];

	rng_system_hex(key, sizeof(key));
	return xstrdup(key);
}

/* A regression is shown by a crash since it came back, and not by one from before the fix. */
static json_t *choose_sample(const json_t *bug, int64_t date)
{
	json_auto_t *recent = json_pack("{s:[], s:O?}", "samples", "repro", json_object_get(bug, "repro"));
	json_t *sample;
	size_t i;

	json_array_foreach(json_object_get(bug, "samples"), i, sample)
		if (field_integer(sample, "date") >= date - FILING_SECONDS)
			json_array_append(json_object_get(recent, "samples"), sample);
	return json_deep_copy(bundle_sample(bundle_sample(recent) ? recent : bug));
}

static json_t *trim_bug(const json_t *bug, int64_t date)
{
	json_t *trimmed = json_deep_copy(bug), *sample = choose_sample(bug, date);

	json_object_del(sample, "log");
	json_object_set_new(trimmed, "samples", json_pack("[o*]", sample));
	json_object_del(json_object_get(trimmed, "repro"), "progress");
	return trimmed;
}

/* The message about a bug only names the run. */
static json_t *trim_run(const json_t *run, bool whole)
{
	json_t *trimmed = whole ? json_deep_copy(run)
				: json_pack("{s:I, s:s, s:o}", "id", field_integer(run, "id"), "name",
					    field_text(run, "name"), "tree", json_text(field_text(run, "tree")));

	json_object_del(trimmed, "timeline");
	return trimmed;
}

json_t *message_new(const char *key, const char *event, int64_t date, const json_t *bug, const json_t *run)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, HOST_NAME_MAX);
	return json_pack("{s:s, s:s, s:I, s:o, s:o?, s:o?}", "id", key, "event", event, "date", (json_int_t)date,
			 "host", json_text(host), "campaign", run ? trim_run(run, !bug) : NULL, "bug",
			 bug ? trim_bug(bug, date) : NULL);
}
