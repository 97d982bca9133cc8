/* What labs share through a real server, and what they keep to themselves. */
#include "daemon/lab_state.h"
#include "daemon/store/life_rows.h"
#include "daemon/store/revision_rows.h"
#include "tests/support/hub_lab.h"
#include "tests/support/quiet_lab.h"
#include "tests/support/stored.h"

#include <signal.h>
#include <xxhash.h>

#define ARM_KERNEL "[kernel arm]\narch = arm64\nimage = Image\n"
#define REPRODUCER "# options: sandbox=namespace overlap=0 copies=1 rounds=1 linger_ms=0\ngetpid()\n"

static struct hub_server server;

static int start_server(void **state)
{
	server = hub_server_new();
	hub_server_start(&server, NULL);
	return 0;
}

static int stop_server(void **state)
{
	hub_server_stop(&server, SIGKILL);
	return 0;
}

static void reload(struct hub_lab *lab, const struct hub_server *hub, const char *keys)
{
	hub_lab_write(lab, hub, keys);
	assert_int_equal(kill(process_id(lab->daemon.process), SIGHUP), 0);
}

static size_t count_imports(const struct hub_lab *lab, const char *arch)
{
	json_auto_t *texts = hub_lab_imports(lab, arch);

	return json_array_size(texts);
}

static void two_labs_exchange_and_neither_echoes(void **state)
{
	struct hub_lab a = hub_lab_new("a", &server, NULL), b = hub_lab_new("b", &server, NULL);

	hub_lab_find(&a, 1, 600);
	hub_lab_find(&b, 1001, 30);
	hub_lab_start(&a);
	hub_lab_start(&b);
	hub_lab_await(&a, "received.programs", "30");
	hub_lab_await(&b, "received.programs", "600");
	hub_lab_await(&a, "behind", "{\"to_read\": 0, \"to_send\": 0}");
	hub_lab_await(&a, "state", "\"connected\"");
	hub_lab_stop(&b);
	hub_lab_expect(&a, 1001, 30);
	hub_lab_expect(&b, 1, 600);

	json_auto_t *before = hub_lab_status(&b);
	uint64_t messages = hub_server_count_messages(&server);

	/* Its boards have confirmed what it received, and found one program more. */
	hub_lab_find(&b, 1, 600);
	hub_lab_find(&b, 1031, 1);
	assert_int_equal(hub_lab_figure(&b, "behind.to_send"), 1);
	hub_lab_start(&b);
	hub_lab_await(&a, "received.programs", "31");
	hub_lab_stop_both(&a, &b);
	assert_int_equal(hub_server_count_messages(&server), messages + 1);
	hub_lab_expect(&a, 1001, 31);
	hub_lab_expect(&b, 1, 600);

	json_auto_t *after = hub_lab_status(&b);
	const char *shown = run_labfuzz(NULL, "hub", "status", "-c", b.conf).out;

	assert_string_equal(text_at(after, "id"), text_at(before, "id"));
	assert_contains(shown, "State:        stopped\n");
	assert_contains(shown, "Sent:         programs 31, reproducers 0\n");
	assert_contains(shown, "Received:     programs 600,");
}

static void a_lab_that_was_offline_catches_up_both_ways(void **state)
{
	struct hub_lab a = hub_lab_new("stays", &server, NULL), b = hub_lab_new("away", &server, NULL);

	hub_lab_find(&a, 1, 10);
	hub_lab_start(&a);
	hub_lab_start(&b);
	hub_lab_await(&b, "received.programs", "10");
	hub_lab_stop_both(&b, &a);
	hub_lab_find(&a, 11, 300);
	hub_lab_start(&a);
	hub_lab_await(&a, "sent.programs", "310");

	hub_server_stop(&server, SIGTERM);
	hub_lab_find(&b, 1001, 5);
	hub_lab_start(&b);
	hub_lab_await(&b, "last_error", "~nothing answers at that address");
	hub_lab_await(&a, "connected", "false");
	assert_int_equal(hub_lab_figure(&b, "behind.to_send"), 5);
	hub_server_start(&server, NULL);
	hub_lab_await(&b, "received.programs", "310");
	hub_lab_await(&a, "received.programs", "5");
	assert_contains(hub_lab_stop_both(&b, &a), "in touch with");
	hub_lab_expect(&a, 1001, 5);
	hub_lab_expect(&b, 1, 310);
	assert_int_equal(hub_lab_figure(&a, "refills") + hub_lab_figure(&b, "refills"), 0);
}

