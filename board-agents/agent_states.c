/* The agent's state machine. Each state is a function that returns the next one. */
#include "board-agents/agent_private.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "board-agents/emulated/qemu.h"
#include "board-agents/pstore.h"
#include "board-agents/rearm.h"
#include "board-agents/record_write.h"
#include "board-agents/retry.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SILENCE_MS (3 * WIRE_HEARTBEAT_MS)
/* Beyond the hung-task timeout, so that the kernel's own report comes first where there is one. */
#define STUCK_MARGIN_MS 15000
/* An executor that dies this often points at a kernel that is not as well as it looks. */
#define MAX_EXECUTOR_STARTS 8

static const char *board_name(const struct agent *agent)
{
	return conf_name(agent->dut.board);
}

static void set_cause(struct agent *agent, const char *cause, bool failed_attempt)
{
	LOCKED(&agent->lock);
	snprintf(agent->status.cause, sizeof(agent->status.cause), "%s", cause);
	agent->status.failures += failed_attempt;
}

static void end_executor(struct agent *agent)
{
	launch_cancel(&agent->launch);
	link_close(agent->link);
	agent->link = NULL;
	pump_abandon(&agent->pump);
	while (agent->hearing.ndeaths)
		crash_free(agent->hearing.deaths[--agent->hearing.ndeaths]);
	agent->hearing.refused = false;
}

static void start_afresh(struct agent *agent)
{
	end_executor(agent);
	record_clear(agent->record);
}

static void set_standing(struct agent *agent, bool quarantined, bool kernel_blamed)
{
	LOCKED(&agent->lock);
	agent->status.quarantined = quarantined;
	agent->status.kernel_blamed = kernel_blamed;
}

static enum agent_state count_failure(struct agent *agent, struct error cause, bool lab_fault)
{
	const struct agent_client *client = agent->pump.client;
	const struct agent_status *status = &agent->status;

	if (retry_is_exhausted(agent->dut.board, status->failures + 1)) {
		bool blamed = !lab_fault && client->blame_kernel && client->blame_kernel(agent->pump.ctx);

		if (blamed)
			error_format_prefix(&cause, "kernel %s does not come up", agent->image.name);
		if (blamed ? !status->kernel_blamed : !status->quarantined)
			log_warn("board %s: %s%s", board_name(agent), blamed ? "" : "quarantined: ", cause.text);
		set_standing(agent, !blamed, blamed);
	}
	set_cause(agent, cause.text, true);

	SCOPED(freep)
	char *text = xasprintf("%s: %s", status->quarantined ? "Quarantined" : "Did not come up", cause.text);

	observer_tell(&agent->observer, "fault", text);
	return status->quarantined ? AGENT_QUARANTINED : AGENT_FAILED;
}

/* For a short cut that has failed without counting against the board. What the kernel reported still counts. */
static enum agent_state fall_back(struct agent *agent)
{
	if (!agent->evidence.open && watch_has_report(agent->watch) &&
	    incident_open(agent, &(struct finding){ .remedy = REMEDY_NONE })) {
		agent->damage = MAX(agent->damage, DAMAGE_MEMORY);
		incident_close(agent);
	}
	return AGENT_POWERING_OFF;
}

/* A step on the way to running has failed. Unless a report or the lab explains it, the cause is all there is. */
static enum agent_state fail(struct agent *agent, const struct error *err)
{
	struct evidence *evidence = &agent->evidence;
	struct finding finding = {
		.remedy = err->kind == ERROR_KERNEL ? REMEDY_NONE : REMEDY_REBOOT,
		.verdict = VERDICT_LAB_FAULT,
		.detail = *err,
	};

