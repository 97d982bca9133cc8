#include "daemon/posting.h"

#include "daemon/repro/brief.h"

#include <string.h>

bool posting_choose(struct posting *posting, struct lab *lab, const char *kernel, const char *board, struct error *err)
{
	*posting = (struct posting){ lab, lab_config(lab), .board = board ? lab_board(lab, board, err) : NULL };
	if (board && !posting->board)
		return false;
	posting->kernel = board ? operation_choose_kernel(posting->config, board_config(posting->board), kernel, err)
				: config_find_kernel(posting->config, kernel, err);
	return posting->kernel;
}

/* The sandbox with the most rights in which a campaign fuzzes the kernel on the board, or 0 if none does. */
static enum wire_sandbox fuzzed_in(const struct posting *posting, const struct board_config *board)
{
	enum wire_sandbox most = WIRE_SANDBOX_DEFAULT;

	for (size_t i = 0; i < posting->config->ncampaigns; i++) {
		const struct campaign_config *campaign = &posting->config->campaigns[i];
		enum wire_sandbox sandbox =
			site_sandbox(&(struct site){ .board = board, .sandbox = campaign->sandbox });

		for (size_t k = 0; k < campaign->nseats; k++)
			if (campaign->seats[k].board == board && campaign->seats[k].kernel == posting->kernel)
				most = MAX(most, sandbox);
	}
	return most;
}

static int64_t start_on(const struct posting *posting, struct board *board, const struct operation_task *task,
			enum wire_sandbox *sandbox, struct error *err)
{
	const struct board_config *config = board_config(board);

	if (task->lender && board_offer(board, err) == BOARD_UNFIT)
		return 0;
	*sandbox = site_sandbox(&(struct site){ .board = config, .sandbox = fuzzed_in(posting, config) });
	return operation_start_task(lab_operations(posting->lab), board, task, err);
}

/* A board that no campaign pairs with the kernel may not be able to boot it, and is taken only if none is paired. */
static int64_t start_on_any(const struct posting *posting, const struct operation_task *task,
			    enum wire_sandbox *sandbox, struct error *err)
{
	const struct config *config = posting->config;
	const struct kernel_config *kernel = posting->kernel;
	bool any_paired = false;
	int64_t id = 0;

	if (posting->board)
		return start_on(posting, posting->board, task, sandbox, err);
	for (size_t i = 0; i < config->nboards && !any_paired; i++)
		any_paired = fuzzed_in(posting, &config->boards[i]);
	error_format(err, ERROR_INPUT, "kernel %s is for %s, and no board is", kernel->name, arch_names[kernel->arch]);
	for (size_t i = 0; i < config->nboards && !id; i++) {
		if (any_paired ? !fuzzed_in(posting, &config->boards[i]) : config->boards[i].arch != kernel->arch)
			continue;
		struct board *board = lab_board(posting->lab, config->boards[i].name, err);

		id = board ? start_on(posting, board, task, sandbox, err) : 0;
	}
	return id;
}

int64_t posting_start(const struct posting *posting, const struct operation_task *task, bool may_borrow,
		      enum wire_sandbox *sandbox, struct error *err)
{
	struct operation_task borrowing = *task;
	int64_t id = start_on_any(posting, task, sandbox, err);

	borrowing.lender = posting->lab;
	return id || !may_borrow ? id : start_on_any(posting, &borrowing, sandbox, err);
}
