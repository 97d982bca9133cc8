#include "daemon/describe/prober.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"

#include <string.h>

#define MAX_PROBING_MS (15 * 60 * 1000)
#define MAX_CRASHES 12
#define MAX_CRASHES_OF_A_REQUEST 2
#define MAX_FAILED_BOOTS 3
#define MAX_SENDS 3
#define LOOK_EVERY_MS 200
/* How long the agent waits for the next trial, which is cheaper than its asking again later. */
#define NEXT_TRIAL_MS 3
/* A report may reach the console after later trials have run. */
#define REMEMBERED 1024

enum stage { STAGE_IDLE, STAGE_QUEUED, STAGE_SENT, STAGE_ANSWERED };

struct past_trial {
	uint64_t seq;
	enum request_kind kind;
	uint32_t number;
};

struct prober {
	struct agent *agent; /* NULL once it is stopped */
	const struct trial_target *target;
	bool (*should_stop)(void *ctx);
	void *ctx;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	enum stage stage;
	struct trial trial;
	struct answer answer;
	unsigned sends;
	bool blamed; /* the trial crashed the board */
	struct past_trial past[REMEMBERED];
	struct probe_tally tally;
	uint64_t deadline_ms; /* 0 until the board is up */
	bool failed;
	struct error failure;
};

static void set_stage(struct prober *prober, enum stage stage)
{
	prober->stage = stage;
	pthread_cond_broadcast(&prober->changed);
}

static void fail(struct prober *prober, enum error_kind kind, const char *text)
{
	if (!prober->failed)
		error_format(&prober->failure, kind, "%s", text);
	prober->failed = true;
	pthread_cond_broadcast(&prober->changed);
}

static void on_ready(void *ctx, const struct executor_info *info)
{
	struct prober *prober = ctx;

	LOCKED(&prober->lock);
	if (!prober->deadline_ms)
		prober->deadline_ms = clock_ms() + MAX_PROBING_MS;
	if (!(info->features & WIRE_HAS_COMPARISONS))
		fail(prober, ERROR_INPUT,
		     "the kernel records no comparisons: build it with CONFIG_KCOV_ENABLE_COMPARISONS");
}

static bool on_next(void *ctx, struct job *job)
{
	struct prober *prober = ctx;
	uint64_t until_ms = clock_ms() + NEXT_TRIAL_MS;

	LOCKED(&prober->lock);
	while (prober->stage != STAGE_QUEUED && prober->stage != STAGE_SENT && clock_ms() < until_ms)
		clock_cond_wait(&prober->changed, &prober->lock, until_ms);
	if (prober->stage != STAGE_QUEUED || prober->failed)
		return false;
	job->flags = trial_encode(&prober->trial, prober->target, job->wire);
	job->board_len = job->wire->len;
	prober->sends++;
	prober->stage = STAGE_SENT;
	return true;
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
	struct prober *prober = ctx;
	const struct request *request = &prober->trial.request;

	LOCKED(&prober->lock);
	prober->past[result->seq % REMEMBERED] = (struct past_trial){ result->seq, request->kind, request->number };
	if (result->outcome == WIRE_REFUSED)
		fail(prober, ERROR_LAB, "the executor refused a probe: see which calls `board test` says are disabled");
	else
		prober->answer = trial_decode(&prober->trial, result);
	set_stage(prober, STAGE_ANSWERED);
}

static void on_incident(void *ctx, const struct incident *incident)
{
	struct prober *prober = ctx;

	LOCKED(&prober->lock);
	const struct past_trial *named = &prober->past[incident->named_seq % REMEMBERED];
	bool earlier = incident->named_seq && named->seq == incident->named_seq;

	if (incident->verdict == VERDICT_LAB_FAULT || !prober->sends)
		return;
	struct probe_crash crash = { xstrdup(incident->crash ? incident->crash->title : incident->detail),
				     earlier ? named->kind : prober->trial.request.kind,
				     earlier ? named->number : prober->trial.request.number };

	prober->blamed = !earlier;
	PUSH(prober->tally.crashes, prober->tally.ncrashes, crash);
}

static void on_lost(void *ctx, void *tag)
{
	struct prober *prober = ctx;

	LOCKED(&prober->lock);
	set_stage(prober, prober->blamed || prober->sends >= MAX_SENDS ? STAGE_ANSWERED : STAGE_QUEUED);
}

