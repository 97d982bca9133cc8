/* Taking a run's figures back from the summary that an earlier process stored. */
#include "daemon/campaign_state.h"

#include "daemon/fields.h"
#include "daemon/json.h"

static struct campaign_kernel *kernel_named(struct campaign *campaign, const char *name)
{
	for (size_t i = 0; i < campaign->nkernels; i++)
		if (strcmp(campaign->kernels[i].config->name, name) == 0)
			return &campaign->kernels[i];
	return NULL;
}

static void restore_board(struct campaign *campaign, const json_t *entry, struct board *const *boards, size_t nboards)
{
	struct campaign_kernel *kernel = kernel_named(campaign, field_text(entry, "kernel"));

	for (size_t i = 0; kernel && i < nboards; i++) {
		if (field_is(entry, "name", board_name(boards[i]))) {
			seat_restore(campaign_add_seat(kernel, boards[i])->seat, entry);
			return;
		}
	}
	json_t *lost = json_deep_copy(entry);

	json_object_update_new(lost, json_pack("{s:s, s:f}", "state", SEAT_DISMISSED, "programs_per_second", 0.0));
	json_array_append_new(campaign->lost_boards, lost);
}

void campaign_restore(struct campaign *campaign, const json_t *summary, struct board *const *boards, size_t nboards)
{
	const json_t *entry;
	size_t i;

	campaign->start_date = field_integer(summary, "started");
	campaign->restarts = field_integer(summary, "restarts") + 1;
	campaign->reopening = true;
	campaign->counted_ms = json_read_ms(summary, "seconds");
	json_array_foreach(json_object_get(summary, "kernels"), i, entry) {
		struct campaign_kernel *kernel = kernel_named(campaign, field_text(entry, "name"));

		if (!kernel || !field_is(entry, "arch", arch_names[kernel->config->arch]))
			continue;
		json_object_update_new(kernel->entry, json_deep_copy(entry));
		kernel->crashed_in_focus = field_is_true(json_object_get(entry, "focus"), "crashed");
	}
	json_array_foreach(json_object_get(summary, "boards"), i, entry)
		restore_board(campaign, entry, boards, nboards);
	json_array_foreach(json_object_get(summary, "bugs"), i, entry)
		json_array_append_new(campaign->bugs, json_deep_copy(entry));
	json_array_foreach(json_object_get(summary, "timeline"), i, entry) {
		const struct totals point = {
			.elapsed_ms = json_read_ms(entry, "seconds"),
			.programs = field_integer(entry, "programs"),
			.calls = field_integer(entry, "calls"),
			.coverage = field_integer(entry, "coverage"),
		};

		PUSH(campaign->timeline, campaign->npoints, point);
	}
}
