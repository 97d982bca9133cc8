#include "daemon/coverage/review.h"

#include "daemon/coverage/audit.h"
#include "daemon/coverage/shrink.h"
#include "daemon/fields.h"
#include "daemon/lab_state.h"
#include "daemon/posting.h"

struct review {
	struct lab *lab;
	struct kernel_build *build;
	struct stock stock;
	bool minimize, reserved;
	unsigned runs;
};

static void count_entry(void *ctx, const struct corpus_row *row)
{
	++*(json_int_t *)ctx;
}

json_t *review_list(struct lab *lab, struct error *err)
{
	const struct config *config = lab_config(lab);
	json_auto_t *kernels = json_array();

	for (size_t i = 0; i < config->nkernels; i++) {
		json_auto_t *build = workshop_look(lab->workshop, &config->kernels[i], err);
		json_int_t entries = 0;

		/* One that has yet to be built has no corpus. */
		if (!build || (json_is_object(build) && !store_each_entry(lab->store, field_text(build, "identity"),
									  count_entry, &entries, err)))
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

static const struct kernel_build *stored_build(const struct review *review)
{
	return review->stock.harness ? &review->stock.harness->corpus_build : review->build;
}

static void release(void *arg)
{
	struct review *review = arg;

	if (review->reserved)
		targets_unreserve(review->lab->targets, stored_build(review));
	stock_free(&review->stock);
	workshop_release(review->lab->workshop, review->build);
	free(review);
}

static bool prepare(struct review *review, const struct kernel_config *kernel, const struct review_request *request,
		    struct error *err)
{
	struct lab *lab = review->lab;
	bool to_change = request->minimize && !request->dry_run;
	const struct conf_section *harness =
		request->harness ? harness_find(lab_config(lab), request->harness, err) : NULL;

	if ((request->harness && !harness) || !lab_check_writable(lab, err))
		return false;
	review->build = workshop_choose(lab->workshop, kernel, BUILD_CURRENT, err);
	if (!review->build ||
	    (harness && !(review->stock.harness = harness_open(harness, review->build, false, err))) ||
	    (to_change && !targets_reserve(lab->targets, stored_build(review), err)))
		return false;
	review->reserved = to_change;
	return stock_load(&review->stock, lab->store, lab->first_config, review->build, err);
}

int64_t review_start(struct lab *lab, const struct review_request *request, struct error *err)
{
	struct posting posting;

	if (!posting_choose(&posting, lab, request->kernel, request->board, err))
		return 0;
	struct review *review = xmalloc(sizeof(*review));
	int64_t id = 0;

	*review = (struct review){ .lab = lab, .minimize = request->minimize, .runs = request->runs };
	if (prepare(review, posting.kernel, request, err)) {
		const struct operation_task task = { review->minimize ? "minimize" : "audit", review->build, run,
						     release, .arg = review };

		id = posting_start(&posting, &task, false, &review->stock.sandbox, err);
	}
	if (!id)
		release(review);
	return id;
}
