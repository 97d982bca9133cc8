/* The queue of notices, against endpoints that are dead, hang or refuse. */
#include "daemon/store/life_rows.h"
#include "tests/daemon/notifying_lab.h"
#include "tests/support/http.h"

#include <signal.h>
#include <unistd.h>

#define HOOK "webhook.url = http://127.0.0.1:%u/\n"
#define MAIL "mail.to = a@example.org\nmail.from = lab@example.org\nmail.tls = none\nmail.server = 127.0.0.1:%u\n"
#define BACKLOG 300

static void put_bugs(struct store *store, int64_t first, int64_t last, int64_t run)
{
	struct error err;

	for (int64_t id = first; id <= last; id++) {
		SCOPED(freep) char *title = xasprintf("title-%d.", (int)id);

		stored_bug(store, id, run, title, "report\n");
	}
	assert_ok(store_flush(store, &err), &err);
}

static void assert_taken(const struct receiver *server, size_t count)
{
	json_auto_t *taken = receiver_taken(server, count);

	assert_int_equal(json_array_size(taken), count);
}

static size_t count_notices(void)
{
	struct error err;
	json_auto_t *queue = lab_notices(the.lab, &err);

	assert_ok(queue, &err);
	return json_array_size(json_at(queue, "notices"));
}

static void a_failing_endpoint_gets_the_same_message_later(void **state)
{
	struct receiver server = receiver_start("http");

	receiver_set_mode(&server, "503");
	the.files = empty_lab_new("retry");
	write_sections("[notify x]\n" HOOK "retry = 1s\n", server.port);
	put_bugs(open_lab(), 1, 2, 0);
	assert_tries_failed(1, 2, "HTTP status 503");
	receiver_set_mode(&server, "");
	await_state(2, "sent");
	close_lab();

	json_auto_t *refused = receiver_refused(&server, 2), *taken = receiver_taken(&server, 2);

	assert_int_equal(json_array_size(taken), 2);
	assert_true(json_equal(json_at(refused, "0.body"), json_at(refused, "1.body")));
	assert_true(json_equal(json_at(refused, "0.body"), json_at(taken, "0.body")));
	assert_string_not_equal(text_at(taken, "0.body.id"), text_at(taken, "1.body.id"));
	receiver_stop(&server);
}

static void one_refused_message_holds_no_other_back(void **state)
{
	struct receiver hook = receiver_start("http"), mail = receiver_start("smtp");
	struct error err;

	receiver_set_mode(&hook, "500 title-1.");
	receiver_set_mode(&mail, "554 title-1.");
	the.files = empty_lab_new("poison");
	write_sections("[notify hook]\n" HOOK "retry = 20m\n[notify mail]\n" MAIL "retry = 20m\n", hook.port,
		       mail.port);
	put_bugs(open_lab(), 1, 2, 0);
	assert_taken(&hook, 1);
	assert_taken(&mail, 1);
	assert_tries_failed(1, 1, "HTTP status 500");
	assert_tries_failed(2, 1, "554 looks like spam");

	/* Each reload has it tried at once, and each failure doubles its pause, up to an hour. */
	static const int64_t pauses[] = { 1200, 2400, 3600 };

	for (size_t i = 0; i < ARRAY_LEN(pauses); i++) {
		json_auto_t *notice = await_notice(1, "attempts", NULL, (json_int_t)i + 1);

		assert_in_range(field_integer(notice, "next_try"), field_integer(notice, "date") + pauses[i],
				clock_date() + pauses[i]);
		if (i + 1 < ARRAY_LEN(pauses))
			lab_reload(the.lab);
	}
	json_decref(lab_notice_drop(the.lab, 1, &err));
	receiver_set_mode(&hook, "");
	receiver_set_mode(&mail, "");
	lab_notices_drain(the.lab, &(struct interrupt){ 0 });
	await_state(1, "dropped");
	assert_taken(&hook, 1);
	assert_taken(&mail, 2);
	close_lab();
	receiver_stop(&hook);
	receiver_stop(&mail);
}

