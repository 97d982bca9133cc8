/* A run of a campaign in the formats of other tools; docs/export.md describes them. Any thread may call these. */
#ifndef DAEMON_EXPORT_EXPORT_H
#define DAEMON_EXPORT_EXPORT_H

#include "daemon/lab.h"

enum export_format { EXPORT_JSON, EXPORT_JUNIT, EXPORT_KCIDB };

struct export_request {
	enum export_format format;
	const char *origin; /* of KCIDB's objects */
};

/* format and origin are as a user wrote them, or NULL for the default. The request borrows origin. */
MUST_CHECK bool export_read_request(const char *format, const char *origin, struct export_request *request,
				    struct error *err);
/* Appends the run. Only JSON takes one that has not ended. ERROR_INPUT for an id that does not exist. */
MUST_CHECK bool export_campaign(struct lab *lab, int64_t id, const struct export_request *request, struct buf *out,
				struct error *err);

#endif
