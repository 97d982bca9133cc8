#include "daemon/kernels/jobs.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/lock.h"
#include "daemon/json.h"
#include "daemon/kernels/workshop_state.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define REMEMBERED 64

struct job {
	struct workshop *workshop;
	struct build_order order;
	struct arena texts;
	pthread_t thread;
	int64_t id;
	uint64_t start_ms;
	atomic_bool stop_asked;

	/* Guarded by the lock of all. */
	const char *state, *component; /* the second is NULL while it waits for its workspace */
	enum build_stage stage;
	uint64_t end_ms; /* 0 while it runs */
	int64_t build;	 /* or 0 */
	bool reused;
	struct error failure;
};

struct build_jobs {
	pthread_mutex_t lock;
	struct job *list[REMEMBERED]; /* by id, round and round */
	int64_t last_id;
};

struct build_jobs *build_jobs_new(void)
{
	return xmemdup(&(struct build_jobs){ .lock = PTHREAD_MUTEX_INITIALIZER }, sizeof(struct build_jobs));
}

static void discard(struct job *job)
{
	if (!job)
		return;
	if (job->id)
		pthread_join(job->thread, NULL);
	arena_free(&job->texts);
	free(job);
}

void build_jobs_free(struct build_jobs *jobs)
{
	for (size_t i = 0; i < REMEMBERED; i++)
		discard(jobs->list[i]);
	free(jobs);
}

static bool may_go_on(void *ctx, struct error *err)
{
	const struct job *job = ctx;

	return !job->stop_asked || error_set(err, ERROR_LAB, "the build was stopped");
}

static void note_step(void *ctx, const char *component, enum build_stage stage)
{
	struct job *job = ctx;

	LOCKED(&job->workshop->jobs->lock);
	job->component = component;
	job->stage = stage;
}

static int64_t last_build_id(struct workshop *workshop)
{
	LOCKED(&workshop->lock);
	return workshop->last_id;
}

static void *run(void *arg)
{
	struct job *job = arg;
	struct build_failure failure = { 0 };
	struct error err;
	int64_t known = last_build_id(job->workshop);
	struct kernel_build *build = workshop_build(job->workshop, &job->order, &failure, &err);
	int64_t id = build ? build->id : 0;

	workshop_release(job->workshop, build);
	LOCKED(&job->workshop->jobs->lock);
	job->state = id ? "done" : failure.interrupted ? "stopped" : "failed";
	job->build = id ? id : failure.id;
	job->reused = id && id <= known;
	job->end_ms = clock_ms();
	if (!id)
		job->failure = err;
	return NULL;
}

static const char *keep_text(struct job *job, const char *text)
{
	return text ? arena_strdup(&job->texts, text) : NULL;
}

int64_t build_job_start(struct workshop *workshop, const struct build_order *order, struct error *err)
{
	struct build_jobs *jobs = workshop->jobs;

	LOCKED(&jobs->lock);
	struct job **slot = &jobs->list[(jobs->last_id + 1) % REMEMBERED];

	if (*slot && !(*slot)->end_ms)
		return error_set(err, ERROR_LAB, "too many builds have been asked for while job %" PRId64 " runs",
				 (*slot)->id);
	struct job *job = xcalloc(1, sizeof(*job));

	*job = (struct job){ .workshop = workshop, .start_ms = clock_ms(), .state = "running" };
	job->order = (struct build_order){ order->kernel, { may_go_on, job }, .on_step = note_step };
	job->order.component = keep_text(job, order->component);
	job->order.revision = keep_text(job, order->revision);
	job->order.tree = keep_text(job, order->tree);
	errno = pthread_create(&job->thread, NULL, run, job);
	if (errno) {
		error_format_errno(err, ERROR_LAB, "cannot start a thread");
		discard(job);
		return 0;
	}
	discard(*slot);
	*slot = job;
	job->id = ++jobs->last_id;
	return job->id;
}

json_t *build_job_describe(struct workshop *workshop, int64_t id, bool stop, struct error *err)
{
	LOCKED(&workshop->jobs->lock);
	struct job *job = id > 0 ? workshop->jobs->list[id % REMEMBERED] : NULL;

	if (!job || job->id != id) {
		error_format(err, ERROR_INPUT, "there is no build job %" PRId64, id);
		return NULL;
	}
	job->stop_asked = job->stop_asked || stop;
	json_t *build = job->build ? workshop_describe(workshop, job->build, err) : json_null();

	if (!build)
		return NULL;
	return json_pack("{s:I, s:s, s:s, s:s?, s:s?, s:o, s:o, s:b, s:o}", "id", (json_int_t)id, "kernel",
			 job->order.kernel->name, "state", job->state, "component", job->component, "stage",
			 job->component ? build_stage_names[job->stage] : NULL, "seconds",
			 json_seconds((job->end_ms ? job->end_ms : clock_ms()) - job->start_ms), "error",
			 json_text(job->failure.text), "reused", job->reused, "build", build);
}
