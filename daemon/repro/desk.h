/*
 * Which bugs wait for a reproducer or a replay, which board works on each, and what came of it. All of it is
 * stored as it changes, in the form that docs/api.md gives for a bug's `repro`. Any thread may call these.
 */
#ifndef DAEMON_REPRO_DESK_H
#define DAEMON_REPRO_DESK_H

#include "daemon/store/store.h"
#include "prog/prog.h"

/* The most that a search waits for an emulated board, and that such a board spends on it. */
#define DESK_REHEARSAL_MS (5 * 60 * 1000)

struct desk;

/* What an earlier process left running is queued again. store must outlive it. */
struct desk *desk_open(struct store *store, struct error *err);
/* Every task must have been given back. Takes NULL. */
void desk_close(struct desk *desk);

/* A board that could take a task. */
struct applicant {
	const char *board, *model, *kernel;
	unsigned share;	     /* the percentage of all seated boards that may work unrequested; 0 for requests only */
	int64_t trial_build; /* the id of its build if that is of a working tree, or else 0 */
};

/* Queues a search for a board like the one that crashed, unless the bug has a reproducer or has had its attempts. */
void desk_note_crash(struct desk *desk, int64_t bug, const struct applicant *crashed);
/* No board works on a shelved bug unless that is requested. This is not stored. */
void desk_shelve(struct desk *desk, int64_t bug, bool shelved);
bool desk_is_shelved(struct desk *desk, int64_t bug);
/* Queues one whatever came before, or leaves a running one be. It and its replays go ahead of fuzzing. */
void desk_request(struct desk *desk, int64_t bug, const char *model, const char *kernel);
/* The first requested bug after that one, or 0. */
int64_t desk_next_request(struct desk *desk, int64_t after);
/* Whether a board is working on the bug. */
bool desk_is_busy(struct desk *desk, int64_t bug);
/* Unless a board is. What is left to do stays queued, with the note, which may be NULL. */
void desk_end_request(struct desk *desk, int64_t bug, const char *note);

struct task {
	int64_t bug;
	bool replay, requested;
	bool rehearsal; /* a search on an emulated board, ahead of that on the model that crashed */
	json_t *repro;	/* a copy from when it was taken */
};

/* Call with 1 when a campaign's board sits down, and with -1 when it stands up. */
void desk_count_seat(struct desk *desk, int change);
/* The same for an emulated board that takes part in searches. Those for other models on its kernel begin there. */
void desk_count_stand_in(struct desk *desk, const char *model, const char *kernel, int change);
/* Whether that bug has a task for the model. If so, *kernel, which the caller frees, is the one of its search. */
bool desk_wants(struct desk *desk, int64_t bug, const char *model, char **kernel, bool *replay);
/* Requests come first, then searches, then replays. */
bool desk_take(struct desk *desk, const struct applicant *applicant, struct task *task);
/* Sets these keys of a search, and releases the object. A reproducer among them is kept unless a better one is there.
 */
void desk_update(struct desk *desk, const struct task *task, json_t *changes);
/* replay, which is released, is the outcome of a finished replay, and otherwise NULL. */
void desk_give_back(struct desk *desk, struct task *task, bool finished, json_t *replay);

/* The kind of the bug's reproducer, or NULL; *since_ms is when it came, by clock_ms(), or 0 if before the start. */
const char *desk_reproducer(struct desk *desk, int64_t bug, uint64_t *since_ms);
/* The last program of that reproducer, which the caller frees. NULL without one that fits the descriptions. */
struct prog *desk_trigger(struct desk *desk, int64_t bug, const struct sys *sys);

#endif
