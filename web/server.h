/* The HTTP server: the dashboard, the API and the metrics. It has threads of its own. */
#ifndef WEB_SERVER_H
#define WEB_SERVER_H

#include "daemon/lab.h"

/* In the state directory while a server runs, as LAB_URL_FILE is, for its owner only. Each holds one line. */
#define WEB_TOKEN_FILE "api.token"

struct web;

/* listen is ADDR:PORT. lab holds state_dir, and must outlive the server. Each start makes a new token. */
struct web *web_start(struct lab *lab, const char *state_dir, const char *listen, struct error *err);
/* Waits for the requests in hand, and removes the two files. Takes NULL. */
void web_stop(struct web *web);

/* Such as "http://127.0.0.1:8484", with the port that it really has. */
const char *web_url(const struct web *web);
/* When it last answered a request, by clock_ms(), or 0. */
uint64_t web_asked_ms(const struct web *web);

#endif
