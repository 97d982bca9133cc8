/* A campaign's figures as JSON. */
#include "daemon/campaign_state.h"

#include "base/clock.h"
#include "daemon/fields.h"
#include "daemon/json.h"

/* A long campaign's timeline is thinned to stay below this. */
#define MAX_POINTS 480
#define FIRST_POINT_EVERY_MS 5000

/* A kernel without a build, as after a restart, has the figures that its entry had. */
static struct corpus_size size_of(const struct campaign_kernel *kernel)
{
	if (kernel->running.target)
		return corpus_size(kernel->running.target->corpus);
	return (struct corpus_size){ .entries = field_integer(kernel->entry, "corpus"),
				     .coverage = field_integer(kernel->entry, "coverage"),
				     .harness_coverage = field_integer(kernel->entry, "harness_coverage") };
}

static struct totals add_up(const struct campaign *campaign)
{
	struct totals totals = { .elapsed_ms = campaign_clock_ms(campaign) };
	const json_t *lost;
	size_t i;

	json_array_foreach(campaign->lost_boards, i, lost) {
		totals.programs += field_integer(lost, "programs");
		totals.calls += field_integer(lost, "calls");
	}
	for (i = 0; i < campaign->nseats; i++) {
		struct seat_figures figures = seat_figures(campaign->seats[i]->seat);

		totals.programs += figures.programs;
		totals.calls += figures.calls;
		totals.programs_per_second += figures.programs_per_second;
	}
	for (i = 0; i < campaign->nkernels; i++) {
		struct corpus_size size = size_of(&campaign->kernels[i]);

		totals.coverage += size.coverage;
		totals.corpus += size.entries;
	}
	return totals;
}

void summary_add_point(struct campaign *campaign, bool last)
{
	if (!last && campaign_clock_ms(campaign) < campaign->next_point_ms)
		return;
	if (campaign->npoints >= MAX_POINTS) {
		campaign->npoints /= 2;
		for (size_t i = 0; i < campaign->npoints; i++)
			campaign->timeline[i] = campaign->timeline[2 * i];
	}
	struct totals point = add_up(campaign);
	uint64_t every_ms = FIRST_POINT_EVERY_MS;

	while (point.elapsed_ms / every_ms >= MAX_POINTS)
		every_ms *= 2;
	PUSH(campaign->timeline, campaign->npoints, point);
	campaign->next_point_ms = (point.elapsed_ms / every_ms + 1) * every_ms;
}

static json_t *describe_point(const struct totals *point)
{
	return json_pack("{s:o, s:I, s:I, s:I}", "seconds", json_seconds(point->elapsed_ms), "programs",
			 (json_int_t)point->programs, "calls", (json_int_t)point->calls, "coverage",
			 (json_int_t)point->coverage);
}

static json_t *describe_focus(const struct campaign_kernel *kernel)
{
	const struct signal *blocks = &kernel->running.focus.blocks;

	if (!blocks->len)
		return json_null();
	return json_pack("{s:I, s:I, s:b}", "blocks", (json_int_t)blocks->len, "reached",
			 (json_int_t)corpus_count_covered(kernel->running.target->corpus, blocks), "crashed",
			 kernel->crashed_in_focus);
}

static json_t *describe_traced(const struct campaign_kernel *kernel)
{
	json_t *patterns = json_array();

	for (size_t i = 0; i + 1 < kernel->running.focus.traced.count; i++)
		json_array_append_new(patterns, json_text(kernel->running.focus.traced.at[i]));
	return patterns;
}

static json_t *previous_coverage(const struct campaign_kernel *kernel)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(kernel->campaign->previous, "kernels"), i, entry)
		if (field_is(entry, "name", kernel->config->name) && field_integer(entry, "programs"))
			return json_integer(field_integer(entry, "coverage"));
	return json_null();
}

static json_t *describe_kernel(const struct campaign_kernel *kernel, const json_t *boards)
{
	json_t *entry = json_deep_copy(kernel->entry);
	struct corpus_size size = size_of(kernel);
	const char *feedback = NULL;
	json_int_t programs = 0;
	const json_t *board;
	size_t i;

	json_array_foreach(boards, i, board) {
		if (!field_is(board, "kernel", kernel->config->name))
			continue;
		programs += field_integer(board, "programs");
		feedback = *field_text(board, "feedback") ? field_text(board, "feedback") : feedback;
	}
	json_set_text(entry, "feedback", feedback);
	json_object_set_new(entry, "harness_coverage", json_integer((json_int_t)size.harness_coverage));
	json_object_update_new(entry, json_pack("{s:I, s:I, s:I, s:o}", "coverage", (json_int_t)size.coverage, "corpus",
						(json_int_t)size.entries, "programs", programs, "previous_coverage",
						previous_coverage(kernel)));
	if (kernel->running.target) {
		json_object_set_new(entry, "focus", describe_focus(kernel));
		json_object_set_new(entry, "traced", describe_traced(kernel));
	}
	return entry;
}

