/* The builds that a campaign runs: the newest of each kernel, or else its last good one. */
#include "daemon/campaign_state.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/fields.h"
#include "daemon/fuzz/choice.h"
#include "daemon/json.h"

#include <inttypes.h>

struct campaign_kernel *campaign_find_kernel(struct campaign *campaign, enum arch arch)
{
	for (size_t i = 0; i < campaign->nkernels; i++)
		if (campaign->kernels[i].config->arch == arch)
			return &campaign->kernels[i];
	return NULL;
}

bool campaign_has_kernel_for(const struct campaign *campaign, enum arch arch)
{
	return campaign_find_kernel((struct campaign *)campaign, arch) != NULL;
}

void campaign_add_kernels(struct campaign *campaign)
{
	for (size_t i = 0; i < campaign->plan.config->nseats; i++) {
		const struct kernel_config *config = campaign->plan.config->seats[i].kernel;

		if (campaign_find_kernel(campaign, config->arch))
			continue;
		campaign->kernels[campaign->nkernels++] = (struct campaign_kernel){
			.campaign = campaign,
			.config = config,
			.entry = json_pack("{s:s, s:s, s:n, s:i, s:i, s:n, s:n, s:n, s:b, s:n, s:{s:i, s:i}, s:n, s:n}",
					   "name", config->name, "arch", arch_names[config->arch], "build_id",
					   "coverage", 0, "corpus", 0, "focus", "build", "boot_test", "fell_back",
					   false, "failure", "retests", "done", 0, "left", 0, "error", "fault"),
		};
	}
}

void kernel_set_stage(struct campaign_kernel *kernel, enum kernel_stage stage)
{
	LOCKED(&kernel->campaign->lock);
	kernel->stage = stage;
	kernel->campaign->has_news = true;
}

void kernel_note(struct campaign_kernel *kernel, json_t *facts)
{
	LOCKED(&kernel->campaign->lock);
	json_object_update_new(kernel->entry, facts);
	kernel->campaign->has_news = true;
}

/* Null where there is no record. */
static json_t *describe_build(const struct campaign_kernel *kernel, int64_t id)
{
	struct error err;
	json_t *record = id ? workshop_describe(kernel->campaign->plan.workshop, id, &err) : json_null();

	if (!record)
		log_warn("kernel %s: %s", kernel->config->name, err.text);
	return record ? record : json_null();
}

void kernel_note_failure(struct campaign_kernel *kernel, const char *stage, const struct error *cause, const char *log,
			 const char *tail, int64_t build)
{
	SCOPED(buf_free) struct buf lines = { 0 };

	if (tail)
		text_add_printable(&lines, tail, strlen(tail), true);
	log_warn("campaign %s: %s", kernel->campaign->plan.config->name, cause->text);
	kernel_note(kernel,
		    json_pack("{s:{s:s, s:s, s:o, s:o, s:s?, s:o}}", "failure", "stage", stage, "fault",
			      campaign_fault_name(cause->kind), "error", json_text(cause->text), "log", json_text(log),
			      "log_tail", lines.len ? buf_str(&lines) : NULL, "build", describe_build(kernel, build)));
}

/* Leaves the build itself alone. */
static void close_build(const struct campaign_plan *plan, struct campaign_build *running)
{
	if (running->target)
		targets_release(plan->targets, running->target);
	harness_close(running->harness);
	origin_free(running->origin);
	free(running->enabled);
	focus_free(&running->focus);
	*running = (struct campaign_build){ 0 };
}

static struct campaign_build swap_running(struct campaign_kernel *kernel, struct campaign_build next)
{
	LOCKED(&kernel->campaign->lock);
	struct campaign_build last = kernel->running;

	kernel->running = next;
	if (last.build)
		kernel->crashed_in_focus = false;
	return last;
}

/* Takes over the build. */
static bool load(struct campaign_kernel *kernel, struct kernel_build *build, struct error *err)
{
	const struct campaign_plan *plan = &kernel->campaign->plan;
	struct campaign_build next = { build, .origin = origin_new(build) };

	if (!plan->config->harness)
		next.target = targets_acquire(plan->targets, build, err);
	else if ((next.harness = harness_open(plan->config->harness, build, true, err)))
		next.target = targets_acquire_for(plan->targets, next.harness, err);
	if (next.target)
		next.enabled = choice_of_calls(next.target->sys, plan->config->enable, plan->config->disable, err);
	if (!next.enabled || !focus_resolve(plan->config->section, build, &next.focus, err)) {
		close_build(plan, &next);
		workshop_release(plan->workshop, build);
		return error_prefix(err, "kernel %s", kernel->config->name);
	}
	swap_running(kernel, next);
	kernel_note(kernel, json_pack("{s:s, s:o}", "build_id", build->image.build_id, "build",
				      describe_build(kernel, build->id)));
	return true;
}

struct kernel_build *kernel_unload(struct campaign_kernel *kernel)
{
	kernel_clear_seats(kernel);

	struct campaign_build last = swap_running(kernel, (struct campaign_build){ 0 });
	struct kernel_build *build = last.build;

