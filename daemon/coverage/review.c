#include "daemon/coverage/review.h"

#include "daemon/coverage/audit.h"
#include "daemon/coverage/shrink.h"
#include "daemon/kernels/settings.h"
#include "daemon/lab_state.h"
#include "daemon/repro/brief.h"

#include <string.h>

struct review {
	struct lab *lab;
	struct kernel_build *build;
	struct stock stock;
	bool minimize, reserved;
	unsigned runs;
};

const struct kernel_config *review_find_kernel(const struct config *config, const char *name, struct error *err)
{
	SCOPED(buf_free) struct buf names = { 0 };

	for (size_t i = 0; i < config->nkernels; i++) {
		if (name ? strcmp(config->kernels[i].name, name) == 0 : config->nkernels == 1)
			return &config->kernels[i];
		buf_printf(&names, "%s%s", i ? ", " : "", config->kernels[i].name);
	}
	if (!config->nkernels)
		error_format(err, ERROR_INPUT, "%s has no [kernel]", config->path);
	else if (name)
		error_format(err, ERROR_INPUT, "there is no kernel %.80s; the lab has %s", name, buf_str(&names));
	else
		error_format(err, ERROR_INPUT, "name one of the lab's kernels: %s", buf_str(&names));
	return NULL;
}

static void count_entry(void *ctx, const struct corpus_row *row)
{
	++*(json_int_t *)ctx;
}

json_t *review_list(struct lab *lab, struct error *err)
{
	const struct config *config = lab_config(lab);
	json_auto_t *kernels = json_array();

	for (size_t i = 0; i < config->nkernels; i++) {
		struct kernel_build *build = workshop_choose(lab->workshop, &config->kernels[i], BUILD_CURRENT, err);
		json_int_t entries = 0;
		/* One that has yet to be built has no corpus. */
		bool ok = build ? store_each_entry(lab->store, build->identity, count_entry, &entries, err)
				: err->kind == ERROR_INPUT && !kernel_is_all_prebuilt(&config->kernels[i]);

		workshop_release(lab->workshop, build);
		if (!ok)
			return NULL;
		json_array_append_new(kernels,
				      json_pack("{s:s, s:I}", "name", config->kernels[i].name, "entries", entries));
	}
	return json_pack("{s:O}", "kernels", kernels);
}

static json_t *run(void *arg, const struct operation_site *site, struct error *err)
{
	struct review *review = arg;

	if (review->minimize)
		return shrink_corpus(&review->stock, site, review->reserved ? review->lab->store : NULL, err);
	return audit_corpus(&review->stock, site, review->runs, err);
}

static void release(void *arg)
{
	struct review *review = arg;

	if (review->reserved)
		targets_unreserve(review->lab->targets, review->build);
	stock_free(&review->stock);
	workshop_release(review->lab->workshop, review->build);
	free(review);
}

/* The sandbox with the most rights in which a campaign fuzzes the kernel on the board, or 0 if none does. */
static enum wire_sandbox fuzzed_in(const struct config *config, const struct board_config *board,
				   const struct kernel_config *kernel)
{
	enum wire_sandbox most = WIRE_SANDBOX_DEFAULT;

	for (size_t i = 0; i < config->ncampaigns; i++) {
		const struct campaign_config *campaign = &config->campaigns[i];
		enum wire_sandbox sandbox =
			site_sandbox(&(struct site){ .board = board, .sandbox = campaign->sandbox });

		for (size_t k = 0; k < campaign->nseats; k++)
			if (campaign->seats[k].board == board && campaign->seats[k].kernel == kernel)
				most = MAX(most, sandbox);
	}
	return most;
}

static int64_t start_on(struct review *review, const struct config *config, const struct kernel_config *kernel,
			struct board *board, struct error *err)
{
	const struct operation_task task = { review->minimize ? "minimize" : "audit", review->build, run, release,
					     review };

	review->stock.sandbox = fuzzed_in(config, board_config(board), kernel);
	return operation_start_task(review->lab->operations, board, &task, err);
}

/* A board that no campaign pairs with the kernel may not be able to boot it, and is taken only if none is paired. */
static int64_t start_on_any(struct review *review, const struct config *config, const struct kernel_config *kernel,
			    struct error *err)
{
	bool any_paired = false;
	int64_t id = 0;

	for (size_t i = 0; i < config->nboards && !any_paired; i++)
		any_paired = fuzzed_in(config, &config->boards[i], kernel);
	error_format(err, ERROR_INPUT, "kernel %s is for %s, and no board is", kernel->name, arch_names[kernel->arch]);
	for (size_t i = 0; i < config->nboards && !id; i++) {
		if (any_paired ? !fuzzed_in(config, &config->boards[i], kernel)
			       : config->boards[i].arch != kernel->arch)
			continue;
		struct board *board = lab_board(review->lab, config->boards[i].name, err);

		id = board ? start_on(review, config, kernel, board, err) : 0;
	}
	return id;
}

static bool prepare(struct review *review, const struct kernel_config *kernel, bool to_change, struct error *err)
{
	struct lab *lab = review->lab;

	if (!lab_check_writable(lab, err))
		return false;
	review->build = workshop_choose(lab->workshop, kernel, BUILD_CURRENT, err);
	if (!review->build || (to_change && !targets_reserve(lab->targets, review->build, err)))
		return false;
	review->reserved = to_change;
	return stock_load(&review->stock, lab->store, lab->first_config, review->build, err);
}

int64_t review_start(struct lab *lab, const struct review_request *request, struct error *err)
{
	const struct config *config = lab_config(lab);
	struct board *board = request->board ? lab_board(lab, request->board, err) : NULL;

	if (request->board && !board)
		return 0;
	const struct kernel_config *kernel =
		board ? operation_choose_kernel(config, board_config(board), request->kernel, err)
		      : review_find_kernel(config, request->kernel, err);

	if (!kernel)
		return 0;
	struct review *review = xmalloc(sizeof(*review));
	int64_t id = 0;

	*review = (struct review){ .lab = lab, .minimize = request->minimize, .runs = request->runs };
	if (prepare(review, kernel, request->minimize && !request->dry_run, err))
		id = board ? start_on(review, config, kernel, board, err) : start_on_any(review, config, kernel, err);
	if (!id)
		release(review);
	return id;
}
