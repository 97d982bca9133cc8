/* The routes, apart from any socket: the server and a command with a lab of its own both call them. Any thread. */
#ifndef WEB_API_H
#define WEB_API_H

#include "daemon/access.h"

#define API_MAX_BODY_BYTES 65536
#define API_MAX_PATCH_BYTES (32 << 20) /* of all in one test */
#define API_MAX_ID_DIGITS 18
#define API_MAX_VALUE_BYTES 4096 /* of a query's parameter, or a name in a body */
#define API_USUAL_PAGE 100
#define API_MAX_PAGE 1000
#define API_MAX_HOLD_SECONDS 31622400 /* 366 days */
/* A console may take a long time over each character. */
#define API_MAX_TYPED_BYTES 256

struct api_request {
	const char *method;
	const char *path;  /* decoded, without the query */
	const char *query; /* as sent, without the question mark; or NULL */
	const char *body;
	size_t body_len;
	struct caller caller;
	const struct error *refusal; /* why the token that came with it is not taken, or NULL */
	bool is_remote;		     /* it may have come from another machine */
	const char *address;	     /* the sender's, for the log; or NULL */
};

/* What a live stream is to carry beside the overview. */
struct api_stream {
	bool is_wanted;
	struct board *console; /* or NULL */
	uint64_t from;
};

/* Start with a zeroed one, and release it with api_reply_free(). */
struct api_reply {
	int status;
	const char *content_type;
	const char *allow; /* with status 405, the methods that the path takes */
	struct buf body;
	bool has_changed_lab;
	struct api_stream stream; /* in place of a body */
};

struct api_parameter {
	const char *name;
	enum { PARAMETER_TEXT, PARAMETER_NUMBER, PARAMETER_SWITCH } type;
	int64_t min, max;
};

struct api_call;

struct api_route {
	const char *method; /* every method but GET needs an operator */
	const char *path;   /* "{id}" stands for a number, and "{name}" for a board */
	void (*handle)(const struct api_call *call, struct api_reply *reply);
	const struct api_parameter *query; /* ends with a NULL name; may be NULL */
	size_t max_body_bytes;		   /* from an operator, or 0 for API_MAX_BODY_BYTES */
	bool for_operators;		   /* even to read */
	bool is_typing;			   /* the log takes it once in a while, and without its body */
	const char *asset, *content_type;  /* of an embedded file, which anyone may read */
};

/* NULL past the last. */
const struct api_route *api_route_at(size_t index);
/* The largest body that an operator may send to the path. */
size_t api_body_limit(const char *path);

void api_handle(struct lab *lab, const struct api_request *request, struct api_reply *reply);
/* Fills in {"error": {"kind", "message"}}. The kind follows from the status. */
void api_fail(struct api_reply *reply, int status, const char *format, ...) PRINTF_LIKE(3, 4);
void api_reply_free(struct api_reply *reply);

#endif