/* What a campaign from cron finds in its last moment. */
static void a_lab_that_closes_sends_what_it_has(void **state)
{
	struct hub_lab cron = hub_lab_new("cron", &server, "flush = 2m\n"), b = hub_lab_new("morning", &server, NULL);
	SCOPED(buf_free) struct buf problems = { 0 };
	SCOPED(config_freep) struct config *config = config_load(cron.conf, &problems);
	struct error err;
	struct lab *lab = lab_open(config, &err);

	assert_ok(lab, &err);
	hub_put_programs(lab->store, "k", "x86_64", 1, 700);
	assert_ok(lab_close(lab, &err), &err);
	assert_int_equal(hub_lab_figure(&cron, "sent.programs"), 700);
	hub_lab_start(&b);
	hub_lab_await(&b, "received.programs", "700");
	hub_lab_stop(&b);
	hub_lab_expect(&b, 1, 700);
}

static void a_program_that_follows_minimizing_is_sent(void **state)
{
	struct hub_lab a = hub_lab_new("minimized", &server, NULL);
	SCOPED(freep) char *last = xasprintf(HUB_LAB_PROGRAM, 3);

	hub_lab_find(&a, 1, 3);
	hub_lab_start(&a);
	hub_lab_await(&a, "sent.programs", "3");
	hub_lab_stop(&a);

	struct store *store = stored_open(a.state_dir);

	store_put_revisions(store, "k", &(struct revision){ .hash = XXH3_64bits(last, strlen(last)) }, 1);
	hub_put_programs(store, "k", "x86_64", 4, 1);
	stored_close(store);
	hub_lab_start(&a);
	hub_lab_await(&a, "sent.programs", "4");
	hub_lab_stop(&a);
}

static void reproducers_move_only_where_both_labs_ask(void **state)
{
	struct hub_lab a = hub_lab_new("finder", &server, NULL), b = hub_lab_new("taker", &server, NULL);

	hub_lab_find_reproducer(&a, 1, "WARNING in <b>\"x\"</b>\033[2J", REPRODUCER);
	hub_lab_find(&a, 1, 1);
	hub_lab_start(&a);
	hub_lab_start(&b);
	hub_lab_await(&b, "received.programs", "1");
	hub_lab_stop(&a);
	assert_int_equal(hub_server_count_messages(&server), 1);

	hub_lab_write(&a, &server, "reproducers = send\n");
	hub_lab_find(&a, 2, 1);
	hub_lab_start(&a);
	hub_lab_await(&b, "received.programs", "2");
	assert_int_equal(hub_lab_figure(&a, "sent.reproducers"), 1);
	assert_int_equal(hub_lab_figure(&b, "received.reproducers"), 0);
	hub_lab_stop(&a);

	reload(&b, &server, "reproducers = receive\n");
	hub_lab_await(&b, "reproducers.0.result", "\"waiting\"");

	const char *shown = run_labfuzz(NULL, "hub", "status", "-c", b.conf).out;
	json_auto_t *status = outcome_json(run_labfuzz(NULL, "status", "-c", b.conf, "--json"));

	assert_contains(shown, "WARNING in <b>\"x\"</b>\\x1b[2J");
	assert_contains(shown, "finder");
	assert_int_equal(number_at(status, "bugs"), 0);
	hub_lab_stop(&b);
	hub_lab_expect(&b, 1, 2);
	assert_int_equal(hub_server_count_messages(&server), 3);
}

static void closed_bugs_and_those_of_working_trees_stay_at_home(void **state)
{
	struct hub_lab a = hub_lab_new("careful", &server, "reproducers = send\n");
	json_auto_t *own = json_pack("{s:b}", "only_in_trees", false);
	json_auto_t *in_tree = json_pack("{s:b}", "only_in_trees", true);

	hub_lab_find_reproducer(&a, 1, "invalid", REPRODUCER "sync()\n");
	hub_lab_find_reproducer(&a, 2, "in a tree", REPRODUCER "gettid()\n");
	hub_lab_find_reproducer(&a, 3, "open", REPRODUCER);

	struct store *store = stored_open(a.state_dir);

	store_put_life(store, &(struct life_row){ 1, "invalid", 0, own }, NULL, 0);
	store_put_life(store, &(struct life_row){ 2, "open", 0, in_tree }, NULL, 0);
	stored_close(store);
	hub_lab_start(&a);
	hub_lab_await(&a, "behind.to_send", "0");
	hub_lab_stop(&a);
	assert_int_equal(hub_server_count_messages(&server), 1);
}

/* The quiet lab's board never boots, so the run fails, with the hub or without. */
static void a_campaign_without_a_daemon_shares(void **state)
{
	const struct hub_lab cron = { .conf = quiet_lab_write("nightly", 0), .state_dir = test_path("nightly/state") };
	SCOPED(freep)
	char *text = xasprintf("%s[hub]\nurl = nats://127.0.0.1:%u\nflush = 2m\n", test_read(cron.conf), server.port);

	test_write("nightly/lab.conf", text);
	hub_lab_find(&cron, 1, 40);
	assert_int_equal(run_labfuzz(NULL, "campaign", "run", "night", "--duration", "1s", "-c", cron.conf).status, 3);
	assert_int_equal(hub_lab_figure(&cron, "sent.programs"), 40);
	assert_int_equal(hub_server_count_messages(&server), 1);
}

