/* What a person may ask of a board that no campaign has. */
#include "board-agents/agent_private.h"

#include "board-agents/record_write.h"

static bool move_switch(struct rig *rig, enum agent_power_action action, struct error *err)
{
	if (action == AGENT_POWER_RESET)
		return rig_reset(rig, err);
	if (action != AGENT_POWER_ON && !rig_power(rig, false, err))
		return false;
	return action == AGENT_POWER_OFF || rig_power(rig, true, err);
}

bool agent_power(struct agent *agent, enum agent_power_action action, struct error *err)
{
	if (!agent_borrow(agent, NULL, err))
		return false;
	bool done = move_switch(agent->dut.rig, action, err);

	agent_give_back(agent);
	return done;
}

bool agent_deploy(struct agent *agent, const struct image *image, struct error *err)
{
	static const struct {
		enum agent_state state;
		bool (*run)(struct agent *agent, struct error *err);
	} steps[] = {
		{ AGENT_POWERING_OFF, agent_step_power_off }, { AGENT_DEPLOYING, agent_step_deploy },
		{ AGENT_BOOTING, agent_step_power_on },	      { AGENT_BOOTING, agent_step_log_in },
		{ AGENT_PROVING, agent_step_prove },
	};
	bool done = true;

	if (!agent_borrow(agent, image, err))
		return false;
	record_clear(agent->record);
	for (size_t i = 0; done && i < ARRAY_LEN(steps); i++) {
		agent_show_state(agent, steps[i].state);
		done = steps[i].run(agent, err);
	}
	if (!done)
		agent_explain(agent, err);
	agent_give_back(agent);
	return done;
}
