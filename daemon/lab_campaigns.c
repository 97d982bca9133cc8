/* Starting, resuming and stopping a lab's campaigns. */
#include "daemon/lab_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/end_time.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/store/queue_rows.h"

#include <inttypes.h>
#include <sys/stat.h>

static void drop_ended_runs(struct lab *lab)
{
	size_t kept = 0;

	for (size_t i = 0; i < lab->nruns; i++) {
		if (campaign_has_ended(lab->runs[i].campaign))
			campaign_free(lab->runs[i].campaign);
		else
			lab->runs[kept++] = lab->runs[i];
	}
	lab->nruns = kept;
}

/* Each working tree has its own run, beside the night's. */
static bool is_run_of(const json_t *summary, const struct campaign_plan *plan)
{
	return field_is(summary, "name", plan->config->name) && field_is(summary, "tree", plan->tree ? plan->tree : "");
}

static bool check_not_started(const struct lab *lab, const struct campaign_plan *plan, struct error *err)
{
	const json_t *dormant;
	size_t i;

	for (i = 0; i < lab->nruns; i++) {
		json_auto_t *summary = campaign_summary(lab->runs[i].campaign);

		if (is_run_of(summary, plan) && !field_is(summary, "phase", "ended"))
			return error_set(err, ERROR_LAB, "campaign %s is already %s%s, as run %" JSON_INTEGER_FORMAT,
					 plan->config->name, field_text(summary, "state"),
					 plan->tree ? " on that tree" : "", field_integer(summary, "id"));
	}
	json_array_foreach(lab->dormant_runs, i, dormant)
		if (is_run_of(dormant, plan))
			return error_set(err, ERROR_LAB,
					 "campaign %s is already queued, as run %" JSON_INTEGER_FORMAT
					 " of a daemon that is not running; start the daemon to resume it, "
					 "or end it with 'labfuzz campaign stop %" JSON_INTEGER_FORMAT "'",
					 plan->config->name, field_integer(dormant, "id"),
					 field_integer(dormant, "id"));
	return true;
}

static bool check_may_start(const struct lab *lab, const struct campaign_plan *plan, struct error *err)
{
	if (lab->mode == LAB_FOR_BOARDS)
		return error_set(
			err, ERROR_LAB,
			"another labfuzz command, such as 'board' or 'kernel build', holds %s and runs no campaigns; a daemon would do both",
			lab->first_config->state_dir);
	return lab_check_writable(lab, err) && check_not_started(lab, plan, err);
}

static bool check_tree(const char *tree, struct error *err)
{
	struct stat status;

	if (tree[0] != '/')
		return error_set(err, ERROR_INPUT, "tree: '%s' does not start with /", tree);
	if (stat(tree, &status) != 0)
		return error_errno(err, ERROR_INPUT, "tree: %s", tree);
	return S_ISDIR(status.st_mode) || error_set(err, ERROR_INPUT, "tree: %s is not a folder", tree);
}

static struct campaign_plan plan_of(struct lab *lab, int64_t id, const struct campaign_config *config)
{
	return (struct campaign_plan){
		.id = id,
		.config = config,
		.state_dir = lab->first_config->state_dir,
		.store = lab->store,
		.brake = lab->brake,
		.workshop = lab->workshop,
		.targets = lab->targets,
		.triage = &lab->triage,
	};
}

static bool set_limits(struct campaign_plan *plan, const struct campaign_order *order, struct error *err)
{
	bool ordered = order->duration_ms || order->end;
	const char *end = ordered ? order->end : plan->config->end;
	unsigned minute;

	plan->duration_ms = ordered ? order->duration_ms : plan->config->duration_ms;
	if (!end)
		return true;
	if (!end_time_parse(end, &minute, err))
		return error_prefix(err, "end");
	plan->end_date = end_time_next(minute, clock_date());
	return true;
}

static int64_t start(struct lab *lab, const struct campaign_order *order, struct error *err)
{
	LOCKED(&lab->lock);
	struct campaign_plan plan =
		plan_of(lab, lab->last_campaign_id + 1, config_find_campaign(lab->config, order->name, err));

	plan.tree = order->tree;
	if (!plan.config || !set_limits(&plan, order, err) || !check_may_start(lab, &plan, err))
		return 0;
	drop_ended_runs(lab);
	lab->last_campaign_id++;

	struct campaign *campaign = campaign_start(&plan, err);

	if (!campaign)
		return 0;
	if (lab->is_daemon)
		store_put_resumable(lab->store, plan.id);
	queue_add(lab, campaign);
	return plan.id;
}

