/* Turns what is known about a stopped board into an incident for the agent's client. */
#ifndef BOARD_AGENTS_INCIDENT_H
#define BOARD_AGENTS_INCIDENT_H

#include "board-agents/diagnose.h"

/* An incident that the client has not been told of. Its programs stay unanswered and on record until then. */
struct evidence {
	bool open;
	struct finding finding;
	struct crash *crash;
	struct buf console, pstore;
	bool seen_alive; /* the board has booted since */
	bool survivable;
	const struct kit *harness;
};

/*
 * A kernel report, which this waits to end, overrules the finding. So does a fault that the rig knows of.
 * Returns whether there is a verdict then, in which case agent->evidence is open.
 */
bool incident_open(struct agent *agent, const struct finding *finding);
/* Opens it for the first of agent->hearing.deaths, which it takes over. */
void incident_open_death(struct agent *agent);
/* Where the kernel died without a report and keeps a pstore: restarts it warm, and adds what that holds. */
void incident_add_pstore(struct agent *agent);
/* Whether the verdict rests on silence alone, which a broken board would give too. */
bool incident_needs_sign_of_life(const struct evidence *evidence);
/* Tells the client, and closes the evidence. Its finding stays readable. */
void incident_close(struct agent *agent);
/* Closes it without telling the client. */
void incident_drop(struct agent *agent);

#endif
