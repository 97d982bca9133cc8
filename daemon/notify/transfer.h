/* One try at sending one message. Any thread may call these, after curl_global_init(). */
#ifndef DAEMON_NOTIFY_TRANSFER_H
#define DAEMON_NOTIFY_TRANSFER_H

#include "base/conf.h"
#include "base/interrupt.h"

#include <curl/curl.h>
#include <jansson.h>

struct transfer {
	const struct conf_section *endpoint;
	const json_t *message;	    /* as message.h makes it */
	struct interrupt interrupt; /* asked about once a second */
	bool message_refused;	    /* set by a failure after which the endpoint may still take other messages */
};

/* No error holds a secret, or more of a URL than its host and port. */
MUST_CHECK bool mail_send(struct transfer *transfer, struct error *err);
MUST_CHECK bool webhook_send(struct transfer *transfer, struct error *err);

/* For those two. Adds the trust, deadline and interrupt to a handle that is otherwise ready, and runs it. */
MUST_CHECK bool transfer_perform(const struct transfer *transfer, CURL *curl, CURLcode *code, struct error *err);
void transfer_add_header(struct curl_slist **headers, const char *format, ...) PRINTF_LIKE(2, 3);

/* A handle that uses no proxy, whatever the environment says, and drops what it is sent. */
NEVER_NULL CURL *transfer_new_handle(void);

static inline void transfer_handle_freep(CURL **curl)
{
	curl_easy_cleanup(*curl);
}

static inline void transfer_list_freep(struct curl_slist **list)
{
	curl_slist_free_all(*list);
}

#endif