static bool has_stage(const struct campaign *campaign, enum kernel_stage stage)
{
	for (size_t i = 0; i < campaign->nkernels; i++)
		if (campaign->kernels[i].stage == stage)
			return true;
	return false;
}

static const char *phase_of(const struct campaign *campaign)
{
	if (campaign->waiting_for)
		return "queued";
	if (has_stage(campaign, KERNEL_BUILDING))
		return "building";
	if (has_stage(campaign, KERNEL_BOOT_TEST) || has_stage(campaign, KERNEL_CONTROL))
		return "boot-test";
	return has_stage(campaign, KERNEL_RETESTING) ? "retest" : "fuzzing";
}

static json_t *describe_run(const struct campaign *campaign)
{
	const struct campaign_plan *plan = &campaign->plan;
	json_t *run = json_pack("{s:I, s:s, s:s, s:s, s:o, s:n, s:n}", "id", (json_int_t)plan->id, "name",
				plan->config->name, "state", campaign->waiting_for ? "queued" : "running", "phase",
				phase_of(campaign), "waiting_for", json_text(campaign->waiting_for), "error", "fault");

	json_object_update_new(run, json_pack("{s:I, s:I, s:n, s:I}", "started", (json_int_t)campaign->start_date,
					      "updated", (json_int_t)clock_date(), "ended", "restarts",
					      (json_int_t)campaign->restarts));
	json_object_update_new(run, json_pack("{s:o, s:o, s:I, s:s?, s:s?}", "duration_seconds",
					      plan->duration_ms ? json_seconds(plan->duration_ms) : json_null(), "end",
					      plan->end_date ? json_integer(plan->end_date) : json_null(), "priority",
					      (json_int_t)plan->config->priority, "sandbox",
					      plan->config->sandbox ? wire_sandbox_name(plan->config->sandbox) : NULL,
					      "tree", plan->tree));
	json_set_text(run, "harness", plan->config->harness ? conf_name(plan->config->harness) : NULL);
	return run;
}

static void add_comparison(const struct campaign *campaign, const struct totals *totals, json_t *summary)
{
	static const char *const keys[] = { "id", "started", "coverage", "corpus", "programs" };
	bool exists = json_is_object(campaign->previous);
	json_t *previous = exists ? json_object() : json_null();
	json_int_t change = (json_int_t)totals->coverage - field_integer(campaign->previous, "coverage");

	for (size_t i = 0; exists && i < ARRAY_LEN(keys); i++)
		json_object_set_new(previous, keys[i], json_integer(field_integer(campaign->previous, keys[i])));
	json_object_set_new(summary, "previous", previous);
	json_object_set_new(summary, "coverage_change",
			    exists && totals->programs ? json_integer(change) : json_null());
}

static json_t *add_array(json_t *object, const char *key, const json_t *first)
{
	json_object_set_new(object, key, first ? json_deep_copy(first) : json_array());
	return json_object_get(object, key);
}

static void add_boards_and_kernels(const struct campaign *campaign, json_t *summary)
{
	json_t *boards = add_array(summary, "boards", campaign->lost_boards);
	json_t *kernels = add_array(summary, "kernels", NULL), *backoffs = add_array(summary, "backoffs", NULL);

	for (size_t i = 0; i < campaign->nseats; i++) {
		json_t *board = seat_summary(campaign->seats[i]->seat);

		json_set_text(board, "kernel", campaign->seats[i]->kernel->config->name);
		json_array_append_new(boards, board);
	}
	for (size_t i = 0; i < campaign->nkernels; i++) {
		const struct campaign_kernel *kernel = &campaign->kernels[i];

		json_array_append_new(kernels, describe_kernel(kernel, boards));
		if (kernel->running.target)
			backoff_list(kernel->running.target->backoff, clock_ms(), backoffs);
	}
}

json_t *summary_make(struct campaign *campaign)
{
	struct totals totals = add_up(campaign);
	json_t *summary = describe_run(campaign);

	json_object_update_new(summary, describe_point(&totals));
	json_object_set_new(summary, "corpus", json_integer(totals.corpus));
	json_object_set_new(summary, "programs_per_second", json_tenths(totals.programs_per_second));
	add_comparison(campaign, &totals, summary);
	add_boards_and_kernels(campaign, summary);
	campaign_follow_reproducers(campaign);
	add_array(summary, "bugs", campaign->bugs);
	add_array(summary, "fixed_bugs", json_object_get(campaign->changes, "fixed"));
	add_array(summary, "quiet_bugs", json_object_get(campaign->changes, "stopped"));
	add_array(summary, "failed_fixes", json_object_get(campaign->changes, "fix_fails"));

	json_t *timeline = add_array(summary, "timeline", NULL);

	for (size_t i = 0; i < campaign->npoints; i++)
		json_array_append_new(timeline, describe_point(&campaign->timeline[i]));
	return summary;
}
