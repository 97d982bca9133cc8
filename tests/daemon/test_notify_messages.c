/* What arrives at real mail and webhook servers. */
#include "daemon/store/life_rows.h"
#include "tests/daemon/notifying_lab.h"
#include "tests/support/broken_kernel.h"

#include <signal.h>

#define MAIL "[notify team]\nmail.to = a@example.org, b@example.org\nmail.from = lab@example.org\n"
#define LONG_BYTES 6000

#define REPRO_C "int main(void)\n{\n\treturn 0; \n}\n"

static const char *long_line(void)
{
	static char line[LONG_BYTES + 1];

	for (size_t i = 0; i < LONG_BYTES; i += 3)
		memcpy(line + i, "\xe2\x82\xac", 4);
	return line;
}

static void put_reproducer(struct store *store, int64_t bug)
{
	json_auto_t *repro = json_pack("{s:s, s:{s:s, s:s, s:s}}", "state", "done", "reproducer", "kind", "c", "c",
				       REPRO_C, "program", ".\ngetpid()\n");

	store_put_repro(store, bug, repro);
}

/* Three messages: a hostile bug with a reproducer, a bug with a long title, and the summary. */
static void run_a_night(struct store *store)
{
	SCOPED(freep) char *report = xasprintf("first\n.\n..\nFrom here \n%s\n\033]0;x\a=41\n.", long_line());
	json_t *run = stored_run_new(1, "done");

	stored_run_put(store, stored_run_new(1, "running"));
	stored_bug(store, 1, 1, HOSTILE_TEXT, report);
	put_reproducer(store, 1);
	stored_bug(store, 2, 1, long_line(), "");
	stored_run_add_bug(run, 1, HOSTILE_TEXT, "new");
	stored_run_add_bug(run, 2, "an old one", "known");
	stored_run_set(run, "{'fixed_bugs': [{'id': 9, 'title': 'mended', 'kernel': 'k'}]}");
	stored_run_put(store, run);
}

static void check_bug_mail(const json_t *mail)
{
	SCOPED(freep) char *report = xasprintf("\nfirst\n.\n..\nFrom here \n%s\n\\x1b]0;x\\x07=41\n.", long_line());
	json_auto_t *notice = await_notice(1, "state", "sent", 0);
	SCOPED(freep) char *id = xasprintf("<%s@example.org>", text_at(notice, "message_id"));

	assert_string_equal(text_at(mail, "headers.Subject"), "[labfuzz] New bug 1: " HOSTILE_LINE);
	assert_string_equal(text_at(mail, "headers.Message-ID"), id);
	assert_true(number_at(mail, "date") == number_at(notice, "date"));
	assert_contains(text_at(mail, "body"), "crashed on board " HOSTILE_LINE " in campaign night (run 1).\n");
	assert_contains(text_at(mail, "body"), report);
	assert_string_equal(text_at(mail, "files.0.name"), "repro.c");
	assert_string_equal(text_at(mail, "files.0.text"), REPRO_C);
	assert_string_equal(text_at(mail, "files.1.text"), ".\ngetpid()\n");
}

static void check_summary_mail(const json_t *mail)
{
	const char *body = text_at(mail, "body");

	assert_string_equal(text_at(mail, "headers.Subject"),
			    "[labfuzz] Campaign night (run 1) done: 1 new, 1 fixed, 1 known");
	assert_contains(body, "5000 programs in 1h. The corpus of 40 reaches 900 kernel PCs (-12 since run 7).\n");
	assert_contains(body, "\nNew:\n- bug 1: " HOSTILE_LINE " (crashes: 1)\n\nFixed:\n- bug 9: mended\n");
	assert_contains(body, "k: commit " STORED_COMMIT " of branch " HOSTILE_LINE "\n");
	assert_contains(body,
			"Board " HOSTILE_LINE ": programs 5000, boots 2, crashes 1\n  fuzzing: 59m\n  booting: 1m\n");
}

