/*
 * A board as the lab holds it: its settings, its agent, and who may use them. The agent has one user
 * at a time, a campaign's seat, an operation or a loan, and its console any number of viewers beside that.
 * A board outlives reloads; its agent may not. Any thread may call these.
 */
#ifndef DAEMON_BOARD_H
#define DAEMON_BOARD_H

#include "board-agents/agent.h"
#include "daemon/kernels/prebuilt.h"
#include "daemon/store/store.h"

struct board;

/* Reads its hold and quarantine, and touches no hardware. The arguments, and every later config, must outlive it. */
struct board *board_new(const struct board_config *config, struct store *store, const char *state_dir,
			struct error *err);
/* It must be closed. */
void board_free(struct board *board);

const char *board_name(const struct board *board);
/* The last that it had, if it is no longer listed. */
const struct board_config *board_config(struct board *board);
/* Whether lab.conf still has it. */
bool board_is_listed(struct board *board);
/* As docs/api.md gives a board, without the figures of a campaign. */
json_t *board_describe(struct board *board);

/* Stored until the board boots again. A NULL cause lifts it. */
void board_set_quarantine(struct board *board, const char *cause);
/* As blame_note_boot(), and it lifts a quarantine. */
void board_note_boot(struct board *board, const struct kernel_build *build);

/* Opens its equipment, unless it is open. A failure is logged, and the next user tries again. */
void board_open(struct board *board);
/* Whether the last try to make its agent failed. */
bool board_lacks_agent(struct board *board);
/* Refuses new users and asks the present ones to finish, until board_end_recall(). */
void board_recall(struct board *board);
void board_end_recall(struct board *board);
bool board_is_recalled(struct board *board);
/* After board_recall(): waits for the users, and closes its equipment. */
void board_close(struct board *board);
/* NULL takes it off the list. Unless it has been closed, config may differ only in what an agent does not read. */
void board_configure(struct board *board, const struct board_config *config);

/* For campaigns. A board belongs to the last that enlisted it, and name must outlive that. */
void board_enlist(struct board *board, int64_t campaign, const char *name);
void board_discharge(struct board *board, int64_t campaign);
/* Or 0. */
int64_t board_campaign(struct board *board);
/* The idle agent, or NULL while the campaign cannot have it. */
struct agent *board_take(struct board *board, int64_t campaign);
bool board_is_wanted_back(struct board *board, int64_t campaign);

/* For operations. Fails at once if the board is busy, or is a campaign's and not held. */
MUST_CHECK bool board_borrow(struct board *board, int64_t operation, const char *what, struct error *err);
/* Keeps the agent from closing until board_leave(), without taking a turn. */
MUST_CHECK bool board_enter(struct board *board, struct error *err);
void board_leave(struct board *board);
/* For a borrower or a visitor. */
struct agent *board_agent(struct board *board, struct error *err);
/* Adds to its timeline. */
void board_note_event(const struct board *board, const char *event, const char *text);
/* Cuts short what that operation is waiting for at this moment, if it has the board. */
void board_interrupt(struct board *board, int64_t operation);
/* Ends a board_take() or board_borrow(), with the agent idle. */
void board_give_back(struct board *board);

enum board_offer { BOARD_LENDABLE, BOARD_BUSY, BOARD_UNFIT };

/* For daemon/loan.h. cause is set for a board that is unfit. */
enum board_offer board_offer(struct board *board, struct error *cause);
/* Has the board's campaign let go of it, until this is called with NULL. One caller at a time. */
void board_reserve(struct board *board, const char *purpose);
bool board_is_lent(struct board *board);
/* False while the reserved board still has another user. board_give_back() ends it. */
bool board_begin_loan(struct board *board);
bool board_loan_is_recalled(struct board *board);

/* Returns once the hold is stored and the campaign has let go. Only the same holder may replace a hold. */
MUST_CHECK bool board_hold(struct board *board, const char *holder, const char *reason, uint64_t seconds,
			   struct error *err);
/* A board that is not held is no error. */
MUST_CHECK bool board_release(struct board *board, const char *who, struct error *err);
/* Releases the board only from a hold with that holder and reason. */
void board_withdraw_hold(struct board *board, const char *holder, const char *reason);
bool board_is_held(struct board *board);

#define BOARD_CONSOLE_END UINT64_MAX

/* A stretch of console output. Positions count bytes since the lab opened, through any restart of the board. */
struct console_piece {
	uint64_t from, next;
	struct buf data;
	struct error trouble; /* its text is empty while the console's device is there */
};

/* Gives what has arrived since `from`, or as much of it as is still kept, and does not wait. */
MUST_CHECK bool board_console_read(struct board *board, uint64_t from, struct console_piece *piece, struct error *err);
/* The end of the console's log on disk, which earlier daemons wrote too, as printable text. */
MUST_CHECK bool board_console_log(const struct board *board, struct buf *out, struct error *err);
/* Sends a BREAK if asked to, then the bytes. Refused where the board is a campaign's and not held. */
MUST_CHECK bool board_console_type(struct board *board, bool send_break, const struct buf *keys, struct error *err);

#endif
