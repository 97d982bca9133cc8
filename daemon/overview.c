#include "daemon/overview.h"

#include "base/clock.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/lab_bugs.h"
#include "daemon/lab_state.h"
#include "daemon/store/notice_rows.h"
#include "daemon/store/queue_rows.h"

/* Long enough for Friday night's bugs to be new on Monday morning. */
#define NEW_FOR_SECONDS (3 * 24 * 3600)
#define LISTED_BUGS 5
#define PLOTTED_POINTS 120

static json_t *pick(const json_t *object, const char *const *keys)
{
	json_t *picked = json_object();

	for (; *keys; keys++)
		json_object_set(picked, *keys, json_object_get(object, *keys));
	return picked;
}

static json_t *brief_board(const json_t *board)
{
	static const char *const keys[] = { "name",	   "arch",
					    "state",	   "cause",
					    "kernel",	   "campaign",
					    "crashes",	   "programs_per_second",
					    "hold",	   "loan",
					    "operation",   "reproducing",
					    "quarantined", "kernel_at_fault",
					    NULL };

	return pick(board, keys);
}

/* Evenly spaced points, with the first and the last. */
static json_t *thin(const json_t *timeline)
{
	size_t count = json_array_size(timeline), step = count / PLOTTED_POINTS + 1;
	json_t *points = json_array();

	for (size_t i = 0; i < count; i++)
		if (i % step == 0 || i == count - 1)
			json_array_append(points, json_array_get(timeline, i));
	return points;
}

static json_t *brief_run(const json_t *run)
{
	static const char *const keys[] = { "id",
					    "name",
					    "state",
					    "phase",
					    "waiting_for",
					    "tree",
					    "started",
					    "seconds",
					    "duration_seconds",
					    "end",
					    "programs",
					    "programs_per_second",
					    "coverage",
					    "coverage_change",
					    "corpus",
					    NULL };
	json_t *brief = pick(run, keys);

	json_object_set_new(brief, "timeline", thin(json_object_get(run, "timeline")));
	return brief;
}

static json_t *each_in_brief(const json_t *status, const char *key, json_t *(*brief)(const json_t *))
{
	json_t *briefs = json_array();
	const json_t *each;
	size_t i;

	json_array_foreach(json_object_get(status, key), i, each)
		json_array_append_new(briefs, brief(each));
	return briefs;
}

static bool add_bugs(json_t *overview, const char *key, struct lab *lab, struct bug_filter filter, struct error *err)
{
	return json_object_set_new(overview, key, lab_bugs(lab, &filter, (struct page){ .limit = LISTED_BUGS }, err)) ==
	       0;
}

static bool add_settings(json_t *overview, struct lab *lab, struct error *err)
{
	const struct config *config = lab_config(lab);
	json_t *kernels = json_array(), *plans = json_array();

	json_object_update_new(overview, json_pack("{s:o, s:o}", "kernels", kernels, "plans", plans));
	for (size_t i = 0; i < config->nkernels; i++)
		json_array_append_new(kernels, json_text(config->kernels[i].name));
	for (const struct campaign_config *plan = config->campaigns; plan < config->campaigns + config->ncampaigns;
	     plan++) {
		json_t *last = store_get_last_run(lab->store, plan->name, err);

		if (!last)
			return false;
		json_t *boards = json_array();

		for (size_t i = 0; i < plan->nseats; i++)
			json_array_append_new(boards, json_text(plan->seats[i].board->name));
		json_array_append_new(plans,
				      json_pack("{s:s, s:o, s:o, s:o, s:o}", "name", plan->name, "boards", boards,
						"duration_seconds",
						plan->duration_ms ? json_seconds(plan->duration_ms) : json_null(),
						"end", json_text(plan->end), "last_run", last));
	}
	return true;
}

json_t *overview_of_status(struct lab *lab, const json_t *status, struct error *err)
{
	/* In whole minutes, so that the store can give its last answer again. */
	int64_t now = clock_date(), since = now - now % 60 - NEW_FOR_SECONDS;
	json_auto_t *overview =
		json_pack("{s:I, s:I, s:o, s:o, s:O, s:O, s:O}", "date", (json_int_t)now, "new_since",
			  (json_int_t)since, "boards", each_in_brief(status, "boards", brief_board), "campaigns",
			  each_in_brief(status, "campaigns", brief_run), "bugs", json_object_get(status, "bugs"),
			  "reload", json_object_get(status, "reload"), "paused", json_object_get(status, "paused"));
	const struct bug_filter fresh = { .states = "open", .found_since = since, .sort = "-first_seen" };
	const struct bug_filter returned = { .states = "regression,fix-fails", .sort = "-last_seen" };

	if (json_object_set_new(overview, "undelivered", store_get_undelivered(lab->store, err)) != 0)
		return NULL;
	return add_bugs(overview, "new_bugs", lab, fresh, err) &&
			       add_bugs(overview, "regressions", lab, returned, err) && add_settings(overview, lab, err)
		       ? json_incref(overview)
		       : NULL;
}

json_t *overview_make(struct lab *lab, struct error *err)
{
	json_auto_t *status = lab_status(lab, err);

	return status ? overview_of_status(lab, status, err) : NULL;
}
