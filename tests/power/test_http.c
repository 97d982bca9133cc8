/* power = http, and what it shares with Redfish: credentials, TLS, redirects and limits. */
#include "base/file.h"
#include "base/process.h"
#include "tests/power/mock.h"
#include "tests/power/switch.h"
#include "tests/support/http.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>

#define PASSWORD "p&ss w\xc3\xb6rd"
#define BASIC "Basic YWRtaW46cCZzcyB3w7ZyZA=="
#define PATTERNS "power.on-pattern=\"ison\": *true\npower.off-pattern=\"ison\": *false\n"

static struct mock plug, elsewhere;
static atomic_bool relay;

static void redirect(const struct mock_request *request, int status, const char *origin, const char *path)
{
	SCOPED(freep) char *header = xasprintf("Location: %s%s\r\n", origin, path);

	mock_reply(request, status, header, "");
}

static void flood(const struct mock_request *request)
{
	static const char block[65536];

	mg_printf(request->connection, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n");
	while (mg_write(request->connection, block, sizeof(block)) > 0)
		;
}

static bool is_let_in(const struct mock_request *request)
{
	if (strcmp(request->path, "/basic") == 0)
		return strcmp(request->authorization, BASIC) == 0;
	if (strcmp(request->path, "/bearer") == 0)
		return strcmp(request->authorization, "Bearer " PASSWORD) == 0;
	if (strcmp(request->path, "/json") == 0)
		return strcmp(request->content_type, "application/json") == 0;
	return true;
}

static char digest_file[PATH_MAX];

static void play_plug(const struct mock_request *request)
{
	const char *path = request->path;

	if (strcmp(path, "/digest") == 0 &&
	    mg_check_digest_access_authentication(request->connection, "plug", digest_file) <= 0) {
		mg_send_digest_access_authentication_request(request->connection, "plug");
	} else if (!is_let_in(request)) {
		mock_reply(request, 401, "", request->authorization);
	} else if (strcmp(path, "/broken") == 0) {
		mock_reply(request, 503, "", "");
	} else if (strcmp(path, "/echo") == 0) {
		mock_reply(request, 200, "", request->query);
	} else if (strcmp(path, "/moved") == 0) {
		redirect(request, (int)strtol(request->query, NULL, 10), "", "/relay?on");
	} else if (strcmp(path, "/away") == 0) {
		redirect(request, 307, elsewhere.url, "/relay?on");
	} else if (strcmp(path, "/loop") == 0) {
		redirect(request, 302, plug.url, "/loop");
	} else if (strcmp(path, "/flood") == 0) {
		flood(request);
	} else {
		if (request->query[0])
			relay = strcmp(request->query, "on") == 0;
		mock_reply(request, 200, "", relay ? "{\"ison\": true}" : "{\"ison\": false}");
	}
}

static int start_servers(void **state)
{
	snprintf(digest_file, sizeof(digest_file), "%s", test_path("digests"));
	assert_true(mg_modify_passwords_file(digest_file, "plug", "admin", PASSWORD));
	mock_start(&plug, play_plug);
	mock_start(&elsewhere, play_plug);
	setenv("http_proxy", elsewhere.url, 1);
	setenv("ALL_PROXY", elsewhere.url, 1);
	setenv("no_proxy", "", 1);
	setenv("NO_PROXY", "", 1);
	return 0;
}

static int stop_servers(void **state)
{
	mock_stop(&plug);
	mock_stop(&elsewhere);
	return 0;
}

static struct conf_section *board(const char *on_path, const char *keys)
{
	mock_seen(&plug);
	return section_parse("power.on-url=%s%s\npower.off-url=%s/relay?off\npower.confirm-time=0s\n%s", plug.url,
			     on_path, plug.url, keys);
}

static struct conf_section *with_password(struct conf_section *conf, const char *saved)
{
	conf_set(conf, "power.password-file", test_write("password", saved), 1);
	return conf;
}

static struct conf_section *with_status(struct conf_section *conf, const char *path)
{
	SCOPED(freep) char *url = xasprintf("%s%s", plug.url, path);

	conf_set(conf, "power.status-url", url, 1);
	return conf;
}

static void a_plug_is_switched_and_read_without_a_proxy(void **state)
{
	SWITCH sw = switch_open("http", with_status(board("/relay?on", PATTERNS), "/relay"));

	switch_set(&sw, true);
	assert_true(relay);
	relay = false;
	assert_int_equal(switch_state(&sw), POWER_OFF);
	switch_set(&sw, false);
	switch_close(&sw);
	assert_string_equal(mock_seen(&plug), "GET /relay?on\nGET /relay\nGET /relay\nGET /relay?off\nGET /relay\n");
	assert_string_equal(mock_seen(&elsewhere), "");
}

static void requests_are_as_configured(void **state)
{
	static const struct {
		const char *path, *keys, *seen;
	} cases[] = {
		{ "/json", "power.method=put\npower.on-body={\"on\": true}\npower.content-type=application/json",
		  "PUT /json {\"on\": true}\n" },
		{ "/relay", "power.method=POST", "POST /relay\n" },
		{ "/moved?302", "power.done-pattern=true", "GET /moved?302\nGET /relay?on\n" },
		{ "/moved?303", "power.method=POST\npower.on-body=a=1\npower.done-pattern=true",
		  "POST /moved?303 a=1\nGET /relay?on\n" },
		{ "/moved?307", "power.method=POST\npower.on-body=a=1\npower.done-pattern=true",
		  "POST /moved?307 a=1\nPOST /relay?on a=1\n" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SWITCH sw = switch_open("http", board(cases[i].path, cases[i].keys));

		switch_set(&sw, true);
		assert_string_equal(mock_seen(&plug), cases[i].seen);
	}
}

static void a_failure_is_never_reported_as_done(void **state)
{
	static const struct {
		const char *path, *keys, *status_path, *error;
	} cases[] = {
		{ "/broken", "", NULL, "HTTP status 503" },
		{ "/basic", "", NULL, "HTTP status 401; check power.user" },
		{ "/moved?302", "power.method=POST", NULL, "HTTP status 302" },
		{ "/away", "", NULL, "refused a redirect to another" },
		{ "/moved?302", "", NULL, "perhaps to a login page" },
		{ "/loop", "power.done-pattern=true", NULL, "more than 4 redirects" },
		{ "/flood", "", NULL, "longer than 1M" },
		{ "/echo?busy", "power.done-pattern=^OK", NULL, "does not match power.done-pattern: busy" },
		{ "/relay?off", PATTERNS, "/relay", "still reads off" },
		{ "/relay?on", PATTERNS, "/echo?login", "matches neither" },
		{ "/relay?on", "power.on-pattern=on\npower.off-pattern=i", "/relay", "matches both" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct conf_section *conf = board(cases[i].path, cases[i].keys);
		SWITCH sw = switch_open("http", cases[i].status_path ? with_status(conf, cases[i].status_path) : conf);

		assert_contains(switch_set_error(&sw, true), cases[i].error);
		assert_int_equal(sw.err.kind, ERROR_LAB);
	}
	assert_string_equal(mock_seen(&elsewhere), "");
}

static void each_kind_of_credential_works(void **state)
{
	static const struct {
		const char *path, *keys;
	} cases[] = {
		{ "/basic", "power.user=admin" },
		{ "/digest", "power.user=admin\npower.auth=digest" },
		{ "/bearer", "power.auth=bearer" },
		{ "/echo?password={password}", "power.done-pattern=^password=p%26ss%20w%C3%B6rd$" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SWITCH sw = switch_open("http", with_password(board(cases[i].path, cases[i].keys), PASSWORD "\n"));

		switch_set(&sw, true);
		test_write("password", "hunter2\n");
		assert_null(strstr(switch_set_error(&sw, true), "hunter2"));
	}
}

static void a_password_file_may_come_from_any_editor(void **state)
{
	static const char *const saved[] = { PASSWORD, "\xef\xbb\xbf" PASSWORD "\r\n", "\n" PASSWORD " \n\n" };
	static const char utf16[] = "\xff\xfep\0&\0s\0s\0 \0w\0\xf6\0r\0d\0\r\0\n\0";
	SWITCH sw = switch_open("http", with_password(board("/basic", "power.user=admin"), "x"));

	for (size_t i = 0; i < ARRAY_LEN(saved); i++) {
		test_write("password", saved[i]);
		switch_set(&sw, true);
	}
	assert_ok(file_write(test_path("password"), utf16, sizeof(utf16) - 1, 0600, &sw.err), &sw.err);
	switch_set(&sw, true);

	test_write("password", "admin\n" PASSWORD "\n");
	assert_contains(switch_set_error(&sw, true), "holds more than one line");
	switch_close(&sw);
	sw = switch_try("http", with_password(board("/basic", "power.user=admin"), "\r\n"));
	assert_null(sw.power);
	assert_contains(sw.err.text, "password is empty");
}

static void a_silent_switch_times_out_or_is_interrupted(void **state)
{
	unsigned port;
	SCOPED(closep) int fd = test_hold_port(&port);
	SCOPED(freep) char *urls = xasprintf("power.on-url=http://127.0.0.1:%u/\npower.off-url=%s", port, plug.url);
	SWITCH patient = switch_open("http", section_parse("%s\npower.timeout=1h", urls));
	SWITCH hasty = switch_open("http", section_parse("%s\npower.timeout=100ms", urls));

	assert_contains(switch_set_error(&patient, true), "onnect");
	assert_int_equal(listen(fd, 4), 0);
	struct switching *job = switching_start(&patient, true);

	assert_int_equal(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE_MS), 1);
	switching_interrupt(job);
	assert_contains(switch_set_error(&hasty, true), "no full reply within power.timeout");
}

static void make_certificate(const char *name)
{
	struct outcome made =
		test_run(NULL, (const char *const[]){ "openssl", "req", "-x509", "-newkey", "ed25519", "-nodes",
						      "-subj", "/CN=switch", "-addext", "subjectAltName=IP:127.0.0.1",
						      "-keyout", test_path("key.pem"), "-out", test_path(name), NULL });

	assert_int_equal(made.status, 0);
}

/* Debian 12's civetweb cannot serve TLS. */
static struct process *start_tls_server(unsigned long *port)
{
	static const char mark[] = "ACCEPT 127.0.0.1:";
	const char *log = test_path("tls.log"), *found;
	SCOPED(closep) int fd = open(log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	const char *const argv[] = {
		"openssl", "s_server",		 "-www", "-accept", "127.0.0.1:0", "-cert", test_path("own.pem"),
		"-key",	   test_path("key.pem"), NULL
	};
	struct error err;
	struct process *server = process_start(argv, -1, fd, fd, &err);

	assert_ok(server, &err);
	await(strstr(test_read(log), mark));
	found = strstr(test_read(log), mark);
	*port = strtoul(found + strlen(mark), NULL, 10);
	return server;
}

static void tls_is_verified_unless_told_otherwise(void **state)
{
	static const struct {
		const char *host, *ca, *keys, *error;
	} cases[] = {
		{ "127.0.0.1", NULL, "", "check power.ca-file" },
		{ "127.0.0.1", "other.pem", "", "check power.ca-file" },
		{ "localhost", "own.pem", "", "'localhost'" },
		{ "127.0.0.1", "missing.pem", "", "missing.pem" },
		{ "127.0.0.1", "tls.log", "", "holds no certificate" },
		{ "127.0.0.1", "own.pem", "", NULL },
		{ "127.0.0.1", "windows.pem", "", NULL },
		{ "localhost", NULL, "power.verify-tls=no", NULL },
	};
	SCOPED(buf_free) struct buf windows = { 0 };
	unsigned long port;

	make_certificate("other.pem");
	make_certificate("own.pem");
	buf_puts(&windows, "\xef\xbb\xbf");
	for (const char *at = test_read(test_path("own.pem")); *at; at++)
		buf_printf(&windows, "%s%c", *at == '\n' ? "\r" : "", *at);
	test_write("windows.pem", buf_str(&windows));
	SCOPED(process_closep) struct process *server = start_tls_server(&port);

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct conf_section *conf = section_parse("power.on-url=https://%s:%lu/\npower.off-url=%s\n%s",
							  cases[i].host, port, plug.url, cases[i].keys);

		if (cases[i].ca)
			conf_set(conf, "power.ca-file", test_path(cases[i].ca), 1);
		SWITCH sw = switch_open("http", conf);

		if (cases[i].error)
			assert_contains(switch_set_error(&sw, true), cases[i].error);
		else
			switch_set(&sw, true);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plug_is_switched_and_read_without_a_proxy),
		cmocka_unit_test(requests_are_as_configured),
		cmocka_unit_test(a_failure_is_never_reported_as_done),
		cmocka_unit_test(each_kind_of_credential_works),
		cmocka_unit_test(a_password_file_may_come_from_any_editor),
		cmocka_unit_test(a_silent_switch_times_out_or_is_interrupted),
		cmocka_unit_test(tls_is_verified_unless_told_otherwise),
	};

	return cmocka_run_group_tests(tests, start_servers, stop_servers);
}
