#include "daemon/notify/courier.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/fields.h"
#include "daemon/notify/settings.h"
#include "daemon/notify/transfer.h"
#include "daemon/store/notice_rows.h"

#include <errno.h>
#include <inttypes.h>

#define NEVER UINT64_MAX
#define STORE_RETRY_MS 5000

struct courier {
	struct store *store;
	const char *name;
	pthread_t thread;

	/* The thread's own. A failure that is not the message's fault pauses the whole endpoint. */
	unsigned failures;
	uint64_t paused_until_ms;
	unsigned generation_in_use;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	const struct conf_section *endpoint;
	unsigned generation; /* counts changes of the settings */
	bool woken, hurried;
	uint64_t next_ms; /* of the next try; 0 while it works */
	uint64_t stop_ms;
};

static bool may_go_on(void *ctx, struct error *err)
{
	struct courier *courier = ctx;

	LOCKED(&courier->lock);
	if (courier->generation != courier->generation_in_use)
		return error_set(err, ERROR_LAB, "cut short by a reload");
	return clock_ms() < courier->stop_ms || error_set(err, ERROR_LAB, "no reply before labfuzz stopped");
}

static int64_t pause_seconds(const struct conf_section *endpoint, int64_t earlier_failures)
{
	int64_t first = (int64_t)conf_number(endpoint, "retry") / 1000;

	return MIN(first << MIN(earlier_failures, 16), NOTIFY_LONGEST_PAUSE_S);
}

static void note_failure(struct courier *courier, const struct transfer *transfer, const json_t *notice,
			 const struct error *err)
{
	SCOPED(buf_free) struct buf cause = { 0 };
	int64_t id = field_integer(notice, "id");

	text_add_printable(&cause, err->text, strlen(err->text), false);
	if (field_is(notice, "event", NOTIFY_TEST)) {
		store_put_notice_failure(courier->store, id, buf_str(&cause), 0);
		return;
	}
	int64_t seconds =
		pause_seconds(transfer->endpoint,
			      transfer->message_refused ? field_integer(notice, "attempts") : courier->failures++);

	if (!transfer->message_refused)
		courier->paused_until_ms = clock_ms() + seconds * 1000;
	store_put_notice_failure(courier->store, id, buf_str(&cause), clock_date() + seconds);
	if (!field_is(notice, "error", buf_str(&cause)))
		log_warn("notify %s: notice %" PRId64 " stays queued: %s", courier->name, id, err->text);
}

static void deliver(struct courier *courier, const struct conf_section *endpoint, const json_t *notice)
{
	struct transfer transfer = {
		.endpoint = endpoint,
		.message = json_object_get(notice, "message"),
		.interrupt = { may_go_on, courier },
	};
	struct error err;

	if (!(conf_has(endpoint, "mail.to") ? mail_send : webhook_send)(&transfer, &err)) {
		note_failure(courier, &transfer, notice, &err);
		return;
	}
	store_put_notice_sent(courier->store, field_integer(notice, "id"));
	courier->failures = 0;
	log_debug("notify %s: sent: %s", courier->name, field_text(notice, "subject"));
}

/* Sends the next notice if it is due, and returns when to look again. */
static uint64_t work(struct courier *courier, const struct conf_section *endpoint)
{
	struct error err;
	/* Until the last try is on disk, its notice would be read as still waiting. */
	json_auto_t *notice = store_flush(courier->store, &err)
				      ? store_get_next_notice(courier->store, courier->name, clock_date(), &err)
				      : NULL;
	int64_t left = field_integer(notice, "next_try") - clock_date();

	if (!notice) {
		log_debug("notify %s: %s", courier->name, err.text);
		return clock_ms() + STORE_RETRY_MS;
	}
	if (json_is_null(notice))
		return NEVER;
	if (!field_is(notice, "event", NOTIFY_TEST)) {
		if (clock_ms() < courier->paused_until_ms)
			return courier->paused_until_ms;
		/* Anything longer means that the clock was set back. */
		if (left > 0 && left <= NOTIFY_LONGEST_PAUSE_S)
			return clock_ms() + left * 1000;
	}
	deliver(courier, endpoint, notice);
	return 0;
}

/* Returns the settings to work with, or NULL to stop. */
static const struct conf_section *await_work(struct courier *courier, uint64_t next_ms)
{
	LOCKED(&courier->lock);
	courier->next_ms = next_ms;
	while (courier->stop_ms == NEVER && !(courier->endpoint && (courier->woken || clock_ms() >= next_ms))) {
		if (courier->endpoint && next_ms != NEVER)
			clock_cond_wait(&courier->changed, &courier->lock, next_ms);
		else
			pthread_cond_wait(&courier->changed, &courier->lock);
	}
	if (courier->stop_ms != NEVER)
		return NULL;
	if (courier->hurried) {
		courier->failures = 0;
		courier->paused_until_ms = 0;
		store_put_notices_due(courier->store, courier->name);
	}
	courier->woken = courier->hurried = false;
	courier->next_ms = 0;
	courier->generation_in_use = courier->generation;
	return courier->endpoint;
}

static void *run(void *arg)
{
	struct courier *courier = arg;
	const struct conf_section *endpoint;

	for (uint64_t next_ms = 0; (endpoint = await_work(courier, next_ms));)
		next_ms = work(courier, endpoint);
	return NULL;
}

struct courier *courier_start(struct store *store, const struct conf_section *endpoint, struct error *err)
{
	struct courier *courier = xmalloc(sizeof(*courier));

	*courier = (struct courier){
		.store = store,
		.name = conf_name(endpoint),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.endpoint = endpoint,
		.hurried = true,
		.stop_ms = NEVER,
	};
	clock_cond_init(&courier->changed);
	errno = pthread_create(&courier->thread, NULL, run, courier);
	if (!errno)
		return courier;
	error_format_errno(err, ERROR_LAB, "notify %s: cannot start a thread", courier->name);
	free(courier);
	return NULL;
}

const char *courier_name(const struct courier *courier)
{
	return courier->name;
}

static bool sets_the_same(const struct conf_section *a, const struct conf_section *b)
{
	const struct conf_key *key;

	for (size_t cursor = 0; (key = conf_next_key(a, &cursor));)
		if (!conf_same(a, b, key->name))
			return false;
	return true;
}

void courier_configure(struct courier *courier, const struct conf_section *endpoint)
{
	LOCKED(&courier->lock);
	if (!endpoint || !courier->endpoint || !sets_the_same(courier->endpoint, endpoint))
		courier->generation++;
	courier->endpoint = endpoint;
	/* Even without a change here: a password's file may have been put right. */
	courier->woken = courier->hurried = true;
	pthread_cond_signal(&courier->changed);
}

void courier_wake(struct courier *courier)
{
	LOCKED(&courier->lock);
	courier->woken = true;
	pthread_cond_signal(&courier->changed);
}

void courier_hurry(struct courier *courier)
{
	LOCKED(&courier->lock);
	courier->woken = courier->hurried = true;
	pthread_cond_signal(&courier->changed);
}

bool courier_is_busy(struct courier *courier, uint64_t before_ms)
{
	LOCKED(&courier->lock);
	return courier->endpoint && (courier->woken || courier->next_ms < before_ms);
}

void courier_stop(struct courier *courier, uint64_t grace_ms)
{
	LOCKED(&courier->lock);
	courier->stop_ms = clock_ms() + grace_ms;
	pthread_cond_signal(&courier->changed);
}

void courier_free(struct courier *courier)
{
	pthread_join(courier->thread, NULL);
	pthread_cond_destroy(&courier->changed);
	free(courier);
}
