/* Where a request comes from, and who sent it. Any thread may use a guard once it is made. */
#ifndef WEB_GUARD_H
#define WEB_GUARD_H

#include "web/api.h"

#include <limits.h>

#define GUARD_TOKEN_LEN 64
/* With the state directory's token, the user on the lab host, for the log. */
#define GUARD_USER_HEADER "Labfuzz-User"

struct mg_connection;

struct guard {
	struct lab *lab;
	char token[GUARD_TOKEN_LEN + 1]; /* the state directory's */
	bool on_loopback;
	char *public_origin; /* or NULL */
	char machine[HOST_NAME_MAX + 1];
};

/* It makes a new token. */
struct guard guard_make(struct lab *lab, bool on_loopback);
void guard_free(struct guard *guard);

/* Refuses what another site's page has sent, or has sent through a name that it controls. */
MUST_CHECK bool guard_check_source(const struct guard *guard, const struct mg_connection *conn,
				   struct api_reply *reply);
/* Fills in the request's caller, refusal, is_remote and address. The refusal is cause, or NULL. */
void guard_identify(const struct guard *guard, const struct mg_connection *conn, struct api_request *request,
		    struct error *cause);

#endif