	restore_abandon(agent);
	reset_end(agent, err);
	/* Whatever went wrong may be the short cut's doing, so only a boot from power-off is held against anyone. */
	if (agent->reset == RESET_KEXEC || agent->reset == RESET_WARM)
		return fall_back(agent);
	agent->damage = DAMAGE_BOARD;
	if (evidence->open && agent->stopping)
		return AGENT_IDLE;
	/* A board that can print a report is not broken. */
	if (evidence->open && watch_has_report(agent->watch)) {
		incident_close(agent);
		end_executor(agent);
	}
	if (evidence->open) {
		error_format_prefix(&finding.detail, "the board fell silent and did not come back");
		finding.remedy = REMEDY_REBOOT;
		evidence->finding = finding;
	} else if (!incident_open(agent, &finding)) {
		if (agent->stopping)
			return AGENT_IDLE;
		log_warn("board %s: %s", board_name(agent), err->text);
		return count_failure(agent, *err, false);
	}
	incident_close(agent);
	end_executor(agent);
	return count_failure(agent, evidence->finding.detail, evidence->finding.verdict == VERDICT_LAB_FAULT);
}

/* It leaves the power on where a cheaper way to a new kernel is sound. */
static enum agent_state power_off(struct agent *agent)
{
	struct error err;

	if (!agent->evidence.open)
		start_afresh(agent);
	restore_abandon(agent);
	reset_begin(agent, reset_choose(agent, true));
	agent->executor_starts = 0;
	return agent->reset != RESET_POWER || agent_step_power_off(agent, &err) ? AGENT_DEPLOYING : fail(agent, &err);
}

static enum agent_state count_boot(struct agent *agent)
{
	if (agent->evidence.open) {
		struct link *restored = agent->link;

		agent->link = NULL;
		incident_close(agent);
		start_afresh(agent);
		agent->link = restored;
		agent_note(agent, restored ? "snapshot restored" : "boot proved");
	}
	agent->reboot_asked = false;
	LOCKED(&agent->lock);
	agent->status.boots++;
	return AGENT_UPLOADING;
}

static enum agent_state deploy(struct agent *agent)
{
	const struct agent_client *client = agent->pump.client;
	struct error err;

	agent->asked_survival = client->booting ? client->booting(agent->pump.ctx) : SURVIVE_NOTHING;
	agent_set_survival(agent, restore_is_wanted(agent) ? SURVIVE_NOTHING : agent->asked_survival);
	/* A warm reset boots what is staged, and most methods stage only with the power off. */
	bool restages = agent->reset == RESET_WARM && agent->staged_plain != (agent->survival == SURVIVE_NOTHING);

	if (restages || (agent->stopping && agent->reset != RESET_POWER)) {
		agent->reset = RESET_POWER;
		if (!agent_step_power_off(agent, &err))
			return fail(agent, &err);
	}
	if (agent->stopping)
		return AGENT_IDLE;
	if (agent->reset != RESET_POWER)
		return AGENT_BOOTING;
	agent->staged_plain = agent->survival == SURVIVE_NOTHING;
	if (!agent_step_deploy(agent, &err) || (restore_is_wanted(agent) && !restore_or_prepare(agent, &err)))
		return fail(agent, &err);
	return agent->restorer.role == RESTORER_RESTORED ? count_boot(agent) : AGENT_BOOTING;
}

static enum agent_state boot(struct agent *agent)
{
	struct error err;
	bool started = agent->reset == RESET_POWER ? agent_step_power_on(agent, &err) : reset_restart(agent, &err);

	return started && agent_step_log_in(agent, &err) ? AGENT_PROVING : fail(agent, &err);
}

static enum agent_state prove(struct agent *agent)
{
	struct error err;

	return agent_step_prove(agent, &err) ? count_boot(agent) : fail(agent, &err);
}

/* They are the same on every boot of an image. */
static void log_warnings_once(struct agent *agent)
{
	const struct executor_info *info = link_info(agent->link);
	const struct buf *warnings = link_warnings(agent->link);
	SCOPED(freep) char *lines = xstrndup(warnings->len ? warnings->data : "", warnings->len);

	if (agent->warned)
		return;
	agent->warned = true;
	if (info->feedback != WIRE_FEEDBACK_KCOV)
		log_info("board %s: feedback comes from %s, not from KCOV", board_name(agent),
			 info->feedback == WIRE_FEEDBACK_FTRACE ? "ftrace's function tracer" : "the results of calls");
	if (info->feedback == WIRE_FEEDBACK_RESULTS && agent->hearing.harness)
		log_warn("board %s: an input has no result, so only the harness's own coverage guides it",
			 board_name(agent));
	for (size_t i = 0; i < info->nmissing_fences; i++)
		log_warn("board %s: sandbox: %s", board_name(agent), info->missing_fences[i]);
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
		if (line[0])
			log_warn("board %s: %s", board_name(agent), line);
}

