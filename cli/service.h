/* A lab in this process, with its web server. Call signals_block() first. */
#ifndef CLI_SERVICE_H
#define CLI_SERVICE_H

#include "web/server.h"

struct service {
	struct lab *lab;
	struct web *web;
};

enum service_kind {
	SERVICE_DAEMON, /* it resumes the campaigns of the last daemon, and leaves its own to the next */
	SERVICE_RUN,
	SERVICE_RUN_ON_ANY_PORT, /* a port that is taken gives way to a free one */
};

/* Logs the dashboard's address. */
MUST_CHECK bool service_start(struct service *service, const struct config *config, enum service_kind kind,
			      struct error *err);
/* Waits for a signal, and reloads lab.conf on SIGHUP. True if it is time to stop. */
bool service_wait(struct service *service, unsigned timeout_ms);
/* False if something could not be stored. */
MUST_CHECK bool service_stop(struct service *service, struct error *err);

#endif
