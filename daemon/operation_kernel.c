/* Which kernel a deploy or a test uses. */
#include "daemon/operation.h"

#include <string.h>

static const struct kernel_config *by_name(const struct config *config, const struct board_config *board,
					   const char *name, struct error *err)
{
	const struct kernel_config *kernel = config_find_kernel(config, name, err);

	if (!kernel || kernel->arch == board->arch)
		return kernel;
	error_format(err, ERROR_INPUT, "kernel %s is for %s, and board %s is %s", name, arch_names[kernel->arch],
		     board->name, arch_names[board->arch]);
	return NULL;
}

static bool is_paired(const struct config *config, const struct board_config *board, const struct kernel_config *kernel)
{
	for (size_t i = 0; i < config->ncampaigns; i++) {
		const struct campaign_config *campaign = &config->campaigns[i];

		for (size_t j = 0; j < campaign->nseats; j++)
			if (campaign->seats[j].kernel == kernel &&
			    strcmp(campaign->seats[j].board->name, board->name) == 0)
				return true;
	}
	return false;
}

const struct kernel_config *operation_choose_kernel(const struct config *config, const struct board_config *board,
						    const char *name, struct error *err)
{
	const struct kernel_config *fitting = NULL, *paired = NULL;
	SCOPED(buf_free) struct buf names = { 0 };
	size_t nfitting = 0, npaired = 0;

	if (name)
		return by_name(config, board, name, err);
	for (size_t i = 0; i < config->nkernels; i++) {
		if (config->kernels[i].arch != board->arch)
			continue;
		fitting = &config->kernels[i];
		buf_printf(&names, "%s%s", nfitting++ ? ", " : "", fitting->name);
		if (is_paired(config, board, fitting)) {
			paired = fitting;
			npaired++;
		}
	}
	if (npaired == 1 || nfitting == 1)
		return npaired == 1 ? paired : fitting;
	if (nfitting)
		error_format(err, ERROR_INPUT, "name one of the kernels that board %s could run: %s", board->name,
			     buf_str(&names));
	else
		error_format(err, ERROR_INPUT, "%s has no [kernel] for board %s, which is %s", config->path,
			     board->name, arch_names[board->arch]);
	return NULL;
}
