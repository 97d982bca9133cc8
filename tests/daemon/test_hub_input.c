/* Messages that no lab in good order would write, and programs that no message can hold. */
#include "daemon/hub/message.h"
#include "tests/support/hub_lab.h"

#include <signal.h>
#include <xxhash.h>

#define HEAD "\"format\": 1, \"lab\": \"0\", \"name\": \"stranger\", \"arch\": \"x86_64\", "
#define PROGRAMS(list) "{" HEAD "\"kind\": \"programs\", \"programs\": [" list "]}"
#define REPRODUCER(text) "{" HEAD "\"kind\": \"reproducer\", \"title\": \"t\", \"reproducer\": \"" text "\"}"
#define HARMFUL "openat(0xffffffffffffff9c, &AUTO='/dev/watchdog\\\\x00', 0x2, 0x0)\\n"

static struct hub_server server;
static struct hub_lab lab;

/* The stream is made here, without the limit that a lab would give it. */
static int start(void **state)
{
	server = hub_server_new();
	hub_server_start(&server, "max_payload: 4MB");
	hub_server_do(&server, "CREATE", "{\"name\": \"labfuzz\", \"subjects\": [\"labfuzz.>\"]}");
	lab = hub_lab_new(*state, &server, "reproducers = receive\n");
	return 0;
}

static int stop(void **state)
{
	hub_server_stop(&server, SIGKILL);
	return 0;
}

static char *repeated(const char *head, const char *part, size_t count, const char *tail)
{
	struct buf text = { 0 };

	buf_puts(&text, head);
	while (count--)
		buf_puts(&text, part);
	buf_puts(&text, tail);
	return buf_take(&text);
}

