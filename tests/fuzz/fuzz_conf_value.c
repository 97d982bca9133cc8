/* One value of lab.conf, as each of the types, and as the forms that single keys have. */
#include "base/conf_value.h"
#include "daemon/config.h"
#include "daemon/end_time.h"
#include "power/gpio_steps.h"
#include "power/url.h"
#include "power/usb_list.h"
#include "tests/fuzz/fuzz.h"

static bool parse(struct arena *arena, enum conf_type type, const char *text, struct conf_value *value)
{
	const struct conf_key key = { .name = "key", .type = type, .choices = arch_names, .max = 1ULL << 40 };
	struct error err;

	return explained(conf_value_parse(arena, &key, text, "/etc/lab.conf", value, &err), &err);
}

static void check_duration(uint64_t ms)
{
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;
	uint64_t again;

	conf_add_duration(&text, ms);
	require_ok(conf_parse_duration(buf_str(&text), &again, &err), &err);
	require(again == ms);
}

static void check_quoting(struct arena *arena, const char *text)
{
	SCOPED(buf_free) struct buf quoted = { 0 };
	struct conf_value value;

	conf_add_quoted(&quoted, text);
	require(parse(arena, CONF_TEXT, buf_str(&quoted), &value));
	require_same(value.text, text);
	buf_puts(&quoted, " last");
	require(parse(arena, CONF_COMMAND, buf_str(&quoted), &value) && value.words[1] && !value.words[2]);
	require_same(value.words[0], text);
}

static void check_sequence(const char *text)
{
	const struct conf_key keys[] = { { .name = gpio_sequence_keys[GPIO_ON], .type = CONF_LIST }, { 0 } };
	struct conf_section *section = fuzz_section(keys, (const char *const[]){ keys[0].name, text, NULL });
	struct gpio_sequence sequence = { 0 };
	struct error err;

	if (explained(gpio_sequence_parse(section, GPIO_ON, &sequence, &err), &err))
		for (size_t i = 0; i < sequence.count; i++)
			require(memchr(sequence.steps[i].line, '\0', sizeof(sequence.steps[i].line)));
	free(sequence.steps);
	conf_section_free(section);
}

static void check_single_keys(const char *text)
{
	struct error err;
	unsigned minute;

	require(!explained(end_time_parse(text, &minute, &err), &err) || minute <= 24 * 60);
	require(!explained(config_check_listen(text, &err), &err) || strchr(text, ':'));
	require(!usb_is_path(text) || strlen(text) < USB_PATH_BYTES);
	if (explained(url_check(text, &err), &err)) {
		SCOPED(freep) char *origin = url_origin(text);

		require(origin);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(freep) char *text = xstrndup((const char *)data, size);
	struct conf_value value;

	for (enum conf_type type = CONF_TEXT; type <= CONF_COMMAND; type++) {
		if (!parse(&arena, type, text, &value))
			continue;
		require(value.number <= 1ULL << 40);
		require(type != CONF_PATH || value.text[0] == '/');
		if (type == CONF_DURATION)
			check_duration(value.number);
		if (type == CONF_LIST)
			check_sequence(text);
	}
	check_quoting(&arena, text);
	check_single_keys(text);
	return 0;
}