struct prober *prober_open(struct agent *agent, const struct image *image, const struct trial_target *target,
			   bool (*should_stop)(void *ctx), void *ctx)
{
	static const struct agent_client client = {
		.ready = on_ready, .next = on_next, .result = on_result, .incident = on_incident, .lost = on_lost
	};
	struct prober *prober = xmalloc(sizeof(*prober));

	*prober = (struct prober){ agent, target, should_stop, ctx, .lock = PTHREAD_MUTEX_INITIALIZER };
	clock_cond_init(&prober->changed);
	agent_start(agent, image, &client, prober);
	return prober;
}

const struct probe_tally *prober_finish(struct prober *prober)
{
	if (prober->agent)
		agent_stop(prober->agent);
	prober->agent = NULL;
	return &prober->tally;
}

void prober_close(struct prober *prober)
{
	prober_finish(prober);
	for (size_t i = 0; i < prober->tally.ncrashes; i++)
		free(prober->tally.crashes[i].title);
	free(prober->tally.crashes);
	answer_free(&prober->answer);
	pthread_cond_destroy(&prober->changed);
	free(prober);
}

static bool has_ended(struct prober *prober)
{
	if (prober->tally.ncrashes >= MAX_CRASHES)
		prober->tally.cut_short = "the board crashed too often";
	else if (prober->deadline_ms && clock_ms() > prober->deadline_ms)
		prober->tally.cut_short = "the time for probing ran out";
	return prober->failed || prober->tally.cut_short;
}

static bool crashes_too_often(const struct probe_tally *tally, const struct request *request)
{
	size_t count = 0;

	for (size_t i = 0; i < tally->ncrashes; i++)
		count += tally->crashes[i].kind == request->kind && tally->crashes[i].number == request->number;
	return count >= MAX_CRASHES_OF_A_REQUEST;
}

static bool queue(struct prober *prober, const struct trial *trial)
{
	LOCKED(&prober->lock);
	if (has_ended(prober) || crashes_too_often(&prober->tally, &trial->request))
		return false;
	prober->trial = *trial;
	prober->answer = (struct answer){ .open_error = ANSWER_LOST, .error = ANSWER_LOST };
	prober->sends = 0;
	prober->blamed = false;
	prober->tally.trials++;
	set_stage(prober, STAGE_QUEUED);
	return true;
}

/* Returns false while the wait should go on. */
static bool await(struct prober *prober, struct answer *answer)
{
	uint64_t until_ms = clock_ms() + LOOK_EVERY_MS;
	bool stop = prober->should_stop(prober->ctx);
	struct agent_status status;

	agent_status(prober->agent, &status);
	LOCKED(&prober->lock);
	if (stop)
		fail(prober, ERROR_LAB, "the probing was cut short");
	else if (status.failures >= MAX_FAILED_BOOTS || status.quarantined)
		fail(prober, ERROR_LAB, status.cause);
	while (prober->stage != STAGE_ANSWERED && !prober->failed && clock_ms() < until_ms)
		clock_cond_wait(&prober->changed, &prober->lock, until_ms);
	if (prober->stage != STAGE_ANSWERED)
		return has_ended(prober);
	*answer = prober->answer;
	prober->answer = (struct answer){ 0 };
	prober->stage = STAGE_IDLE;
	return true;
}

struct answer prober_run(struct prober *prober, const struct trial *trial)
{
	struct answer answer = { .open_error = ANSWER_LOST, .error = ANSWER_LOST };

	if (!trial_request_is_harmful(prober->target, &trial->request) && queue(prober, trial))
		while (!await(prober, &answer))
			continue;
	log_debug("probe %zu: request %d %#x of %zu bytes after %zu: error %d", prober->tally.trials,
		  trial->request.kind, trial->request.number, trial->request.size, trial->setup.count, answer.error);
	/* Its requests then went to no descriptor, which says nothing about them. */
	if (answer.open_error)
		answer.error = ANSWER_LOST;
	return answer;
}

int prober_error_of(struct prober *prober, const struct trial *trial)
{
	SCOPED(answer_free) struct answer answer = prober_run(prober, trial);

	return answer.error;
}

bool prober_check(struct prober *prober, struct error *err)
{
	LOCKED(&prober->lock);
	if (prober->failed)
		*err = prober->failure;
	return !prober->failed;
}
