/* Lending a board to a person. */
#include "daemon/board_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/json.h"

#include <string.h>

/* A campaign lets go within seconds. This stays below the time that a client waits for a reply. */
#define LET_GO_MS 45000

static void set_hold(void *ctx, const struct hold_row *hold)
{
	struct board *board = ctx;

	free(board->holder);
	free(board->reason);
	board->holder = hold ? xstrdup(hold->holder) : NULL;
	board->reason = hold ? xstrdup(hold->reason) : NULL;
	board->held_since = hold ? hold->since : 0;
	board->held_until = hold ? hold->until : 0;
}

bool board_load_hold(struct board *board, struct error *err)
{
	if (!store_get_hold(board->store, board->name, set_hold, board, err))
		return false;
	if (board->held_until <= clock_date())
		set_hold(board, NULL);
	return true;
}

bool board_hold_stands(struct board *board)
{
	if (board->holder && board->held_until <= clock_date()) {
		log_info("board %s: the hold of %s has expired", board->name, board->holder);
		set_hold(board, NULL);
	}
	return board->holder != NULL;
}

bool board_is_held(struct board *board)
{
	LOCKED(&board->lock);
	return board_hold_stands(board);
}

json_t *board_describe_hold(struct board *board)
{
	return json_pack("{s:o, s:o, s:I, s:I}", "holder", json_text(board->holder), "reason", json_text(board->reason),
			 "since", (json_int_t)board->held_since, "until", (json_int_t)board->held_until);
}

bool board_check_lent(struct board *board, struct error *err)
{
	if (board->loan && (board->user == BOARD_ON_LOAN || !board_hold_stands(board)))
		return error_set(err, ERROR_LAB,
				 "board %s is in use for the %s; "
				 "hold it first: labfuzz board hold %s --reason TEXT --for 1h",
				 board->name, board->loan, board->name);
	if (board->campaign && !board_hold_stands(board))
		return error_set(err, ERROR_LAB,
				 "board %s is fuzzing in campaign %s; "
				 "hold it first: labfuzz board hold %s --reason TEXT --for 1h",
				 board->name, board->campaign_name, board->name);
	return board->user != BOARD_IN_CAMPAIGN ||
	       error_set(err, ERROR_LAB, "board %s is reproducing a bug, or still leaving its campaign", board->name);
}

static bool place(struct board *board, const char *holder, const char *reason, uint64_t seconds, struct error *err)
{
	int64_t now = clock_date();
	struct hold_row hold = { holder, reason, now, now + (int64_t)seconds };

	LOCKED(&board->lock);
	if (board_hold_stands(board)) {
		if (strcmp(board->holder, holder) != 0)
			return error_set(err, ERROR_LAB,
					 "board %s is held by %s (%s); 'labfuzz board release %s' ends that",
					 board->name, board->holder, board->reason, board->name);
		hold.since = board->held_since;
	}
	set_hold(board, &hold);
	store_put_hold(board->store, board->name, &hold);
	log_info("board %s: held by %s: %s", board->name, holder, reason);

	SCOPED(freep) char *text = xasprintf("Held by %s: %s", holder, reason);

	board_note_event(board, "hold", text);
	return true;
}

static bool await_campaign(struct board *board, struct error *err)
{
	uint64_t deadline_ms = clock_ms() + LET_GO_MS;

	LOCKED(&board->lock);
	while ((board->user == BOARD_IN_CAMPAIGN || board->user == BOARD_ON_LOAN) && board_hold_stands(board))
		if (!clock_cond_wait(&board->changed, &board->lock, deadline_ms))
			return error_set(err, ERROR_LAB, "board %s is held, but its campaign has not let go of it yet",
					 board->name);
	return true;
}

bool board_hold(struct board *board, const char *holder, const char *reason, uint64_t seconds, struct error *err)
{
	if (!place(board, holder, reason, seconds, err))
		return false;
	if (!store_flush(board->store, err))
		return error_prefix(err, "board %s is held, but a restart would forget that", board->name);
	return await_campaign(board, err);
}

/* Needs the lock. */
static void lift(struct board *board, const char *who)
{
	if (board_hold_stands(board)) {
		SCOPED(freep) char *text = xasprintf("Released by %s", who);

		log_info("board %s: released from the hold of %s by %s", board->name, board->holder, who);
		board_note_event(board, "hold", text);
	}
	set_hold(board, NULL);
	store_put_hold(board->store, board->name, NULL);
	pthread_cond_broadcast(&board->changed);
}

bool board_release(struct board *board, const char *who, struct error *err)
{
	{
		LOCKED(&board->lock);
		lift(board, who);
	}
	return store_flush(board->store, err);
}

void board_withdraw_hold(struct board *board, const char *holder, const char *reason)
{
	LOCKED(&board->lock);
	if (board_hold_stands(board) && strcmp(board->holder, holder) == 0 && strcmp(board->reason, reason) == 0)
		lift(board, holder);
}
