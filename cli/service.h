/* A lab in this process, with its web server. Call signals_block() first. */
#ifndef CLI_SERVICE_H
#define CLI_SERVICE_H

#include "web/server.h"

struct service {
	struct lab *lab;
	struct web *web;
};

/* Logs the dashboard's address. With any_port, a port that is taken gives way to a free one. */
MUST_CHECK bool service_start(struct service *service, const struct config *config, bool any_port, struct error *err);
/* Waits for a signal, and reloads lab.conf on SIGHUP. True if it is time to stop. */
bool service_wait(struct service *service, unsigned timeout_ms);
/* False if something could not be stored. */
MUST_CHECK bool service_stop(struct service *service, struct error *err);

#endif
