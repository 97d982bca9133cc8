/* Looking after the state directory. One thread watches the disk and the clock, and another does what takes long. */
#include "daemon/lab_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/data/calendar.h"
#include "daemon/data/retention.h"
#include "daemon/store/retention_rows.h"
#include "daemon/store/upkeep.h"

#include <errno.h>
#include <malloc.h>

#define WATCH_MS 1000
#define TRIM_MS (60 * 1000)
#define RETAIN_MS (3600 * 1000)
#define RETAIN_WHILE_PAUSED_MS (60 * 1000)

struct upkeep {
	struct lab *lab;
	pthread_t threads[2];
	size_t nthreads;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct calendar calendar;
	bool closing, retention_is_due;
};

/* Needs the lock. */
static int64_t trusted_date(struct upkeep *upkeep)
{
	return calendar_read(&upkeep->calendar, clock_date(), clock_ms());
}

static void *watch(void *arg)
{
	struct upkeep *upkeep = arg;
	uint64_t retained_ms = clock_ms(), trimmed_ms = retained_ms;

	LOCKED(&upkeep->lock);
	while (!upkeep->closing) {
		bool paused = brake_check(upkeep->lab->brake);

		trusted_date(upkeep);
		if (clock_ms() - retained_ms >= (paused ? RETAIN_WHILE_PAUSED_MS : RETAIN_MS)) {
			retained_ms = clock_ms();
			upkeep->retention_is_due = true;
			pthread_cond_broadcast(&upkeep->changed);
		}
		/* Records and crashes leave holes between what stays, which the allocator would keep for good. */
		if (clock_ms() - trimmed_ms >= TRIM_MS) {
			trimmed_ms = clock_ms();
			malloc_trim(0);
		}
		clock_cond_wait(&upkeep->changed, &upkeep->lock, clock_ms() + WATCH_MS);
	}
	return NULL;
}

static bool may_go_on(void *ctx, struct error *err)
{
	struct upkeep *upkeep = ctx;

	LOCKED(&upkeep->lock);
	return !upkeep->closing || error_set(err, ERROR_LAB, "the lab is closing");
}

enum soundness { UNKNOWN, SOUND, DAMAGED };

/* It reads the whole file, so the lab does not wait for it to start. */
static enum soundness examine(struct upkeep *upkeep)
{
	struct lab *lab = upkeep->lab;
	json_auto_t *damage = json_array();
	struct error err, closing;
	bool checked =
		store_check(lab->first_config->state_dir, &(struct interrupt){ may_go_on, upkeep }, damage, &err);

	if (!checked && may_go_on(upkeep, &closing))
		log_warn("cannot check the database, so nothing is removed for now: %s", err.text);
	if (!json_array_size(damage))
		return checked ? SOUND : UNKNOWN;
	brake_note_damage(lab->brake, json_string_value(json_array_get(damage, 0)));
	return DAMAGED;
}

/* False once the lab closes. */
static bool await_turn(struct upkeep *upkeep, int64_t *date)
{
	LOCKED(&upkeep->lock);
	while (!upkeep->closing && !upkeep->retention_is_due)
		pthread_cond_wait(&upkeep->changed, &upkeep->lock);
	upkeep->retention_is_due = false;
	*date = trusted_date(upkeep);
	return !upkeep->closing;
}

/* Damaged rows cannot say what is needed. */
static void *retain(void *arg)
{
	struct upkeep *upkeep = arg;
	struct lab *lab = upkeep->lab;
	enum soundness soundness = UNKNOWN;
	int64_t date;

	while (await_turn(upkeep, &date)) {
		if (soundness == UNKNOWN)
			soundness = examine(upkeep);
		if (soundness == SOUND)
			retention_run(&(struct retention){ lab->first_config->state_dir, lab_config(lab), lab->store,
							   lab->workshop, date });
	}
	return NULL;
}

static bool start(struct upkeep *upkeep, void *(*run)(void *), struct error *err)
{
	errno = pthread_create(&upkeep->threads[upkeep->nthreads], NULL, run, upkeep);
	upkeep->nthreads += errno == 0;
	return errno == 0 || error_errno(err, ERROR_LAB, "cannot start a thread");
}

static bool open_upkeep(struct lab *lab, struct error *err)
{
	int64_t last_active;

	if (lab->mode != LAB_WHOLE)
		return true;
	if (!store_last_activity(lab->store, clock_date() - CALENDAR_DOUBT_SECONDS, &last_active, err))
		return false;
	lab->brake = brake_new(lab->first_config->state_dir);
	brake_set_min_free(lab->brake, limits_min_free_bytes(lab->first_config->section));
	brake_check(lab->brake);
	workshop_heed(lab->workshop, lab->brake);

	struct upkeep *upkeep = lab->upkeep = xmalloc(sizeof(*upkeep));

	*upkeep = (struct upkeep){ .lab = lab, .lock = PTHREAD_MUTEX_INITIALIZER, .retention_is_due = true };
	clock_cond_init(&upkeep->changed);
	calendar_init(&upkeep->calendar, clock_date(), clock_ms(), last_active);
	return start(upkeep, watch, err) && start(upkeep, retain, err);
}

static void reload_upkeep(struct lab *lab)
{
	if (!lab->upkeep)
		return;
	brake_set_min_free(lab->brake, limits_min_free_bytes(lab_config(lab)->section));
	brake_check(lab->brake);

	LOCKED(&lab->upkeep->lock);
	lab->upkeep->retention_is_due = true;
	pthread_cond_broadcast(&lab->upkeep->changed);
}

static void stop_upkeep(struct lab *lab)
{
	struct upkeep *upkeep = lab->upkeep;

	if (!upkeep)
		return;
	{
		LOCKED(&upkeep->lock);
		upkeep->closing = true;
		pthread_cond_broadcast(&upkeep->changed);
	}
	for (size_t i = 0; i < upkeep->nthreads; i++)
		pthread_join(upkeep->threads[i], NULL);
}

static void close_upkeep(struct lab *lab)
{
	if (lab->upkeep)
		pthread_cond_destroy(&lab->upkeep->changed);
	free(lab->upkeep);
	brake_free(lab->brake);
}

const struct lab_service lab_upkeep_service = {
	.open = open_upkeep,
	.reload = reload_upkeep,
	.stop = stop_upkeep,
	.close = close_upkeep,
};
