/* Starting and stopping a lab's campaigns. */
#include "daemon/lab_state.h"

#include "base/lock.h"

#include <inttypes.h>
#include <string.h>

static void drop_ended_campaigns(struct lab *lab)
{
	size_t kept = 0;

	for (size_t i = 0; i < lab->ncampaigns; i++) {
		if (campaign_has_ended(lab->campaigns[i]))
			campaign_free(lab->campaigns[i]);
		else
			lab->campaigns[kept++] = lab->campaigns[i];
	}
	lab->ncampaigns = kept;
}

static bool check_may_start(const struct lab *lab, const char *name, struct error *err)
{
	if (lab->mode == LAB_STORED)
		return error_set(err, ERROR_LAB, "the lab is open for reading only");
	if (lab->mode == LAB_FOR_BOARDS)
		return error_set(err, ERROR_LAB,
				 "a 'labfuzz board' command holds %s, and runs no campaigns; a daemon would do both",
				 lab->first_config->state_dir);
	for (size_t i = 0; i < lab->ncampaigns; i++) {
		const struct campaign_plan *other = campaign_plan(lab->campaigns[i]);

		if (strcmp(other->config->name, name) == 0)
			return error_set(err, ERROR_LAB, "campaign %s is already running, with id %" PRId64, name,
					 other->id);
	}
	return true;
}

int64_t lab_campaign_start(struct lab *lab, const char *name, uint64_t duration_ms, struct error *err)
{
	LOCKED(&lab->lock);
	const struct campaign_config *config = config_find_campaign(lab->config, name, err);

	if (!config)
		return 0;
	drop_ended_campaigns(lab);
	if (!check_may_start(lab, name, err))
		return 0;

	SCOPED(freep) struct board **boards = xcalloc(config->nseats, sizeof(struct board *));
	const struct campaign_plan plan = {
		.id = lab->last_campaign_id + 1,
		.config = config,
		.duration_ms = duration_ms ? duration_ms : config->duration_ms,
		.store = lab->store,
		.targets = lab->targets,
		.triage = &lab->triage,
	};

	for (size_t i = 0; i < config->nseats; i++)
		boards[i] = lab_find_board(lab, config->seats[i].board->name);
	struct campaign *campaign = campaign_start(&plan, boards, err);

	if (!campaign)
		return 0;
	PUSH(lab->campaigns, lab->ncampaigns, campaign);
	return ++lab->last_campaign_id;
}

struct campaign *lab_find_campaign(const struct lab *lab, int64_t id)
{
	for (size_t i = 0; i < lab->ncampaigns; i++)
		if (campaign_plan(lab->campaigns[i])->id == id)
			return lab->campaigns[i];
	return NULL;
}

bool lab_campaign_stop(struct lab *lab, int64_t id, struct error *err)
{
	LOCKED(&lab->lock);
	struct campaign *campaign = lab_find_campaign(lab, id);

	if (campaign)
		campaign_stop(campaign);
	return campaign || (id > 0 && id <= lab->last_campaign_id) ||
	       error_set(err, ERROR_INPUT, "there is no campaign %" PRId64, id);
}

const struct lab_service lab_campaigns_service = { 0 };
