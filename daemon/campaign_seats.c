/* Which boards a campaign has. */
#include "daemon/campaign_state.h"

#include "base/lock.h"
#include "base/log.h"

#include <string.h>

struct campaign_seat *campaign_seat(struct campaign *campaign, size_t index)
{
	LOCKED(&campaign->lock);
	return index < campaign->nseats ? campaign->seats[index] : NULL;
}

struct campaign_seat *kernel_next_seat(struct campaign_kernel *kernel, size_t *cursor)
{
	struct campaign_seat *seat;

	while ((seat = campaign_seat(kernel->campaign, (*cursor)++)))
		if (seat->kernel == kernel && !seat_is_dismissed(seat->seat))
			return seat;
	return NULL;
}

struct campaign_seat *campaign_add_seat(struct campaign_kernel *kernel, struct board *board)
{
	struct campaign *campaign = kernel->campaign;
	struct campaign_seat *seat = xcalloc(1, sizeof(*seat));

	seat->kernel = kernel;
	seat->seat = seat_new(&(struct seat_plan){
		.campaign = campaign->plan.id,
		.config = campaign->plan.config,
		.board = board,
		.store = campaign->plan.store,
		.triage = campaign->plan.triage,
		.on_bug = campaign_count_bug,
		.on_fresh_crash = campaign_note_fresh_crash,
		.ctx = kernel,
	});
	seat_dismiss(seat->seat, true);
	PUSH(campaign->seats, campaign->nseats, seat);
	return seat;
}

unsigned campaign_wanted_archs(struct campaign *campaign)
{
	unsigned archs = 0;

	LOCKED(&campaign->lock);
	for (size_t i = 0; i < campaign->nkernels && !campaign->ending; i++) {
		if (campaign->kernels[i].stage == KERNEL_BUILDING)
			return 0;
		if (campaign->kernels[i].stage != KERNEL_OUT)
			archs |= 1U << campaign->kernels[i].config->arch;
	}
	return archs;
}

static bool is_allotted(const struct campaign_seat *seat, const struct allotment *allotment)
{
	struct board *board = seat_plan(seat->seat)->board;

	for (size_t i = 0; i < allotment->nboards; i++)
		if (allotment->boards[i] == board)
			return board_config(board)->arch == seat->kernel->config->arch;
	return false;
}

static void dismiss(struct campaign *campaign, struct seat *seat)
{
	struct board *board = seat_plan(seat)->board;

	if (seat_is_dismissed(seat))
		return;
	log_info("board %s: leaves campaign %s", board_name(board), campaign->plan.config->name);
	seat_dismiss(seat, true);
	board_discharge(board, campaign->plan.id);
}

static void admit(struct campaign *campaign, struct board *board)
{
	struct campaign_kernel *kernel = campaign_find_kernel(campaign, board_config(board)->arch);
	struct campaign_seat *seat = NULL;

	for (size_t i = 0; i < campaign->nseats; i++)
		if (campaign->seats[i]->kernel == kernel && seat_plan(campaign->seats[i]->seat)->board == board)
			seat = campaign->seats[i];
	if (!seat)
		seat = campaign_add_seat(kernel, board);
	board_enlist(board, campaign->plan.id, campaign->plan.config->name);
	if (seat_is_dismissed(seat->seat))
		pthread_cond_broadcast(&campaign->changed);
	seat_dismiss(seat->seat, false);
}

void campaign_allot(struct campaign *campaign, const struct allotment *allotment)
{
	LOCKED(&campaign->lock);
	if (campaign->ending)
		return;
	for (size_t i = 0; i < campaign->nseats; i++)
		if (!is_allotted(campaign->seats[i], allotment))
			dismiss(campaign, campaign->seats[i]->seat);
	for (size_t i = 0; i < allotment->nboards; i++)
		admit(campaign, allotment->boards[i]);
	if (!allotment->nboards && !campaign->waiting_for)
		log_info("campaign %s: queued, waiting for %s", campaign->plan.config->name, allotment->waiting_for);
	campaign->has_news |= !allotment->nboards != (campaign->waiting_for != NULL);
	free(campaign->waiting_for);
	campaign->waiting_for = allotment->nboards ? NULL : xstrdup(allotment->waiting_for);
	campaign->more_to_come = allotment->more_to_come;
}

static void give_build(struct campaign_seat *seat)
{
	const struct campaign_build *running = &seat->kernel->running;

	seat_set_build(seat->seat, &(struct seat_plan){
					   .build = running->build,
					   .origin = running->origin,
					   .target = running->target,
					   .harness = running->harness,
					   .traced = (const char *const *)running->focus.traced.at,
					   .enabled = running->enabled,
					   .focus = running->focus.blocks.len ? &running->focus.blocks : NULL,
				   });
}

static void mark_console(struct campaign_seat *seat)
{
	struct console_piece piece = { 0 };
	struct error seen_by_agent;

	if (board_console_read(seat_plan(seat->seat)->board, BOARD_CONSOLE_END, &piece, &seen_by_agent))
		seat->console_from = piece.next;
	buf_free(&piece.data);
}

/* agent_stop() waits for callbacks that take the lock, so it must not be held here. */
void campaign_tick_seats(struct campaign *campaign)
{
	struct campaign_seat *seat;

	for (size_t i = 0; (seat = campaign_seat(campaign, i)); i++) {
		if (seat_plan(seat->seat)->build != seat->kernel->running.build) {
			give_build(seat);
			if (seat->kernel->stage == KERNEL_BOOT_TEST)
				mark_console(seat);
		}
		seat_tick(seat->seat);
	}
}

void kernel_clear_seats(struct campaign_kernel *kernel)
{
	struct campaign_seat *seat;

	for (size_t i = 0; (seat = campaign_seat(kernel->campaign, i)); i++) {
		if (seat->kernel != kernel)
			continue;
		seat_stop(seat->seat);
		seat_set_build(seat->seat, &(struct seat_plan){ 0 });
	}
}

void campaign_free_seats(struct campaign *campaign)
{
	for (size_t i = 0; i < campaign->nseats; i++) {
		board_discharge(seat_plan(campaign->seats[i]->seat)->board, campaign->plan.id);
		seat_free(campaign->seats[i]->seat);
		free(campaign->seats[i]);
	}
	campaign->nseats = 0;
}
