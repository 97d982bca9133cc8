/* The agent's state machine, and its states on the way to running. Each is a function that returns the next one. */
#include "board-agents/agent_private.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "board-agents/pstore.h"
#include "board-agents/rearm.h"
#include "board-agents/record_write.h"
#include "board-agents/retry.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *board_name(const struct agent *agent)
{
	return conf_name(agent->dut.board);
}

void agent_set_cause(struct agent *agent, const char *cause, bool failed_attempt)
{
	LOCKED(&agent->lock);
	snprintf(agent->status.cause, sizeof(agent->status.cause), "%s", cause);
	agent->status.failures += failed_attempt;
}

void agent_end_executor(struct agent *agent)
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
	agent_end_executor(agent);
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
	agent_set_cause(agent, cause.text, true);

	SCOPED(freep)
	char *text = xasprintf("%s: %s", status->quarantined ? "Quarantined" : "Did not come up", cause.text);

	observer_tell(&agent->observer, "fault", text);
	return status->quarantined ? AGENT_QUARANTINED : AGENT_FAILED;
}

enum agent_state agent_fall_back(struct agent *agent)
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
		return agent_fall_back(agent);
	agent->damage = DAMAGE_BOARD;
	if (evidence->open && agent->stopping)
		return AGENT_IDLE;
	/* A board that can print a report is not broken. */
	if (evidence->open && watch_has_report(agent->watch)) {
		incident_close(agent);
		agent_end_executor(agent);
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
	agent_end_executor(agent);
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

enum agent_state agent_refuse(struct agent *agent)
{
	const struct agent_client *client = agent->pump.client;
	const char *cause = agent->hearing.refusal.text;

	agent_end_executor(agent);
	restore_abandon(agent);
	if (client->refused && client->refused(agent->pump.ctx, cause))
		return AGENT_POWERING_OFF;
	log_warn("board %s: %s", board_name(agent), cause);
	agent_set_cause(agent, cause, false);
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
		return agent->executor_starts > 1 ? AGENT_POWERING_OFF : agent_refuse(agent);
	}
	log_warnings_once(agent);
	if (restorer->role == RESTORER_SAVING && !restore_save(agent))
		return agent_fall_back(agent);
	restorer->each_program = restorer->role == RESTORER_RESTORED && agent->asked_survival != SURVIVE_ALL &&
				 agent_restores_each_program(agent->dut.board);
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

static enum agent_state back_off(struct agent *agent)
{
	const struct agent_status *status = &agent->status;
	uint64_t until_ms = clock_ms() + retry_pause_ms(agent->dut.board, status->failures);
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
	[AGENT_RUNNING] = { "running", agent_run },
	[AGENT_RECOVERING] = { "recovering", agent_recover },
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
		restore_not_ahead(agent);
		log_debug("board %s: %s took %" PRIu64 " ms", board_name(agent), states[state].name,
			  clock_ms() - entered_ms);
	}
	if (agent->evidence.open) {
		log_warn("board %s: stopped before a boot could show whether the kernel or the board had died: %s",
			 board_name(agent), agent->evidence.finding.detail.text);
		incident_drop(agent);
	}
	agent_end_executor(agent);
	restore_abandon(agent);
	return NULL;
}
