/* A session's insides, shared by session.c, which runs it, and session_notes.c, which tells the desk. */
#ifndef DAEMON_REPRO_SESSION_STATE_H
#define DAEMON_REPRO_SESSION_STATE_H

#include "daemon/repro/runner.h"
#include "daemon/repro/session.h"

struct session {
	struct site site; /* the board's, with the bug's harness */
	struct agent *agent;
	struct task task;
	struct brief brief;
	struct search *search;
	struct runner runner;
	uint64_t start_ms, earlier_ms; /* the second is what was spent before a pause or a restart */
	unsigned boots;
	unsigned ran;		    /* trials that the lab did not spoil */
	bool reported;		    /* on this boot */
	bool between_rungs;	    /* no trial has begun since the finding moved on */
	struct buf source, binary;  /* the last file that was compiled */
	struct error c_problem;	    /* the last thing that went wrong with a C file */
	char *other_title;	    /* of the last different crash */
	json_t *noted, *reproducer; /* what the desk was last told */
};

uint64_t session_spent_ms(const struct session *session);
MUST_CHECK bool session_write_c(const struct session *session, const struct recipe *recipe, struct c_form form,
				struct buf *out, struct error *err);

/* Tells the desk how far a search has come, if that has changed. */
void session_note_progress(struct session *session);
/* Gives the task back. failure is NULL, or says why it could not begin. */
void session_note_end(struct session *session, bool finished, const char *failure);

#endif
