/* The sequences of power = gpio, as lab.conf writes them. */
#ifndef POWER_GPIO_STEPS_H
#define POWER_GPIO_STEPS_H

#include "base/conf.h"
#include "power/gpio_lib.h"

enum gpio_action { GPIO_OFF, GPIO_ON, GPIO_RESET, GPIO_ACTIONS };

/* "power.off-sequence" and so on. */
extern const char *const gpio_sequence_keys[GPIO_ACTIONS];

struct gpio_step {
	enum { STEP_SWITCH, STEP_LEVEL, STEP_WAIT } kind;
	char line[GPIO_NAME_SIZE]; /* of STEP_LEVEL */
	enum gpio_level level;
	uint64_t wait_ms;
	struct gpio_pin *pin; /* for the driver to fill */
};

struct gpio_sequence {
	struct gpio_step *steps; /* the caller frees them, after a failure too */
	size_t count;
};

MUST_CHECK bool gpio_sequence_parse(const struct conf_section *conf, enum gpio_action action,
				    struct gpio_sequence *sequence, struct error *err);

#endif
