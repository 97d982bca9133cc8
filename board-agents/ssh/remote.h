/*
 * One SSH connection to a board. libssh never blocks here: every wait is ours, has a deadline on the
 * clock_ms() scale and can be interrupted. One thread uses a connection and its channels at a time.
 */
#ifndef BOARD_AGENTS_SSH_REMOTE_H
#define BOARD_AGENTS_SSH_REMOTE_H

#include "base/interrupt.h"
#include "board-agents/ssh/key.h"

struct remote_options {
	const char *host;
	unsigned port;
	unsigned turn; /* which of the host's addresses to try */
	const char *user;
	ssh_key key;
	const char *fingerprint; /* of the host key; NULL takes any */
	unsigned greeting_ms;	 /* how long the server may take to say its first word */
	uint64_t deadline_ms;	 /* for the whole login */
	struct interrupt interrupt;
};

enum remote_failure {
	REMOTE_UNREACHABLE, /* a later attempt may work */
	REMOTE_WRONG_HOST_KEY,
	REMOTE_DENIED,
};

struct remote;

/* Reads no SSH configuration, agent or known_hosts file. */
struct remote *remote_connect(const struct remote_options *options, enum remote_failure *failure, struct error *err);
/* Does not wait for the board. Close its channels first. Takes NULL. */
void remote_close(struct remote *remote);

const char *remote_fingerprint(const struct remote *remote);
bool remote_is_connected(const struct remote *remote);

/* Moves data, waiting up to timeout_ms for something to happen. False once the connection is lost. */
MUST_CHECK bool remote_poll(struct remote *remote, unsigned timeout_ms, struct error *err);
/* One step of a longer wait: like remote_poll(), but it also fails on an interrupt or past the deadline. */
MUST_CHECK bool remote_wait(struct remote *remote, uint64_t deadline_ms, struct error *err);
/* Asks the server for a sign of life, which starts no process. Call it between polls until it is true. */
bool remote_ping(struct remote *remote);

/* For exec.c. */
ssh_session remote_session(struct remote *remote);
/* Call it before freeing a channel whose command still runs. */
void remote_abandon(struct remote *remote, ssh_channel channel);
/*
 * Gives an abandoned command a moment to end. Call it before opening a channel: when any command ends, dropbear 2022.83
 * also closes the channels that have not started theirs yet.
 */
MUST_CHECK bool remote_settle(struct remote *remote, uint64_t deadline_ms, struct error *err);
/* Fills err with libssh's last error, and returns false. */
bool remote_failed(struct remote *remote, struct error *err);

#endif
