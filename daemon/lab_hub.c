/* Keeps a courier running for the [hub] in force, and says how it fares. */
#include "daemon/hub/hub.h"

#include "base/lock.h"
#include "base/log.h"
#include "daemon/hub/courier.h"
#include "daemon/hub/status.h"
#include "daemon/lab_state.h"

struct hub {
	pthread_mutex_t lock;
	struct hub_courier *courier; /* NULL without a [hub] */
};

/* Returns the one that it had. */
static struct hub_courier *swap_courier(struct hub *hub, struct hub_courier *courier)
{
	LOCKED(&hub->lock);
	struct hub_courier *old = hub->courier;

	hub->courier = courier;
	return old;
}

static bool start(struct lab *lab, struct error *err)
{
	const struct config *config = lab_config(lab);

	if (lab->mode != LAB_WHOLE)
		return true;
	if (!hub_status_note_settings(lab->store, config, err))
		return false;
	if (!config->hub)
		return true;
	struct hub_courier *courier = hub_courier_start(lab->store, lab->first_config, config, err);

	swap_courier(lab->hub, courier);
	return courier;
}

static bool open_hub(struct lab *lab, struct error *err)
{
	lab->hub = xmemdup(&(struct hub){ .lock = PTHREAD_MUTEX_INITIALIZER }, sizeof(struct hub));
	return start(lab, err);
}

/* Also where the section is the same: the files that it names, or the lab's kernels, may not be. */
static void reload_hub(struct lab *lab)
{
	struct error err;

	hub_courier_stop(swap_courier(lab->hub, NULL), false);
	if (!start(lab, &err))
		log_error("%s", err.text);
}

static void stop_hub(struct lab *lab)
{
	if (lab->hub)
		hub_courier_stop(swap_courier(lab->hub, NULL), true);
}

static void close_hub(struct lab *lab)
{
	free(lab->hub);
}

const struct lab_service lab_hub_service = {
	.open = open_hub,
	.reload = reload_hub,
	.stop = stop_hub,
	.close = close_hub,
};

static const char *state_of(struct lab *lab)
{
	if (lab->mode != LAB_WHOLE)
		return "stopped";
	LOCKED(&lab->hub->lock);
	return lab->hub->courier && hub_courier_is_connected(lab->hub->courier) ? "connected" : "connecting";
}

json_t *lab_hub_status(struct lab *lab, struct error *err)
{
	return hub_status(lab->store, state_of(lab), err);
}
