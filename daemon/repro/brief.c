#include "daemon/repro/brief.h"

#include "board-agents/settings.h"
#include "daemon/fields.h"
#include "daemon/lab.h"
#include "daemon/triage/sample.h"
#include "prog/input.h"

#include <string.h>

/* Beyond a detector's timeout: how often it looks, and the time that the agent gives it. */
#define DETECTOR_MARGIN_MS 20000

enum wire_sandbox site_sandbox(const struct site *site)
{
	enum wire_sandbox sandbox = site->sandbox ? site->sandbox : settings_of(site->board->section).sandbox;

	return sandbox ? sandbox : WIRE_SANDBOX_NAMESPACE;
}

bool site_use_harness(struct site *site, struct harness_shelf *shelf, const char *name, struct error *err)
{
	if (!*name)
		return true;
	site->harness = harness_shelf_get(shelf, lab_config(site->triage.lab), name, site->build, err);
	site->sys = input_sys(site->sys->arch);
	return site->harness;
}

/* Higher is better. A crash of this very kernel and model is the likeliest to come again. */
static unsigned worth(const json_t *sample, const struct site *site)
{
	return 8 * !field_is_true(sample, "corrupted") + 4 * field_is(sample, "kernel", site->build->image.name) +
	       2 * field_is(sample, "model", repro_model(site->board)) +
	       json_is_string(json_object_get(sample, "program"));
}

static bool read_suspects(struct brief *brief, const struct site *site, const json_t *sample, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", site->triage.state_dir, field_text(sample, "record_file"));
	SCOPED(timeline_free) struct timeline timeline = { 0 };
	struct crash crash = {
		.text = (char *)field_text(sample, "report"),
		.syscall = (char *)json_string_value(json_object_get(sample, "syscall")),
	};

	if (!timeline_read(path, site->sys, &timeline, err))
		return false;
	if (!timeline.count)
		return error_set(err, ERROR_INPUT, "the board had run no program before the crash");
	crash.frames = sample_strings_of(json_object_get(sample, "frames"));
	brief->suspects = suspects_rank(site->sys, &timeline, &crash);
	strings_free(&crash.frames);
	return true;
}

/* Among equals the newest, and failing that the next. */
static bool choose_sample(struct brief *brief, struct site *site, struct harness_shelf *shelf, json_t *samples,
			  struct error *err)
{
	error_format(err, ERROR_INPUT, "no crash of the bug has a record of what the board ran");
	while (json_array_size(samples)) {
		size_t best = 0;

		for (size_t i = 1; i < json_array_size(samples); i++)
			if (worth(json_array_get(samples, i), site) > worth(json_array_get(samples, best), site))
				best = i;
		const json_t *sample = json_array_get(samples, best);
		struct site fitted = *site;

		if (json_is_string(json_object_get(sample, "record_file")) &&
		    site_use_harness(&fitted, shelf, field_text(sample, "harness"), err) &&
		    read_suspects(brief, &fitted, sample, err)) {
			*site = fitted;
			return true;
		}
		json_array_remove(samples, best);
	}
	return false;
}

/* A draft that the descriptions no longer fit is found again. */
static void resume(struct brief *brief, const struct site *site, const json_t *progress)
{
	struct search_progress *resumed = &brief->plan.progress;
	struct error ignored;

	resumed->rung = field_integer(progress, "rung");
	if (!recipe_parse(site->sys, field_text(progress, "draft"), &brief->pool, &brief->draft, &ignored))
		return;
	resumed->draft = &brief->draft;
	resumed->reduced = field_is_true(progress, "reduced");
}

static struct search_plan plan_for(const json_t *bug, const struct site *site)
{
	struct repro_settings settings = repro_settings_of(site->triage.settings, site->board);
	struct settings board = settings_of(site->board->section);
	const char *title = field_text(bug, "title");
	bool is_hang = strcasecmp(field_text(bug, "kind"), "hang") == 0;
	/* A CPU that spins is noticed sooner than a task that sleeps. */
	bool spins = is_hang && (strstr(title, "lockup") || strstr(title, "LOCKUP") || strstr(title, "stall") ||
				 strstr(title, "no output"));

	return (struct search_plan){
		.sandbox = site_sandbox(site),
		.hang_ms = (spins ? board.lockup_timeout_ms * 3 / 2 : board.hung_task_timeout_ms) + DETECTOR_MARGIN_MS,
		.is_hang = is_hang,
		.is_leak = field_is(bug, "kind", "LEAK"),
		.boots_are_cheap = agent_restores(site->board->section),
		.may_run_bare = settings.may_run_bare,
		.tries = settings.tries,
		.budget_ms = settings.budget_ms,
	};
}

static bool read_reproducer(struct brief *brief, struct site *site, struct harness_shelf *shelf,
			    const json_t *reproducer, struct error *err)
{
	brief->plan.progress = (struct search_progress){ .draft = &brief->draft, .reduced = true };
	return site_use_harness(site, shelf, field_text(reproducer, "harness"), err) &&
	       (recipe_parse(site->sys, field_text(reproducer, "program"), &brief->pool, &brief->draft, err) ||
		error_prefix(err, "the descriptions for %s do not fit", arch_names[site->sys->arch]));
}

bool brief_read(struct brief *brief, struct site *site, struct harness_shelf *shelf, const struct task *task,
		struct error *err)
{
	json_auto_t *bug = store_get_bug(site->store, task->bug, err);

	*brief = (struct brief){ .title = xstrdup(field_text(bug, "title")) };
	if (!bug)
		return false;
	brief->plan = plan_for(bug, site);
	if (task->replay ? !read_reproducer(brief, site, shelf, json_object_get(task->repro, "reproducer"), err)
			 : !choose_sample(brief, site, shelf, json_object_get(bug, "samples"), err))
		return false;
	brief->plan.is_of_harness = site->harness;
	if (task->replay)
		return true;
	if (task->rehearsal)
		brief->plan.budget_ms = MIN(brief->plan.budget_ms, DESK_REHEARSAL_MS);
	brief->plan.suspects = &brief->suspects;
	resume(brief, site, json_object_get(task->repro, "progress"));
	return true;
}

void brief_free(struct brief *brief)
{
	free(brief->title);
	suspects_free(&brief->suspects);
	recipe_free(&brief->draft);
	pool_free(&brief->pool);
}
