/* An agent as other threads see it. */
#include "board-agents/agent_private.h"

#include "base/lock.h"
#include "board-agents/record_write.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_REPORT] = "report",
		[VERDICT_SILENT] = "silent",
		[VERDICT_RESET] = "reset",
		[VERDICT_STUCK] = "stuck",
		[VERDICT_NETWORK_DEAD] = "network-dead",
		[VERDICT_EXECUTOR_DEAD] = "executor-dead",
		[VERDICT_LAB_FAULT] = "lab-fault",
	};

	return names[verdict];
}

struct agent *agent_new(const struct conf_section *board, const char *state_dir, struct error *err)
{
	struct agent *agent = xcalloc(1, sizeof(*agent));

	pthread_mutex_init(&agent->control, NULL);
	pthread_mutex_init(&agent->lock, NULL);
	if (!dut_init(&agent->dut, board, state_dir, (struct interrupt){ agent_may_go_on, agent }, err)) {
		error_format_prefix(err, "board %s", conf_name(board));
		agent_free(agent);
		return NULL;
	}
	agent->record = record_new(agent->dut.settings.record_bytes, RECORD_KEEP_MS);
	agent->watch = watch_new(agent->record);
	agent->pump.record = agent->record;
	return agent;
}

void agent_free(struct agent *agent)
{
	if (!agent)
		return;
	agent_stop(agent);
	pump_free(&agent->pump);
	watch_free(agent->watch);
	record_free(agent->record);
	dut_free(&agent->dut);
	pthread_mutex_destroy(&agent->control);
	pthread_mutex_destroy(&agent->lock);
	free(agent);
}

static void set_status(struct agent *agent, const struct agent_status *status)
{
	LOCKED(&agent->lock);
	agent->status = *status;
}

void agent_start(struct agent *agent, const struct image *image, const struct agent_client *client, void *ctx)
{
	LOCKED(&agent->control);
	assert(!agent->started);
	agent->dut.image = image;
	agent->dut.root_built = agent->dut.root_is_silent = false;
	agent->pump.client = client;
	agent->pump.ctx = ctx;
	agent->warned = false;
	agent->stopping = false;
	set_status(agent, &(struct agent_status){ .state = AGENT_POWERING_OFF });
	int status = pthread_create(&agent->thread, NULL, agent_thread, agent);

	agent->started = status == 0;
	if (!agent->started) {
		struct agent_status failed = { .state = AGENT_IDLE, .failures = 1 };

		snprintf(failed.cause, sizeof(failed.cause), "cannot start a thread: %s", strerror(status));
		set_status(agent, &failed);
	}
}

static void interrupt(struct agent *agent)
{
	LOCKED(&agent->lock);
	agent->stopping = true;
	if (agent->dut.rig)
		rig_interrupt(agent->dut.rig);
}

static struct rig *become_idle(struct agent *agent)
{
	LOCKED(&agent->lock);
	struct rig *rig = agent->dut.rig;

	agent->dut.rig = NULL;
	agent->status.state = AGENT_IDLE;
	return rig;
}

void agent_stop(struct agent *agent)
{
	LOCKED(&agent->control);
	if (!agent->started)
		return;
	interrupt(agent);
	pthread_join(agent->thread, NULL);
	agent->started = false;
	rig_close(become_idle(agent));
}

void agent_status(struct agent *agent, struct agent_status *status)
{
	LOCKED(&agent->lock);
	*status = agent->status;
}

struct rig *agent_rig(struct agent *agent)
{
	LOCKED(&agent->lock);
	return agent->dut.rig;
}

void agent_set_known(struct agent *agent, const uint64_t *signal, size_t count, bool known)
{
	protocol_put_known(&agent->pump.batch, signal, count, known);
}
