/* The queues of bisections and tests, and the states that an inquiry goes through. */
#include "daemon/lab_state.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/data/pin.h"
#include "daemon/fields.h"
#include "daemon/inquiry/inquiry.h"
#include "daemon/inquiry/request.h"
#include "daemon/json.h"
#include "daemon/store/inquiry_rows.h"
#include "daemon/store/life_rows.h"

#include <errno.h>
#include <stdatomic.h>

struct lane {
	struct inquiries *inquiries;
	pthread_t thread;
	bool has_thread;
	json_t *queue;	      /* of records */
	json_int_t running;   /* an id, or 0 */
	atomic_bool stopping; /* a person has asked the running one to end */
};

struct inquiries {
	struct lab *lab;
	pthread_mutex_t lock; /* guards the lanes and last_id, and each change of a record's state */
	pthread_cond_t queued;
	struct lane bisections, tests;
	int64_t last_id;
	atomic_bool closing;
};

static struct lane *lane_of(struct inquiries *inquiries, const json_t *record)
{
	return field_is(record, "kind", "test") ? &inquiries->tests : &inquiries->bisections;
}

static bool is_open(const json_t *record)
{
	return field_is(record, "state", "queued") || field_is(record, "state", "running");
}

static bool may_go_on(void *ctx, struct error *err)
{
	struct lane *lane = ctx;

	return !(lane->stopping || lane->inquiries->closing) || error_set(err, ERROR_LAB, "interrupted");
}

/* failure may be NULL. */
static void set_state(json_t *record, const char *state, const struct error *failure)
{
	json_set_text(record, "state", state);
	json_set_text(record, "activity", NULL);
	json_set_text(record, "error", failure ? failure->text : NULL);
	json_set_text(record, "fault", !failure ? NULL : failure->kind == ERROR_INPUT ? "input" : "lab");
	json_object_set_new(record, "ended", is_open(record) ? json_null() : json_integer(clock_date()));
}

static void note_in_history(struct lab *lab, const json_t *record)
{
	bool is_test = field_is(record, "kind", "test");
	SCOPED(freep)
	char *text = xasprintf("%s %s: %s", is_test ? "Tested" : "Bisected",
			       field_text(record, is_test ? "subject" : "component"),
			       field_text(json_object_get(record, "result"), "summary"));

	store_put_event(lab->store, &(struct event_row){ .bug = field_integer(record, "bug"),
							 .event = is_test ? "test" : "bisect",
							 .text = text,
							 .kernel = field_text(record, "kernel") });
	if (lab->mode == LAB_WHOLE)
		log_info("bug %" JSON_INTEGER_FORMAT ": %s", field_integer(record, "bug"), text);
}

static void remove_files(struct lab *lab, const json_t *record)
{
	SCOPED(freep) char *dir = inquiry_dir(lab->triage.state_dir, field_integer(record, "id"));
	struct error err;

	if (!store_flush(lab->store, &err) || (!data_is_pinned(lab->triage.state_dir) && !file_remove_tree(dir, &err)))
		log_warn("%s", err.text);
}

static void work_on(struct lane *lane, json_t *record)
{
	struct lab *lab = lane->inquiries->lab;
	struct inquiry inquiry = { .lab = lab,
				   .store = lab->store,
				   .workshop = lab->workshop,
				   .triage = lab->triage,
				   .interrupt = { may_go_on, lane },
				   .record = record };
	struct error err;

	set_state(record, "running", NULL);

	bool ended = inquiry_run(&inquiry, &err);

	LOCKED(&lane->inquiries->lock);
	if (ended) {
		set_state(record, "done", NULL);
		note_in_history(lab, record);
	} else if (lane->stopping || lane->inquiries->closing) {
		set_state(record, !lane->stopping && lab->mode == LAB_WHOLE ? "queued" : "interrupted", NULL);
	} else {
		set_state(record, "failed", &err);
	}
	inquiry_save(&inquiry);
	if (!is_open(record))
		remove_files(lab, record);
	lane->running = 0;
}

/* NULL once the lab closes. */
static json_t *take_next(struct lane *lane)
{
	struct inquiries *inquiries = lane->inquiries;

	LOCKED(&inquiries->lock);
	while (!inquiries->closing && !json_array_size(lane->queue))
		pthread_cond_wait(&inquiries->queued, &inquiries->lock);
	if (inquiries->closing)
		return NULL;
	json_t *record = json_incref(json_array_get(lane->queue, 0));

	json_array_remove(lane->queue, 0);
	lane->running = field_integer(record, "id");
	lane->stopping = false;
	return record;
}

static void *run(void *lane)
{
	for (json_t *record; (record = take_next(lane)); json_decref(record))
		work_on(lane, record);
	return NULL;
}

/* The rest of the static functions need the lock. */

/* The queue's size where it is not in it. */
static size_t place_in(const struct lane *lane, const json_t *record)
{
	size_t i = 0;

	while (i < json_array_size(lane->queue) &&
	       field_integer(json_array_get(lane->queue, i), "id") != field_integer(record, "id"))
		i++;
	return i;
}

static bool enqueue(struct inquiries *inquiries, json_t *record, struct error *err)
{
	struct lane *lane = lane_of(inquiries, record);

	if (lane->running == field_integer(record, "id") || place_in(lane, record) < json_array_size(lane->queue))
		return true;
	if (inquiries->closing)
		return error_set(err, ERROR_LAB, "the lab is closing");
	if (!lane->has_thread && (errno = pthread_create(&lane->thread, NULL, run, lane)) != 0)
		return error_errno(err, ERROR_LAB, "cannot start a thread");
	lane->has_thread = true;
	set_state(record, "queued", NULL);
	store_put_inquiry(inquiries->lab->store, record);
	json_array_append_new(lane->queue, json_deep_copy(record));
	pthread_cond_broadcast(&inquiries->queued);
	return store_flush(inquiries->lab->store, err);
}

