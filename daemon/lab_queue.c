/*
 * Which run gets which board. Runs choose in the order of their priority, and then of their start. A run takes each
 * board that it selects unless one of at least its own priority has it, but takes none while that would leave one of
 * its kernels without. While the lab is paused, none has any. After a restart, none chooses before those ahead of it
 * have their builds open again.
 */
#include "daemon/lab_state.h"

#include "base/clock.h"
#include "base/lock.h"

#include <errno.h>
#include <inttypes.h>

#define TICK_MS 100

/* The selected boards of one architecture. A sound one is neither held nor quarantined. */
struct supply {
	size_t free, free_and_sound;
	struct board *taken; /* one that another run has, and a sound one if possible */
	bool taken_is_sound;
};

static unsigned priority_of(const struct campaign *campaign)
{
	return campaign_plan(campaign)->config->priority;
}

static bool is_short(const struct supply *supply)
{
	return supply->taken && (!supply->free || (supply->taken_is_sound && !supply->free_and_sound));
}

static void count_board(struct lab *lab, struct campaign *campaign, struct board *board, struct supply *supply,
			struct allotment *allotment)
{
	const struct campaign *owner = lab_find_campaign(lab, board_campaign(board));
	struct error unfit;
	bool sound = board_offer(board, &unfit) != BOARD_UNFIT;

	if (!owner || owner == campaign || priority_of(owner) < priority_of(campaign)) {
		PUSH(allotment->boards, allotment->nboards, board);
		supply->free++;
		supply->free_and_sound += sound;
	} else if (!supply->taken_is_sound) {
		supply->taken = board;
		supply->taken_is_sound = sound;
		allotment->more_to_come |= sound;
	}
}

/* The caller frees the text. */
static char *explain_wait(struct lab *lab, struct board *board)
{
	const struct campaign *owner = lab_find_campaign(lab, board_campaign(board));

	if (!owner)
		return xasprintf("board %s", board_name(board));
	return xasprintf("board %s, which campaign %s (run %" PRId64 ") has", board_name(board),
			 campaign_plan(owner)->config->name, campaign_plan(owner)->id);
}

/* Unless held_for is NULL, the run gets no board and waits for that. */
static void allot(struct lab *lab, const struct lab_run *run, const char *held_for)
{
	unsigned archs = campaign_wanted_archs(run->campaign);
	struct allotment allotment = { .waiting_for = "lab.conf to select a board for it" };
	struct supply supplies[ARCH_COUNT] = { 0 };
	SCOPED(freep) char *waiting_for = NULL;

	if (!archs)
		return;
	if (held_for) {
		campaign_allot(run->campaign, &(struct allotment){ .waiting_for = held_for });
		return;
	}
	for (size_t i = 0; i < run->selection->nseats; i++) {
		struct board *board = lab_find_board(lab, run->selection->seats[i].board->name);
		enum arch arch = board_config(board)->arch;

		if (board_is_listed(board) && archs & 1U << arch)
			count_board(lab, run->campaign, board, &supplies[arch], &allotment);
	}
	for (int arch = 0; arch < ARCH_COUNT && !waiting_for; arch++) {
		if (is_short(&supplies[arch])) {
			allotment.waiting_for = waiting_for = explain_wait(lab, supplies[arch].taken);
			allotment.nboards = 0;
		}
	}
	campaign_allot(run->campaign, &allotment);
	free(allotment.boards);
}

void queue_allot(struct lab *lab)
{
	const char *held_for = brake_waiting_for(lab->brake);

	for (size_t i = 0; i < lab->nruns; i++) {
		/* Asked first: one that is ready by the time it is asked may not have been for its turn. */
		bool reopening = campaign_is_reopening(lab->runs[i].campaign);

		allot(lab, &lab->runs[i], held_for);
		if (reopening && !held_for)
			held_for = "the runs ahead of it to be resumed";
	}
}

void queue_add(struct lab *lab, struct campaign *campaign)
{
	const struct lab_run run = { campaign, campaign_plan(campaign)->config };
	size_t at = lab->nruns;

	PUSH(lab->runs, lab->nruns, run);
	for (; at > 0 && priority_of(lab->runs[at - 1].campaign) < priority_of(campaign); at--)
		lab->runs[at] = lab->runs[at - 1];
	lab->runs[at] = run;
	pthread_cond_broadcast(&lab->queue_changed);
}

static void *serve(void *arg)
{
	struct lab *lab = arg;

	LOCKED(&lab->lock);
	while (lab->queue_is_open) {
		queue_allot(lab);
		if (queue_has_runs(lab))
			clock_cond_wait(&lab->queue_changed, &lab->lock, clock_ms() + TICK_MS);
		else
			pthread_cond_wait(&lab->queue_changed, &lab->lock);
	}
	return NULL;
}

bool queue_has_runs(const struct lab *lab)
{
	for (size_t i = 0; i < lab->nruns; i++)
		if (!campaign_has_ended(lab->runs[i].campaign))
			return true;
	return false;
}

bool queue_open(struct lab *lab, struct error *err)
{
	LOCKED(&lab->lock);
	errno = pthread_create(&lab->queue_thread, NULL, serve, lab);
	lab->queue_is_open = errno == 0;
	return lab->queue_is_open || error_errno(err, ERROR_LAB, "cannot start a thread");
}

static bool shut(struct lab *lab)
{
	LOCKED(&lab->lock);
	bool was_open = lab->queue_is_open;

	lab->queue_is_open = false;
	pthread_cond_broadcast(&lab->queue_changed);
	return was_open;
}

void queue_close(struct lab *lab)
{
	if (shut(lab))
		pthread_join(lab->queue_thread, NULL);
}
