/* The kernels that a campaign runs, and the calls that it makes on each. */
#include "daemon/campaign_state.h"

#include "daemon/coverage/focus.h"
#include "daemon/fuzz/choice.h"

const struct campaign_kernel *campaign_find_kernel(const struct campaign *campaign, enum arch arch)
{
	for (size_t i = 0; i < campaign->nkernels; i++)
		if (campaign->kernels[i].config->arch == arch)
			return &campaign->kernels[i];
	return NULL;
}

bool campaign_open_kernels(struct campaign *campaign, struct error *err)
{
	const struct campaign_plan *plan = &campaign->plan;

	for (size_t i = 0; i < plan->config->nseats; i++) {
		if (campaign_find_kernel(campaign, plan->config->seats[i].kernel->arch))
			continue;
		struct campaign_kernel *kernel = &campaign->kernels[campaign->nkernels++];

		kernel->config = plan->config->seats[i].kernel;
		kernel->build = prebuilt_open(kernel->config, err);
		if (!kernel->build)
			return false;
		kernel->origin = origin_new(kernel->build);
		kernel->target = targets_acquire(plan->targets, kernel->build, err);
		if (kernel->target)
			kernel->enabled =
				choice_of_calls(kernel->target->sys, plan->config->enable, plan->config->disable, err);
		if (!kernel->enabled || !focus_resolve(plan->config->section, kernel->build, &kernel->focus, err))
			return error_prefix(err, "kernel %s", kernel->config->name);
	}
	return true;
}

void campaign_close_kernels(struct campaign *campaign)
{
	for (size_t i = 0; i < campaign->nkernels; i++) {
		struct campaign_kernel *kernel = &campaign->kernels[i];

		if (kernel->target)
			targets_release(campaign->plan.targets, kernel->target);
		origin_free(kernel->origin);
		if (kernel->build)
			prebuilt_close(kernel->build);
		free(kernel->enabled);
		signal_free(&kernel->focus);
	}
	campaign->nkernels = 0;
}
