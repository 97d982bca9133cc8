/*
 * Borrowing a board for one trial of some minutes. A loan goes ahead of every campaign: the campaign lets go of
 * the board, gets it back afterwards, and does not count the time in which it has no other. Any thread may call these.
 */
#ifndef DAEMON_LOAN_H
#define DAEMON_LOAN_H

#include "base/interrupt.h"
#include "daemon/board.h"

struct lab;

struct loan_request {
	enum arch arch;
	const char *board, *model; /* each may be NULL for any; model is as repro_model() gives it */
	const char *purpose;	   /* such as "bisection of bug 3", for the status */
	const char *const *avoid;  /* NULL, or names of boards that will not do, then NULL */
};

struct loan {
	struct board *board;
	struct agent *agent; /* idle */
};

/*
 * Takes an idle board if there is one, and otherwise one of the campaign with the lowest priority. It waits while
 * all are in other short uses. It fails at once, with each board's cause, if all are held, quarantined or unusable.
 */
MUST_CHECK bool loan_take(struct lab *lab, const struct loan_request *request, const struct interrupt *interrupt,
			  struct loan *loan, struct error *err);
/* Ask several times a second. True once a hold, a reload or the lab's closing needs the board: return it then. */
bool loan_is_recalled(const struct loan *loan);
/* Stops the agent and gives the board back. It zeroes the loan, and takes a zeroed one. */
void loan_return(struct loan *loan);

#endif
