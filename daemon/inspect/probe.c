#include "daemon/inspect/probe.h"

#include "base/clock.h"
#include "base/lock.h"
#include "board-agents/rig.h"
#include "daemon/repro/runner.h"

#include <string.h>

#define LOOK_EVERY_MS 100
#define MAX_FAILED_BOOTS 2
#define MAX_SPOILED_TRIES 3
#define MAX_ROUNDS_MS 60000
#define MAX_LOG_BYTES (64 << 10)

struct probe {
	const struct operation_site *operation;
	const struct site *site;
	bool finds_leaks, restores;
	size_t runs;

	/* The lock guards the rest. */
	pthread_mutex_t lock;
	pthread_cond_t answered;
	struct trial trial;
	struct observation *observation; /* to be filled in; NULL while no run is asked for */
	struct runner runner;
	enum wire_feedback feedback;
	bool is_up, is_used;
	uint64_t cursor; /* in the console, at the run's start */
	unsigned spoiled;
	struct error trouble; /* what spoiled the last try */
};

void observation_free(struct observation *observation)
{
	free(observation->calls);
	signal_free(&observation->signal);
	crash_free(observation->crash);
	buf_free(&observation->console);
	buf_free(&observation->log);
	*observation = (struct observation){ 0 };
}

static struct console *console_of(const struct probe *probe)
{
	return rig_console(agent_rig(probe->operation->agent));
}

static void finish(struct probe *probe)
{
	console_read(console_of(probe), &probe->cursor, &probe->observation->console, 0);
	probe->observation = NULL;
	probe->runner = (struct runner){ 0 };
	pthread_cond_signal(&probe->answered);
}

static void reboot(struct probe *probe)
{
	probe->is_up = false;
	agent_reboot(probe->operation->agent);
}

static enum survival on_booting(void *ctx)
{
	struct probe *probe = ctx;

	LOCKED(&probe->lock);
	probe->is_up = probe->is_used = false;
	return SURVIVE_ALL;
}

static enum wire_sandbox on_sandbox(void *ctx)
{
	return ((const struct probe *)ctx)->site->sandbox;
}

static const struct kit *on_harness(void *ctx)
{
	const struct site *site = ((const struct probe *)ctx)->site;

	return site->harness ? &site->harness->kit : NULL;
}

static void on_ready(void *ctx, const struct executor_info *info)
{
	struct probe *probe = ctx;

	LOCKED(&probe->lock);
	probe->is_up = true;
	probe->feedback = info->feedback;
	probe->spoiled += probe->runner.trial != NULL;
	probe->runner = (struct runner){ 0 };
}

static void start(struct probe *probe)
{
	observation_free(probe->observation);
	probe->observation->calls = xcalloc(probe->trial.recipe->nsteps, sizeof(*probe->observation->calls));
	probe->observation->feedback = probe->feedback;
	probe->is_used = true;
	probe->cursor = console_position(console_of(probe));
	runner_start(&probe->runner, &probe->trial, probe->finds_leaks, clock_ms());
}

static bool on_next(void *ctx, struct job *job)
{
	struct probe *probe = ctx;

	LOCKED(&probe->lock);
	if (!probe->observation || !probe->is_up)
		return false;
	if (!probe->runner.trial && probe->is_used && probe->trial.reboot) {
		reboot(probe);
		return false;
	}
	if (!probe->runner.trial)
		start(probe);
	job->tag = probe->observation->calls[probe->runner.step];
	if (runner_next(&probe->runner, job, clock_ms())) {
		job->flags |= WIRE_RUN_ALL_SIGNAL;
		return true;
	}
	if (runner_has_missed(&probe->runner, clock_ms()) && !agent_has_report(probe->operation->agent))
		finish(probe);
	return false;
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
	struct probe *probe = ctx;
	struct observed_call *calls = tag;

	LOCKED(&probe->lock);
	if (!probe->runner.trial)
		return;
	if (result->outcome == WIRE_REFUSED) {
		error_format(&probe->trouble, ERROR_INPUT,
			     "the executor refuses it: a call is one that the sandbox or the kernel does not allow");
		probe->spoiled = MAX_SPOILED_TRIES;
		probe->runner = (struct runner){ 0 };
		reboot(probe);
		return;
	}
	SCOPED(signal_free) struct signal signal = signal_of_run(result);

	runner_answered(&probe->runner, clock_ms());
	signal_replace(&probe->observation->signal, signal_union(&probe->observation->signal, &signal));
	for (const struct call_result *call = result->calls; call < result->calls + result->ncalls; call++)
		calls[call->index] = (struct observed_call){ true, call->returned, call->error, call->nsignal };
}

