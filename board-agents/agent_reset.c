/* Which reset a board gets, the two that restart it with its power on, and what each has cost. */
#include "board-agents/agent_private.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "board-agents/self_kexec.h"

static bool came_from_module(const struct agent *agent, const struct crash *crash)
{
	for (const char *const *module = agent->image.modules; module && *module; module++) {
		SCOPED(freep) char *name = image_module_name(*module);

		if (crash_names_module(crash, name))
			return true;
	}
	return false;
}

/* A report that the boot cannot go on after needs a new kernel, and reset_choose() then reads all that it printed. */
static enum damage damage_of(const struct agent *agent)
{
	switch (agent->evidence.finding.verdict) {
	case VERDICT_EXECUTOR_DEAD:
		return DAMAGE_EXECUTOR;
	case VERDICT_REPORT:
		/* A search for a reproducer relies on what earlier tries have left in the driver. */
		return agent->survival == SURVIVE_HARMLESS && came_from_module(agent, agent->evidence.crash)
			       ? DAMAGE_DRIVER
			       : DAMAGE_EXECUTOR;
	case VERDICT_STUCK:
		return DAMAGE_MEMORY;
	default:
		return DAMAGE_BOARD;
	}
}

void reset_assess(struct agent *agent)
{
	agent->damage = MAX(agent->damage, damage_of(agent));
}

static unsigned able_resets(const struct agent *agent)
{
	const struct dut *dut = &agent->dut;
	unsigned able = ladder_allowed(dut->board);

	/* A restore is the first thing that a boot tries. */
	if (!dut->rig || restore_is_wanted(agent))
		return RESET_BIT(RESET_POWER);
	if (!rig_can_reset(dut->rig))
		able &= ~RESET_BIT(RESET_WARM);
	if (!dut->proved || !dut->remote || !agent->image.root)
		able &= ~RESET_BIT(RESET_KEXEC);
	return able;
}

enum reset reset_choose(struct agent *agent, bool new_kernel)
{
	enum damage damage = MAX(agent->damage, new_kernel ? DAMAGE_KERNEL : DAMAGE_EXECUTOR);
	enum reset reset = ladder_choose(agent->costs, able_resets(agent), damage);

	if (reset == RESET_KEXEC && !self_kexec_trusts_boot(&agent->dut))
		return ladder_choose(agent->costs, able_resets(agent), DAMAGE_MEMORY);
	return reset;
}

void reset_begin(struct agent *agent, enum reset reset)
{
	agent->reset = reset;
	agent->reset_us = clock_us();
}

void reset_count(struct agent *agent, enum reset reset, uint64_t took_us)
{
	LOCKED(&agent->lock);
	agent->costs[reset].count++;
	agent->costs[reset].total_us += took_us;
	agent->costs[reset].failures_in_a_row = 0;
}

void reset_end(struct agent *agent, const struct error *failure)
{
	uint64_t took_us = clock_us() - agent->reset_us;
	enum reset reset = agent->reset;

	if (!failure) {
		reset_count(agent, reset, took_us);
		agent->damage = DAMAGE_EXECUTOR;
		if (reset >= RESET_SNAPSHOT)
			agent->boot_ms = took_us / 1000;
		return;
	}
	agent->damage = reset <= RESET_MODULES || reset == RESET_KEXEC ? DAMAGE_MEMORY : DAMAGE_BOARD;
	if (agent->stopping)
		return;
	if (reset != RESET_POWER)
		log_warn("board %s: the %s reset failed: %s", conf_name(agent->dut.board), reset_names[reset],
			 failure->text);
	LOCKED(&agent->lock);
	agent->costs[reset].failures++;
	agent->costs[reset].failures_in_a_row++;
}

bool reset_restart(struct agent *agent, struct error *err)
{
	struct dut *dut = &agent->dut;

	agent_note(agent, agent->reset == RESET_KEXEC ? "kexec" : "warm reset");
	if (agent->reset == RESET_KEXEC) {
		if (!self_kexec(dut, agent->survival != SURVIVE_NOTHING, err))
			return false;
		observer_tell(&agent->observer, "power", "Restarted by kexec");
		watch_reset(agent->watch);
	} else {
		watch_reset(agent->watch);
		if (!rig_reset(dut->rig, err))
			return false;
		/* Until now the old kernel may have gone on printing. */
		dut_forget_boot(dut);
		if (!dut_lead(dut, err))
			return false;
	}
	agent_watch_kernel(agent);
	return true;
}
