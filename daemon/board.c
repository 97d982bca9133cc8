/* A board's agent, and whose turn it is to use it. */
#include "daemon/board_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/store/timeline_rows.h"

#include <inttypes.h>
#include <string.h>

/* How often a campaign tries a board whose agent could not be made. */
#define RETRY_MS 10000
#define INTERRUPT_EVERY_MS 100

struct board *board_new(const struct board_config *config, struct store *store, const char *state_dir,
			struct error *err)
{
	struct board *board = xmalloc(sizeof(*board));

	*board = (struct board){
		.name = config->name,
		.store = store,
		.state_dir = state_dir,
		.opening = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.config = config,
		.listed = true,
	};
	clock_cond_init(&board->changed);
	if (board_load_hold(board, err) && board_load_quarantine(board, err))
		return board;
	board_free(board);
	return NULL;
}

void board_free(struct board *board)
{
	pthread_cond_destroy(&board->changed);
	free(board->holder);
	free(board->reason);
	free(board->quarantine);
	free(board->loan);
	free(board);
}

const char *board_name(const struct board *board)
{
	return board->name;
}

const struct board_config *board_config(struct board *board)
{
	LOCKED(&board->lock);
	return board->config;
}

bool board_is_listed(struct board *board)
{
	LOCKED(&board->lock);
	return board->listed;
}

static struct agent *present_agent(struct board *board)
{
	LOCKED(&board->lock);
	return board->agent;
}

/* err is NULL where all went well. */
static void note_opening(struct board *board, struct agent *agent, const struct error *err)
{
	LOCKED(&board->lock);
	board->agent = agent;
	board->retry_ms = agent ? 0 : clock_ms() + RETRY_MS;
	if (err && strcmp(board->fault.text, err->text) != 0)
		log_error("%s", err->text);
	board->fault = err ? *err : (struct error){ 0 };
}

void board_note_event(const struct board *board, const char *event, const char *text)
{
	store_put_board_event(board->store, board->name, event, text);
}

static void note_event(void *board, const char *event, const char *text)
{
	board_note_event(board, event, text);
}

struct agent *board_agent(struct board *board, struct error *err)
{
	LOCKED(&board->opening);
	struct agent *agent = present_agent(board);

	if (!agent) {
		agent = agent_new(board_config(board)->section, board->state_dir, err);
		if (agent)
			agent_observe(agent, (struct observer){ note_event, board });
		note_opening(board, agent, agent ? NULL : err);
	}
	return agent;
}

static bool check_available(const struct board *board, struct error *err)
{
	if (!board->listed)
		return error_set(err, ERROR_INPUT, "board %s is no longer in lab.conf", board->name);
	return !board->recalled || error_set(err, ERROR_LAB, "board %s is being restarted or closed", board->name);
}

bool board_enter(struct board *board, struct error *err)
{
	LOCKED(&board->lock);
	if (!check_available(board, err))
		return false;
	board->visitors++;
	return true;
}

static struct console *known_console(struct board *board)
{
	LOCKED(&board->lock);
	return board->console;
}

struct console *board_console(struct board *board, struct error *err)
{
	struct console *con = known_console(board);
	struct agent *agent = con ? NULL : board_agent(board, err);

	if (!agent)
		return con;
	con = agent_console(agent, err);
	if (!con) {
		error_format_prefix(err, "board %s", board->name);
		note_opening(board, agent, err);
	}
	LOCKED(&board->lock);
	if (con)
		board->console = con;
	return con;
}

void board_leave(struct board *board)
{
	LOCKED(&board->lock);
	board->visitors--;
	pthread_cond_broadcast(&board->changed);
}

void board_open(struct board *board)
{
	struct error logged;

	if (!board_enter(board, &logged))
		return;
	board_console(board, &logged);
	board_leave(board);
}

bool board_lacks_agent(struct board *board)
{
	LOCKED(&board->lock);
	return !board->agent && board->fault.text[0];
}

void board_recall(struct board *board)
{
	LOCKED(&board->lock);
	board->recalled = true;
}

bool board_is_recalled(struct board *board)
{
	LOCKED(&board->lock);
	return board->recalled;
}

static struct agent *await_users(struct board *board)
{
	LOCKED(&board->lock);
	while (board->user != BOARD_UNUSED || board->visitors) {
		if (board->user != BOARD_IN_CAMPAIGN && board->agent)
			agent_interrupt(board->agent);
		clock_cond_wait(&board->changed, &board->lock, clock_ms() + INTERRUPT_EVERY_MS);
	}
	struct agent *agent = board->agent;

	if (board->console)
		board->console_base += console_position(board->console);
	board->console = NULL;
	board->agent = NULL;
	board->fault = (struct error){ 0 };
	board->retry_ms = 0;
	return agent;
}

void board_close(struct board *board)
{
	agent_free(await_users(board));
}

void board_configure(struct board *board, const struct board_config *config)
{
	LOCKED(&board->lock);
	board->listed = config != NULL;
	if (config)
		board->config = config;
}

void board_end_recall(struct board *board)
{
	LOCKED(&board->lock);
	board->recalled = false;
}

void board_enlist(struct board *board, int64_t campaign, const char *name)
{
	LOCKED(&board->lock);
	if (board->campaign != campaign)
		board->retry_ms = 0;
	board->campaign = campaign;
	board->campaign_name = name;
}

void board_discharge(struct board *board, int64_t campaign)
{
	LOCKED(&board->lock);
	if (board->campaign == campaign)
		board->campaign = 0;
}

int64_t board_campaign(struct board *board)
{
	LOCKED(&board->lock);
	return board->campaign;
}

static bool is_free_for(struct board *board, int64_t campaign)
{
	return board->campaign == campaign && board->listed && !board->recalled && !board_hold_stands(board);
}

static bool claim(struct board *board, int64_t campaign)
{
	LOCKED(&board->lock);
	if (board->user != BOARD_UNUSED || board->loan || !is_free_for(board, campaign) || clock_ms() < board->retry_ms)
		return false;
	board->user = BOARD_IN_CAMPAIGN;
	return true;
}

struct agent *board_take(struct board *board, int64_t campaign)
{
	struct error logged;

	if (!claim(board, campaign))
		return NULL;
	struct agent *agent = board_agent(board, &logged);

	if (!agent)
		board_give_back(board);
	return agent;
}

bool board_is_wanted_back(struct board *board, int64_t campaign)
{
	LOCKED(&board->lock);
	return !is_free_for(board, campaign) || (campaign && board->loan);
}

bool board_borrow(struct board *board, int64_t operation, const char *what, struct error *err)
{
	LOCKED(&board->lock);
	if (!check_available(board, err) || !board_check_lent(board, err))
		return false;
	if (board->user == BOARD_IN_OPERATION)
		return error_set(err, ERROR_LAB, "board %s is busy with operation %" PRId64 " (%s)", board->name,
				 board->operation, board->operation_name);
	board->user = BOARD_IN_OPERATION;
	board->operation = operation;
	board->operation_name = what;
	return true;
}

void board_interrupt(struct board *board, int64_t operation)
{
	LOCKED(&board->lock);
	if (board->operation == operation && board->agent)
		agent_interrupt(board->agent);
}

void board_give_back(struct board *board)
{
	LOCKED(&board->lock);
	board->user = BOARD_UNUSED;
	board->operation = 0;
	pthread_cond_broadcast(&board->changed);
}
