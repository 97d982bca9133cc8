/* Brings logs, builds, snapshots and samples within their limits. For the process that holds the state directory. */
#ifndef DAEMON_DATA_RETENTION_H
#define DAEMON_DATA_RETENTION_H

#include "daemon/config.h"
#include "daemon/data/limits.h"
#include "daemon/kernels/workshop.h"

struct retention {
	const char *state_dir;
	const struct config *config;
	struct store *store;
	struct workshop *workshop;
	int64_t date; /* from which ages count; with 0 they do not */
};

/* Logs what it removed, and what it could not. One thread at a time. */
void retention_run(const struct retention *retention);

/* Its parts beside the workshop's, each in retention_NAME.c. */
MUST_CHECK bool retention_logs(const struct retention *retention, const struct limits *limits, struct removed *removed,
			       struct error *err);
MUST_CHECK bool retention_snapshots(const struct retention *retention, const struct limits *limits,
				    struct removed *removed, struct error *err);
MUST_CHECK bool retention_samples(const struct retention *retention, const struct limits *limits,
				  struct removed *removed, struct error *err);

#endif