	close_build(&kernel->campaign->plan, &last);
	kernel_note(kernel,
		    json_pack("{s:n, s:n, s:i, s:i, s:n}", "build_id", "build", "coverage", 0, "corpus", 0, "focus"));
	return build;
}

bool kernel_fall_back(struct campaign_kernel *kernel, struct kernel_build *good)
{
	const char *name = kernel->campaign->plan.config->name;
	struct error err;

	if (good && load(kernel, good, &err)) {
		log_warn("campaign %s: kernel %s falls back to build %" PRId64, name, kernel->config->name, good->id);
		kernel_note(kernel, json_pack("{s:b}", "fell_back", true));
		return true;
	}
	if (good)
		log_warn("campaign %s: cannot fall back: %s", name, err.text);
	kernel_set_stage(kernel, KERNEL_OUT);
	return false;
}

/* NULL where there is none. An older build would say nothing about a working tree. */
static struct kernel_build *open_last_good(const struct campaign_kernel *kernel)
{
	const struct campaign_plan *plan = &kernel->campaign->plan;
	struct error none;

	return plan->tree ? NULL : workshop_choose(plan->workshop, kernel->config, BUILD_LAST_GOOD, &none);
}

static bool adopt(struct campaign_kernel *kernel, struct kernel_build *build, struct error *err)
{
	bool known = workshop_boot_result(kernel->campaign->plan.workshop, build) == BUILD_BOOT_PASSED;

	if (!load(kernel, build, err))
		return false;
	if (known) {
		/* The run was cut off in a control, whose witnesses are forgotten, or just as its build had passed. */
		if (field_is(kernel->entry, "boot_test", "running"))
			kernel_note(kernel,
				    json_pack("{s:s}", "boot_test",
					      field_is_true(kernel->entry, "fell_back") ? "undecided" : "passed"));
	} else {
		kernel->spare = open_last_good(kernel);
		kernel_note(kernel, json_pack("{s:s}", "boot_test", "running"));
	}
	kernel_set_stage(kernel, known ? KERNEL_RETEST_DUE : KERNEL_BOOT_TEST);
	return true;
}

static bool build_newest(struct campaign_kernel *kernel, struct error *err)
{
	struct campaign *campaign = kernel->campaign;
	const struct build_order order = {
		.kernel = kernel->config,
		.interrupt = { campaign_may_go_on, campaign },
		.tree = campaign->plan.tree,
	};
	SCOPED(freep) struct build_failure *failure = xcalloc(1, sizeof(*failure));
	struct kernel_build *build = workshop_build(campaign->plan.workshop, &order, failure, err);

	if (build)
		return adopt(kernel, build, err);
	if (failure->interrupted)
		return true;
	struct kernel_build *good = open_last_good(kernel);

	if (!good && err->kind == ERROR_INPUT)
		return false;
	/* With a fallback there is a night to report on, whoever made the mistake. */
	if (err->kind == ERROR_INPUT)
		err->kind = ERROR_LAB;
	kernel_note_failure(kernel, build_stage_names[failure->stage], err, failure->log, failure->tail, failure->id);
	if (kernel_fall_back(kernel, good))
		kernel_set_stage(kernel, KERNEL_RETEST_DUE);
	return true;
}

bool campaign_is_reopening(struct campaign *campaign)
{
	LOCKED(&campaign->lock);
	return campaign->reopening && !campaign->ending;
}

static void end_reopening(struct campaign *campaign)
{
	LOCKED(&campaign->lock);
	campaign->reopening = false;
}

/* A run that is resumed keeps the build that it had, and what became of a newer one. */
static bool build_kernel(struct campaign_kernel *kernel, struct error *err)
{
	int64_t id = field_integer(json_object_get(kernel->entry, "build"), "id");
	struct kernel_build *build =
		id ? workshop_reopen(kernel->campaign->plan.workshop, kernel->config, id, err) : NULL;

	if (build)
		return adopt(kernel, build, err);
	if (id)
		log_warn("campaign %s: goes on with the newest build: %s", kernel->campaign->plan.config->name,
			 err->text);
	end_reopening(kernel->campaign);
	kernel_note(kernel, json_pack("{s:n, s:b, s:n}", "boot_test", "fell_back", false, "failure"));
	return build_newest(kernel, err);
}

bool campaign_build_kernels(struct campaign *campaign, struct error *err)
{
	struct error over;

	for (size_t i = 0; i < campaign->nkernels && campaign_may_go_on(campaign, &over); i++)
		if (!build_kernel(&campaign->kernels[i], err))
			return false;
	end_reopening(campaign);
	return true;
}

void campaign_close_kernels(struct campaign *campaign)
{
	for (size_t i = 0; i < campaign->nkernels; i++) {
		struct campaign_kernel *kernel = &campaign->kernels[i];
		struct kernel_build *const builds[] = { kernel->running.build, kernel->spare, kernel->suspect };

		close_build(&campaign->plan, &kernel->running);
		for (size_t j = 0; j < ARRAY_LEN(builds); j++)
			workshop_release(campaign->plan.workshop, builds[j]);
		free(kernel->suspect_console);
	}
}
