#include "daemon/loan.h"

#include "base/clock.h"
#include "base/lock.h"
#include "daemon/lab_state.h"
#include "daemon/repro/settings.h"

#include <string.h>

#define POLL_MS 100

static bool fits(const struct board_config *board, const struct loan_request *request)
{
	for (const char *const *name = request->avoid; name && *name; name++)
		if (strcmp(*name, board->name) == 0)
			return false;
	return board->arch == request->arch && (!request->board || strcmp(request->board, board->name) == 0) &&
	       (!request->model || strcmp(request->model, repro_model(board)) == 0);
}

/* What a look at the boards came to. */
struct offers {
	struct board *best;
	int64_t best_cost;
	bool worth_waiting;
	struct buf causes;
};

static void weigh(struct lab *lab, struct board *board, struct offers *offers)
{
	struct error cause;
	enum board_offer offer = board_offer(board, &cause);
	struct campaign *campaign = lab_find_campaign(lab, board_campaign(board));
	int64_t cost = campaign ? (int64_t)campaign_plan(campaign)->config->priority : -1;

	if (offer == BOARD_UNFIT)
		buf_printf(&offers->causes, "; %s", cause.text);
	offers->worth_waiting |= offer == BOARD_BUSY;
	if (offer == BOARD_LENDABLE && (!offers->best || cost < offers->best_cost)) {
		offers->best = board;
		offers->best_cost = cost;
	}
}

/* Leaves *chosen NULL where it is worth asking again. */
static bool reserve(struct lab *lab, const struct loan_request *request, struct board **chosen, struct error *err)
{
	struct offers offers = { 0 };

	LOCKED(&lab->lock);
	for (size_t i = 0; i < lab->config->nboards; i++)
		if (fits(&lab->config->boards[i], request))
			weigh(lab, lab_find_board(lab, lab->config->boards[i].name), &offers);
	if (offers.best)
		board_reserve(offers.best, request->purpose);
	else if (offers.causes.len)
		error_format(err, ERROR_LAB, "no board can be had%s", buf_str(&offers.causes));
	else
		error_format(err, ERROR_LAB, "lab.conf has no %s%s board%s%s%s%s",
			     request->avoid && *request->avoid ? "other " : "", arch_names[request->arch],
			     request->board ? " named " : "", request->board ? request->board : "",
			     request->model ? " of the model " : "", request->model ? request->model : "");
	buf_free(&offers.causes);
	*chosen = offers.best;
	return offers.best || offers.worth_waiting;
}

bool loan_take(struct lab *lab, const struct loan_request *request, const struct interrupt *interrupt,
	       struct loan *loan, struct error *err)
{
	struct board *board = NULL;

	for (; interrupt_check(interrupt, err); clock_sleep_ms(POLL_MS)) {
		if (board && board_loan_is_recalled(board)) {
			board_reserve(board, NULL);
			board = NULL;
		}
		if (!board && brake_waiting_for(lab->brake))
			continue;
		if (!board && !reserve(lab, request, &board, err))
			return false;
		if (!board || !board_begin_loan(board))
			continue;
		*loan = (struct loan){ board, board_agent(board, err) };
		if (loan->agent && fits(board_config(board), request))
			return true;
		/* The next look finds the board unfit. */
		loan_return(loan);
		board = NULL;
	}
	if (board)
		board_reserve(board, NULL);
	return false;
}

bool loan_is_recalled(const struct loan *loan)
{
	return board_loan_is_recalled(loan->board);
}

void loan_return(struct loan *loan)
{
	if (loan->agent)
		agent_stop(loan->agent);
	if (loan->board) {
		board_give_back(loan->board);
		board_reserve(loan->board, NULL);
	}
	*loan = (struct loan){ 0 };
}