/* With timeouts of an hour, anything that waited for one of these endpoints would never end. */
static void hanging_endpoints_stall_nothing(void **state)
{
	static const char *const steps[] = { "hang RCPT", "hang DATA", "hang QUIT" };
	struct receiver good = receiver_start("http"), hook = receiver_start("http"), mails[ARRAY_LEN(steps)];
	SCOPED(buf_free) struct buf sections = { 0 };

	receiver_set_mode(&hook, "hang");
	for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
		mails[i] = receiver_start("smtp");
		receiver_set_mode(&mails[i], steps[i]);
		buf_printf(&sections, "[notify mail%zu]\n" MAIL "timeout = 1h\nexit-wait = 1s\n", i, mails[i].port);
	}
	the.files = empty_lab_new("hang");
	write_sections("%s[notify hook]\n" HOOK "timeout = 1h\nexit-wait = 1s\n[notify good]\n" HOOK,
		       buf_str(&sections), hook.port, good.port);
	struct store *store = open_lab();

	put_bugs(store, 1, 1, 0);
	json_decref(receiver_refused(&hook, 1));
	for (size_t i = 0; i < ARRAY_LEN(steps); i++)
		json_decref(receiver_refused(&mails[i], 1));
	put_bugs(store, 2, 2, 0);
	assert_taken(&good, 2);
	lab_reload(the.lab);
	lab_notices_drain(the.lab, &(struct interrupt){ 0 });
	close_lab();

	json_auto_t *queue = outcome_json(mock_lab_run(&the.files, NULL, "notify", "list", "--json"));

	assert_contains(text_at(queue, "notices.0.error"), "no reply before labfuzz stopped");
	assert_string_equal(text_at(queue, "notices.1.state"), "waiting");
	/* The server had taken that one before it hung. */
	assert_string_equal(text_at(queue, "notices.2.state"), "sent");
	assert_string_equal(text_at(queue, "notices.3.state"), "waiting");

	write_sections("[notify mail1]\n" MAIL "timeout = 1s\n[notify hook]\n" HOOK "timeout = 1s\n", mails[1].port,
		       hook.port);
	open_lab();
	assert_tries_failed(2, 2, "no full reply within the timeout of 1 s");
	assert_tries_failed(4, 2, "no full reply within the timeout of 1 s");
	close_lab();
	for (size_t i = 0; i < ARRAY_LEN(steps); i++)
		receiver_stop(&mails[i]);
	receiver_stop(&hook);
	receiver_stop(&good);
}

static void a_full_queue_survives_kills(void **state)
{
	struct receiver server = receiver_start("http");
	unsigned dead_port;
	SCOPED(closep) int held = test_hold_port(&dead_port);
	struct error err;

	/* As a process leaves it that is killed right after it has stored its results. */
	the.files = empty_lab_new("kill");
	struct store *store = store_open(the.files.state_dir, &err);

	assert_ok(store, &err);
	put_bugs(store, 1, BACKLOG, 1);
	stored_run_put(store, stored_run_new(1, "done"));
	assert_ok(store_close(store, &err), &err);

	write_sections("[notify x]\n" HOOK, dead_port);
	mock_lab_start(&the.files);
	await_text(the.files.daemon.err_path, "notify x: notice 1 stays queued: http://127.0.0.1:");
	assert_contains(mock_lab_run(&the.files, NULL, "notify", "list").out, "; next try at ");
	background_finish(&the.files.daemon, SIGKILL);

	write_sections("[notify x]\n" HOOK "timeout = 1h\n", server.port);
	receiver_set_mode(&server, "hang title-100.");
	mock_lab_start(&the.files);

	json_auto_t *cut_short = receiver_refused(&server, 1);

	background_finish(&the.files.daemon, SIGKILL);
	receiver_set_mode(&server, "");
	open_lab();
	await_state(BACKLOG + 1, "sent");
	close_lab();

	json_auto_t *taken = receiver_taken(&server, BACKLOG + 1);

	assert_int_equal(json_array_size(taken), BACKLOG + 1);
	for (size_t i = 0; i < BACKLOG; i++)
		assert_true(number_at(json_array_get(taken, i), "body.bug.id") == i + 1);
	assert_string_equal(text_at(json_array_get(taken, BACKLOG), "body.event"), "summary");
	assert_string_equal(text_at(taken, "99.body.id"), text_at(cut_short, "0.body.id"));
	receiver_stop(&server);
}

