#include "tests/support/hub_server.h"

#include "base/clock.h"
#include "tests/support/http.h"

#include <nats/nats.h>
#include <stdio.h>
#include <sys/socket.h>

#define PATIENCE_MS 60000

struct hub_server hub_server_new(void)
{
	struct hub_server server = { 0 };
	int fd = test_hold_port(&server.port);
	char name[32];

	/* That lets the server listen on the port while it is held. */
	assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), 0);
	snprintf(name, sizeof(name), "streams%u", server.port);
	server.dir = test_path(name);
	return server;
}

void hub_server_start(struct hub_server *server, const char *settings)
{
	SCOPED(freep)
	char *text = xasprintf("listen: \"127.0.0.1:%u\"\njetstream { store_dir: \"%s\" }\n%s\n", server->port,
			       server->dir, settings ? settings : "");
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;

	server->run = background_start(
		(const char *const[]){ "/usr/sbin/nats-server", "-js", "-c", test_write("nats.conf", text), NULL });
	while (!strstr(test_read(server->run.err_path), "Server is ready"))
		if (process_wait(server->run.process, 20, NULL) || clock_ms() > deadline_ms)
			test_fail("nats-server did not start:\n%s", test_read(server->run.err_path));
}

void hub_server_stop(struct hub_server *server, int signal)
{
	background_finish(&server->run, signal);
}

json_t *hub_server_ask(const struct hub_server *server, const char *subject, const void *body, size_t len)
{
	SCOPED(freep) char *url = xasprintf("nats://127.0.0.1:%u", server->port);
	natsConnection *connection = NULL;
	natsOptions *options = NULL;
	natsMsg *reply = NULL;

	if (natsOptions_Create(&options) != NATS_OK || natsOptions_SetURL(options, url) != NATS_OK ||
	    natsOptions_SetTimeout(options, PATIENCE_MS) != NATS_OK ||
	    natsConnection_Connect(&connection, options) != NATS_OK ||
	    natsConnection_Request(&reply, connection, subject, body, (int)len, PATIENCE_MS) != NATS_OK)
		test_fail("%s: %s", subject, nats_GetLastError(NULL));

	json_t *answer = json_loads(natsMsg_GetData(reply), 0, NULL);

	if (!answer || json_object_get(answer, "error"))
		test_fail("%s: %s", subject, natsMsg_GetData(reply));
	natsMsg_Destroy(reply);
	natsConnection_Destroy(connection);
	natsOptions_Destroy(options);
	return answer;
}

void hub_server_add(const struct hub_server *server, const char *body)
{
	json_decref(hub_server_ask(server, "labfuzz.programs.x86_64", body, strlen(body)));
}

void hub_server_do(const struct hub_server *server, const char *what, const char *body)
{
	SCOPED(freep) char *subject = xasprintf("$JS.API.STREAM.%s.labfuzz", what);

	json_decref(hub_server_ask(server, subject, body, strlen(body)));
}

uint64_t hub_server_count_messages(const struct hub_server *server)
{
	json_auto_t *info = hub_server_ask(server, "$JS.API.STREAM.INFO.labfuzz", "", 0);

	return (uint64_t)number_at(info, "state.messages");
}
