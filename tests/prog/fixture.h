/* What the tests of prog/ share. */
#ifndef TESTS_PROG_FIXTURE_H
#define TESTS_PROG_FIXTURE_H

#include "prog/prog.h"
#include "tests/support/test.h"

#define FEATURES_DIR "tests/prog/descriptions"
#define LANGUAGE_DIR "tests/prog/language"

/* dir is NULL for the built-in descriptions. */
static inline struct sys *load_descriptions(const char *dir, enum arch arch)
{
	struct error err = { 0 };
	struct sys *sys = sys_load(dir, NULL, arch, NULL, &err);

	assert_ok(sys, &err);
	return sys;
}

/* As a group's set-up and tear-down, these give each test one set of descriptions in *state. */
static inline int load_features(void **state)
{
	*state = load_descriptions(FEATURES_DIR, ARCH_X86_64);
	return 0;
}

static inline int load_language(void **state)
{
	*state = load_descriptions(LANGUAGE_DIR, ARCH_X86_64);
	return 0;
}

static inline int free_features(void **state)
{
	sys_free(*state);
	return 0;
}

static inline struct call_table *table_of(const struct sys *sys, const bool *enabled)
{
	struct error err = { 0 };
	struct call_table *table = call_table_new(sys, enabled, &err);

	assert_ok(table, &err);
	return table;
}

static inline struct prog *parse_text(const struct sys *sys, const char *text)
{
	struct error err = { 0 };
	struct prog *prog = prog_parse(sys, text, strlen(text), &err);

	if (!prog)
		test_fail("%s, in:\n%s", err.text, text);
	return prog;
}

/* The caller frees it. */
static inline char *text_of(const struct prog *prog)
{
	struct buf text = { 0 };

	prog_format(prog, &text);
	return buf_take(&text);
}

static inline void assert_text(const struct prog *prog, const char *expected)
{
	SCOPED(freep) char *text = text_of(prog);

	if (strcmp(text, expected) != 0)
		test_fail("expected:\n%s\ngot:\n%s", expected, text);
}

/* The program validates, and comes back the same from its text and from its wire form. */
static inline void assert_sound(const struct sys *sys, const struct prog *prog)
{
	SCOPED(buf_free) struct buf wire = { 0 }, again = { 0 };
	SCOPED(freep) char *text = text_of(prog);
	struct error err = { 0 };

	if (!prog_validate(prog, &err))
		test_fail("%s, in:\n%s", err.text, text);

	SCOPED(prog_freep) struct prog *parsed = parse_text(sys, text);

	assert_text(parsed, text);
	prog_encode(prog, &wire);
	prog_encode(parsed, &again);
	if (wire.len != again.len || memcmp(wire.data, again.data, wire.len) != 0)
		test_fail("the text leaves out something that is sent:\n%s", text);

	SCOPED(prog_freep) struct prog *decoded = prog_decode(sys, wire.data, wire.len, &err);

	if (!decoded)
		test_fail("%s, in:\n%s", err.text, text);
	assert_text(decoded, text);

	SCOPED(prog_freep) struct prog *unchecked = prog_decode_own(sys, wire.data, wire.len);

	assert_text(unchecked, text);
}

#endif
