/* What a lab tells about itself, as JSON. */
#include "daemon/lab_state.h"

#include "base/lock.h"
#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/seat.h"
#include "daemon/store/queue_rows.h"
#include "daemon/store/timeline_rows.h"

/*
 * Figures leave the lab only once what they count is on disk. If the disk is failing they leave
 * anyway: the campaign is about to end and say why.
 */
static struct store *once_flushed(struct lab *lab)
{
	struct error err;

	if (!store_flush(lab->store, &err))
		log_debug("%s", err.text);
	return lab->store;
}

static json_t *once_stored(struct lab *lab, json_t *view)
{
	once_flushed(lab);
	return view;
}

static json_t *live_summary(struct lab *lab, int64_t id)
{
	LOCKED(&lab->lock);
	struct campaign *campaign = lab_find_campaign(lab, id);

	return campaign ? campaign_summary(campaign) : NULL;
}

json_t *lab_campaign(struct lab *lab, int64_t id, struct error *err)
{
	json_t *summary = once_stored(lab, live_summary(lab, id));

	return summary ? summary : store_get_run(lab->store, id, lab->mode == LAB_STORED, err);
}

json_t *lab_campaigns(struct lab *lab, const char *name, struct page page, struct error *err)
{
	return store_list_runs(once_flushed(lab), lab->mode == LAB_STORED, name, page, err);
}

static json_t *describe_board(const struct lab *lab, struct board *board, const json_t *running)
{
	json_t *summary, *seat;
	size_t i, j;

	json_array_foreach(running, i, summary)
		json_array_foreach(json_object_get(summary, "boards"), j, seat)
			if (field_is(seat, "name", board_name(board)) && !field_is(seat, "state", SEAT_DISMISSED))
				return json_incref(seat);
	seat = errands_describe_board(lab->errands, board);
	return seat ? seat : board_describe(board);
}

static json_t *describe_lab(struct lab *lab)
{
	json_t *running = json_array(), *boards = json_array();

	LOCKED(&lab->lock);
	for (size_t i = 0; i < lab->nruns; i++)
		if (!campaign_has_ended(lab->runs[i].campaign))
			json_array_append_new(running, campaign_summary(lab->runs[i].campaign));
	for (size_t i = 0; i < lab->config->nboards; i++)
		json_array_append_new(boards,
				      describe_board(lab, lab_find_board(lab, lab->config->boards[i].name), running));
	return json_pack("{s:o, s:o, s:I, s:o?, s:o}", "boards", boards, "campaigns", running, "bugs",
			 (json_int_t)bugs_count(lab->triage.bugs), "reload", json_deep_copy(lab->last_reload), "paused",
			 brake_describe(lab->brake));
}

json_t *lab_board_calls(struct lab *lab, const struct board *board, struct error *err)
{
	return store_flush(lab->store, err) ? store_get_calls(lab->store, board_name(board), err) : NULL;
}

json_t *lab_board_events(struct lab *lab, const struct board *board, const char *event, struct page page,
			 struct error *err)
{
	static const char *const events[] = { "boot", "crash", "power", "fault", "hold" };
	bool known = !event;

	for (size_t i = 0; i < ARRAY_LEN(events) && !known; i++)
		known = strcmp(event, events[i]) == 0;
	if (known)
		return store_get_board_events(once_flushed(lab), board_name(board), event, page, err);
	error_format(err, ERROR_INPUT, "event: '%.64s' is not boot, crash, power, fault or hold", event);
	return NULL;
}

json_t *lab_status(struct lab *lab, struct error *err)
{
	return once_stored(lab, describe_lab(lab));
}
