#include "daemon/notify/notifier.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/notify/collect.h"
#include "daemon/notify/courier.h"
#include "daemon/notify/settings.h"

#include <curl/curl.h>
#include <errno.h>
#include <string.h>

#define COLLECT_EVERY_MS 1000
/* A try that is cut short may have arrived all the same, and would then arrive twice. */
#define GRACE_MS 2000

struct notifier {
	struct store *store;
	pthread_t thread;

	pthread_mutex_t lock; /* taken before a courier's */
	pthread_cond_t changed;
	const struct config *config;
	struct courier **couriers; /* one for each name that a section has had */
	size_t ncouriers;
	bool started, closing;
	bool failing; /* the last round of collecting failed */
};

/* Needs the lock, as the other static functions do that do not take it. */
static void collect(struct notifier *notifier, bool flush_first)
{
	bool news = false;
	struct error err;
	bool ok = (!(notifier->failing || flush_first) || store_flush(notifier->store, &err)) &&
		  notify_collect(notifier->store, notifier->config, &news, &err);

	if (!ok && !notifier->failing)
		log_warn("cannot queue notices for now: %s", err.text);
	notifier->failing = !ok;
	for (size_t i = 0; news && i < notifier->ncouriers; i++)
		courier_wake(notifier->couriers[i]);
}

static void *run(void *arg)
{
	struct notifier *notifier = arg;

	LOCKED(&notifier->lock);
	while (!notifier->closing) {
		collect(notifier, false);
		clock_cond_wait(&notifier->changed, &notifier->lock, clock_ms() + COLLECT_EVERY_MS);
	}
	return NULL;
}

static struct courier *find_courier(const struct notifier *notifier, const char *name)
{
	for (size_t i = 0; i < notifier->ncouriers; i++)
		if (strcmp(courier_name(notifier->couriers[i]), name) == 0)
			return notifier->couriers[i];
	return NULL;
}

static bool hire_couriers(struct notifier *notifier, struct error *err)
{
	for (size_t i = 0; i < notifier->config->nnotifies; i++) {
		const struct conf_section *endpoint = notifier->config->notifies[i];

		if (find_courier(notifier, conf_name(endpoint)))
			continue;
		struct courier *courier = courier_start(notifier->store, endpoint, err);

		if (!courier)
			return false;
		PUSH(notifier->couriers, notifier->ncouriers, courier);
	}
	return true;
}

static bool start(struct notifier *notifier, struct error *err)
{
	if (!notifier->started) {
		curl_global_init(CURL_GLOBAL_DEFAULT);
		errno = pthread_create(&notifier->thread, NULL, run, notifier);
		if (errno)
			return error_errno(err, ERROR_LAB, "cannot start the thread for notices");
		notifier->started = true;
	}
	return hire_couriers(notifier, err);
}

struct notifier *notifier_new(struct store *store, const struct config *config)
{
	struct notifier *notifier = xmalloc(sizeof(*notifier));

	*notifier = (struct notifier){ .store = store, .config = config, .lock = PTHREAD_MUTEX_INITIALIZER };
	clock_cond_init(&notifier->changed);
	return notifier;
}

bool notifier_start(struct notifier *notifier, struct error *err)
{
	LOCKED(&notifier->lock);
	return start(notifier, err);
}

void notifier_configure(struct notifier *notifier, const struct config *config)
{
	struct error err;

	LOCKED(&notifier->lock);
	/* What has happened so far goes by the old sections. */
	if (notifier->started)
		collect(notifier, true);
	notifier->config = config;
	for (size_t i = 0; i < notifier->ncouriers; i++)
		courier_configure(notifier->couriers[i], notify_find(config, courier_name(notifier->couriers[i])));
	if (notifier->started && !hire_couriers(notifier, &err))
		log_error("%s", err.text);
}

int64_t notifier_test(struct notifier *notifier, const char *name, struct error *err)
{
	struct spelling spelling = { .word = name };

	LOCKED(&notifier->lock);
	if (!notify_find(notifier->config, name)) {
		for (size_t i = 0; i < notifier->config->nnotifies; i++)
			spelling_offer(&spelling, conf_name(notifier->config->notifies[i]));
		if (spelling.best)
			return error_set(err, ERROR_INPUT, "there is no [notify %.80s]; the nearest is '%s'", name,
					 spelling.best);
		return error_set(err, ERROR_INPUT, "there is no [notify %.80s], nor any other", name);
	}
	int64_t id = notify_queue_test(notifier->store, name, err);

	if (!id || !start(notifier, err))
		return 0;
	courier_hurry(find_courier(notifier, name));
	return id;
}

static bool is_worth_waiting(struct notifier *notifier, uint64_t begun_ms)
{
	LOCKED(&notifier->lock);
	for (size_t i = 0; i < notifier->config->nnotifies; i++) {
		const struct conf_section *endpoint = notifier->config->notifies[i];
		struct courier *courier = find_courier(notifier, conf_name(endpoint));
		uint64_t deadline_ms = begun_ms + conf_number(endpoint, "exit-wait");

		if (courier && clock_ms() < deadline_ms && courier_is_busy(courier, deadline_ms))
			return true;
	}
	return false;
}

static void hurry_all(struct notifier *notifier)
{
	LOCKED(&notifier->lock);
	if (notifier->started)
		collect(notifier, true);
	for (size_t i = 0; i < notifier->ncouriers; i++)
		courier_hurry(notifier->couriers[i]);
}

void notifier_drain(struct notifier *notifier, const struct interrupt *interrupt)
{
	uint64_t begun_ms = clock_ms();
	struct error ignored;

	hurry_all(notifier);
	while (is_worth_waiting(notifier, begun_ms) && interrupt_check(interrupt, &ignored))
		clock_sleep_ms(INTERRUPT_POLL_MS);
}

static void begin_to_close(struct notifier *notifier)
{
	LOCKED(&notifier->lock);
	notifier->closing = true;
	pthread_cond_signal(&notifier->changed);
	for (size_t i = 0; i < notifier->ncouriers; i++)
		courier_stop(notifier->couriers[i], GRACE_MS);
	if (notifier->started)
		collect(notifier, true);
}

void notifier_close(struct notifier *notifier)
{
	if (!notifier)
		return;
	begin_to_close(notifier);
	for (size_t i = 0; i < notifier->ncouriers; i++)
		courier_free(notifier->couriers[i]);
	if (notifier->started)
		pthread_join(notifier->thread, NULL);
	pthread_cond_destroy(&notifier->changed);
	free(notifier->couriers);
	free(notifier);
}
