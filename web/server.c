#include "web/server.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "web/guard.h"
#include "web/live.h"

#include <arpa/inet.h>
#include <civetweb.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Beside those of the live streams. */
#define REQUEST_THREADS 32
#define KNOCK_EVERY_MS 20
#define MOST_KNOCKS 10

#define COMMON_HEADERS \
	"Connection: close\r\n" \
	"Cache-Control: no-store\r\n" \
	"Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
	"require-trusted-types-for 'script'\r\n" \
	"Cross-Origin-Resource-Policy: same-origin\r\n" \
	"Referrer-Policy: no-referrer\r\n" \
	"X-Content-Type-Options: nosniff\r\n"

struct web {
	struct lab *lab;
	struct mg_context *context;
	struct sockaddr_in address;
	char *url, *url_path, *token_path;
	struct guard guard;
	struct live *live;
	_Atomic uint64_t asked_ms;
};

static void send_reply(struct mg_connection *conn, const struct api_reply *reply)
{
	const char *method = mg_get_request_info(conn)->request_method;
	SCOPED(buf_free) struct buf out = { 0 };

	buf_printf(&out, "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n" COMMON_HEADERS, reply->status,
		   mg_get_response_code_text(NULL, reply->status), reply->content_type, reply->body.len);
	if (reply->allow)
		buf_printf(&out, "Allow: %s\r\n", reply->allow);
	if (reply->status == 401)
		buf_puts(&out, "WWW-Authenticate: Bearer\r\n");
	buf_puts(&out, "\r\n");
	if (!method || strcmp(method, "HEAD") != 0)
		buf_add(&out, reply->body.data, reply->body.len);
	mg_write(conn, out.data, out.len);
}

static bool read_body(struct mg_connection *conn, enum role role, struct buf *body, struct api_reply *reply)
{
	const struct mg_request_info *info = mg_get_request_info(conn);
	long long announced = info->content_length,
		  most = (long long)api_body_limit(info->local_uri ? info->local_uri : "");
	long long limit = role == ROLE_OPERATOR ? most : API_MAX_BODY_BYTES;
	int got = 0;

	while (announced <= limit && (long long)body->len <= limit &&
	       (got = mg_read(conn, buf_reserve(body, BUFSIZ), BUFSIZ)) > 0)
		body->len += got;
	if (announced > limit || (long long)body->len > limit)
		api_fail(reply, 413, "the body is larger than the limit of %lld bytes%s", limit,
			 limit < most ? " for a request without an operator's token" : "");
	else if (got < 0 || (long long)body->len < announced)
		api_fail(reply, 400, "the body ended early");
	return !reply->status;
}

static bool write_to_viewer(void *conn, const void *data, size_t len)
{
	return mg_write(conn, data, len) == (int)len;
}

static bool has_kept_token(void *conn)
{
	const struct web *web = mg_get_request_info(conn)->user_data;
	struct api_request request = { 0 };
	struct error cause;

	guard_identify(&web->guard, conn, &request, &cause);
	return !request.refusal;
}

/* False, with an error for a reply, where the stream cannot be had. */
static bool stream_reply(struct web *web, struct mg_connection *conn, struct api_reply *reply)
{
	/* nginx would otherwise gather the events into larger pieces. */
	SCOPED(freep)
	char *head = xasprintf("HTTP/1.1 200 OK\r\nContent-Type: %s\r\nX-Accel-Buffering: no\r\n" COMMON_HEADERS "\r\n",
			       reply->content_type);

	if (live_serve(web->live, head, &reply->stream, &(struct live_viewer){ write_to_viewer, has_kept_token, conn }))
		return true;
	api_fail(reply, 503, "%d live streams are open already; poll /api/v1/overview instead", LIVE_MAX_STREAMS);
	return false;
}

struct handling {
	struct lab *lab;
	const struct api_request *request;
	struct api_reply *reply;
};

static void *handle(void *arg)
{
	const struct handling *handling = arg;

	api_handle(handling->lab, handling->request, handling->reply);
	return NULL;
}

/* civetweb's threads have a stack of 100 KB, fixed when it is compiled, which nested JSON or types would overflow. */
static void handle_on_own_stack(struct handling handling)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, handle, &handling);
	if (errno == 0)
		pthread_join(thread, NULL);
	else
		api_fail(handling.reply, 503, "cannot start a thread: %s", strerror(errno));
}

/* Answers every request, so civetweb's own handlers for files, scripts and CORS never run. */
static int on_request(struct mg_connection *conn)
{
	const struct mg_request_info *info = mg_get_request_info(conn);
	struct web *web = info->user_data;
	struct api_request request = { info->request_method, info->local_uri ? info->local_uri : "",
				       .query = info->query_string };
	SCOPED(api_reply_free) struct api_reply reply = { 0 };
	SCOPED(buf_free) struct buf body = { 0 };
	struct error refusal;

	if (guard_check_source(&web->guard, conn, &reply))
		guard_identify(&web->guard, conn, &request, &refusal);
	if (!reply.status && read_body(conn, request.caller.role, &body, &reply)) {
		request.body = body.data;
		request.body_len = body.len;
		handle_on_own_stack((struct handling){ web->lab, &request, &reply });
	}
	web->asked_ms = clock_ms();
	if (reply.has_changed_lab)
		live_hasten(web->live);
	if (!reply.stream.is_wanted || strcmp(request.method, "GET") != 0 || !stream_reply(web, conn, &reply))
		send_reply(conn, &reply);
	return reply.status;
}

