/* The bugs that have fired in a campaign. */
#include "daemon/campaign_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "daemon/fields.h"
#include "daemon/json.h"

static json_t *entry_of(struct campaign *campaign, const struct filing *filing)
{
	json_t *bug;
	size_t i;

	json_array_foreach(campaign->bugs, i, bug)
		if (field_integer(bug, "id") == filing->bug)
			return bug;
	bug = json_pack("{s:I, s:o, s:b, s:s, s:i, s:o, s:n, s:n, s:[], s:[]}", "id", (json_int_t)filing->bug, "title",
			json_text(filing->title), "new", false, "status", "known", "crashes", 0, "found_seconds",
			json_seconds(campaign_clock_ms(campaign)), "repro_seconds", "reproducer", "kernels", "boards");
	json_array_append(campaign->bugs, bug);
	json_decref(bug);
	campaign->has_news = true;
	return bug;
}

static void add_once(json_t *names, const char *name)
{
	json_auto_t *added = json_string(name);
	const json_t *known;
	size_t i;

	json_array_foreach(names, i, known)
		if (json_equal(known, added))
			return;
	json_array_append(names, added);
}

void campaign_count_bug(void *ctx, const struct filing *filing)
{
	struct campaign_kernel *kernel = ctx;
	struct campaign *campaign = kernel->campaign;

	if (filing->is_invalid)
		return;
	LOCKED(&campaign->lock);
	json_t *bug = entry_of(campaign, filing);

	json_object_set_new(bug, "crashes", json_integer(field_integer(bug, "crashes") + 1));
	add_once(json_object_get(bug, "kernels"), kernel->config->name);
	add_once(json_object_get(bug, "boards"), filing->board);
	if (filing->is_new)
		json_object_update_new(bug, json_pack("{s:b, s:s}", "new", true, "status", "new"));
	if (filing->is_regression)
		json_set_text(bug, "status", "returned");
	campaign->has_news |= filing->is_new || filing->is_regression;
}

/* A program that crashes never enters the corpus, so a change that always crashes shows no coverage. */
void campaign_note_fresh_crash(void *ctx, const struct crash *crash)
{
	struct campaign_kernel *kernel = ctx;

	LOCKED(&kernel->campaign->lock);
	kernel->crashed_in_focus |= focus_holds_crash(&kernel->running.focus, crash);
}

void campaign_follow_reproducers(struct campaign *campaign)
{
	uint64_t now_ms = campaign_clock_ms(campaign);
	json_t *bug;
	size_t i;

	json_array_foreach(campaign->bugs, i, bug) {
		uint64_t since_ms = 0;
		const char *kind = desk_reproducer(campaign->plan.triage->desk, field_integer(bug, "id"), &since_ms);

		json_set_text(bug, "reproducer", kind);
		if (kind && json_is_null(json_object_get(bug, "repro_seconds")))
			json_object_set_new(bug, "repro_seconds",
					    json_seconds(since_ms ? now_ms - MIN(now_ms, clock_ms() - since_ms) : 0));
	}
}
