/*
 * A real agent with a client that feeds it small programs and checks the agent's promises about
 * them. A broken promise fails the test at the next wait. Main thread only.
 */
#ifndef TESTS_SUPPORT_AGENT_CLIENT_H
#define TESTS_SUPPORT_AGENT_CLIENT_H

#include "board-agents/agent.h"
#include "tests/support/test.h"

struct client;
struct bugs;

struct client_options {
	unsigned job_gap_ms; /* the least time between two programs */
	struct bugs *bugs;   /* where incidents are filed, or NULL */
	bool blame_kernel;   /* the answer when the agent asks */
};

/* What an incident held. It lasts as long as the client. */
struct seen_incident {
	enum verdict verdict;
	const char *detail, *title, *console; /* the title is NULL without a report */
	const char *recorded_text;	      /* the record's console lines and events */
	const char *pstore;
	const char *bug; /* the title that it was filed under, or NULL */
	uint64_t named_seq;
	size_t nunanswered;
};

/* Takes over board, and starts an agent on it. image must outlive the client. */
struct client *client_start(struct conf_section *board, const struct image *image);
struct client *client_start_with(struct conf_section *board, const struct image *image, struct client_options options);
/* Stops the agent, and checks that it is idle and that every tag came back exactly once. */
void client_stop(struct client *client);
void client_restart(struct client *client);
/* A cmocka teardown for a state that is a client or NULL. */
int client_teardown(void **state);

/* Has the agent give up this boot, as a search for a reproducer does. */
void client_reboot(struct client *client);
/* How many resets of that kind have brought the board back. */
uint64_t client_resets(struct client *client, enum reset reset);

struct agent *client_agent(struct client *client);
struct agent_status client_status(struct client *client);
void client_await_state(struct client *client, enum agent_state state);
/* Waits until that many attempts in a row have failed. */
void client_await_failures(struct client *client, unsigned failures);
/* Waits for that many more results. */
void client_await_results(struct client *client, uint64_t count);
/* Waits for the oldest incident not yet returned, which must have that verdict. */
struct seen_incident client_await_incident(struct client *client, enum verdict verdict);
uint64_t client_results(struct client *client);
/* Of incidents that have not been returned. */
size_t client_pending_incidents(struct client *client);

/* Types a line at the root shell on the board's console. */
void client_type(struct client *client, const char *format, ...) PRINTF_LIKE(2, 3);
/* Sends an emulated board a QMP command. arguments may be NULL. */
void client_qmp(struct client *client, const char *command, const char *arguments);

#endif
