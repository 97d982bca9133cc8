/* power = gpio: a relay or a power button on a GPIO line, with further lines for reset and boot mode. */
#include "base/clock.h"
#include "power/driver.h"
#include "power/gpio_find.h"
#include "power/gpio_pin.h"
#include "power/gpio_steps.h"
#include "power/pause.h"

#define SENSE_INTERVAL_MS 50

enum mode { MODE_RELAY, MODE_BUTTON };

static const char *const modes[] = { [MODE_RELAY] = "relay", [MODE_BUTTON] = "button", NULL };

static const struct conf_key keys[] = {
	{ .name = "power.chip", .type = CONF_TEXT, .required = true },
	{ .name = "power.line", .type = CONF_TEXT, .required = true },
	{ .name = "power.active-low", .type = CONF_BOOL, .fallback = "no" },
	{ .name = "power.mode", .type = CONF_CHOICE, .fallback = "relay", .choices = modes },
	{ .name = "power.press-time", .type = CONF_DURATION, .fallback = "300ms", .min = 1, .max = 60 * 1000 },
	{ .name = "power.hold-time", .type = CONF_DURATION, .fallback = "6s", .min = 1, .max = 60 * 1000 },
	{ .name = "power.sense-line", .type = CONF_TEXT },
	{ .name = "power.sense-active-low", .type = CONF_BOOL, .fallback = "no" },
	{ .name = "power.on-sequence", .type = CONF_LIST, .fallback = "on" },
	{ .name = "power.off-sequence", .type = CONF_LIST, .fallback = "off" },
	{ .name = "power.reset-sequence", .type = CONF_LIST },
	{ 0 },
};

struct gpio {
	const struct conf_section *conf;
	int stop_fd;
	struct gpio_sequence sequences[GPIO_ACTIONS];
	struct gpio_pin *line;	   /* NULL while the pins are not taken */
	struct gpio_pin *sense;	   /* or NULL */
	enum power_state believed; /* what a button without a sense line last did */
};

static void gpio_check(const struct conf_section *conf, struct conf_problems *problems)
{
	for (enum gpio_action action = 0; action < GPIO_ACTIONS; action++) {
		struct gpio_sequence sequence = { 0 };
		const char *key = gpio_sequence_keys[action];
		struct error err;

		if (!gpio_sequence_parse(conf, action, &sequence, &err))
			conf_problem(problems, conf, key, "%s: %s", key, err.text);
		free(sequence.steps);
	}
}

static bool take_sequence_pins(struct gpio *gpio, enum gpio_action action, const char *path, struct error *err)
{
	const struct gpio_sequence *sequence = &gpio->sequences[action];

	for (size_t i = 0; i < sequence->count; i++) {
		struct gpio_step *step = &sequence->steps[i];

		if (step->kind != STEP_LEVEL)
			continue;
		step->pin = gpio_pin_take(path, step->line, gpio, err);
		if (!step->pin)
			return false;
		if (step->pin == gpio->line || step->pin == gpio->sense)
			return error_set(err, ERROR_INPUT, "line %s is already %s", step->line,
					 step->pin == gpio->line ? "power.line" : "power.sense-line");
	}
	return true;
}

static bool take_pins(struct gpio *gpio, struct error *err)
{
	SCOPED(freep) char *path = gpio_find_chip(conf_text(gpio->conf, "power.chip"), err);
	const char *sense = conf_text(gpio->conf, "power.sense-line");

	gpio->line = path ? gpio_pin_take(path, conf_text(gpio->conf, "power.line"), gpio, err) : NULL;
	if (!gpio->line)
		return false;
	if (sense && sense[0]) {
		gpio->sense = gpio_pin_take(path, sense, gpio, err);
		if (!gpio->sense)
			return error_prefix(err, "power.sense-line");
		if (gpio->sense == gpio->line)
			return error_set(err, ERROR_INPUT, "power.sense-line and power.line are the same line");
	}
	for (enum gpio_action action = 0; action < GPIO_ACTIONS; action++)
		if (!take_sequence_pins(gpio, action, path, err))
			return error_prefix(err, "%s", gpio_sequence_keys[action]);
	return !gpio->sense || gpio_pin_set(gpio->sense, GPIO_FLOAT, err);
}

static void leave_pins(struct gpio *gpio)
{
	gpio_pins_leave(gpio);
	gpio->line = gpio->sense = NULL;
}

/* A chip on USB may have gone and come back since the last request. */
static bool attach(struct gpio *gpio, struct error *err)
{
	bool high;

	if (gpio->line && gpio_pin_get(gpio->line, &high, err))
		return true;
	leave_pins(gpio);
	if (take_pins(gpio, err))
		return true;
	leave_pins(gpio);
	return false;
}

static void gpio_close(void *state)
{
	struct gpio *gpio = state;

	leave_pins(gpio);
	for (enum gpio_action action = 0; action < GPIO_ACTIONS; action++)
		free(gpio->sequences[action].steps);
	free(gpio);
}

