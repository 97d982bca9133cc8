#include "daemon/hub/courier.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/hub/message.h"
#include "daemon/hub/outbox.h"
#include "daemon/hub/relay.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#define ROUND_MS 1000
#define MAX_RETRY_MS 30000
/* Finding the reproducers that are due means reading all of them. */
#define REPRODUCERS_MS 10000
#define CONTACT_MS 60000

struct hub_courier {
	struct store *store;
	const struct config *described;
	struct hub_settings settings;
	struct interrupt interrupt;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t woken;
	_Atomic uint64_t deadline_ms; /* 0 until it is to stop */
	atomic_bool connected;

	/* The thread has these. */
	struct hub_relay *relay;
	struct hub_link *link;
	struct error failure; /* the latest, until a round has gone well */
	uint64_t reproducers_ms, contact_ms;
};

static bool is_out_of_time(const struct hub_courier *courier)
{
	return courier->deadline_ms && clock_ms() >= courier->deadline_ms;
}

static bool may_go_on(void *ctx, struct error *err)
{
	return !is_out_of_time(ctx) || error_set(err, ERROR_LAB, "the lab stopped first");
}

static bool reach(struct hub_courier *courier, struct error *err)
{
	bool is_new_link = !courier->link;

	if (!courier->relay)
		courier->relay = hub_relay_new(courier->store, &courier->settings, courier->described, err);
	if (courier->relay && is_new_link)
		courier->link = hub_link_open(&courier->settings, &courier->interrupt, err);
	if (!courier->link || !hub_relay_look(courier->relay, courier->link, is_new_link, err))
		return false;
	courier->connected = true;
	if (is_new_link && !courier->failure.text[0])
		log_info("hub: connected to %s as %s", courier->settings.url, courier->settings.name);
	return true;
}

/* Reading comes first, since it shows what need not be sent. A lab that is stopping only sends. */
static bool relay_all(struct hub_courier *courier, struct error *err)
{
	for (bool more = true; more && !courier->deadline_ms;)
		if (!hub_relay_receive(courier->relay, courier->link, &more, err))
			return false;
	if (courier->deadline_ms || clock_ms() >= courier->reproducers_ms) {
		if (!hub_relay_send_reproducers(courier->relay, courier->link, err))
			return false;
		courier->reproducers_ms = clock_ms() + REPRODUCERS_MS;
	}
	for (bool more = true; more;)
		if (!may_go_on(courier, err) || !hub_relay_send_programs(courier->relay, courier->link, &more, err))
			return false;
	return true;
}

static void note_success(struct hub_courier *courier)
{
	if (courier->failure.text[0])
		log_info("hub: in touch with %s again", courier->settings.url);
	if (courier->failure.text[0] || courier->deadline_ms || clock_ms() >= courier->contact_ms) {
		store_put_hub_contact(courier->store, NULL);
		courier->contact_ms = clock_ms() + CONTACT_MS;
	}
	courier->failure.text[0] = '\0';
}

static void note_failure(struct hub_courier *courier, const struct error *err)
{
	SCOPED(hub_parcel_free) struct hub_parcel texts = { 0 };

	if (strcmp(err->text, courier->failure.text) != 0)
		log_warn("hub: %s", err->text);
	courier->failure = *err;
	store_put_hub_contact(courier->store, hub_parcel_printable(&texts, err->text, sizeof(err->text)));
}

static void hang_up(struct hub_courier *courier)
{
	courier->connected = false;
	hub_link_close(courier->link);
	courier->link = NULL;
}

static bool make_round(struct hub_courier *courier)
{
	struct error err;

	if (reach(courier, &err) && relay_all(courier, &err)) {
		note_success(courier);
		return true;
	}
	hang_up(courier);
	if (!is_out_of_time(courier))
		note_failure(courier, &err);
	return false;
}

static void rest(struct hub_courier *courier, uint64_t ms)
{
	uint64_t until_ms = clock_ms() + ms;

	LOCKED(&courier->lock);
	while (!courier->deadline_ms && clock_cond_wait(&courier->woken, &courier->lock, until_ms))
		;
}

static void *run(void *arg)
{
	struct hub_courier *courier = arg;

	for (uint64_t retry_ms = ROUND_MS / 2; !courier->deadline_ms;) {
		retry_ms = make_round(courier) ? ROUND_MS / 2 : MIN(2 * retry_ms, MAX_RETRY_MS);
		rest(courier, MAX(retry_ms, ROUND_MS));
	}
	/* The second is for a connection that turns out to have broken since it was last used. */
	for (int rounds = courier->link ? 2 : 1; rounds && !is_out_of_time(courier) && !make_round(courier); rounds--)
		;
	hang_up(courier);
	hub_relay_free(courier->relay);
	return NULL;
}

static void courier_free(struct hub_courier *courier)
{
	pthread_cond_destroy(&courier->woken);
	free(courier);
}

struct hub_courier *hub_courier_start(struct store *store, const struct config *described, const struct config *config,
				      struct error *err)
{
	struct hub_courier *courier = xmalloc(sizeof(*courier));

	*courier = (struct hub_courier){
		.store = store,
		.described = described,
		.settings = hub_settings_of(config),
		.interrupt = { may_go_on, courier },
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	clock_cond_init(&courier->woken);
	errno = pthread_create(&courier->thread, NULL, run, courier);
	if (errno == 0)
		return courier;
	error_format_errno(err, ERROR_LAB, "cannot start a thread for the hub");
	courier_free(courier);
	return NULL;
}

/* 0 where the store fails, which its owner reports. */
static int64_t count_due(const struct hub_courier *courier)
{
	const struct hub_outbox outbox = { courier->store, &courier->settings, HUB_MAX_MESSAGE_BYTES };
	struct error ignored;
	int64_t count = 0;

	return store_flush(courier->store, &ignored) && hub_outbox_count(&outbox, &count, &ignored) ? count : 0;
}

static void set_deadline(struct hub_courier *courier, uint64_t deadline_ms)
{
	LOCKED(&courier->lock);
	courier->deadline_ms = deadline_ms;
	pthread_cond_signal(&courier->woken);
}

void hub_courier_stop(struct hub_courier *courier, bool flush)
{
	if (!courier)
		return;
	bool waits = flush && count_due(courier);

	set_deadline(courier, clock_ms() + (waits ? courier->settings.flush_ms : 0));
	pthread_join(courier->thread, NULL);

	int64_t left = waits ? count_due(courier) : 0;

	if (left)
		log_warn("hub: programs and reproducers that are not sent yet, and wait for the next start: %" PRId64,
			 left);
	courier_free(courier);
}

bool hub_courier_is_connected(const struct hub_courier *courier)
{
	return courier->connected;
}
