/* Lending a board to another part of the lab. */
#include "daemon/board_state.h"

#include "base/clock.h"
#include "base/lock.h"

enum board_offer board_offer(struct board *board, struct error *cause)
{
	LOCKED(&board->lock);
	if (board_hold_stands(board))
		error_format(cause, ERROR_LAB, "board %s is held by %s", board->name, board->holder);
	else if (board->quarantine)
		error_format(cause, ERROR_LAB, "board %s is quarantined: %s", board->name, board->quarantine);
	else if (clock_ms() < board->retry_ms)
		*cause = board->fault;
	else if (board->loan || board->recalled ||
		 (board->user != BOARD_UNUSED && !(board->user == BOARD_IN_CAMPAIGN && board->campaign)))
		return BOARD_BUSY;
	else
		return BOARD_LENDABLE;
	return BOARD_UNFIT;
}

void board_reserve(struct board *board, const char *purpose)
{
	LOCKED(&board->lock);
	free(board->loan);
	board->loan = purpose ? xstrdup(purpose) : NULL;
}

bool board_is_lent(struct board *board)
{
	LOCKED(&board->lock);
	return board->loan != NULL;
}

bool board_begin_loan(struct board *board)
{
	LOCKED(&board->lock);
	if (board->user != BOARD_UNUSED || board->recalled)
		return false;
	board->user = BOARD_ON_LOAN;
	return true;
}

bool board_loan_is_recalled(struct board *board)
{
	LOCKED(&board->lock);
	return !board->listed || board->recalled || board_hold_stands(board);
}
