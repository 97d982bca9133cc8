/* One search or replay on one board: it runs the search's trials through the agent. On the agent's thread. */
#ifndef DAEMON_REPRO_SESSION_H
#define DAEMON_REPRO_SESSION_H

#include "daemon/repro/brief.h"

struct session;

/* Takes over the task. NULL where there is nothing to run: the task has then been given back, with the cause. */
struct session *session_begin(const struct site *site, struct harness_shelf *shelf, struct agent *agent,
			      struct task *task);
/* Gives the task back, finished or not. failure is NULL, or why it cannot be done. */
void session_end(struct session *session, const char *failure);

/* Or NULL. */
const struct harness *session_harness(const struct session *session);
int64_t session_bug(const struct session *session);
bool session_is_over(struct session *session);
/* Whether nobody waits for it, and its bug is no longer open. */
bool session_is_unwanted(const struct session *session);
/* Whether nobody waits for it, and it could end now and later go on from here. */
bool session_may_pause(const struct session *session);

/* These follow struct agent_client, on boots that survive all they can. fresh says that the executor is the first of
 * its boot. */
void session_ready(struct session *session, bool fresh);
bool session_next(struct session *session, struct job *job);
void session_result(struct session *session);
void session_launched(struct session *session, const char *complaint);
/* Returns whether the incident is a crash to be filed. */
bool session_incident(struct session *session, const struct incident *incident);

#endif
