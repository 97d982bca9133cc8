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

#define WITH_BUG(state, bug) "{\"state\":\"" state "\",\"bugs\":[{" bug "}]}"

static void fail_on_chooses_the_bugs_that_count(void **state)
{
	static const char *const answers[] = {
		WITH_BUG("done", "\"status\":\"new\",\"new\":true"),
		WITH_BUG("done", "\"status\":\"returned\""),
		WITH_BUG("done", "\"status\":\"known\""),
		"{\"state\":\"done\",\"bugs\":[],\"fixed_bugs\":[{}]}",
		WITH_BUG("failed", "\"status\":\"returned\""),
	};
	static const struct {
		const char *option;
		int statuses[ARRAY_LEN(answers)];
	} cases[] = {
		{ "--json", { 1, 1, 0, 0, 3 } },
		{ "--fail-on=new", { 1, 0, 0, 0, 3 } },
		{ "--fail-on=regression", { 0, 1, 0, 0, 3 } },
		{ "--fail-on=regression,new", { 1, 1, 0, 0, 3 } },
		{ "--fail-on=any", { 1, 1, 1, 0, 3 } },
		{ "--fail-on=none", { 0, 0, 0, 0, 3 } },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		for (size_t j = 0; j < ARRAY_LEN(answers); j++) {
			answer = answers[j];
			int status =
				run_labfuzz(NULL, "campaign", "run", "night", cases[i].option, "--url", url).status;

			if (status != cases[i].statuses[j])
				test_fail("%s on %s: exit status %d", cases[i].option, answers[j], status);
		}
	}
}

static void a_quiet_run_prints_only_bad_news(void **state)
{
	answer = WITH_BUG("done", "\"status\":\"known\",\"title\":\"old\"");
	struct outcome good = run_labfuzz(NULL, "campaign", "run", "night", "--quiet", "--url", url);
	struct outcome bad = run_labfuzz(NULL, "campaign", "run", "night", "--quiet", "--fail-on=any", "--url", url);

	assert_string_equal(good.out, "");
	assert_string_equal(good.err, "");
	assert_contains(bad.out, "old\n");
}

static void the_text_tells_the_whole_night(void **state)
{
	answer = "{\"state\":\"failed\",\"coverage\":90,\"coverage_change\":-10,\"previous\":{\"id\":4},"
		 "\"kernels\":[{\"name\":\"k\",\"fell_back\":true,\"build\":{\"id\":2,\"parts\":"
		 "[{\"component\":\"m\",\"commit\":\"0123456789abcdef\",\"title\":\"{id} \\u001b\"}]},"
		 "\"failure\":{\"stage\":\"compile\",\"error\":\"no\",\"log\":\"/l\",\"log_tail\":\"a\\nb\\n\"}}],"
		 "\"boards\":[{\"time\":{\"fuzzing\":9,\"booting\":61,\"held\":0.2,\"lent\":5}}],"
		 "\"fixed_bugs\":[{\"id\":1,\"kernel\":\"k\",\"title\":\"one\"}],"
		 "\"quiet_bugs\":[{\"id\":2,\"kernel\":\"k\",\"title\":\"two\"}]}";
	const char *out = run_labfuzz(NULL, "campaign", "run", "night", "--url", url).out;

	assert_contains(out, "90 kernel PCs, -10 against run 4");
	assert_contains(out, "Kernel k: fell back to build 2\n  m: 0123456789ab {id} \\x1b\n");
	assert_contains(out, "failed (compile): no\n  Its log is /l\n    a\n    b\n");
	assert_contains(out, "  booting 1m1s, lent 5s\n");
	assert_contains(out, "Fixed in k: bug 1: one\n");
	assert_contains(out, "Stopped reproducing in k: bug 2: two\n");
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
		cmocka_unit_test(fail_on_chooses_the_bugs_that_count),
		cmocka_unit_test(a_quiet_run_prints_only_bad_news),
		cmocka_unit_test(the_text_tells_the_whole_night),
		cmocka_unit_test(a_proxy_in_the_environment_is_not_used),
		cmocka_unit_test(a_token_file_holds_one_word),
	};

	return cmocka_run_group_tests(tests, start_server, stop_server);
}