static void mail_arrives_and_hostile_text_stays_text(void **state)
{
	struct receiver server = receiver_start("smtp");
	const json_t *mail;
	size_t i;

	the.files = empty_lab_new("mail");
	write_sections(MAIL "mail.server = 127.0.0.1:%u\nmail.tls = none\n", server.port);
	run_a_night(open_lab());

	json_auto_t *taken = receiver_taken(&server, 3);

	json_array_foreach(taken, i, mail) {
		assert_true(field_is_true(mail, "well_formed"));
		assert_string_equal(
			text_at(mail, "header_names"),
			"auto-submitted content-type date from message-id mime-version subject to x-labfuzz-event");
		assert_string_equal(text_at(mail, "from"), "lab@example.org");
		assert_string_equal(text_at(mail, "headers.To"), "a@example.org, b@example.org");
		assert_int_equal(json_array_size(json_at(mail, "to")), 2);
	}
	check_bug_mail(json_at(taken, "0"));
	assert_contains(text_at(taken, "1.headers.Subject"), "New bug 2: \xe2\x82\xac\xe2\x82\xac");
	assert_contains(text_at(taken, "1.headers.Subject"), "\xe2\x82\xac...");
	assert_contains(text_at(taken, "1.body"), "There is no reproducer yet.");
	check_summary_mail(json_at(taken, "2"));
	close_lab();
	receiver_stop(&server);
}

/* cause is NULL where the test message must arrive. */
static void assert_test_gives(const char *cause)
{
	struct error err;

	open_lab();

	json_auto_t *queued = lab_notice_test(the.lab, "team", &err);

	assert_ok(queued, &err);

	json_auto_t *notice = await_notice(field_integer(queued, "id"), "attempts", NULL, 1);

	close_lab();
	assert_contains(field_text(notice, "error"), cause ? cause : "");
	assert_string_equal(text_at(notice, "state"), cause ? "failed" : "sent");
	assert_null(strstr(mock_lab_run(&the.files, NULL, "check").out, "s3cret"));
	assert_null(strstr(mock_lab_run(&the.files, NULL, "notify", "list", "--json").out, "s3cret"));
}

#define LOGIN MAIL "mail.server = 127.0.0.1:%u\nmail.tls = %s\nmail.user = lab\nmail.password-file = %s\n"

static void mail_logs_in_only_over_verified_tls(void **state)
{
	const char *right = test_write("right", "\xef\xbb\xbf" RECEIVER_SECRET "\r\n");
	const char *wrong = test_write("wrong", "s3cret\n");
	static const char *const kinds[] = { "starttls", "smtps" };

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		struct receiver server = receiver_start(kinds[i]);

		the.files = empty_lab_new(kinds[i]);
		write_sections(LOGIN, server.port, kinds[i], right);
		assert_test_gives("check ca-file");
		write_sections(LOGIN "ca-file = %s\n", server.port, kinds[i], wrong, server.certificate);
		assert_test_gives("the login was refused");
		write_sections(LOGIN "ca-file = %s\n", server.port, kinds[i], right, server.certificate);
		assert_test_gives(NULL);

		json_auto_t *taken = receiver_taken(&server, 1);

		assert_int_equal(json_array_size(taken), 1);
		assert_true(json_is_true(json_at(taken, "0.encrypted")) && json_is_true(json_at(taken, "0.logged_in")));
		receiver_stop(&server);
	}
	struct receiver plain = receiver_start("smtp");

	write_sections(LOGIN, plain.port, "starttls", right);
	assert_test_gives("does not do STARTTLS");
	write_sections(LOGIN, plain.port, "starttls", "gone");
	assert_test_gives("mail.password-file: ");
	write_sections(MAIL "mail.server = 127.0.0.1:%u\nmail.tls = none\n", plain.port);
	receiver_set_mode(&plain, "550 b@example.org");
	assert_test_gives("the server answered: 550 no \\xff\\x1b[2J such user");
	receiver_stop(&plain);
}

/* Outside its code spans a chat text has only our own words, and inside them nothing that Slack reads. */
static void check_chat_text(const char *text)
{
	bool in_code = false;

	for (const char *at = text; *at; at++) {
		in_code ^= *at == '`';
		if (strchr(in_code ? "\n<>&@" : "<>&@*_[]$\"", *at))
			test_fail("'%c' is loose in:\n%s", *at, text);
	}
	assert_false(in_code);
	assert_null(strstr(text, "://"));
}

