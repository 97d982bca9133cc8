/* Which boards a campaign has. */
#include "daemon/campaign_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"

#include <string.h>

static void count_bug(void *ctx, const struct filing *filing)
{
	struct campaign *campaign = ctx;
	struct campaign_bug bug = { .first = *filing, .crashes = 1, .found_ms = clock_ms() - campaign->start_ms };

	LOCKED(&campaign->lock);
	for (size_t i = 0; i < campaign->nbugs; i++) {
		if (campaign->bugs[i].first.bug == filing->bug) {
			campaign->bugs[i].first.is_new |= filing->is_new;
			campaign->bugs[i].crashes++;
			return;
		}
	}
	PUSH(campaign->bugs, campaign->nbugs, bug);
}

struct seat *campaign_seat(struct campaign *campaign, size_t index)
{
	LOCKED(&campaign->lock);
	return index < campaign->nseats ? campaign->seats[index] : NULL;
}

static struct seat *find_seat(const struct campaign *campaign, const struct board *board,
			      const struct campaign_kernel *kernel)
{
	for (size_t i = 0; i < campaign->nseats; i++) {
		const struct seat_plan *plan = seat_plan(campaign->seats[i]);

		if (plan->board == board && plan->build == kernel->build)
			return campaign->seats[i];
	}
	return NULL;
}

bool campaign_admit(struct campaign *campaign, struct board *board, struct error *err)
{
	const struct campaign_plan *plan = &campaign->plan;
	enum arch arch = board_config(board)->arch;

	LOCKED(&campaign->lock);
	if (campaign->ending)
		return true;
	const struct campaign_kernel *kernel = campaign_find_kernel(campaign, arch);

	if (!kernel)
		return error_set(err, ERROR_LAB, "board %s is %s, and the run began without a kernel for that",
				 board_name(board), arch_names[arch]);
	if (!board_enlist(board, plan->id, plan->config->name, err))
		return false;
	struct seat *seat = find_seat(campaign, board, kernel);

	if (seat) {
		seat_dismiss(seat, false);
		return true;
	}
	seat = seat_new(&(struct seat_plan){
		.campaign = plan->id,
		.config = plan->config,
		.board = board,
		.build = kernel->build,
		.origin = kernel->origin,
		.target = kernel->target,
		.enabled = kernel->enabled,
		.focus = kernel->focus.len ? &kernel->focus : NULL,
		.store = plan->store,
		.triage = plan->triage,
		.on_bug = count_bug,
		.ctx = campaign,
	});
	PUSH(campaign->seats, campaign->nseats, seat);
	return true;
}

static bool selects(const struct campaign_config *selection, const char *board)
{
	for (size_t i = 0; i < selection->nseats; i++)
		if (strcmp(selection->seats[i].board->name, board) == 0)
			return true;
	return false;
}

void campaign_dismiss_unselected(struct campaign *campaign, const struct campaign_config *selection)
{
	LOCKED(&campaign->lock);
	for (size_t i = 0; i < campaign->nseats && !campaign->ending; i++) {
		const struct seat_plan *plan = seat_plan(campaign->seats[i]);
		const char *name = board_name(plan->board);

		if (seat_is_dismissed(campaign->seats[i]) ||
		    (board_is_listed(plan->board) && board_config(plan->board)->arch == plan->build->image.arch &&
		     (!selection || selects(selection, name))))
			continue;
		log_info("board %s: leaves campaign %s", name, campaign->plan.config->name);
		seat_dismiss(campaign->seats[i], true);
		board_discharge(plan->board, campaign->plan.id);
	}
}

void campaign_free_seats(struct campaign *campaign)
{
	for (size_t i = 0; i < campaign->nseats; i++) {
		board_discharge(seat_plan(campaign->seats[i])->board, campaign->plan.id);
		seat_free(campaign->seats[i]);
	}
	campaign->nseats = 0;
}
