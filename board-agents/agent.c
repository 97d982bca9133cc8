/* An agent as other threads see it. */
#include "board-agents/agent_private.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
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
	pthread_mutex_init(&agent->opening, NULL);
	pthread_mutex_init(&agent->lock, NULL);
	clock_cond_init(&agent->given_back);
	if (!dut_init(&agent->dut, board, state_dir, (struct interrupt){ agent_may_go_on, agent }, err)) {
		error_format_prefix(err, "board %s", conf_name(board));
		agent_free(agent);
		return NULL;
	}
	agent->record = record_new(agent->dut.settings.record_bytes, RECORD_KEEP_MS);
	agent->watch = watch_new(agent->record);
	agent->pump.record = agent->record;
	agent->dut.note_taker = (struct note_taker){ notes_take, agent };
	return agent;
}

void agent_observe(struct agent *agent, struct observer observer)
{
	agent->observer = observer;
}

void agent_free(struct agent *agent)
{
	if (!agent)
		return;
	if (agent->watch)
		agent_stop(agent);
	rig_close(agent->dut.rig);
	pump_free(&agent->pump);
	map_free(&agent->hearing.told_ms);
	map_free(&agent->hearing.shown);
	snapshot_free(&agent->restorer.snapshot);
	free(agent->forgiving_cmdline);
	watch_free(agent->watch);
	record_free(agent->record);
	dut_free(&agent->dut);
	pthread_mutex_destroy(&agent->control);
	pthread_mutex_destroy(&agent->opening);
	pthread_mutex_destroy(&agent->lock);
	pthread_cond_destroy(&agent->given_back);
	free(agent);
}

static void adopt_rig(struct agent *agent, struct rig *rig)
{
	console_listen(rig_console(rig), watch_feed, agent->watch);
	rig_observe(rig, agent->observer);
	LOCKED(&agent->lock);
	agent->dut.rig = rig;
	if (agent->stopping)
		rig_interrupt(rig);
}

bool agent_open_rig(struct agent *agent, struct error *err)
{
	LOCKED(&agent->opening);
	if (agent->dut.rig)
		return true;
	struct rig *rig = rig_open(agent->dut.board, agent->dut.dir, err);

	if (rig)
		adopt_rig(agent, rig);
	return rig;
}

/* The lock is held. */
static void await_caller(struct agent *agent)
{
	while (agent->holder == HOLDER_CALLER)
		pthread_cond_wait(&agent->given_back, &agent->lock);
}

/* The lock is held. */
static void interrupt(struct agent *agent)
{
	agent->stopping = true;
	if (agent->dut.rig)
		rig_interrupt(agent->dut.rig);
}

/* The lock is held. */
static void lift_interrupt(struct agent *agent)
{
	agent->stopping = false;
	if (agent->dut.rig)
		rig_resume(agent->dut.rig);
}

static bool claim(struct agent *agent, bool wait)
{
	LOCKED(&agent->lock);
	if (wait)
		await_caller(agent);
	if (agent->holder != HOLDER_NONE)
		return false;
	agent->holder = HOLDER_CALLER;
	return true;
}

void agent_give_back(struct agent *agent)
{
	link_close(agent->link);
	agent->link = NULL;
	dut_disconnect(&agent->dut);
	agent->dut.image = NULL;
	watch_reset(agent->watch);

	LOCKED(&agent->lock);
	lift_interrupt(agent);
	agent->holder = HOLDER_NONE;
	agent->status.state = AGENT_IDLE;
	agent->status.quarantined = agent->status.kernel_blamed = agent->status.refused = false;
	pthread_cond_broadcast(&agent->given_back);
}

bool agent_borrow(struct agent *agent, const struct image *image, struct error *err)
{
	if (!claim(agent, true))
		return error_set(err, ERROR_INPUT, "the board is in use by a campaign");
	if (!agent_open_rig(agent, err)) {
		agent_give_back(agent);
		return false;
	}
	if (image)
		agent_set_image(agent, image);
	return true;
}

