/* Builds that a person asked for, each on a thread of its own. The last ones are remembered until the lab closes. */
#ifndef DAEMON_KERNELS_JOBS_H
#define DAEMON_KERNELS_JOBS_H

#include "daemon/kernels/workshop.h"

struct build_jobs;

struct build_jobs *build_jobs_new(void);
/* Waits for them, so the workshop must have been stopped. */
void build_jobs_free(struct build_jobs *jobs);

/* Any thread may call these. The order's kernel, component, revision and tree count. Returns the job's id, or 0. */
int64_t build_job_start(struct workshop *workshop, const struct build_order *order, struct error *err);
/* As docs/kernels.md gives it. With `stop`, it is asked to end first. ERROR_INPUT for an id that is not known. */
json_t *build_job_describe(struct workshop *workshop, int64_t id, bool stop, struct error *err);

#endif
