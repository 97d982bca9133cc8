#include "daemon/notify/collect.h"

#include "base/clock.h"
#include "daemon/fields.h"
#include "daemon/notify/message.h"
#include "daemon/notify/settings.h"
#include "daemon/notify/wording.h"
#include "daemon/store/bug_list.h"
#include "daemon/store/life_rows.h"
#include "daemon/store/notice_rows.h"

#define EVENTS_AT_ONCE 256
/* A search for a reproducer is queued a moment after its bug is filed, or never. */
#define QUEUEING_SECONDS 5

struct round {
	struct store *store;
	const struct config *config;
	bool *news;
};

struct cause {
	const char *event;
	int64_t date;
	const json_t *bug, *run; /* or NULL */
};

struct notices {
	struct notice_row *rows;
	size_t count;
	json_t *owned; /* an array of what the rows point into */
};

static void notices_free(struct notices *notices)
{
	free(notices->rows);
	json_decref(notices->owned);
}

/* One about a bug starts out held. */
static void add_notice(struct notices *notices, const char *endpoint, const struct cause *cause)
{
	SCOPED(freep) char *key = message_new_key();
	SCOPED(buf_free) struct buf words = { 0 };
	json_t *message = message_new(key, cause->event, cause->date, cause->bug, cause->run);

	wording_add_subject(&words, message);

	json_t *subject = json_string(buf_str(&words));
	const struct notice_row row = {
		.key = field_text(message, "id"),
		.endpoint = endpoint,
		.event = cause->event,
		.subject = json_string_value(subject),
		.bug = field_integer(cause->bug, "id"),
		.campaign = field_integer(cause->run, "id"),
		.date = cause->date,
		.message = cause->bug ? NULL : message,
	};

	json_array_append_new(notices->owned, message);
	json_array_append_new(notices->owned, subject);
	PUSH(notices->rows, notices->count, row);
}

static struct notices address(const struct config *config, const struct cause *cause)
{
	struct notices notices = { .owned = json_array() };

	for (size_t i = 0; i < config->nnotifies; i++)
		if (notify_wants(config->notifies[i], cause->event, field_text(cause->run, "name")))
			add_notice(&notices, conf_name(config->notifies[i]), cause);
	return notices;
}

/* Leaves *run NULL for what happened outside a run, or in one that was killed before it was first stored. */
static bool find_run(struct store *store, const json_t *subject, json_t **run, struct error *err)
{
	*run = store_get_campaign(store, field_integer(subject, "campaign"), err);
	return *run || err->kind == ERROR_INPUT;
}

static bool collect_event(const struct round *round, const json_t *event, const char *name, struct error *err)
{
	json_auto_t *bug = store_get_bug(round->store, field_integer(event, "bug"), err);
	json_auto_t *run = NULL;

	if (!bug || !find_run(round->store, event, &run, err))
		return false;

	const struct cause cause = { name, field_integer(event, "date"), bug, run };
	SCOPED(notices_free) struct notices notices = address(round->config, &cause);

	store_put_event_notices(round->store, field_integer(event, "id"), notices.rows, notices.count);
	return true;
}

static bool collect_events(const struct round *round, struct error *err)
{
	int64_t first = 0;

	if (!store_get_noticed_event(round->store, &first, err))
		return false;
	for (int64_t after = first;;) {
		json_auto_t *events = store_get_events(round->store, after, EVENTS_AT_ONCE, err);
		const json_t *event;
		size_t i;

		if (!json_array_size(events))
			return events && (after == first || store_flush(round->store, err));
		json_array_foreach(events, i, event) {
			const char *name = field_is(event, "event", EVENT_FOUND)	? NOTIFY_NEW_BUG
					   : field_is(event, "event", EVENT_REGRESSION) ? NOTIFY_REGRESSION
											: NULL;

			after = field_integer(event, "id");
			if (!name)
				store_put_event_notices(round->store, after, NULL, 0);
			else if (!collect_event(round, event, name, err))
				return false;
		}
	}
}

/* listed is the bug as lab_bugs() gives it. */
static bool reproducer_may_come(const struct conf_section *endpoint, const json_t *notice, const json_t *listed,
				const json_t *run)
{
	const char *search = field_text(listed, "repro_state");
	int64_t age = clock_date() - field_integer(notice, "date");

	if (!endpoint || age < 0 || age >= (int64_t)conf_number(endpoint, "reproducer-wait") / 1000)
		return false;
	if (!field_is(run, "state", "running") && !field_is(run, "state", "queued"))
		return false;
	return search[0] ? strcmp(search, "done") != 0 : age < QUEUEING_SECONDS;
}

static bool release(const struct round *round, const json_t *notice, const json_t *run, struct error *err)
{
	json_auto_t *bug = store_get_bug(round->store, field_integer(notice, "bug"), err);

	if (!bug)
		return false;

	json_auto_t *message = message_new(field_text(notice, "message_id"), field_text(notice, "event"),
					   field_integer(notice, "date"), bug, run);

	store_put_notice_message(round->store, field_integer(notice, "id"), message);
	*round->news = true;
	return true;
}

static bool review_held(const struct round *round, const json_t *notice, struct error *err)
{
	const struct conf_section *endpoint = notify_find(round->config, field_text(notice, "endpoint"));
	const struct bug_filter filter = { .id = field_integer(notice, "bug") };
	json_auto_t *list = store_find_bugs(round->store, &filter, (struct page){ .limit = 1 }, err);
	const json_t *listed = json_array_get(json_object_get(list, "bugs"), 0);
	json_auto_t *run = NULL;

	if (!list)
		return false;
	if (field_is(listed, "state", "invalid") || field_is(listed, "state", "duplicate")) {
		store_put_notice_dropped(round->store, field_integer(notice, "id"));
		return true;
	}
	return find_run(round->store, notice, &run, err) &&
	       (reproducer_may_come(endpoint, notice, listed, run) || release(round, notice, run, err));
}

/* It runs each second, so it reads a whole bug, with its logs, only to release it. */
static bool review_all_held(const struct round *round, struct error *err)
{
	json_auto_t *held = store_get_held_notices(round->store, err);
	const json_t *notice;
	size_t i;

	json_array_foreach(held, i, notice)
		if (!review_held(round, notice, err))
			return false;
	return held;
}

static bool collect_run(const struct round *round, int64_t id, struct error *err)
{
	json_auto_t *run = store_get_campaign(round->store, id, err);

	if (!run)
		return false;

	const struct cause cause = { .event = NOTIFY_SUMMARY, .date = clock_date(), .run = run };
	SCOPED(notices_free) struct notices notices = address(round->config, &cause);

	store_put_campaign_notices(round->store, id, notices.rows, notices.count);
	*round->news |= notices.count > 0;
	return store_flush(round->store, err);
}

bool notify_collect(struct store *store, const struct config *config, bool *news, struct error *err)
{
	const struct round round = { store, config, news };
	int64_t ended = 0;

	/* A run's end is read before the events, so that its summary is queued after all its bugs. */
	do {
		if (!store_get_unnoticed_campaign(store, &ended, err) || !collect_events(&round, err) ||
		    !review_all_held(&round, err) || (ended && !collect_run(&round, ended, err)))
			return false;
	} while (ended);
	return true;
}

int64_t notify_queue_test(struct store *store, const char *endpoint, struct error *err)
{
	SCOPED(notices_free) struct notices notices = { .owned = json_array() };

	add_notice(&notices, endpoint, &(struct cause){ .event = NOTIFY_TEST, .date = clock_date() });
	return store_add_notice(store, notices.rows, err);
}
