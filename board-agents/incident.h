/* Turns what is known about a stopped board into an incident for the agent's client. */
#ifndef BOARD_AGENTS_INCIDENT_H
#define BOARD_AGENTS_INCIDENT_H

#include "board-agents/agent_private.h"

/*
 * A kernel report, which this waits to end, overrules the finding. So does a fault that the rig
 * knows of. Returns whether there is a verdict then, in which case the client has been told.
 */
bool incident_conclude(struct agent *agent, struct finding *finding);

#endif