void agent_start(struct agent *agent, const struct image *image, const struct agent_client *client, void *ctx)
{
	LOCKED(&agent->lock);
	await_caller(agent);
	assert(agent->holder == HOLDER_NONE);
	agent_set_image(agent, image);
	agent->pump.client = client;
	agent->pump.ctx = ctx;
	agent->warned = agent->restorer.gave_up = false;
	agent->damage = DAMAGE_BOARD;
	map_free(&agent->hearing.told_ms);
	map_free(&agent->hearing.shown);
	agent->hearing = (struct hearing){ 0 };
	for (enum reset reset = 0; reset < RESETS; reset++)
		agent->costs[reset].failures_in_a_row = 0;
	int status = pthread_create(&agent->thread, NULL, agent_thread, agent);

	if (status == 0) {
		agent->holder = HOLDER_THREAD;
		agent->status = (struct agent_status){ .state = AGENT_POWERING_OFF };
		return;
	}
	agent->status = (struct agent_status){ .state = AGENT_IDLE, .failures = 1 };
	snprintf(agent->status.cause, sizeof(agent->status.cause), "cannot start a thread: %s", strerror(status));
}

void agent_interrupt(struct agent *agent)
{
	LOCKED(&agent->lock);
	if (agent->holder == HOLDER_CALLER)
		interrupt(agent);
}

/* Takes the board from whoever has it. */
static void seize(struct agent *agent)
{
	pthread_mutex_lock(&agent->lock);
	while (agent->holder == HOLDER_CALLER) {
		interrupt(agent);
		pthread_cond_wait(&agent->given_back, &agent->lock);
	}
	if (agent->holder == HOLDER_THREAD) {
		interrupt(agent);
		pthread_mutex_unlock(&agent->lock);
		pthread_join(agent->thread, NULL);
		pthread_mutex_lock(&agent->lock);
		lift_interrupt(agent);
	}
	agent->holder = HOLDER_CALLER;
	pthread_mutex_unlock(&agent->lock);
}

void agent_stop(struct agent *agent)
{
	struct error err;

	LOCKED(&agent->control);
	seize(agent);
	struct rig *rig = agent_rig(agent);

	if (rig && rig_machine(rig) && !dut_power_off(&agent->dut, &err))
		log_warn("board %s: %s", conf_name(agent->dut.board), err.text);
	agent_give_back(agent);
}

bool agent_power_state(struct agent *agent, enum power_state *state, struct error *err)
{
	if (!agent_open_rig(agent, err))
		return false;
	if (!claim(agent, false)) {
		*state = rig_last_power_state(agent->dut.rig);
		return true;
	}
	bool known = rig_power_state(agent->dut.rig, state, err);

	agent_give_back(agent);
	return known;
}

struct console *agent_console(struct agent *agent, struct error *err)
{
	return agent_open_rig(agent, err) ? rig_console(agent->dut.rig) : NULL;
}

void agent_show_state(struct agent *agent, enum agent_state state)
{
	LOCKED(&agent->lock);
	agent->status.state = state;
}

void agent_status(struct agent *agent, struct agent_status *status)
{
	LOCKED(&agent->lock);
	*status = agent->status;
}

void agent_reset_costs(struct agent *agent, struct reset_cost costs[RESETS])
{
	LOCKED(&agent->lock);
	memcpy(costs, agent->costs, sizeof(agent->costs));
}

struct rig *agent_rig(struct agent *agent)
{
	LOCKED(&agent->lock);
	return agent->dut.rig;
}

bool agent_has_report(struct agent *agent)
{
	return agent->evidence.crash || watch_has_report(agent->watch);
}

void agent_reboot(struct agent *agent)
{
	agent->reboot_asked = true;
}

void agent_retire(struct agent *agent)
{
	agent->stopping = true;
}

void agent_launch(struct agent *agent, const void *binary, size_t len, unsigned limit_ms)
{
	assert(!launch_is_active(&agent->launch));
	buf_add(&agent->launch.binary, binary, len);
	agent->launch.limit_ms = limit_ms;
}

void agent_set_known(struct agent *agent, const uint64_t *signal, size_t count, bool known)
{
	/* The next restore would forget it. */
	if (!agent->restorer.each_program)
		protocol_put_known(&agent->pump.batch, signal, count, known);
}
