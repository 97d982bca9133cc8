/* A board's insides, shared by the board*.c files. */
#ifndef DAEMON_BOARD_STATE_H
#define DAEMON_BOARD_STATE_H

#include "daemon/board.h"

#include <pthread.h>

enum board_user { BOARD_UNUSED, BOARD_IN_CAMPAIGN, BOARD_IN_OPERATION, BOARD_ON_LOAN };

struct board {
	const char *name;
	struct store *store;
	const char *state_dir;
	pthread_mutex_t opening; /* held while the agent is made, and before the lock */

	/* The lock guards the rest, and is never held while waiting for equipment. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	const struct board_config *config;
	bool listed, recalled;
	struct agent *agent;	 /* stays while there is a user or a visitor */
	struct console *console; /* the agent's, once it has been asked for */
	struct error fault;	 /* why either could not be had at the last try, or empty */
	uint64_t retry_ms;
	uint64_t console_base; /* the bytes that earlier agents read */

	enum board_user user;
	unsigned visitors;
	int64_t campaign, operation; /* or 0 */
	const char *campaign_name, *operation_name;
	char *loan; /* its purpose, from when the board is reserved */

	char *holder, *reason; /* NULL unless it is held */
	int64_t held_since, held_until;
	char *quarantine; /* its cause, or NULL */
};

/* For a visitor. Opens the equipment if need be. */
struct console *board_console(struct board *board, struct error *err);

MUST_CHECK bool board_load_quarantine(struct board *board, struct error *err);
MUST_CHECK bool board_load_hold(struct board *board, struct error *err);
/* These need the lock. The first drops a hold that has expired. */
bool board_hold_stands(struct board *board);
json_t *board_describe_hold(struct board *board);
/* Fails, saying what to do, where a person may not act on the board. */
MUST_CHECK bool board_check_lent(struct board *board, struct error *err);

#endif
