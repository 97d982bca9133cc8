/* What `campaign run` makes of a run's end. A stand-in daemon gives the ends that would need a guest. */
#include "tests/support/test.h"

#include "tests/support/http.h"

#include <civetweb.h>

static char *url;
static const char *_Atomic answer;

static int send_answer(struct mg_connection *conn)
{
	const char *body = answer;

	mg_printf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s", strlen(body), body);
	return 200;
}

static int start_server(void **state)
{
	const char *options[] = { "listening_ports", "127.0.0.1:0", "num_threads", "1", NULL };
	struct mg_server_port bound;

	mg_init_library(0);
	*state = mg_start(&(struct mg_callbacks){ .begin_request = send_answer }, NULL, options);
	assert_int_equal(mg_get_server_ports(*state, 1, &bound), 1);
	url = xasprintf("http://127.0.0.1:%d", bound.port);
	return 0;
}

static int stop_server(void **state)
{
	mg_stop(*state);
	mg_exit_library();
	return 0;
}

static void the_exit_status_follows_the_summary(void **state)
{
	static const struct {
		const char *answer;
		int status;
		const char *out, *err;
	} cases[] = {
		{ "{\"state\":\"done\",\"seconds\":3725.5,\"bugs\":[]}", 0, "done after 1h2m5s", "" },
		{ "{\"state\":\"done\",\"bugs\":[{\"title\":\"old\",\"new\":false}]}", 0, "old\n", "" },
		{ "{\"state\":\"stopped\",\"bugs\":[{\"new\":false},{\"title\":\"a\\u001b\\n\",\"new\":true}]}", 1,
		  "a\\x1b\\x0a\n", "" },
		{ "{\"state\":\"done\",\"backoffs\":[{\"calls\":[\"a$b\",\"c\"],\"kernel\":\"k\",\"held\":7}]}", 0,
		  "Backed off from a$b, c on k (7 programs changed)", "" },
		{ "{\"state\":\"failed\",\"error\":\"no\\u001b power\",\"bugs\":[{\"new\":true}]}", 3, "failed",
		  "campaign night failed: no\\x1b power\n" },
		{ "{\"state\":\"interrupted\"}", 3, "interrupted", "campaign night interrupted" },
		{ "<html>", 3, "", "did not answer as labfuzz does" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		answer = cases[i].answer;
		struct outcome got = run_labfuzz(NULL, "campaign", "run", "night", "--url", url);

		assert_contains(got.out, cases[i].out);
		assert_contains(got.err, cases[i].err);
		assert_int_equal(got.status, cases[i].status);
	}
}

static void a_proxy_in_the_environment_is_not_used(void **state)
{
	unsigned port;
	SCOPED(closep) int fd = test_hold_port(&port);
	SCOPED(freep) char *proxy = xasprintf("http_proxy=http://127.0.0.1:%u", port);
	const char *const argv[] = { "env", proxy,  "no_proxy=", "NO_PROXY=", test_labfuzz_path(),
				     "bug", "list", "--url",	 url,	      NULL };

	answer = "{\"bugs\":[]}";
	assert_string_equal(test_run(NULL, argv).out, "No bugs on file.\n");
}

static void a_token_file_holds_one_word(void **state)
{
	const char *saved = test_write("saved", "\xef\xbb\xbftoken \r\n"),
		   *two = test_write("two", "token\r\nX: y\r\n");
	struct outcome refused = run_labfuzz(NULL, "bug", "list", "--url", url, "--token-file", two);

	answer = "{\"bugs\":[]}";
	assert_int_equal(run_labfuzz(NULL, "bug", "list", "--url", url, "--token-file", saved).status, 0);
	assert_int_equal(refused.status, 2);
	assert_contains(refused.err, "must hold one word");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_exit_status_follows_the_summary),
		cmocka_unit_test(a_proxy_in_the_environment_is_not_used),
		cmocka_unit_test(a_token_file_holds_one_word),
	};

	return cmocka_run_group_tests(tests, start_server, stop_server);
}