static void *gpio_open(const struct power_setup *setup, struct error *err)
{
	struct gpio *gpio = xmalloc(sizeof(*gpio));
	bool parsed = true;

	*gpio = (struct gpio){ .conf = setup->conf, .stop_fd = setup->stop_fd };
	for (enum gpio_action action = 0; parsed && action < GPIO_ACTIONS; action++)
		parsed = gpio_sequence_parse(gpio->conf, action, &gpio->sequences[action], err);
	if (parsed && attach(gpio, err))
		return gpio;
	gpio_close(gpio);
	return NULL;
}

static bool is_button(const struct gpio *gpio)
{
	return conf_number(gpio->conf, "power.mode") == MODE_BUTTON;
}

/* An input says nothing about its relay, and a button nothing about its board. */
static bool read_state(struct gpio *gpio, enum power_state *now, struct error *err)
{
	const char *inverted = gpio->sense ? "power.sense-active-low" : "power.active-low";
	bool high;

	*now = POWER_UNKNOWN;
	if (!gpio->sense && (is_button(gpio) || !gpio_pin_is_output(gpio->line)))
		return true;
	if (!gpio_pin_get(gpio->sense ? gpio->sense : gpio->line, &high, err))
		return false;
	*now = high != conf_bool(gpio->conf, inverted) ? POWER_ON : POWER_OFF;
	return true;
}

static bool drive(struct gpio *gpio, bool active, struct error *err)
{
	return gpio_pin_set(gpio->line, active != conf_bool(gpio->conf, "power.active-low") ? GPIO_HIGH : GPIO_LOW,
			    err);
}

static bool hold_until_off(struct gpio *gpio, struct error *err)
{
	uint64_t deadline = clock_ms() + conf_number(gpio->conf, "power.hold-time");
	enum power_state now = POWER_UNKNOWN;

	while (now != POWER_OFF && clock_ms() < deadline)
		if (!power_pause(gpio->stop_fd, MIN(clock_left_ms(deadline), SENSE_INTERVAL_MS), err) ||
		    !read_state(gpio, &now, err))
			return false;
	return true;
}

/* The button toggles, so a board that is already in the wanted state must not feel it. */
static bool work_button(struct gpio *gpio, bool on, struct error *err)
{
	enum power_state wanted = on ? POWER_ON : POWER_OFF, now = gpio->believed;

	if (gpio->sense && !read_state(gpio, &now, err))
		return false;
	if (now == wanted)
		return true;
	gpio->believed = POWER_UNKNOWN;
	if (!drive(gpio, true, err))
		return false;
	bool held = on ? power_pause(gpio->stop_fd, conf_number(gpio->conf, "power.press-time"), err)
		       : hold_until_off(gpio, err);

	if (!drive(gpio, false, err) || !held)
		return false;
	gpio->believed = wanted;
	return true;
}

static bool run_step(struct gpio *gpio, const struct gpio_step *step, bool on, struct error *err)
{
	if (step->kind == STEP_WAIT)
		return power_pause(gpio->stop_fd, step->wait_ms, err);
	if (step->kind == STEP_LEVEL)
		return gpio_pin_set(step->pin, step->level, err);
	return is_button(gpio) ? work_button(gpio, on, err) : drive(gpio, on, err);
}

/* After a failure or a stop the remaining levels are still set, so that no board is left held in reset. */
static bool run_sequence(struct gpio *gpio, enum gpio_action action, struct error *err)
{
	const struct gpio_sequence *sequence = &gpio->sequences[action];
	struct error later;
	bool ok = true;

	if (!attach(gpio, err))
		return false;
	for (size_t i = 0; i < sequence->count; i++)
		if (ok || sequence->steps[i].kind == STEP_LEVEL)
			ok &= run_step(gpio, &sequence->steps[i], action == GPIO_ON, ok ? err : &later);
	return ok;
}

static bool gpio_set(void *state, bool on, struct error *err)
{
	return run_sequence(state, on ? GPIO_ON : GPIO_OFF, err);
}

static bool gpio_get(void *state, enum power_state *now, struct error *err)
{
	return attach(state, err) && read_state(state, now, err);
}

static bool gpio_reset(void *state, struct error *err)
{
	struct gpio *gpio = state;

	if (!gpio->sequences[GPIO_RESET].count)
		return error_set(err, ERROR_LAB, "power.reset-sequence is not set");
	return run_sequence(gpio, GPIO_RESET, err);
}

const struct power_ops power_gpio_ops = {
	.name = "gpio",
	.keys = keys,
	.off_ms = 2000,
	.needs_holder = true,
	.check = gpio_check,
	.open = gpio_open,
	.set = gpio_set,
	.get = gpio_get,
	.reset = gpio_reset,
	.reset_key = "power.reset-sequence",
	.close = gpio_close,
	.discover = gpio_discover,
};