/* A bisection without an answer that was asked for in the same words, or NULL. */
static json_t *find_unfinished(const json_t *earlier, const json_t *draft)
{
	static const char *const keys[] = { "kind", "kernel", "component", "model", "request" };

	for (size_t i = json_array_size(earlier); i-- > 0;) {
		json_t *record = json_array_get(earlier, i);
		size_t same = 0;

		while (same < ARRAY_LEN(keys) &&
		       json_equal(json_object_get(record, keys[same]), json_object_get(draft, keys[same])))
			same++;
		if (same == ARRAY_LEN(keys))
			return field_is(record, "state", "done") ? NULL : record;
	}
	return NULL;
}

static json_t *admit(struct lab *lab, const struct inquiry_request *request, json_t *draft, struct error *err)
{
	struct inquiries *inquiries = lab->inquiries;
	json_auto_t *earlier = store_get_inquiries(lab->store, request->bug, err);
	json_t *unfinished = request->kind == INQUIRY_TEST ? NULL : find_unfinished(earlier, draft);
	SCOPED(freep) char *dir = inquiry_dir(lab->triage.state_dir, inquiries->last_id + 1);

	if (!earlier)
		return NULL;
	/* It chooses its ends anew, since the branch may have moved. */
	if (unfinished && !is_open(unfinished))
		json_object_set_new(unfinished, "bad", json_null());
	if (unfinished)
		return enqueue(inquiries, unfinished, err) ? json_incref(unfinished) : NULL;
	json_object_set_new(draft, "id", json_integer(inquiries->last_id + 1));
	if (request->kind == INQUIRY_TEST && !request_keep_files(request, dir, draft, err)) {
		remove_files(lab, draft);
		return NULL;
	}
	inquiries->last_id++;
	return enqueue(inquiries, draft, err) ? json_incref(draft) : NULL;
}

json_t *lab_inquire(struct lab *lab, const struct inquiry_request *request, struct error *err)
{
	json_auto_t *bug = lab_check_writable(lab, err) ? lab_bug(lab, request->bug, err) : NULL;
	json_auto_t *draft = bug ? request_draft(lab, bug, request, err) : NULL;

	if (!draft)
		return NULL;
	LOCKED(&lab->inquiries->lock);
	return admit(lab, request, draft, err);
}

json_t *lab_inquiry(struct lab *lab, int64_t id, struct error *err)
{
	return store_get_inquiry(lab->store, id, err);
}

json_t *lab_inquiry_stop(struct lab *lab, int64_t id, struct error *err)
{
	if (!lab_check_writable(lab, err))
		return NULL;
	LOCKED(&lab->inquiries->lock);
	json_auto_t *record = lab_inquiry(lab, id, err);
	struct lane *lane = lane_of(lab->inquiries, record);

	if (!is_open(record))
		return json_incref(record);
	if (lane->running == id) {
		lane->stopping = true;
		return json_incref(record);
	}
	json_array_remove(lane->queue, place_in(lane, record));
	set_state(record, "interrupted", NULL);
	store_put_inquiry(lab->store, record);
	remove_files(lab, record);
	return store_flush(lab->store, err) ? json_incref(record) : NULL;
}

/* A whole lab takes up what an earlier process left unfinished. */
static bool open_inquiries(struct lab *lab, struct error *err)
{
	if (lab->mode == LAB_STORED)
		return true;
	struct inquiries *inquiries = lab->inquiries = xcalloc(1, sizeof(*inquiries));

	inquiries->lab = lab;
	pthread_mutex_init(&inquiries->lock, NULL);
	pthread_cond_init(&inquiries->queued, NULL);
	inquiries->bisections = (struct lane){ inquiries, .queue = json_array() };
	inquiries->tests = (struct lane){ inquiries, .queue = json_array() };

	json_auto_t *left = lab->mode == LAB_WHOLE ? store_get_open_inquiries(lab->store, err) : json_array();
	json_t *record;
	size_t i;

	if (!left || !store_last_inquiry_id(lab->store, &inquiries->last_id, err))
		return false;
	LOCKED(&inquiries->lock);
	json_array_foreach(left, i, record)
		if (!enqueue(inquiries, record, err))
			return false;
	return true;
}

static void stop_inquiries(struct lab *lab)
{
	struct inquiries *inquiries = lab->inquiries;

	if (!inquiries)
		return;
	{
		LOCKED(&inquiries->lock);
		inquiries->closing = true;
		pthread_cond_broadcast(&inquiries->queued);
	}
	if (inquiries->bisections.has_thread)
		pthread_join(inquiries->bisections.thread, NULL);
	if (inquiries->tests.has_thread)
		pthread_join(inquiries->tests.thread, NULL);
}

static void close_inquiries(struct lab *lab)
{
	struct inquiries *inquiries = lab->inquiries;

	if (!inquiries)
		return;
	json_decref(inquiries->bisections.queue);
	json_decref(inquiries->tests.queue);
	pthread_cond_destroy(&inquiries->queued);
	pthread_mutex_destroy(&inquiries->lock);
	free(inquiries);
}

const struct lab_service lab_inquiries_service = {
	.open = open_inquiries,
	.stop = stop_inquiries,
	.close = close_inquiries,
};