static void webhooks_arrive_signed_and_hostile_text_stays_text(void **state)
{
	struct receiver server = receiver_start("https");
	SCOPED(freep) char *url = xasprintf("https://127.0.0.1:%u/hooks/s3cret\r\n", server.port);
	const json_t *post;
	size_t i;

	the.files = empty_lab_new("hooks");
	write_sections("[notify team]\nwebhook.url-file = %s\nwebhook.secret-file = %s\nwebhook.token-file = %s\n"
		       "ca-file = %s\n",
		       test_write("url", url), test_write("key", RECEIVER_SECRET),
		       test_write("token", "s3cret-token\n"), server.certificate);
	struct store *store = open_lab();

	run_a_night(store);
	json_decref(receiver_taken(&server, 3));
	store_put_event(store, &(struct event_row){ .bug = 1, .event = EVENT_FIXED, .text = "" });
	store_put_event(store, &(struct event_row){ .bug = 1, .event = EVENT_REGRESSION, .text = "" });

	json_auto_t *taken = receiver_taken(&server, 4);

	json_array_foreach(taken, i, post) {
		assert_string_equal(text_at(post, "path"), "/hooks/s3cret");
		assert_string_equal(text_at(post, "headers.Content-Type"), "application/json");
		assert_string_equal(text_at(post, "headers.Authorization"), "Bearer s3cret-token");
		assert_string_equal(text_at(post, "headers.X-Labfuzz-Signature"), text_at(post, "signature"));
		assert_string_equal(text_at(post, "headers.X-Labfuzz-Id"), text_at(post, "body.id"));
		assert_string_equal(text_at(post, "headers.X-Labfuzz-Event"), text_at(post, "body.event"));
		check_chat_text(text_at(post, "body.text"));
	}
	assert_string_equal(text_at(taken, "0.body.event"), "new-bug");
	assert_string_equal(text_at(taken, "0.body.bug.title"), HOSTILE_TEXT);
	assert_string_equal(text_at(taken, "0.body.bug.repro.reproducer.c"), REPRO_C);
	assert_contains(text_at(taken, "0.body.text"), "New bug 1: `\"q\" 'q' \\x3cb\\x3e");
	assert_string_equal(text_at(taken, "1.body.bug.title"), long_line());
	assert_string_equal(text_at(taken, "2.body.campaign.boards.0.name"), HOSTILE_TEXT);
	assert_contains(text_at(taken, "2.body.text"), "Fixed:\n- bug 9: `mended`\n");
	assert_string_equal(text_at(taken, "3.body.event"), "regression");
	assert_true(json_is_null(json_at(taken, "3.body.campaign")));
	close_lab();

	receiver_set_mode(&server, "403");
	assert_test_gives("HTTP status 403");
	receiver_stop(&server);

	struct outcome test = mock_lab_run(&the.files, NULL, "notify", "test", "team");

	assert_contains(test.err, "labfuzz: notify team: https://127.0.0.1:");
	assert_null(strstr(test.err, "s3cret"));
	assert_int_equal(test.status, 3);
}

static void a_broken_build_is_reported_with_its_log(void **state)
{
	struct receiver mail = receiver_start("smtp"), hook = receiver_start("http");

	the.files = empty_lab_new("unbuilt");
	write_sections("%s" MAIL "mail.server = 127.0.0.1:%u\nmail.tls = none\nexit-wait = 1h\n"
		       "[notify hook]\nwebhook.url = http://127.0.0.1:%u/\n",
		       broken_kernel_sections(), mail.port, hook.port);
	assert_int_equal(mock_lab_run(&the.files, NULL, "campaign", "run", "broken").status, 3);

	json_auto_t *mails = receiver_taken(&mail, 1), *posts = receiver_taken(&hook, 1);

	assert_true(json_is_true(json_at(mails, "0.well_formed")));
	assert_contains(text_at(mails, "0.body"), " of branch " BROKEN_BRANCH " (Break it)\n");
	assert_contains(text_at(mails, "0.body"), "\n    " BROKEN_ERROR "\n    .\n");
	assert_contains(text_at(posts, "0.body.campaign.error"), BROKEN_ERROR);
	assert_contains(text_at(posts, "0.body.text"), "x.c:1: error: ");
	check_chat_text(text_at(posts, "0.body.text"));
	receiver_stop(&mail);
	receiver_stop(&hook);
}