/* A board without pstore is fuzzed all the same. */
static bool prepare_boot(struct agent *agent, struct error *err)
{
	if (!dut_prepare(&agent->dut, agent->survival, err) ||
	    (agent->survival != SURVIVE_NOTHING && !rearm_probe(agent, err)))
		return false;
	if (!pstore_clear(&agent->dut, &agent->has_pstore, err) && !agent->warned && !agent->stopping)
		log_warn("board %s: %s", board_name(agent), err->text);
	return dut_upload_executor(&agent->dut, err);
}

/* Neither the board nor the kernel is at fault, and another attempt would end in the same way. */
static enum agent_state refuse(struct agent *agent)
{
	const struct agent_client *client = agent->pump.client;
	const char *cause = agent->hearing.refusal.text;

	end_executor(agent);
	restore_abandon(agent);
	if (client->refused && client->refused(agent->pump.ctx, cause))
		return AGENT_POWERING_OFF;
	log_warn("board %s: %s", board_name(agent), cause);
	set_cause(agent, cause, false);
	LOCKED(&agent->lock);
	agent->status.refused = true;
	return AGENT_FAILED;
}

static bool start_executor(struct agent *agent, struct error *err)
{
	struct settings own = agent->dut.settings;

	if (!agent->executor_starts++ && !prepare_boot(agent, err))
		return false;
	agent->dut.settings = agent_wanted_settings(agent);
	agent->link = dut_start_executor(&agent->dut, NULL, err);
	agent->dut.settings = own;
	if (agent->link)
		agent_note(agent, "executor started");
	return agent->link;
}

static enum agent_state upload(struct agent *agent)
{
	struct restorer *restorer = &agent->restorer;
	struct error err;

	if (restorer->role != RESTORER_RESTORED && !start_executor(agent, &err)) {
		if (!agent->hearing.refused)
			return fail(agent, &err);
		/* Earlier inputs may have left a device in a state that the harness cannot start from. */
		return agent->executor_starts > 1 ? AGENT_POWERING_OFF : refuse(agent);
	}
	log_warnings_once(agent);
	if (restorer->role == RESTORER_SAVING && !restore_save(agent))
		return fall_back(agent);
	restorer->each_program = restorer->role == RESTORER_RESTORED && agent->asked_survival != SURVIVE_ALL &&
				 qemu_snapshot_mode(agent->dut.board) == QEMU_SNAPSHOT_PROGRAM;
	agent->pump.one_at_a_time = restorer->each_program;
	reset_end(agent, NULL);
	agent->pump.client->ready(agent->pump.ctx, link_info(agent->link));
	if (agent->status.quarantined)
		log_info("board %s: back from quarantine", board_name(agent));
	set_standing(agent, false, false);
	LOCKED(&agent->lock);
	agent->status.failures = 0;
	agent->status.cause[0] = '\0';
	return AGENT_RUNNING;
}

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
	end_executor(agent);
	reset_begin(agent, RESET_EXECUTOR);
	return restored || agent->reboot_asked ? AGENT_POWERING_OFF : AGENT_UPLOADING;
}

static enum agent_state run(struct agent *agent)
{
	uint64_t stuck_ms = agent->dut.settings.hung_task_timeout_ms + STUCK_MARGIN_MS, entered_ms = clock_ms();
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
			return agent->hearing.refused ? refuse(agent) : meet(agent, TROUBLE_LINK);
		uint64_t now_ms = clock_ms(), heard_ms = link_heard_ms(agent->link);

