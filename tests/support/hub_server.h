/* Debian's nats-server on loopback, without monitoring, and a plain client of it. Main thread only. */
#ifndef TESTS_SUPPORT_HUB_SERVER_H
#define TESTS_SUPPORT_HUB_SERVER_H

#include "tests/support/background.h"

struct hub_server {
	const char *dir; /* of its streams */
	unsigned port;	 /* the test's own until it ends, so a stopped server's refuses connections */
	struct background run;
};

struct hub_server hub_server_new(void);
/* settings is NULL, or lines for its configuration file. Returns once it takes clients. */
void hub_server_start(struct hub_server *server, const char *settings);
void hub_server_stop(struct hub_server *server, int signal);

/* Makes a request without credentials, and returns the JSON of the answer, which must be no error. */
json_t *hub_server_ask(const struct hub_server *server, const char *subject, const void *body, size_t len);
/* Adds a message to the stream "labfuzz". */
void hub_server_add(const struct hub_server *server, const char *body);
/* Makes the JetStream request $JS.API.STREAM.what.labfuzz, such as PURGE. */
void hub_server_do(const struct hub_server *server, const char *what, const char *body);
uint64_t hub_server_count_messages(const struct hub_server *server);

#endif