static void a_webhook_goes_only_where_it_is_told(void **state)
{
	struct receiver server = receiver_start("http");

	the.files = empty_lab_new("routes");
	write_sections("[notify team]\nwebhook.url-file = %s\n", test_write("file-url", "file:///s3cret\n"));
	assert_test_gives("webhook.url-file: the URL must start with http:// or https://");

	write_sections("[notify team]\nwebhook.url = http://127.0.0.1:%u/first\n", server.port);
	receiver_set_mode(&server, "307 Test message");
	assert_test_gives("redirects are not followed");

	json_auto_t *refused = receiver_refused(&server, 1);
	SCOPED(freep) char *itself = xasprintf("127.0.0.1:%u", server.port);

	assert_int_equal(json_array_size(refused), 1);
	receiver_set_mode(&server, "");

	/* A request to a proxy names the whole URL. */
	setenv("http_proxy", itself, 1);
	assert_test_gives(NULL);
	unsetenv("http_proxy");
	write_sections("[notify team]\nwebhook.url = http://%s/second\nwebhook.proxy = %s\n", itself, itself);
	assert_test_gives(NULL);

	json_auto_t *taken = receiver_taken(&server, 2);

	assert_string_equal(text_at(taken, "0.path"), "/first");
	assert_contains(text_at(taken, "1.path"), "http://127.0.0.1:");
	receiver_stop(&server);
}

static void mistakes_in_a_section_are_named(void **state)
{
	static const struct {
		const char *keys, *problem;
	} cases[] = {
		{ "", "needs one of mail.to, webhook.url and webhook.url-file" },
		{ "webhook.url = http://h/\nwebhook.url-file = f", "needs one of" },
		{ "webhook.url = http://h/\nmail.to = a@b", "give each a section" },
		{ "webhook.url = ftp://h/", "must start with http:// or https://" },
		{ "webhook.url = https://u:s3cret@h/", "set webhook.url-file" },
		{ "webhook.url = https://h/hook?token=s3cret", "set webhook.url-file" },
		{ "webhook.url = https://h/services/T0/B0/s3cretXXXXXXXXXXXXXXXXXX", "set webhook.url-file" },
		{ "webhook.url = http://h/\nwebhook.proxy = u:s3cret@p", "HOST or HOST:PORT" },
		{ "webhook.url = http://h/\nevents = bugs", "'bugs' is none of new-bug, regression and summary" },
		{ "webhook.url = http://h/\ncampaigns = nigth", "the nearest is 'night'" },
		{ "mail.to = a@b\nmail.from = c@d", "needs the key 'mail.server'" },
		{ "mail.from = c@d\nmail.server = h", "mail.to must name at least one address" },
		{ "mail.to = Team <a@b>\nmail.from = c@d\nmail.server = h", "'<a@b>' is not a plain address" },
		{ "mail.to = a@b\nmail.from = c@d\nmail.server = smtp://h", "HOST or HOST:PORT" },
		{ "mail.to = a@b\nmail.from = c@d\nmail.server = h:99999", "mail.server: it is not valid" },
		{ "mail.to = a@b\nmail.from = c@d\nmail.server = h\nmail.user = u", "need each other" },
		{ "mail.to = a@b\nmail.from = c@d\nmail.server = h\nmail.password = s3cret", "'mail.password-file'" },
		{ "mail.to = a@b\nmail.from = c@d\nmail.server = h\nmail.user = u\nmail.password-file = f\nmail.tls = none",
		  "in the clear" },
	};

	the.files = empty_lab_new("mistakes");
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf problems = { 0 };

		write_sections("[notify team]\n%s\n", cases[i].keys);
		assert_null(config_load(the.files.conf, &problems));
		assert_contains(buf_str(&problems), cases[i].problem);
		assert_null(strstr(buf_str(&problems), "s3cret"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mail_arrives_and_hostile_text_stays_text),
		cmocka_unit_test(mail_logs_in_only_over_verified_tls),
		cmocka_unit_test(webhooks_arrive_signed_and_hostile_text_stays_text),
		cmocka_unit_test(a_broken_build_is_reported_with_its_log),
		cmocka_unit_test(a_webhook_goes_only_where_it_is_told),
		cmocka_unit_test(mistakes_in_a_section_are_named),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