static void a_malformed_message_is_refused_with_its_cause(void **state)
{
	SCOPED(freep) char *deep = repeated("", "[", 100000, "");
	SCOPED(freep)
	char *many = repeated("{" HEAD "\"kind\": \"programs\", \"programs\": [", "\"sync()\",", 256, "\"\"]}");
	SCOPED(freep) char *title = repeated("{" HEAD "\"kind\": \"reproducer\", \"title\": \"", "x", 513, "\"}");
	const struct {
		const char *body, *cause;
	} cases[] = {
		{ "", "it is not JSON" },
		{ "getpid()\n", "it is not JSON" },
		{ deep, "it is not JSON" },
		{ PROGRAMS("\"\xff\""), "it is not JSON" },
		{ PROGRAMS("\"sync()\\u0000\""), "it is not JSON" },
		{ "{\"format\": 1, \"format\": 1}", "it is not JSON" },
		{ "[1]", "it has no 'format'" },
		{ "{\"format\": 2}", "it has format 2, from a newer labfuzz; this one knows 1" },
		{ "{\"format\": 1, \"name\": \"a\\nb\"}", "'name' is not" },
		{ "{\"format\": 1, \"name\": \"a\", \"lab\": 7}", "'lab' is not" },
		{ "{\"format\": 1, \"name\": \"a\", \"lab\": \"b\", \"arch\": \">\"}", "'arch' is not" },
		{ "{" HEAD "\"kind\": \"orders\"}", "'kind' is neither" },
		{ PROGRAMS(""), "'programs' is not a list" },
		{ PROGRAMS("\"sync()\", 7"), "'programs' is not a list" },
		{ many, "'programs' is not a list of 1 to 256" },
		{ title, "'title' is not" },
		{ "{" HEAD "\"kind\": \"reproducer\", \"title\": \"t\"}", "'reproducer' is not" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(hub_message_free) struct hub_message message = { 0 };
		struct error err;

		assert_false(hub_message_read(&message, cases[i].body, strlen(cases[i].body), &err));
		assert_contains(err.text, cases[i].cause);
		hub_server_add(&server, cases[i].body);
	}
	hub_server_add(&server, "{" HEAD "\"later\": {}, \"kind\": \"programs\", \"programs\": [\"getpid()\"]}");
	hub_lab_start(&lab);
	hub_lab_await(&lab, "received.programs", "1");
	assert_int_equal(hub_lab_figure(&lab, "refused.messages"), ARRAY_LEN(cases));
	assert_contains(hub_lab_stop(&lab), "hub: refused message 12 from stranger: 'kind' is neither");
}

static void what_is_too_large_is_refused_and_the_rest_arrives(void **state)
{
	SCOPED(freep) char *huge = repeated(PROGRAMS("\"sync()\""), " ", 3 << 20, "");
	SCOPED(freep)
	char *large = repeated("{" HEAD "\"kind\": \"programs\", \"programs\": [\"", "sync()\\n", 100000,
			       "\", \"getpid()\"]}");
	SCOPED(freep)
	char *steps = repeated("{" HEAD "\"kind\": \"reproducer\", \"title\": \"t\", \"reproducer\": \"",
			       "getpid()\\n\\n", 65, "\"}");

	hub_server_add(&server, huge);
	hub_server_add(&server, steps);
	hub_server_add(&server, "deleted by the server's keeper");
	hub_server_do(&server, "MSG.DELETE", "{\"seq\": 3}");
	hub_server_add(&server, large);
	hub_lab_start(&lab);
	hub_lab_await(&lab, "received.programs", "1");

	const char *log = hub_lab_stop(&lab);

	assert_contains(log, "bytes, and the limit is 1048576");
	assert_contains(log, "message 2 from stranger: the reproducer: it has more than 64 programs");
	assert_contains(log, "message 4 from stranger: a program: it has 700000 bytes, and the limit is 524288");
	assert_int_equal(hub_lab_figure(&lab, "refused.messages"), 1);
	assert_int_equal(hub_lab_figure(&lab, "refused.programs"), 2);
	assert_int_equal(hub_lab_figure(&lab, "received.reproducers"), 0);
}

static void harmful_and_unknown_calls_are_not_stored(void **state)
{
	hub_server_add(&server, PROGRAMS("\"getpid()\\n" HARMFUL "\", \"mystery()\\ngettid()\\n\", \"\\u001b[2J()\""));
	hub_server_add(&server, REPRODUCER("getpid()\\n" HARMFUL));
	hub_lab_start(&lab);
	hub_lab_await(&lab, "received.reproducers", "1");
	assert_null(strchr(run_labfuzz(NULL, "hub", "status", "-c", lab.conf).out, '\033'));
	assert_null(strchr(hub_lab_stop(&lab), '\033'));

	json_auto_t *texts = hub_lab_imports(&lab, "x86_64");
	struct outcome stored =
		test_run(NULL, (const char *const[]){ "grep", "-r", "/dev/watchdog", lab.state_dir, NULL });

	assert_int_equal(json_array_size(texts), 2);
	assert_contains(text_at(texts, "0"), "getpid()\n");
	assert_string_equal(text_at(texts, "1"), "gettid()\n");
	assert_int_equal(stored.status, 1);
	assert_int_equal(hub_lab_figure(&lab, "refused.programs"), 1);
}

static void put_write(struct store *store, size_t bytes)
{
	SCOPED(freep) char *text = repeated("write(0xffffffffffffffff, &AUTO=\"", "01", bytes / 2, "\", AUTO)\n");

	store_put_entry(store, "k", &(struct corpus_row){ .hash = XXH3_64bits(text, strlen(text)), .program = text });
}

static void a_program_that_no_message_can_hold_blocks_no_other(void **state)
{
	struct error err;
	struct store *store = store_open(lab.state_dir, &err);

	assert_ok(store, &err);
	hub_put_programs(store, "k", "x86_64", 1, 1);
	put_write(store, HUB_MAX_TEXT_BYTES);
	for (size_t less = 100; less <= 300; less += 100)
		put_write(store, HUB_MAX_TEXT_BYTES - less);
	assert_ok(store_close(store, &err), &err);
	hub_lab_start(&lab);
	hub_lab_await(&lab, "sent", "{\"too_large\": 1, \"programs\": 4, \"reproducers\": 0}");
	assert_int_equal(hub_lab_figure(&lab, "behind.to_send"), 0);
	hub_lab_stop(&lab);
}

#define with_lab(test, name) cmocka_unit_test_prestate_setup_teardown(test, start, stop, (char[]){ name })

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_lab(a_malformed_message_is_refused_with_its_cause, "malformed"),
		with_lab(what_is_too_large_is_refused_and_the_rest_arrives, "large"),
		with_lab(harmful_and_unknown_calls_are_not_stored, "harmful"),
		with_lab(a_program_that_no_message_can_hold_blocks_no_other, "wordy"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