int64_t lab_campaign_start(struct lab *lab, const struct campaign_order *order, struct error *err)
{
	int64_t id = !order->tree || check_tree(order->tree, err) ? start(lab, order, err) : 0;
	struct error ignored;

	if (!id || store_flush(lab->store, err))
		return id;
	/* A kill would lose it without a trace. */
	if (lab_campaign_stop(lab, id, &ignored))
		error_format_prefix(err, "campaign %s was not started", order->name);
	return 0;
}

struct campaign *lab_find_campaign(const struct lab *lab, int64_t id)
{
	for (size_t i = 0; i < lab->nruns; i++)
		if (campaign_plan(lab->runs[i].campaign)->id == id)
			return lab->runs[i].campaign;
	return NULL;
}

static void stop_dormant(struct lab *lab, int64_t id)
{
	for (size_t i = 0; i < json_array_size(lab->dormant_runs); i++) {
		if (field_integer(json_array_get(lab->dormant_runs, i), "id") == id) {
			store_put_campaign_end(lab->store, id, "stopped", NULL);
			json_array_remove(lab->dormant_runs, i);
		}
	}
}

bool lab_campaign_stop(struct lab *lab, int64_t id, struct error *err)
{
	LOCKED(&lab->lock);
	struct campaign *campaign = lab_find_campaign(lab, id);

	if (!lab_check_writable(lab, err))
		return false;
	if (campaign)
		campaign_stop(campaign);
	stop_dormant(lab, id);
	return (id > 0 && id <= lab->last_campaign_id) ||
	       error_set(err, ERROR_INPUT, "there is no campaign %" PRId64, id);
}

bool lab_has_campaigns(struct lab *lab)
{
	LOCKED(&lab->lock);
	return queue_has_runs(lab);
}

static void resume(struct lab *lab, const json_t *summary)
{
	struct error err;
	struct campaign_plan plan = plan_of(lab, field_integer(summary, "id"),
					    config_find_campaign(lab->config, field_text(summary, "name"), &err));

	plan.duration_ms = json_read_ms(summary, "duration_seconds");
	plan.end_date = field_integer(summary, "end");
	plan.tree = json_string_value(json_object_get(summary, "tree"));

	struct campaign *campaign =
		plan.config ? campaign_resume(&plan, summary, lab->boards, lab->nboards, &err) : NULL;

	if (campaign) {
		queue_add(lab, campaign);
		return;
	}
	error_format_prefix(&err, "run %" PRId64 " cannot be resumed", plan.id);
	log_warn("%s", err.text);

	json_auto_t *text = json_text(err.text);

	store_put_campaign_end(lab->store, plan.id, "interrupted", json_string_value(text));
}

static void resume_all(struct lab *lab)
{
	const json_t *summary;
	size_t i;

	LOCKED(&lab->lock);
	json_array_foreach(lab->dormant_runs, i, summary)
		resume(lab, summary);
	json_array_clear(lab->dormant_runs);
}

static bool open_campaigns(struct lab *lab, struct error *err)
{
	if (lab->mode == LAB_STORED)
		return true;
	lab->dormant_runs = store_get_queue(lab->store, err);
	if (!lab->dormant_runs || (lab->mode == LAB_WHOLE && !queue_open(lab, err)))
		return false;
	if (lab->is_daemon)
		resume_all(lab);
	return true;
}

void campaigns_recall(struct lab *lab)
{
	queue_close(lab);
	for (size_t i = 0; i < lab->nruns; i++)
		(lab->is_daemon ? campaign_suspend : campaign_interrupt)(lab->runs[i].campaign);
}

void campaigns_free(struct lab *lab)
{
	struct lab_run *runs = lab->runs;
	size_t nruns = lab->nruns;

	{
		LOCKED(&lab->lock);
		lab->runs = NULL;
		lab->nruns = 0;
	}
	for (size_t i = 0; i < nruns; i++)
		campaign_free(runs[i].campaign);
	free(runs);
	json_decref(lab->dormant_runs);
}

const struct lab_service lab_campaigns_service = { .open = open_campaigns };
