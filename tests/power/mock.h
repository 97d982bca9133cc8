/* An HTTP server on loopback that stands in for a network switch. */
#ifndef TESTS_POWER_MOCK_H
#define TESTS_POWER_MOCK_H

#include "base/lock.h"
#include "tests/support/test.h"

#include <civetweb.h>
#include <stdio.h>

struct mock_request {
	struct mg_connection *connection;
	const char *method, *path, *query, *authorization, *content_type; /* "" where there is none */
	char body[256];
};

struct mock {
	void (*handle)(const struct mock_request *request); /* runs on the server's thread */
	struct mg_context *context;
	char url[32];
	pthread_mutex_t lock;
	struct buf log; /* a line for each request: the method, the path, any query and any body */
	char seen[1024];
};

static inline void mock_reply(const struct mock_request *request, int status, const char *headers, const char *body)
{
	mg_printf(request->connection, "HTTP/1.1 %d Mock\r\nConnection: close\r\nContent-Length: %zu\r\n%s\r\n", status,
		  strlen(body), headers);
	mg_write(request->connection, body, strlen(body));
}

static inline const char *or_empty(const char *text)
{
	return text ? text : "";
}

static inline int mock_begin(struct mg_connection *connection)
{
	const struct mg_request_info *info = mg_get_request_info(connection);
	struct mock *mock = info->user_data;
	struct mock_request request = {
		.connection = connection,
		.method = info->request_method,
		.path = info->local_uri,
		.query = or_empty(info->query_string),
		.authorization = or_empty(mg_get_header(connection, "Authorization")),
		.content_type = or_empty(mg_get_header(connection, "Content-Type")),
	};

	if (info->content_length > 0)
		mg_read(connection, request.body, sizeof(request.body) - 1);
	pthread_mutex_lock(&mock->lock);
	buf_printf(&mock->log, "%s %s%s%s%s%s\n", request.method, request.path, request.query[0] ? "?" : "",
		   request.query, request.body[0] ? " " : "", request.body);
	pthread_mutex_unlock(&mock->lock);
	mock->handle(&request);
	return 1;
}

static inline void mock_start(struct mock *mock, void (*handle)(const struct mock_request *request))
{
	const char *options[] = { "listening_ports", "127.0.0.1:0", "num_threads", "2", NULL };
	struct mg_server_port port;

	*mock = (struct mock){ .handle = handle, .lock = PTHREAD_MUTEX_INITIALIZER };
	mg_init_library(0);
	mock->context = mg_start(&(struct mg_callbacks){ .begin_request = mock_begin }, mock, options);
	assert_non_null(mock->context);
	assert_int_equal(mg_get_server_ports(mock->context, 1, &port), 1);
	snprintf(mock->url, sizeof(mock->url), "http://127.0.0.1:%d", port.port);
}

static inline void mock_stop(struct mock *mock)
{
	mg_stop(mock->context);
	mg_exit_library();
	buf_free(&mock->log);
}

/* The log since the last call. It lasts until the next. */
static inline const char *mock_seen(struct mock *mock)
{
	LOCKED(&mock->lock);
	snprintf(mock->seen, sizeof(mock->seen), "%s", buf_str(&mock->log));
	mock->log.len = 0;
	return mock->seen;
}

#endif
