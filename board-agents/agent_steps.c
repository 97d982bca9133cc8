/* The steps from no power to a proved boot, for the agent's thread and for calls on an idle agent. */
#include "board-agents/agent_private.h"

#include "base/clock.h"
#include "board-agents/pulse.h"
#include "board-agents/rearm.h"
#include "board-agents/record_write.h"

#include <string.h>

/* After power-off, the old boot's last output may still be in buffers. */
#define DRAINED_MS 20
#define MAX_DRAIN_MS 500

bool agent_may_go_on(void *ctx, struct error *err)
{
	struct agent *agent = ctx;

	if (agent->stopping)
		return error_set(err, ERROR_LAB, "interrupted");
	return !watch_has_report(agent->watch) || error_set(err, ERROR_KERNEL, "the kernel began a report");
}

void agent_note(struct agent *agent, const char *event)
{
	record_add_text(agent->record, RECORD_EVENT, event, strlen(event));
}

void agent_set_image(struct agent *agent, const struct image *image)
{
	agent->image = *image;
	agent->dut.image = &agent->image;
	agent->cmdline = image->cmdline ? image->cmdline : "";
	agent->survival = SURVIVE_NOTHING;
	agent->restorer.image_hash = 0;
	agent->dut.root_built = agent->dut.root_is_silent = false;
}

void agent_set_survival(struct agent *agent, enum survival survival)
{
	free(agent->forgiving_cmdline);
	/* In front, since the user's part may end with init's arguments. */
	agent->forgiving_cmdline = xasprintf(REARM_CMDLINE "%s%s", agent->cmdline[0] ? " " : "", agent->cmdline);
	agent->image.cmdline = survival == SURVIVE_NOTHING ? agent->cmdline : agent->forgiving_cmdline;
	agent->survival = survival;
}

struct settings agent_wanted_settings(struct agent *agent)
{
	const struct agent_client *client = agent->pump.client;
	struct settings settings = agent->dut.settings;
	enum wire_sandbox sandbox = client->sandbox ? client->sandbox(agent->pump.ctx) : 0;

	settings.globs = client->globs ? client->globs(agent->pump.ctx) : NULL;
	settings.traced = client->traced ? client->traced(agent->pump.ctx) : NULL;
	settings.harness = agent->hearing.harness = client->harness ? client->harness(agent->pump.ctx) : NULL;
	settings.sandbox = sandbox ? sandbox : settings.sandbox;
	return settings;
}

bool agent_step_power_off(struct agent *agent, struct error *err)
{
	watch_reset(agent->watch);
	if (!agent_open_rig(agent, err) || !dut_power_off(&agent->dut, err))
		return false;
	agent_note(agent, "power off");
	for (uint64_t deadline_ms = clock_ms() + MAX_DRAIN_MS; clock_ms() < deadline_ms;) {
		clock_sleep_ms(DRAINED_MS);
		if (watch_quiet_ms(agent->watch) >= DRAINED_MS)
			break;
	}
	return true;
}

bool agent_step_deploy(struct agent *agent, struct error *err)
{
	/* A boot that nobody can watch would only wear the relay and the flash. */
	if (!rig_healthy(agent->dut.rig, err))
		return false;
	return fit_image(&agent->image, &agent->fitting, &agent->dut.settings, rig_passes_files(agent->dut.rig),
			 &agent->dut.interrupt, err) &&
	       dut_deploy(&agent->dut, err);
}

static bool distrust(struct agent *agent)
{
	if (!agent->stopping)
		rig_distrust(agent->dut.rig);
	return false;
}

/* What another kernel reported says nothing of the one under test. */
static bool distrust_boot(struct agent *agent, struct error *err)
{
	if (!agent->stopping && err->kind == ERROR_KERNEL && !dut_check_banner(&agent->dut, err))
		watch_reset(agent->watch);
	return distrust(agent);
}

void agent_watch_kernel(struct agent *agent)
{
	watch_begin(agent->watch, rig_console(agent->dut.rig), agent->dut.kernel_start);
}

bool agent_step_power_on(struct agent *agent, struct error *err)
{
	dut_forget_boot(&agent->dut);
	agent_note(agent, "power on");
	if (!rig_power(agent->dut.rig, true, err))
		return false;
	if (!dut_lead(&agent->dut, err))
		return distrust(agent);
	if (!agent->console_doubted)
		agent_watch_kernel(agent);
	return true;
}

bool agent_step_log_in(struct agent *agent, struct error *err)
{
	return dut_log_in(&agent->dut, err) || distrust_boot(agent, err);
}

bool agent_step_prove(struct agent *agent, struct error *err)
{
	if (!dut_prove(&agent->dut, err)) {
		if (err->kind == ERROR_LAB && !agent->stopping) {
			agent->console_doubted = true;
			watch_reset(agent->watch);
		}
		return distrust_boot(agent, err);
	}
	agent->console_doubted = false;
	agent_watch_kernel(agent);
	watch_forget_banner(agent->watch);
	agent_note(agent, "boot proved");

	SCOPED(freep) char *text = xasprintf("Booted kernel %s", agent->image.name);

	observer_tell(&agent->observer, "boot", text);
	return pulse_ensure(&agent->dut, err);
}

void agent_explain(struct agent *agent, struct error *err)
{
	struct crash *crash = watch_await_report(agent->watch, &agent->stopping);

	if (crash)
		error_format(err, ERROR_KERNEL, "the kernel crashed: %s", crash->title);
	else if (agent->stopping)
		error_format(err, ERROR_LAB, "interrupted");
	crash_free(crash);
}