static void only_the_listed_kernels_are_shared(void **state)
{
	struct hub_lab a = hub_lab_new("discreet", &server, "kernels = arm\nreproducers = both\n" ARM_KERNEL);
	struct hub_lab b = hub_lab_new("curious", &server, "reproducers = both\n");
	struct store *store = stored_open(a.state_dir);

	hub_put_programs(store, "k", "x86_64", 4, 7);
	hub_put_programs(store, "arm", "arm64", 1, 3);
	stored_close(store);
	hub_lab_find_reproducer(&a, 1, "under embargo", REPRODUCER);
	hub_lab_start(&a);
	hub_lab_start(&b);
	hub_lab_await(&b, "received.programs", "3");
	hub_lab_await(&a, "behind.to_send", "0");
	assert_int_equal(hub_server_count_messages(&server), 1);
	hub_lab_expect(&b, 1, 3);

	reload(&a, &server, "reproducers = both\n" ARM_KERNEL);
	hub_lab_await(&b, "received.programs", "10");
	hub_lab_await(&b, "received.reproducers", "1");
	hub_lab_stop_both(&a, &b);
	hub_lab_expect(&b, 1, 10);
}

static void a_new_architecture_gets_its_backlog(void **state)
{
	struct hub_lab a = hub_lab_new("mixed", &server, "programs = send\n" ARM_KERNEL);
	struct hub_lab b = hub_lab_new("choosy", &server, "other-arches = no\n");
	struct store *store = stored_open(a.state_dir);

	hub_put_programs(store, "arm", "arm64", 101, 3);
	hub_put_programs(store, "k", "x86_64", 1, 2);
	stored_close(store);
	hub_lab_find(&b, 201, 1);
	hub_lab_start(&b);
	hub_lab_await(&b, "sent.programs", "1");
	hub_lab_start(&a);
	hub_lab_await(&b, "received.programs", "2");
	hub_lab_expect(&b, 1, 2);
	assert_int_equal(count_imports(&b, "arm64"), 0);

	reload(&b, &server, "other-arches = no\n" ARM_KERNEL);
	hub_lab_await(&b, "received.programs", "5");
	hub_lab_stop_both(&a, &b);
	hub_lab_expect(&b, 1, 2);
	assert_int_equal(count_imports(&b, "arm64"), 3);
	assert_int_equal(count_imports(&a, "x86_64") + count_imports(&a, "arm64"), 0);
}

static void a_full_lab_leaves_the_rest_in_the_stream(void **state)
{
	struct hub_lab a = hub_lab_new("flood", &server, NULL);
	struct hub_lab b = hub_lab_new("small", &server, "max-received = 1K\n");

	hub_lab_find(&a, 1, 1000);
	hub_lab_find(&b, 2001, 1);
	hub_lab_start(&a);
	hub_lab_await(&a, "sent.programs", "1000");
	hub_lab_start(&b);
	hub_lab_await(&a, "received.programs", "1");
	hub_lab_await(&b, "behind.to_read", "4");
	hub_lab_expect(&b, 1, 256);
	assert_contains(run_labfuzz(NULL, "hub", "status", "-c", b.conf).out, "max-received is reached");

	reload(&b, &server, NULL);
	hub_lab_await(&b, "received.programs", "1000");
	hub_lab_stop_both(&a, &b);
	hub_lab_expect(&b, 1, 1000);
}

static void a_reload_joins_and_leaves(void **state)
{
	struct hub_lab a = hub_lab_new("alone", NULL, NULL);

	hub_lab_find(&a, 1, 2);
	hub_lab_start(&a);
	hub_lab_await(&a, "state", "\"off\"");
	assert_contains(run_labfuzz(NULL, "hub", "status", "-c", a.conf).out, "shares nothing");
	reload(&a, &server, NULL);
	hub_lab_await(&a, "sent.programs", "2");
	reload(&a, NULL, NULL);
	hub_lab_await(&a, "state", "\"off\"");
	hub_lab_stop(&a);
}

#define with_server(test) cmocka_unit_test_setup_teardown(test, start_server, stop_server)

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_server(two_labs_exchange_and_neither_echoes),
		with_server(a_lab_that_was_offline_catches_up_both_ways),
		with_server(a_lab_that_closes_sends_what_it_has),
		with_server(a_program_that_follows_minimizing_is_sent),
		with_server(reproducers_move_only_where_both_labs_ask),
		with_server(closed_bugs_and_those_of_working_trees_stay_at_home),
		with_server(a_campaign_without_a_daemon_shares),
		with_server(only_the_listed_kernels_are_shared),
		with_server(a_new_architecture_gets_its_backlog),
		with_server(a_full_lab_leaves_the_rest_in_the_stream),
		with_server(a_reload_joins_and_leaves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
