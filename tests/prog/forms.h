/* Checks of the text and wire forms. */
#ifndef TESTS_PROG_FORMS_H
#define TESTS_PROG_FORMS_H

#include "tests/prog/fixture.h"

struct row {
	const char *text;
	const char *result; /* NULL where it is the text itself */
};

static inline void assert_printed(const struct sys *sys, const struct row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		SCOPED(prog_freep) struct prog *prog = parse_text(sys, rows[i].text);

		assert_text(prog, rows[i].result ? rows[i].result : rows[i].text);
		assert_sound(sys, prog);
	}
}

static inline void assert_refused(const struct sys *sys, const char *text, const char *error)
{
	struct error err = { 0 };
	SCOPED(prog_freep) struct prog *prog = prog_parse(sys, text, strlen(text), &err);

	if (prog || err.kind != ERROR_INPUT || !strstr(err.text, error))
		test_fail("%.200s: expected \"%s\", got \"%s\"", text, error, err.text);
}

static inline void assert_board_bytes(const struct sys *sys, const char *text, const char *spaced_hex)
{
	SCOPED(prog_freep) struct prog *prog = parse_text(sys, text);
	SCOPED(buf_free) struct buf wire = { 0 }, got = { 0 }, expected = { 0 };

	/* Encoding appends. */
	buf_putc(&wire, 0xee);

	size_t len = prog_encode(prog, &wire);

	for (size_t i = 0; i < len; i++)
		buf_printf(&got, "%02x", (uint8_t)wire.data[1 + i]);
	for (; *spaced_hex; spaced_hex++)
		if (*spaced_hex != ' ' && *spaced_hex != '|')
			buf_putc(&expected, *spaced_hex);
	if (strcmp(buf_str(&got), buf_str(&expected)) != 0)
		test_fail("%s\nexpected %s\ngot      %s", text, expected.data, got.data);
	assert_sound(sys, prog);
}

#endif