static void put_search(struct store *store, int64_t bug, const char *text)
{
	json_auto_t *repro = json_object();

	stored_run_set(repro, text);
	store_put_repro(store, bug, repro);
}

static void a_bug_waits_a_while_for_its_reproducer(void **state)
{
	struct receiver server = receiver_start("http"), hasty = receiver_start("http");

	the.files = empty_lab_new("hold");
	write_sections("[notify x]\n" HOOK "reproducer-wait = 1h\n[notify hasty]\n" HOOK "reproducer-wait = 2s\n",
		       server.port, hasty.port);
	struct store *store = open_lab();

	stored_run_put(store, stored_run_new(1, "running"));
	for (int64_t bug = 1; bug <= 2; bug++) {
		stored_bug(store, bug, 1, bug == 1 ? "first" : "second", "");
		put_search(store, bug, "{'state': 'running'}");
	}
	assert_taken(&hasty, 2);
	await_state(1, "held");
	put_search(store, 2, "{'state': 'done', 'reproducer': {'kind': 'program', 'program': 'getpid()'}}");
	await_state(3, "sent");
	await_state(1, "held");
	stored_run_put(store, stored_run_new(1, "stopped"));

	json_auto_t *taken = receiver_taken(&server, 3);

	assert_string_equal(text_at(taken, "0.body.bug.repro.reproducer.program"), "getpid()");
	assert_string_equal(text_at(taken, "1.body.bug.title"), "first");
	assert_string_equal(text_at(taken, "2.body.campaign.state"), "stopped");
	close_lab();
	receiver_stop(&server);
	receiver_stop(&hasty);
}

static void a_bug_that_is_marked_invalid_meanwhile_is_not_announced(void **state)
{
	struct receiver server = receiver_start("http");

	the.files = empty_lab_new("invalid");
	write_sections("[notify x]\n" HOOK, server.port);
	struct store *store = open_lab();
	json_auto_t *life = json_object();

	stored_run_put(store, stored_run_new(1, "running"));
	stored_bug(store, 1, 1, "a mistake", "");
	put_search(store, 1, "{'state': 'running'}");
	await_state(1, "held");
	store_put_life(store, &(struct life_row){ .bug = 1, .state = "invalid", .life = life }, NULL, 0);
	await_state(1, "dropped");
	close_lab();
	assert_taken(&server, 0);
	receiver_stop(&server);
}

static void sections_choose_their_news_and_follow_a_reload(void **state)
{
	struct receiver server = receiver_start("http"), stuck = receiver_start("http");
	json_t *day = stored_run_new(3, "failed");

	the.files = empty_lab_new("filters");
	write_sections("%s", "");
	struct store *store = open_lab();

	put_bugs(store, 1, 1, 1);
	stored_run_put(store, stored_run_new(1, "done"));
	receiver_set_mode(&stuck, "hang");
	write_sections("[notify x]\n" HOOK "timeout = 1h\ncampaigns = day\nevents = summary\n", stuck.port);
	lab_reload(the.lab);

	stored_run_put(store, stored_run_new(2, "done"));
	stored_run_set(day, "{'name': 'day'}");
	stored_run_put(store, day);
	put_bugs(store, 2, 2, 3);
	json_decref(receiver_refused(&stuck, 1));
	write_sections("%s", "");
	lab_reload(the.lab);
	assert_tries_failed(1, 1, "cut short by a reload");
	write_sections("[notify x]\n" HOOK, server.port);
	lab_reload(the.lab);
	lab_notices_drain(the.lab, &(struct interrupt){ 0 });

	json_auto_t *taken = receiver_taken(&server, 1);

	assert_int_equal(count_notices(), 1);
	assert_true(number_at(taken, "0.body.campaign.id") == 3);
	close_lab();
	receiver_stop(&server);
	receiver_stop(&stuck);
}