/* For what civetweb cannot parse as a request. */
static int on_http_error(struct mg_connection *conn, int status, const char *message)
{
	SCOPED(api_reply_free) struct api_reply reply = { 0 };

	api_fail(&reply, status, "%s%s", message && message[0] ? message : mg_get_response_code_text(NULL, status),
		 status == 400 ? "; the request is not HTTP, or its address and headers are over 16 KiB" : "");
	send_reply(conn, &reply);
	return 0;
}

static int on_log(const struct mg_connection *conn, const char *message)
{
	log_debug("web: %s", message);
	return 1;
}

static void set_up_civetweb(void)
{
	mg_init_library(0);
}

/* civetweb only logs why it could not listen, so the port is tried here to learn the cause. */
static bool explain_failure(const char *host, const char *port, struct error *err)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(strtoul(port, NULL, 10)) };
	SCOPED(closep) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	inet_pton(AF_INET, host, &address.sin_addr);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		return error_errno(err, ERROR_LAB, "cannot listen on %s:%s", host, port);
	return error_set(err, ERROR_LAB, "cannot serve on %s:%s (LABFUZZ_DEBUG=1 shows why)", host, port);
}

static bool start_listening(struct web *web, const char *listen, struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *port = strrchr(listen, ':') + 1;
	SCOPED(freep)
	char *host =
		text_starts_with(listen, "localhost:") ? xstrdup("127.0.0.1") : xstrndup(listen, port - 1 - listen);
	SCOPED(freep) char *address = xasprintf("%s:%s", host, port);
	SCOPED(freep) char *threads = xasprintf("%d", LIVE_MAX_STREAMS + REQUEST_THREADS);
	const char *options[][2] = {
		{ "listening_ports", address },
		{ "num_threads", threads },
		{ "request_timeout_ms", "10000" },
		{ "max_request_size", "16384" },
		{ "enable_keep_alive", "no" },
		{ "tcp_nodelay", "1" },
		{ NULL },
	};
	struct mg_callbacks callbacks = { .begin_request = on_request,
					  .http_error = on_http_error,
					  .log_message = on_log };
	struct mg_server_port bound;

	pthread_once(&once, set_up_civetweb);
	errno = 0;
	web->context = mg_start(&callbacks, web, (const char **)options);
	/* Another thread may close a file before explain_failure() tries. */
	if (!web->context && errno == EMFILE)
		return error_errno(err, ERROR_LAB, "cannot serve on %s:%s", host, port);
	if (!web->context || mg_get_server_ports(web->context, 1, &bound) != 1)
		return explain_failure(host, port, err);
	web->address = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(bound.port) };

	const char *reachable = strcmp(host, "0.0.0.0") == 0 ? "127.0.0.1" : host;

	inet_pton(AF_INET, reachable, &web->address.sin_addr);
	web->url = xasprintf("http://%s:%d", reachable, bound.port);
	return true;
}

static bool write_line(const char *path, const char *text, struct error *err)
{
	SCOPED(freep) char *line = xasprintf("%s\n", text);

	return file_write(path, line, strlen(line), 0600, err);
}

struct web *web_start(struct lab *lab, const char *state_dir, const char *listen, struct error *err)
{
	struct web *web = xcalloc(1, sizeof(*web));

	web->lab = lab;
	web->url_path = xasprintf("%s/" LAB_URL_FILE, state_dir);
	web->token_path = xasprintf("%s/" WEB_TOKEN_FILE, state_dir);
	web->guard = guard_make(lab, text_starts_with(listen, "127.") || text_starts_with(listen, "localhost:"));
	web->live = live_new(lab);
	if (config_check_listen(listen, err) && start_listening(web, listen, err) &&
	    write_line(web->token_path, web->guard.token, err) && write_line(web->url_path, web->url, err))
		return web;
	web_stop(web);
	return NULL;
}

static void *stop_civetweb(void *context)
{
	mg_stop(context);
	return NULL;
}

static bool knock(const struct web *web)
{
	SCOPED(closep) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return fd >= 0 && connect(fd, (const struct sockaddr *)&web->address, sizeof(web->address)) == 0;
}

/* civetweb looks whether it is to stop only every two seconds, or when someone connects. */
static void stop_listening(struct web *web)
{
	pthread_t stopper;

	if (pthread_create(&stopper, NULL, stop_civetweb, web->context) != 0) {
		mg_stop(web->context);
		return;
	}
	for (int i = 0; i < MOST_KNOCKS && web->url && knock(web); i++)
		clock_sleep_ms(KNOCK_EVERY_MS);
	pthread_join(stopper, NULL);
}

void web_stop(struct web *web)
{
	if (!web)
		return;
	unlink(web->url_path);
	unlink(web->token_path);
	live_stop(web->live);
	if (web->context)
		stop_listening(web);
	live_free(web->live);
	guard_free(&web->guard);
	free(web->url);
	free(web->url_path);
	free(web->token_path);
	free(web);
}

const char *web_url(const struct web *web)
{
	return web->url;
}

uint64_t web_asked_ms(const struct web *web)
{
	return web->asked_ms;
}
