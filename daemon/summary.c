/* A campaign's figures as JSON. */
#include "daemon/campaign_state.h"

#include "base/clock.h"
#include "daemon/json.h"

/* A long campaign's timeline is thinned to stay below this. */
#define MAX_POINTS 480
#define FIRST_POINT_EVERY_MS 5000

static struct totals add_up(const struct campaign *campaign)
{
	struct totals totals = { .elapsed_ms = clock_ms() - campaign->start_ms };

	for (size_t i = 0; i < campaign->nseats; i++) {
		struct seat_figures figures = seat_figures(campaign->seats[i]);

		totals.programs += figures.programs;
		totals.calls += figures.calls;
		totals.programs_per_second += figures.programs_per_second;
	}
	for (size_t i = 0; i < campaign->nkernels; i++) {
		struct corpus_size size = corpus_size(campaign->kernels[i].target->corpus);

		totals.coverage += size.coverage;
		totals.corpus += size.entries;
	}
	return totals;
}

void summary_add_point(struct campaign *campaign, bool last)
{
	if (!last && clock_ms() - campaign->start_ms < campaign->next_point_ms)
		return;
	if (!campaign->point_every_ms)
		campaign->point_every_ms = FIRST_POINT_EVERY_MS;
	if (campaign->npoints == MAX_POINTS) {
		campaign->npoints /= 2;
		for (size_t i = 0; i < campaign->npoints; i++)
			campaign->timeline[i] = campaign->timeline[2 * i];
		campaign->point_every_ms *= 2;
	}
	struct totals point = add_up(campaign);

	PUSH(campaign->timeline, campaign->npoints, point);
	campaign->next_point_ms = (point.elapsed_ms / campaign->point_every_ms + 1) * campaign->point_every_ms;
}

static json_t *describe_point(const struct totals *point)
{
	return json_pack("{s:o, s:I, s:I, s:I}", "seconds", json_seconds(point->elapsed_ms), "programs",
			 (json_int_t)point->programs, "calls", (json_int_t)point->calls, "coverage",
			 (json_int_t)point->coverage);
}

static json_t *describe_focus(const struct campaign_kernel *kernel)
{
	if (!kernel->focus.len)
		return json_null();
	return json_pack("{s:I, s:I}", "blocks", (json_int_t)kernel->focus.len, "reached",
			 (json_int_t)corpus_count_covered(kernel->target->corpus, &kernel->focus));
}

static json_t *describe_kernel(const struct campaign_kernel *kernel)
{
	const struct image *image = &kernel->build->image;
	struct corpus_size size = corpus_size(kernel->target->corpus);

	return json_pack("{s:s, s:s, s:s, s:I, s:I, s:o}", "name", image->name, "arch", arch_names[image->arch],
			 "build_id", image->build_id, "coverage", (json_int_t)size.coverage, "corpus",
			 (json_int_t)size.entries, "focus", describe_focus(kernel));
}

static json_t *describe_bug(const struct campaign *campaign, const struct campaign_bug *bug)
{
	uint64_t since_ms = 0;
	const char *kind = desk_reproducer(campaign->plan.triage->desk, bug->first.bug, &since_ms);
	json_t *seconds = kind ? json_seconds(since_ms - MIN(since_ms, campaign->start_ms)) : json_null();

	return json_pack("{s:I, s:o, s:b, s:I, s:o, s:o, s:s?}", "id", (json_int_t)bug->first.bug, "title",
			 json_text(bug->first.title), "new", bug->first.is_new, "crashes", (json_int_t)bug->crashes,
			 "found_seconds", json_seconds(bug->found_ms), "repro_seconds", seconds, "reproducer", kind);
}

static json_t *add_array(json_t *object, const char *key)
{
	json_object_set_new(object, key, json_array());
	return json_object_get(object, key);
}

json_t *summary_make(struct campaign *campaign, const char *state, const char *failure)
{
	const struct campaign_plan *plan = &campaign->plan;
	struct totals totals = add_up(campaign);
	json_t *summary =
		json_pack("{s:I, s:s, s:s, s:o, s:I, s:o}", "id", (json_int_t)plan->id, "name", plan->config->name,
			  "state", state, "error", json_text(failure), "started", (json_int_t)campaign->start_date,
			  "duration_seconds", plan->duration_ms ? json_seconds(plan->duration_ms) : json_null());

	json_object_update_new(summary, describe_point(&totals));
	json_object_set_new(summary, "corpus", json_integer(totals.corpus));
	json_object_set_new(summary, "programs_per_second", json_tenths(totals.programs_per_second));

	json_t *boards = add_array(summary, "boards"), *kernels = add_array(summary, "kernels");
	json_t *bugs = add_array(summary, "bugs"), *backoffs = add_array(summary, "backoffs");
	json_t *timeline = add_array(summary, "timeline");

	for (size_t i = 0; i < campaign->nseats; i++)
		json_array_append_new(boards, seat_summary(campaign->seats[i]));
	for (size_t i = 0; i < campaign->nkernels; i++) {
		json_array_append_new(kernels, describe_kernel(&campaign->kernels[i]));
		backoff_list(campaign->kernels[i].target->backoff, clock_ms(), backoffs);
	}
	for (size_t i = 0; i < campaign->nbugs; i++)
		json_array_append_new(bugs, describe_bug(campaign, &campaign->bugs[i]));
	for (size_t i = 0; i < campaign->npoints; i++)
		json_array_append_new(timeline, describe_point(&campaign->timeline[i]));
	return summary;
}
