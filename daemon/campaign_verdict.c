/* Whether a campaign is worth going on with, and whether it did its work. */
#include "daemon/campaign_state.h"

#include <inttypes.h>

static bool has_given_up(struct seat *seat)
{
	struct seat_figures figures = seat_figures(seat);

	if (figures.programs)
		return false;
	if (figures.agent.state == AGENT_IDLE)
		return !board_is_held(seat_plan(seat)->board) && board_lacks_agent(seat_plan(seat)->board);
	return figures.agent.quarantined || figures.agent.kernel_blamed;
}

bool campaign_is_hopeless(struct campaign *campaign)
{
	size_t present = 0;
	struct seat *seat;

	for (size_t i = 0; (seat = campaign_seat(campaign, i)); i++) {
		if (seat_is_dismissed(seat) && !seat_figures(seat).programs)
			continue;
		if (!has_given_up(seat))
			return false;
		present++;
	}
	/* Without boards it waits: the next reload may bring some. */
	return present > 0;
}

/* What the boards of one kernel came to. */
struct tally {
	uint64_t programs, boots;
	uint64_t fuzzing_ms; /* a kernel has been fuzzed for as long as the best of its boards */
	bool blamed, unproven;
	struct buf causes, states;
};

static void tally_free(struct tally *tally)
{
	buf_free(&tally->causes);
	buf_free(&tally->states);
}

static void count_seat(struct tally *tally, struct seat *seat)
{
	struct seat_figures figures = seat_figures(seat);
	json_auto_t *board = seat_summary(seat);
	const char *name = board_name(seat_plan(seat)->board);
	const char *cause = json_string_value(json_object_get(board, "cause"));
	const char *holder = json_string_value(json_object_get(json_object_get(board, "hold"), "holder"));

	tally->programs += figures.programs;
	tally->boots += figures.agent.boots;
	tally->fuzzing_ms = MAX(tally->fuzzing_ms, figures.fuzzing_ms);
	tally->blamed |= figures.agent.kernel_blamed;
	tally->unproven |= figures.agent.kernel_blamed && figures.blame == BLAME_KERNEL_OR_NEW_BOARD;
	if (cause)
		buf_printf(&tally->causes, "; board %s: %s", name, cause);
	else if (holder)
		buf_printf(&tally->states, "; board %s was held by %s", name, holder);
	else if (seat_is_dismissed(seat))
		buf_printf(&tally->states, "; board %s had left the campaign", name);
	else if (!figures.programs)
		buf_printf(&tally->states, "; board %s was %s", name, figures.last_state);
}

bool campaign_check_fuzzed(struct campaign *campaign, const struct campaign_kernel *kernel, bool stopped,
			   struct error *err)
{
	uint64_t minimum_ms = campaign->plan.config->minimum_ms;
	const char *name = kernel->config->name;
	SCOPED(tally_free) struct tally tally = { 0 };
	struct seat *seat;

	for (size_t i = 0; (seat = campaign_seat(campaign, i)); i++)
		if (seat_plan(seat)->build == kernel->build)
			count_seat(&tally, seat);

	const char *causes = buf_str(&tally.causes), *states = buf_str(&tally.states);

	if (!tally.programs && !tally.boots && tally.blamed)
		return error_set(
			err, ERROR_KERNEL,
			"kernel %s does not boot: no board of the model has booted this build, "
			"so the kernel is taken to be at fault%s%s%s",
			name, tally.unproven ? " (a board has never booted any kernel: try 'labfuzz board test')" : "",
			causes, states);
	if (!tally.programs && (!stopped || causes[0]))
		return error_set(err, ERROR_LAB, "kernel %s ran no program%s%s%s", name,
				 causes[0] ? "" : " before the time was up", causes, states);
	if (tally.fuzzing_ms < minimum_ms)
		return error_set(err, ERROR_LAB,
				 "kernel %s was fuzzed for %" PRIu64 " s, less than the minimum of %" PRIu64 " s%s%s",
				 name, tally.fuzzing_ms / 1000, minimum_ms / 1000, causes, states);
	if (kernel->focus.len && !corpus_count_covered(kernel->target->corpus, &kernel->focus))
		return error_set(err, ERROR_LAB,
				 "kernel %s never reached its focus: no program covers any of its %zu blocks", name,
				 kernel->focus.len);
	return true;
}
