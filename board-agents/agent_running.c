/* The states of a board that is up: running programs, and recovering from trouble. */
#include "board-agents/agent_private.h"

#include "base/clock.h"
#include "base/log.h"
#include "board-agents/rearm.h"

#include <inttypes.h>

#define SILENCE_MS (3 * WIRE_HEARTBEAT_MS)
/* Beyond the hung-task timeout, so that the kernel's own report comes first where there is one. */
#define STUCK_MARGIN_MS 15000
/* An executor that dies this often points at a kernel that is not as well as it looks. */
#define MAX_EXECUTOR_STARTS 8

static enum agent_state meet(struct agent *agent, enum trouble trouble)
{
	agent->trouble = trouble;
	return AGENT_RECOVERING;
}

static void end_launch(struct agent *agent, const struct error *complaint)
{
	agent_note(agent, "reproducer ended");
	agent->pump.client->launched(agent->pump.ctx, complaint->text[0] ? complaint->text : NULL);
}

/* False if the board is in trouble. The launch has then ended without a word to the client. */
static bool attend_launch(struct agent *agent, struct error *cause)
{
	struct error complaint;

	if (!agent->launch.channel)
		agent_note(agent, "reproducer started");
	if (!launch_step(&agent->launch, &agent->dut, &complaint, cause))
		return false;
	if (!launch_is_active(&agent->launch))
		end_launch(agent, &complaint);
	return true;
}

/* Fuzzing goes on at once. Whoever checks answers must not get those of programs that were sent before. */
static enum agent_state mourn(struct agent *agent)
{
	bool starts_over = agent->asked_survival == SURVIVE_ALL, restored = agent->restorer.role == RESTORER_RESTORED;

	incident_open_death(agent);
	agent->evidence.survivable = !starts_over || !restored;
	incident_close(agent);
	if (!starts_over)
		return AGENT_RUNNING;
	agent_end_executor(agent);
	reset_begin(agent, RESET_EXECUTOR);
	return restored || agent->reboot_asked ? AGENT_POWERING_OFF : AGENT_UPLOADING;
}

enum agent_state agent_run(struct agent *agent)
{
	uint64_t stuck_ms = agent->dut.settings.hung_task_timeout_ms + STUCK_MARGIN_MS, entered_ms = clock_ms();
	uint64_t looked_ms = entered_ms, resumed_ms = 0;
	struct error *cause = &agent->trouble_cause;

	agent->pump.overtaken_ms = stuck_ms;
	while (!agent->stopping) {
		if (watch_has_report(agent->watch) || watch_has_banner(agent->watch) ||
		    !dut_check_rig(&agent->dut, cause)) {
			error_format(cause, ERROR_KERNEL, "the connection was lost");
			return meet(agent, TROUBLE_ALARM);
		}
		if (agent->hearing.ndeaths)
			return mourn(agent);
		if (agent->reboot_asked)
			return AGENT_POWERING_OFF;
		if (agent->restorer.each_program && agent->pump.results && clock_ms() >= agent->pump.watch_until_ms) {
			if (!restore_again(agent))
				return AGENT_POWERING_OFF;
			continue;
		}
		if ((launch_is_active(&agent->launch) && !attend_launch(agent, cause)) ||
		    !pump_step(&agent->pump, agent->link, cause))
			return agent->hearing.refused ? agent_refuse(agent) : meet(agent, TROUBLE_LINK);
		uint64_t now_ms = clock_ms(), heard_ms = link_heard_ms(agent->link);

		/* Time in which the lab host itself stood still is not held against the kernel. */
		if (now_ms - looked_ms > stuck_ms / 2)
			resumed_ms = now_ms;
		looked_ms = now_ms;
		if (now_ms - MAX(MIN(heard_ms, agent->pump.progress_ms), resumed_ms) > stuck_ms) {
			error_format(cause, ERROR_KERNEL, "no program was answered in %" PRIu64 " s", stuck_ms / 1000);
			return meet(agent, TROUBLE_STUCK);
		}
		if (now_ms - MAX(heard_ms, entered_ms) > SILENCE_MS) {
			error_format(cause, ERROR_KERNEL, "the executor's connection fell silent");
			return meet(agent, TROUBLE_SILENCE);
		}
		if (agent->restorer.each_program)
			restore_ahead(agent);
	}
	return AGENT_IDLE;
}

static enum agent_state go_on(struct agent *agent)
{
	struct error err;
	bool well = rearm(agent, &err);

	agent_end_executor(agent);
	if (!well) {
		log_debug("board %s: cannot go on after the report: %s", conf_name(agent->dut.board), err.text);
		agent->damage = MAX(agent->damage, DAMAGE_MEMORY);
		return AGENT_POWERING_OFF;
	}
	if (agent->reset == RESET_MODULES && !dut_reload_modules(&agent->dut, &err)) {
		reset_end(agent, &err);
		return agent_fall_back(agent);
	}
	agent->executor_starts = 1;
	return AGENT_UPLOADING;
}

enum agent_state agent_recover(struct agent *agent)
{
	const struct finding *found = &agent->evidence.finding;
	bool was_launching = launch_is_active(&agent->launch);

	/* Its channel must not outlive the connection, which the diagnosis may replace. */
	launch_cancel(&agent->launch);
	struct finding finding =
		diagnose(&agent->dut, agent->watch, &agent->link, agent->trouble, agent->trouble_cause.text);

	if (!incident_open(agent, &finding)) {
		watch_forget_banner(agent->watch);
		if (was_launching)
			end_launch(agent, &agent->trouble_cause);
		return agent->link ? AGENT_RUNNING : meet(agent, TROUBLE_LINK);
	}
	reset_assess(agent);
	incident_add_pstore(agent);
	agent_set_cause(agent, found->detail.text, false);
	/* A dead board is as silent as a locked-up kernel, so the evidence waits for the next boot to tell which. */
	if (incident_needs_sign_of_life(&agent->evidence)) {
		link_close(agent->link);
		agent->link = NULL;
		return AGENT_POWERING_OFF;
	}
	enum reset reset = reset_choose(agent, false);
	bool keeps_kernel = reset <= RESET_MODULES;
	bool survivable = agent->evidence.survivable = keeps_kernel && rearm_is_possible(agent, agent->evidence.crash);

	incident_close(agent);
	reset_begin(agent, reset);
	if (survivable && !agent->reboot_asked)
		return go_on(agent);
	agent_end_executor(agent);
	bool restart = found->remedy == REMEDY_RESTART_EXECUTOR && agent->executor_starts < MAX_EXECUTOR_STARTS;

	if (agent->executor_starts >= MAX_EXECUTOR_STARTS)
		agent->damage = MAX(agent->damage, DAMAGE_MEMORY);
	return restart && keeps_kernel && !agent->reboot_asked ? AGENT_UPLOADING : AGENT_POWERING_OFF;
}