static void cron_sends_its_summary_or_leaves_it_to_the_next_run(void **state)
{
	struct receiver server = receiver_start("smtp");

	the.files = empty_lab_new("cron");
	write_sections("[notify x]\n" MAIL "timeout = 1h\nexit-wait = 2s\n", server.port);
	receiver_set_mode(&server, "hang RCPT");

	struct outcome first = mock_lab_run(&the.files, NULL, "campaign", "run", "night", "--duration", "1s");

	assert_contains(first.err, "1 notice was not sent");
	assert_taken(&server, 0);
	receiver_set_mode(&server, "");
	write_sections("[notify x]\n" MAIL "exit-wait = 1h\n", server.port);
	assert_int_equal(mock_lab_run(&the.files, NULL, "campaign", "run", "night", "--duration", "1s").status,
			 first.status);

	json_auto_t *taken = receiver_taken(&server, 0);

	assert_string_equal(text_at(taken, "0.headers.Subject"), "[labfuzz] Campaign night (run 1) failed");
	assert_string_equal(text_at(taken, "1.headers.Subject"), "[labfuzz] Campaign night (run 2) failed");
	assert_contains(text_at(taken, "1.body"), "Error: ");
	receiver_stop(&server);
}

static void check_commands(void)
{
	static const struct {
		const char *verb, *operand, *words;
		int status;
	} cases[] = {
		{ "test", "team", "team took the test message ", 0 },
		{ "list", "--", "Test message from ", 0 },
		{ "drop", "1", "Notice 1 had already ended as sent", 0 },
		{ "test", "taem", "the nearest is 'team'", 2 },
		{ "test", "a/\xff", "there is no [notify a/\\xff]", 2 },
		{ "drop", "99", "there is no notice 99", 2 },
		{ "drop", "../x", "is not a notice's number", 2 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome run = run_labfuzz(NULL, "notify", cases[i].verb, "-c", the.files.conf, cases[i].operand);

		assert_contains(cases[i].status ? run.err : run.out, cases[i].words);
		assert_int_equal(run.status, cases[i].status);
	}
}

static void the_commands_work_with_and_without_a_daemon(void **state)
{
	struct receiver server = receiver_start("http");

	the.files = empty_lab_new("commands");
	write_sections("[notify team]\n" HOOK, server.port);
	assert_string_equal(mock_lab_run(&the.files, NULL, "notify", "list").out, "No notices.\n");
	check_commands();
	mock_lab_start(&the.files);
	check_commands();
	mock_lab_stop(&the.files);
	assert_taken(&server, 2);
	receiver_stop(&server);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failing_endpoint_gets_the_same_message_later),
		cmocka_unit_test(one_refused_message_holds_no_other_back),
		cmocka_unit_test(hanging_endpoints_stall_nothing),
		cmocka_unit_test(a_full_queue_survives_kills),
		cmocka_unit_test(a_bug_waits_a_while_for_its_reproducer),
		cmocka_unit_test(a_bug_that_is_marked_invalid_meanwhile_is_not_announced),
		cmocka_unit_test(sections_choose_their_news_and_follow_a_reload),
		cmocka_unit_test(cron_sends_its_summary_or_leaves_it_to_the_next_run),
		cmocka_unit_test(the_commands_work_with_and_without_a_daemon),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
