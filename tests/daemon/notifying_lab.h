/* A lab in the test's process that has [notify] sections, for the tests of mail, webhooks and their queue. */
#ifndef TESTS_DAEMON_NOTIFYING_LAB_H
#define TESTS_DAEMON_NOTIFYING_LAB_H

#include "base/clock.h"
#include "daemon/fields.h"
#include "daemon/lab_notices.h"
#include "daemon/lab_state.h"
#include "tests/support/mock_lab.h"
#include "tests/support/receiver.h"
#include "tests/support/stored_run.h"

#define PATIENCE_MS (90 * 1000)
#define CAMPAIGNS "@a\n[campaign night]\nkernels = k\nboards = a\n[campaign day]\nkernels = k\nboards = a\n"

static struct {
	struct mock_lab files;
	struct config *config;
	struct lab *lab;
} the;

PRINTF_LIKE(1, 2) static inline void write_sections(const char *format, ...)
{
	SCOPED(buf_free) struct buf text = { 0 };
	va_list args;

	buf_puts(&text, CAMPAIGNS);
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	mock_lab_write(&the.files, buf_str(&text));
}

static inline struct store *open_lab(void)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	struct error err;

	the.config = config_load(the.files.conf, &problems);
	if (!the.config)
		test_fail("%s", buf_str(&problems));
	the.lab = lab_open(the.config, &err);
	assert_ok(the.lab, &err);
	return the.lab->store;
}

static inline void close_lab(void)
{
	struct error err;

	assert_ok(lab_close(the.lab, &err), &err);
	config_free(the.config);
	the.lab = NULL;
	the.config = NULL;
}

/* Waits until the notice's key has at least that number, or with a text, that text. */
static inline json_t *await_notice(int64_t id, const char *key, const char *text, json_int_t number)
{
	struct error err;

	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS;; clock_sleep_ms(50)) {
		json_auto_t *notice = lab_notice(the.lab, id, &err);

		if (notice && (text ? field_is(notice, key, text) : field_integer(notice, key) >= number))
			return json_incref(notice);
		if (clock_ms() > deadline_ms)
			test_fail("%s stayed wrong in %s", key, notice ? json_dumps(notice, 0) : err.text);
	}
}

static inline void await_state(int64_t id, const char *state)
{
	json_decref(await_notice(id, "state", state, 0));
}

static inline void assert_tries_failed(int64_t id, json_int_t tries, const char *error)
{
	json_auto_t *notice = await_notice(id, "attempts", NULL, tries);

	assert_string_equal(text_at(notice, "state"), "waiting");
	assert_contains(text_at(notice, "error"), error);
}

#endif