static struct crash *crash_of(const struct incident *incident)
{
	struct crash *crash = xcalloc(1, sizeof(*crash));

	crash->title = xstrdup(bugs_title_of(incident));
	crash->text = xstrdup(incident->crash ? incident->crash->text : incident->detail);
	crash->kind = incident->crash ? incident->crash->kind : NULL;
	if (incident->crash) {
		crash->corrupted = incident->crash->corrupted;
		strings_add_all(&crash->alt_titles, &incident->crash->alt_titles);
		strings_add_all(&crash->frames, &incident->crash->frames);
	}
	return crash;
}

static void on_incident(void *ctx, const struct incident *incident)
{
	struct probe *probe = ctx;

	LOCKED(&probe->lock);
	/* A board that fell silent is reported only during its next boot, which is then fresh. */
	if (probe->is_up &&
	    !(probe->runner.trial && incident->crash && strcmp(incident->crash->kind, CRASH_OF_HARNESS) == 0))
		reboot(probe);
	if (!probe->runner.trial)
		return;
	if (!bugs_title_of(incident)) {
		error_format(&probe->trouble, ERROR_LAB, "%s: %s", verdict_name(incident->verdict), incident->detail);
		return;
	}
	probe->observation->crash = crash_of(incident);
	probe->observation->bug = bugs_match(probe->site->triage.bugs, incident);
	probe->is_up = false;
	finish(probe);
}

static void on_lost(void *ctx, void *tag)
{
}

static void on_logged(void *ctx, const char *line)
{
	struct probe *probe = ctx;

	LOCKED(&probe->lock);
	if (probe->runner.trial && probe->observation->log.len < MAX_LOG_BYTES)
		buf_printf(&probe->observation->log, "%s\n", line);
}

struct probe *probe_open(const struct operation_site *operation, const struct site *site, bool finds_leaks)
{
	static const struct agent_client client = {
		.sandbox = on_sandbox,
		.harness = on_harness,
		.ready = on_ready,
		.next = on_next,
		.result = on_result,
		.incident = on_incident,
		.lost = on_lost,
		.booting = on_booting,
		.logged = on_logged,
	};
	struct probe *probe = xmalloc(sizeof(*probe));

	*probe = (struct probe){
		operation,
		site,
		finds_leaks,
		.restores = agent_restores(operation->board->section),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	clock_cond_init(&probe->answered);
	agent_start(operation->agent, &operation->build->image, &client, probe);
	return probe;
}

void probe_close(struct probe *probe)
{
	agent_stop(probe->operation->agent);
	pthread_cond_destroy(&probe->answered);
	free(probe);
}

static bool may_go_on(const struct probe *probe, struct error *err)
{
	struct agent_status status;

	agent_status(probe->operation->agent, &status);
	if (probe->operation->should_stop(probe->operation->ctx, probe->runs, 0))
		return error_set(err, ERROR_LAB, "it was cut short");
	if (status.failures >= MAX_FAILED_BOOTS || status.quarantined || status.refused)
		return error_set(err, ERROR_LAB, "%s", status.cause);
	return true;
}

static bool is_answered(struct probe *probe)
{
	LOCKED(&probe->lock);
	if (probe->observation)
		clock_cond_wait(&probe->answered, &probe->lock, clock_ms() + LOOK_EVERY_MS);
	return !probe->observation;
}

static bool may_try_again(struct probe *probe, struct error *err)
{
	LOCKED(&probe->lock);
	if (probe->spoiled >= MAX_SPOILED_TRIES)
		*err = probe->trouble;
	return probe->spoiled < MAX_SPOILED_TRIES;
}

static void ask(struct probe *probe, const struct trial *trial, struct observation *observation)
{
	LOCKED(&probe->lock);
	probe->trial = *trial;
	probe->observation = observation;
	probe->runner = (struct runner){ 0 };
	probe->spoiled = 0;
	error_format(&probe->trouble, ERROR_LAB, "the executor keeps ending without an answer");
}

bool probe_run(struct probe *probe, const struct recipe *recipe, bool fresh, struct observation *observation,
	       struct error *err)
{
	const struct trial trial = { recipe, .reboot = fresh || probe->restores, .rounds = recipe->rounds,
				     .limit_ms = MAX_ROUNDS_MS };

	if (!may_go_on(probe, err))
		return false;
	ask(probe, &trial, observation);
	while (!is_answered(probe)) {
		if (!may_go_on(probe, err) || !may_try_again(probe, err)) {
			ask(probe, &(struct trial){ 0 }, NULL);
			return false;
		}
	}
	probe->runs++;
	return true;
}

size_t probe_count_runs(const struct probe *probe)
{
	return probe->runs;
}
