/* power = command: any switch that a program can work. */
#include "base/process.h"
#include "base/text.h"
#include "power/driver.h"

#include <ctype.h>
#include <string.h>

#define QUOTED_BYTES 80

static const struct conf_key keys[] = {
	{ .name = "power.on", .type = CONF_COMMAND, .required = true },
	{ .name = "power.off", .type = CONF_COMMAND, .required = true },
	{ .name = "power.status", .type = CONF_COMMAND },
	{ .name = "power.reset", .type = CONF_COMMAND },
	{ .name = "power.timeout", .type = CONF_DURATION, .fallback = "30s", .min = 1, .max = 3600 * 1000 },
	{ 0 },
};

static void *command_open(const struct power_setup *setup, struct error *err)
{
	return xmemdup(setup, sizeof(*setup));
}

static bool run(const struct power_setup *setup, const char *key, struct buf *out, struct error *err)
{
	const char *const *argv = conf_words(setup->conf, key);

	if (!argv[0])
		return error_set(err, ERROR_LAB, "%s is not set", key);
	return process_run_until(argv, conf_number(setup->conf, "power.timeout"), setup->stop_fd, out, NULL, err) ||
	       error_prefix(err, "%s", key);
}

static bool command_set(void *state, bool on, struct error *err)
{
	return run(state, on ? "power.on" : "power.off", NULL, err);
}

/* The last word decides, which suits "on", "port1=1" and "Chassis Power is on" alike. */
static enum power_state parse_status(const char *text, size_t len)
{
	static const struct {
		const char *word;
		enum power_state state;
	} words[] = { { "on", POWER_ON }, { "1", POWER_ON }, { "off", POWER_OFF }, { "0", POWER_OFF } };
	size_t end = len;

	while (end && !isalnum((unsigned char)text[end - 1]))
		end--;
	size_t start = end;

	while (start && (isalnum((unsigned char)text[start - 1]) || text[start - 1] == '-' || text[start - 1] == '.'))
		start--;
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (strlen(words[i].word) == end - start && strncasecmp(text + start, words[i].word, end - start) == 0)
			return words[i].state;
	return POWER_UNKNOWN;
}

static bool command_get(void *state, enum power_state *now, struct error *err)
{
	const struct power_setup *setup = state;
	SCOPED(buf_free) struct buf out = { 0 };
	SCOPED(buf_free) struct buf quoted = { 0 };

	*now = POWER_UNKNOWN;
	if (!conf_words(setup->conf, "power.status")[0])
		return true;
	if (!run(setup, "power.status", &out, err))
		return false;
	const char *text = buf_str(&out);
	size_t shown = MIN(out.len, QUOTED_BYTES);

	*now = parse_status(text, out.len);
	if (*now != POWER_UNKNOWN)
		return true;
	text_add_printable(&quoted, text + out.len - shown, shown, false);
	return error_set(err, ERROR_LAB, "power.status printed \"%s\", which does not end in on, off, 1 or 0",
			 buf_str(&quoted));
}

static bool command_reset(void *state, struct error *err)
{
	return run(state, "power.reset", NULL, err);
}

const struct power_ops power_command_ops = {
	.name = "command",
	.keys = keys,
	.off_ms = 2000,
	.open = command_open,
	.set = command_set,
	.get = command_get,
	.reset = command_reset,
	.reset_key = "power.reset",
	.close = free,
};