		if (now_ms - MIN(heard_ms, agent->pump.progress_ms) > stuck_ms) {
			error_format(cause, ERROR_KERNEL, "no program was answered in %" PRIu64 " s", stuck_ms / 1000);
			return meet(agent, TROUBLE_STUCK);
		}
		if (now_ms - MAX(heard_ms, entered_ms) > SILENCE_MS) {
			error_format(cause, ERROR_KERNEL, "the executor's connection fell silent");
			return meet(agent, TROUBLE_SILENCE);
		}
	}
	return AGENT_IDLE;
}

static enum agent_state go_on(struct agent *agent)
{
	struct error err;
	bool well = rearm(agent, &err);

	end_executor(agent);
	if (!well) {
		log_debug("board %s: cannot go on after the report: %s", board_name(agent), err.text);
		agent->damage = MAX(agent->damage, DAMAGE_MEMORY);
		return AGENT_POWERING_OFF;
	}
	if (agent->reset == RESET_MODULES && !dut_reload_modules(&agent->dut, &err)) {
		reset_end(agent, &err);
		return fall_back(agent);
	}
	agent->executor_starts = 1;
	return AGENT_UPLOADING;
}

static enum agent_state recover(struct agent *agent)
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
	set_cause(agent, found->detail.text, false);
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
	end_executor(agent);
	bool restart = found->remedy == REMEDY_RESTART_EXECUTOR && agent->executor_starts < MAX_EXECUTOR_STARTS;

	if (agent->executor_starts >= MAX_EXECUTOR_STARTS)
		agent->damage = MAX(agent->damage, DAMAGE_MEMORY);
	return restart && keeps_kernel && !agent->reboot_asked ? AGENT_UPLOADING : AGENT_POWERING_OFF;
}

static enum agent_state back_off(struct agent *agent)
{
	const struct agent_status *status = &agent->status;
	uint64_t until_ms = clock_ms() + retry_pause_ms(agent->dut.board, status->failures, status->quarantined);
	struct error err;

	/* A crashed kernel spins. If the switch fails, the next attempt says so. */
	watch_reset(agent->watch);
	if (agent_rig(agent) && !dut_power_off(&agent->dut, &err))
		log_debug("board %s: %s", board_name(agent), err.text);
	while (!agent->stopping && (status->refused || clock_ms() < until_ms))
		clock_sleep_ms(INTERRUPT_POLL_MS);
	return AGENT_POWERING_OFF;
}

static const struct {
	const char *name;
	enum agent_state (*enter)(struct agent *agent);
} states[] = {
	[AGENT_IDLE] = { "idle", NULL },
	[AGENT_POWERING_OFF] = { "powering-off", power_off },
	[AGENT_DEPLOYING] = { "deploying", deploy },
	[AGENT_BOOTING] = { "booting", boot },
	[AGENT_PROVING] = { "proving", prove },
	[AGENT_UPLOADING] = { "uploading", upload },
	[AGENT_RUNNING] = { "running", run },
	[AGENT_RECOVERING] = { "recovering", recover },
	[AGENT_FAILED] = { "failed", back_off },
	[AGENT_QUARANTINED] = { "quarantined", back_off },
};

const char *agent_state_name(enum agent_state state)
{
	return states[state].name;
}

void *agent_thread(void *arg)
{
	struct agent *agent = arg;

	for (enum agent_state state = AGENT_POWERING_OFF, next; !agent->stopping; state = next) {
		uint64_t entered_ms = clock_ms();

		agent_show_state(agent, state);
		next = states[state].enter(agent);
		log_debug("board %s: %s took %" PRIu64 " ms", board_name(agent), states[state].name,
			  clock_ms() - entered_ms);
	}
	if (agent->evidence.open) {
		log_warn("board %s: stopped before a boot could show whether the kernel or the board had died: %s",
			 board_name(agent), agent->evidence.finding.detail.text);
		incident_drop(agent);
	}
	end_executor(agent);
	restore_abandon(agent);
	return NULL;
}
