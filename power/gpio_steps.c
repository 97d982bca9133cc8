#include "power/gpio_steps.h"

#include <ctype.h>
#include <string.h>

#define MAX_WAIT_MS (10 * 60 * 1000)

const char *const gpio_sequence_keys[GPIO_ACTIONS] = {
	[GPIO_OFF] = "power.off-sequence",
	[GPIO_ON] = "power.on-sequence",
	[GPIO_RESET] = "power.reset-sequence",
};

static const char *const switch_words[GPIO_ACTIONS] = { [GPIO_OFF] = "off", [GPIO_ON] = "on" };

static bool parse_level(const char *word, const char *equals, struct gpio_step *step, struct error *err)
{
	static const char *const levels[] = { [GPIO_LOW] = "low", [GPIO_HIGH] = "high", [GPIO_FLOAT] = "float" };
	size_t len = equals - word;

	if (!len || len >= sizeof(step->line))
		return error_set(err, ERROR_INPUT, "'%s' needs a line's number or name before the =", word);
	step->kind = STEP_LEVEL;
	memcpy(step->line, word, len);
	for (size_t i = 0; i < ARRAY_LEN(levels); i++) {
		step->level = i;
		if (strcasecmp(equals + 1, levels[i]) == 0)
			return true;
	}
	return error_set(err, ERROR_INPUT, "'%s' needs high, low or float after the =", word);
}

/* step = "on" | "off" | line "=" level | duration */
static bool parse_step(const char *word, enum gpio_action action, struct gpio_step *step, struct error *err)
{
	const char *equals = strrchr(word, '=');

	if (equals)
		return parse_level(word, equals, step, err);
	if (strcasecmp(word, "on") == 0 || strcasecmp(word, "off") == 0) {
		step->kind = STEP_SWITCH;
		return (switch_words[action] && strcasecmp(word, switch_words[action]) == 0) ||
		       error_set(err, ERROR_INPUT, "'%s' belongs only in power.%s-sequence", word, word);
	}
	if (!isdigit((unsigned char)word[0]))
		return error_set(err, ERROR_INPUT, "'%s' is not a step, such as on, off, 17=high or 200ms", word);
	step->kind = STEP_WAIT;
	return conf_parse_duration(word, &step->wait_ms, err) &&
	       (step->wait_ms <= MAX_WAIT_MS || error_set(err, ERROR_INPUT, "'%s' is above the maximum of 10m", word));
}

bool gpio_sequence_parse(const struct conf_section *conf, enum gpio_action action, struct gpio_sequence *sequence,
			 struct error *err)
{
	size_t switches = 0;

	for (const char *const *word = conf_words(conf, gpio_sequence_keys[action]); *word; word++) {
		struct gpio_step step = { 0 };

		if (!parse_step(*word, action, &step, err))
			return false;
		switches += step.kind == STEP_SWITCH;
		PUSH(sequence->steps, sequence->count, step);
	}
	return !switch_words[action] || switches == 1 ||
	       error_set(err, ERROR_INPUT, "needs the step '%s' once, which works power.line", switch_words[action]);
}
