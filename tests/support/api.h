/* Requests to a daemon's API, byte for byte. Every reply is kept, to be held against the OpenAPI document. */
#ifndef TESTS_SUPPORT_API_H
#define TESTS_SUPPORT_API_H

#include "tests/support/background.h"

#define API_HOST "Host: 127.0.0.1\r\n"

/* Of the daemon that the requests go to. */
extern struct api_peer {
	unsigned port;
	const char *local; /* the headers of a request with the state directory's token */
	/* The last reply. */
	struct buf reply;
	const char *body;
	json_t *json;
} api;

/* Aims the requests at the daemon that holds the directory. */
void api_meet(const char *state_dir);

/* These return the status. A route follows "/api/v1/", and a path is whole. */
int api_send_raw(const char *request);
int api_request(const char *method, const char *path, const char *headers, const char *body);
int api_get(const char *route);
/* With the local token. In the body, ' stands for ". */
int api_post(const char *route, const char *body);

/* A route's path with that board or the id 1. The caller frees it. */
char *api_example_path(const char *pattern, const char *board);
/* Makes a token, and returns the headers of a request with it. They last until the program ends. */
const char *api_headers_of_new_token(const char *name, const char *role);
/* The values of `key` in the last reply's list, with blanks between them. It lasts until the next call. */
const char *api_column(const char *list, const char *key);

/* The file of replies, one JSON object a line, to which a browser may add. */
const char *api_replies_path(void);
/* Holds all replies so far against the document that the daemon serves. */
void api_assert_documented(void);

#endif
