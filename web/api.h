/* The routes, apart from any socket: the server and a command with a lab of its own both call them. Any thread. */
#ifndef WEB_API_H
#define WEB_API_H

#include "daemon/lab.h"

#define API_MAX_BODY_BYTES 65536
#define API_MAX_HOLD_SECONDS 31622400 /* 366 days */
/* A console may take a long time over each character. */
#define API_MAX_TYPED_BYTES 256

struct api_request {
	const char *method;
	const char *path; /* decoded, without the query */
	const char *body;
	size_t body_len;
	bool authorized;   /* it came with the token */
	const char *query; /* as sent, without the question mark; or NULL */
};

/* Start with a zeroed one, and release it with api_reply_free(). */
struct api_reply {
	int status;
	const char *content_type;
	const char *allow; /* with status 405, the method that the path takes */
	struct buf body;
};

struct api_call;

struct api_route {
	const char *method; /* every method but GET needs the token */
	const char *path;   /* "{id}" stands for a number, and "{name}" for a board */
	void (*handle)(const struct api_call *call, struct api_reply *reply);
	const char *asset, *content_type; /* of a route that serves an embedded file */
};

/* NULL past the last. */
const struct api_route *api_route_at(size_t index);

void api_handle(struct lab *lab, const struct api_request *request, struct api_reply *reply);
/* Fills in {"error": {"kind", "message"}}. The kind follows from the status. */
void api_fail(struct api_reply *reply, int status, const char *format, ...) PRINTF_LIKE(3, 4);
void api_reply_free(struct api_reply *reply);

#endif
