#include "power/power.h"

#include "base/clock.h"
#include "base/log.h"
#include "power/driver.h"
#include "power/pace.h"
#include "power/pause.h"

#define CONFIRM_INTERVAL_MS 200

static const struct conf_key common_keys[] = {
	{ .name = "power.off-time", .type = CONF_DURATION, .max = 3600 * 1000 },
	{ .name = "power.confirm-time", .type = CONF_DURATION, .fallback = "10s", .max = 3600 * 1000 },
	{ .name = "power.stagger", .type = CONF_DURATION, .max = 600 * 1000 },
	{ .name = "power.cycles-per-hour", .type = CONF_NUMBER, .max = 3600 },
	{ 0 },
};

struct power {
	const struct power_ops *ops;
	void *driver;
	int stop_fd;
	struct pace pace;
	uint64_t confirm_ms;
	bool can_reset;
	enum power_state state;
};

const char *power_state_name(enum power_state state)
{
	static const char *const names[] = { [POWER_UNKNOWN] = "unknown", [POWER_OFF] = "off", [POWER_ON] = "on" };

	return names[state];
}

void power_declare(const struct power_ops *ops, struct conf_section *conf, struct conf_problems *problems)
{
	/* The first table to name a key gives its default. */
	conf_declare(conf, ops->keys, problems);
	conf_declare(conf, common_keys, problems);
	if (ops->check)
		ops->check(conf, problems);
}

struct power *power_open(const struct power_ops *ops, const struct power_setup *setup, struct error *err)
{
	const struct conf_section *conf = setup->conf;
	void *driver = ops->open(setup, err);

	if (!driver)
		return NULL;
	struct power power = {
		.ops = ops,
		.driver = driver,
		.stop_fd = setup->stop_fd,
		.pace.board = conf_name(conf),
		.pace.off_ms = conf_has(conf, "power.off-time") ? conf_number(conf, "power.off-time") : ops->off_ms,
		.pace.stagger_ms = conf_number(conf, "power.stagger"),
		.pace.cycles_per_hour = conf_number(conf, "power.cycles-per-hour"),
		.confirm_ms = conf_number(conf, "power.confirm-time"),
		.can_reset = ops->reset && (!ops->reset_key || conf_has(conf, ops->reset_key)),
	};

	pace_open(&power.pace, clock_ms());
	return xmemdup(&power, sizeof(power));
}

void power_close(struct power *power)
{
	if (power && power->ops->close)
		power->ops->close(power->driver);
	free(power);
}

static bool read_back(struct power *power, enum power_state *now, struct error *err)
{
	*now = POWER_UNKNOWN;
	return !power->ops->get || power->ops->get(power->driver, now, err);
}

/* A BMC or a PDU accepts a request at once and acts on it later, and may not answer in between. */
static bool confirm(struct power *power, enum power_state wanted, struct error *err)
{
	uint64_t deadline = clock_ms() + power->confirm_ms;

	for (;;) {
		enum power_state now;
		bool answered = read_back(power, &now, err);

		if (answered && (now == wanted || now == POWER_UNKNOWN))
			return true;
		if (clock_ms() >= deadline)
			return answered ? error_set(err, ERROR_LAB, "the switch took the request but still reads %s",
						    power_state_name(now))
					: error_prefix(err, "cannot read the switch back");
		if (!power_pause(power->stop_fd, MIN(clock_left_ms(deadline), CONFIRM_INTERVAL_MS), err))
			return false;
	}
}

static void note_state(struct power *power, enum power_state state)
{
	if (state == POWER_OFF && power->state != POWER_OFF)
		pace_note_off(&power->pace, clock_ms());
	power->state = state;
}

static void log_cap(const struct pace *pace, uint64_t wait_ms)
{
	SCOPED(buf_free) struct buf wait = { 0 };

	conf_add_duration(&wait, roundup(wait_ms, 1000));
	log_info("board %s: has reached power.cycles-per-hour = %u, and stays off for %s", pace->board,
		 pace->cycles_per_hour, buf_str(&wait));
}

static bool await_turn(struct power *power, struct error *err)
{
	struct pace_delay delay;

	while (!pace_try_start(&power->pace, clock_ms(), &delay)) {
		/* The delay covers all of the cap's wait, so this is logged once. */
		if (delay.capped)
			log_cap(&power->pace, clock_left_ms(delay.until_ms));
		if (!power_pause(power->stop_fd, clock_left_ms(delay.until_ms), err))
			return false;
	}
	return true;
}

bool power_set(struct power *power, bool on, struct error *err)
{
	enum power_state wanted = on ? POWER_ON : POWER_OFF;
	bool starting = on && power->state != POWER_ON;

	if (starting && !await_turn(power, err))
		return false;
	bool requested = power->ops->set(power->driver, on, err);

	if (starting)
		pace_end_start(&power->pace, clock_ms());
	bool done = requested && confirm(power, wanted, err);

	/* A request that failed may still have cut the power. */
	note_state(power, wanted);
	if (!done)
		power->state = POWER_UNKNOWN;
	return done;
}

bool power_get(struct power *power, enum power_state *state, struct error *err)
{
	if (!read_back(power, state, err))
		return false;
	if (*state != POWER_UNKNOWN)
		note_state(power, *state);
	*state = power->state;
	return true;
}

bool power_can_reset(const struct power *power)
{
	return power->can_reset;
}

bool power_reset(struct power *power, struct error *err)
{
	if (!power->ops->reset)
		return error_set(err, ERROR_LAB, "power = %s cannot reset a board", power->ops->name);
	return power->ops->reset(power->driver, err);
}
