/* The dashboard in Chromium, on labs with a made-up past and boards that never boot. */
#include "tests/support/browser.h"
#include "tests/support/crowd.h"
#include "tests/support/http.h"
#include "tests/support/quiet_lab.h"
#include "tests/support/stored.h"
#include "tests/support/stored_run.h"

#include <signal.h>
#include <unistd.h>

#define MARKUP "<img src=x onerror=alert(1)><a href=//elsewhere.example>"

static const struct crowd crowd = { .boards = 30, .bugs = 120, .crashes = 900, .runs = 6 };
static struct mock_lab lab;

static int start(void **state)
{
	SCOPED(freep) char *sections = crowd_sections(&crowd);

	lab = empty_lab_new("lab");
	struct store *store = stored_open(lab.state_dir);

	crowd_fill(store, &crowd);
	store_put_broken(store, "b7", "power on: /dev/gpiochip0 line 17: Device or resource busy");
	stored_close(store);
	test_write("lab/state/kernels/logs/7.log",
		   "  CC      drivers/usb/core.o\ncore.c:7:1: error: expected declaration\n");
	mock_lab_write(&lab, sections);
	mock_lab_start(&lab);
	api_meet(lab.state_dir);
	assert_int_equal(api_get("status"), 200);
	return 0;
}

static int stop(void **state)
{
	mock_lab_stop(&lab);
	return 0;
}

static void play(void **state)
{
	browser_play("crowd", *state, lab.state_dir, NULL);
}

static void an_empty_lab_says_what_to_do_and_when_it_is_gone(void **state)
{
	struct mock_lab empty = empty_lab_new("empty");
	SCOPED(freep) char *pid = NULL;

	mock_lab_write(&empty, "@a\n[campaign night]\nkernels = k\nboards = a");
	mock_lab_start(&empty);
	pid = xasprintf("%d", process_id(empty.daemon.process));
	test_write("empty/state/test.pid", pid);
	browser_play("odd", "emptyStates", empty.state_dir, NULL);
	mock_lab_stop(&empty);
}

static void markup_and_escapes_do_nothing(void **state)
{
	struct mock_lab hostile = empty_lab_new("hostile");
	struct store *store = stored_open(hostile.state_dir);
	const struct bug_row bug = { 1, MARKUP HOSTILE_TEXT, "warning", 1, "{\"alt_titles\": [], \"frames\": []}" };
	const struct sample_row sample = { .number = 1,
					   .board = HOSTILE_TEXT,
					   .kernel = MARKUP,
					   .identity = "0",
					   .report = MARKUP HOSTILE_TEXT,
					   .log = MARKUP,
					   .details = quiet_lab_details };

	store_put_crash(store, &bug, &sample, 0);
	store_put_broken(store, "a", MARKUP HOSTILE_TEXT);
	stored_close(store);
	mock_lab_write(&hostile, "@a\n[board " MARKUP "]\ntemplate = mock");
	assert_int_equal(mock_lab_run(&hostile, NULL, "check").status, 2);
	mock_lab_write(&hostile, "@a");
	mock_lab_start(&hostile);

	browser_play("odd", "hostileText", hostile.state_dir, NULL);
	mock_lab_stop(&hostile);
}

static void without_a_stream_the_page_polls(void **state)
{
	struct mock_lab polled = mock_lab_new("polled");

	mock_lab_write(&polled, "@a");
	mock_lab_start(&polled);
	browser_play("odd", "pollingWithAConsole", polled.state_dir, NULL);
	mock_lab_stop(&polled);
}

/* The shipped file, with this test's ports and certificate. */
static struct background start_nginx(unsigned port)
{
	SCOPED(freep)
	char *script = xasprintf(
		"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab.example"
		" -keyout \"$0/key.pem\" -out \"$0/certificate.pem\" 2>/dev/null &&"
		" sed \"s|listen 443|listen 127.0.0.1:%u|; s|:8484/|:%u/|; s|/etc/ssl/lab.example|$0|\" contrib/nginx.conf >\"$0/site.conf\" &&"
		" PATH=$PATH:/usr/sbin exec nginx -p \"$0\" -c nginx.conf -e stderr",
		port, api.port);

	test_write("nginx/nginx.conf",
		   "daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}\n"
		   "http { access_log off; client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;"
		   " uwsgi_temp_path temp; scgi_temp_path temp; include site.conf; }\n");
	struct background nginx =
		background_start((const char *const[]){ "sh", "-c", script, test_path("nginx"), NULL });

	await_text(nginx.err_path, "nginx/1.");
	return nginx;
}

static void nginx_serves_it_with_tls_under_a_sub_path(void **state)
{
	struct mock_lab proxied = mock_lab_new("proxied");
	unsigned port;
	int held = test_hold_port(&port);
	SCOPED(freep) char *url = xasprintf("https://lab.example:%u/fuzz/", port);
	SCOPED(freep) char *sections = xasprintf("public-url = %s\n@a", url);

	mock_lab_write(&proxied, sections);
	mock_lab_start(&proxied);
	api_meet(proxied.state_dir);
	close(held);

	struct background nginx = start_nginx(port);

	browser_play("odd", "behindNginx", proxied.state_dir, url);
	assert_int_equal(background_finish(&nginx, SIGTERM).status, 0);
	mock_lab_stop(&proxied);
}

static void every_reply_was_as_documented(void **state)
{
	api_meet(lab.state_dir);
	api_assert_documented();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		BROWSER_SCENE("everyPage", play),
		BROWSER_SCENE("findingBugs", play),
		BROWSER_SCENE("updatesKeepThePlace", play),
		BROWSER_SCENE("actingByKeyboard", play),
		cmocka_unit_test(an_empty_lab_says_what_to_do_and_when_it_is_gone),
		cmocka_unit_test(markup_and_escapes_do_nothing),
		cmocka_unit_test(without_a_stream_the_page_polls),
		cmocka_unit_test(nginx_serves_it_with_tls_under_a_sub_path),
		cmocka_unit_test(every_reply_was_as_documented),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, start, stop);
}
