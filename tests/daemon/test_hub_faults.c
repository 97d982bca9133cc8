/* Servers and labs that die, hang or forget. */
#include "base/clock.h"
#include "base/file.h"
#include "daemon/store/hub_rows.h"
#include "tests/support/hub_lab.h"

#include <netinet/in.h>
#include <poll.h>
#include <signal.h>

/* With so small a payload these make about 300 messages, each of which both labs commit to disk. */
#define MANY 10000
#define SMALL_PAYLOAD "max_payload: 2KB"
#define PATIENCE_MS 120000

static struct hub_server server;

static int new_server(void **state)
{
	server = hub_server_new();
	return 0;
}

static int end_server(void **state)
{
	process_close(server.run.process);
	return 0;
}

/* From the store, since asking the daemon would take long enough for the stream to end. */
static json_int_t await_progress(const struct hub_lab *lab, const char *path, json_int_t beyond)
{
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;
	struct error err;
	struct store *store = store_open_readonly(lab->state_dir, &err);
	json_int_t count = 0;

	assert_ok(store, &err);
	for (; count <= beyond && clock_ms() < deadline_ms; clock_sleep_ms(2)) {
		json_auto_t *figures = store_get_hub_figures(store, &err);

		assert_ok(figures, &err);
		count = json_integer_value(json_at(figures, path));
	}
	assert_ok(store_close(store, &err), &err);
	assert_true(count > beyond);
	return count;
}

/* Returns how far the lab had come, which must be short of the end. */
static json_int_t kill_lab_midway(struct hub_lab *lab, const char *path, json_int_t beyond)
{
	await_progress(lab, path, beyond);
	background_finish(&lab->daemon, SIGKILL);

	json_int_t reached = (json_int_t)hub_lab_figure(lab, path);

	print_message("%s was killed at %s = %lld\n", lab->name, path, reached);
	assert_in_range(reached, beyond + 1, MANY - 1);
	hub_lab_start(lab);
	return reached;
}

static json_int_t kill_server_midway(struct hub_lab *lab, const char *path, json_int_t beyond)
{
	await_progress(lab, path, beyond);
	hub_server_stop(&server, SIGKILL);
	hub_lab_await(lab, "connected", "false");

	json_int_t reached = (json_int_t)hub_lab_figure(lab, path);

	print_message("the server was killed at %s's %s = %lld\n", lab->name, path, reached);
	assert_in_range(reached, beyond + 1, MANY - 1);
	hub_server_start(&server, SMALL_PAYLOAD);
	return reached;
}

static void kills_in_mid_stream_lose_nothing(void **state)
{
	struct hub_lab a = hub_lab_new("sender", &server, NULL), b = hub_lab_new("reader", &server, NULL);
	SCOPED(freep) char *all = xasprintf("%d", MANY);
	json_int_t reached = 0;

	hub_server_start(&server, SMALL_PAYLOAD);
	hub_lab_find(&a, 1, MANY);
	hub_lab_find(&b, MANY + 1, 100);
	hub_lab_start(&a);
	for (int i = 0; i < 2; i++)
		reached = kill_server_midway(&a, "sent.programs", kill_lab_midway(&a, "sent.programs", reached));
	hub_lab_await(&a, "sent.programs", all);

	reached = 0;
	hub_lab_start(&b);
	for (int i = 0; i < 2; i++)
		reached =
			kill_server_midway(&b, "received.programs", kill_lab_midway(&b, "received.programs", reached));
	hub_lab_await(&b, "received.programs", all);
	hub_lab_await(&a, "received.programs", "100");
	hub_lab_stop_both(&a, &b);
	hub_lab_expect(&b, 1, MANY);
	hub_lab_expect(&a, MANY + 1, 100);
}

static void copy_folder(const char *from, const char *to)
{
	struct error err;

	assert_ok(file_remove_tree(to, &err), &err);
	assert_int_equal(test_run(NULL, (const char *const[]){ "cp", "-a", from, to, NULL }).status, 0);
}

static void what_was_sent_and_not_noted_is_not_sent_again(void **state)
{
	struct hub_lab a = hub_lab_new("forgetful", &server, NULL);

	hub_lab_find(&a, 1, 300);
	hub_lab_start(&a);
	assert_contains(hub_lab_stop(&a), "wait for the next start: 300");
	copy_folder(a.state_dir, test_path("before"));
	hub_server_start(&server, NULL);
	hub_lab_start(&a);
	hub_lab_await(&a, "sent.programs", "300");
	hub_lab_stop(&a);
	copy_folder(test_path("before"), a.state_dir);
	assert_int_equal(hub_lab_figure(&a, "sent.programs"), 0);
	hub_lab_start(&a);
	hub_lab_await(&a, "sent.programs", "300");
	hub_lab_stop(&a);
	assert_int_equal(hub_server_count_messages(&server), 2);
	hub_lab_expect(&a, 0, 0);
}

static void expect_newcomer_to_get(const char *name, unsigned count)
{
	struct hub_lab lab = hub_lab_new(name, &server, NULL);
	SCOPED(freep) char *all = xasprintf("%u", count);

	hub_lab_start(&lab);
	hub_lab_await(&lab, "received.programs", all);
	background_finish(&lab.daemon, SIGKILL);
	hub_lab_expect(&lab, 1, count);
}

static void a_stream_that_is_wiped_is_refilled(void **state)
{
	struct hub_lab a = hub_lab_new("one", &server, NULL), b = hub_lab_new("other", &server, NULL);
	struct error err;

	hub_server_start(&server, NULL);
	hub_lab_find(&a, 1, 300);
	hub_lab_find(&b, 301, 20);
	hub_lab_start(&a);
	hub_lab_start(&b);
	hub_lab_await(&a, "received.programs", "20");
	hub_lab_await(&b, "received.programs", "300");

	hub_server_do(&server, "PURGE", "");
	expect_newcomer_to_get("after-purge", 320);
	hub_server_do(&server, "DELETE", "");
	expect_newcomer_to_get("after-delete", 320);
	hub_server_stop(&server, SIGKILL);
	assert_ok(file_remove_tree(server.dir, &err), &err);
	hub_server_start(&server, NULL);
	expect_newcomer_to_get("after-new-disk", 320);

	const char *log = hub_lab_stop_both(&a, &b);

	assert_contains(log, "was purged");
	assert_contains(log, "is a new one");
	assert_int_equal(hub_lab_figure(&a, "refills"), 3);
	hub_lab_expect(&a, 301, 20);
	hub_lab_expect(&b, 1, 300);
}

static void share(struct hub_lab *lab, unsigned first, unsigned count)
{
	hub_lab_find(lab, first, count);
	hub_lab_start(lab);
	hub_lab_await(lab, "behind.to_send", "0");
	background_finish(&lab->daemon, SIGKILL);
}

/* As after a power cut: by the time the first lab is back, another's message has the number of its own. */
static void messages_that_the_server_lost_are_sent_again(void **state)
{
	struct hub_lab a = hub_lab_new("early", &server, NULL), b = hub_lab_new("late", &server, NULL);

	hub_server_start(&server, NULL);
	share(&a, 1, 5);
	hub_server_stop(&server, SIGTERM);
	copy_folder(server.dir, test_path("on-disk"));
	hub_server_start(&server, NULL);
	share(&a, 6, 5);
	hub_server_stop(&server, SIGTERM);
	copy_folder(test_path("on-disk"), server.dir);
	hub_server_start(&server, NULL);
	share(&b, 11, 5);
	assert_int_equal(hub_server_count_messages(&server), 2);

	hub_lab_start(&a);
	expect_newcomer_to_get("witness", 15);
	assert_contains(hub_lab_stop(&a), "has lost its latest messages");
	hub_lab_expect(&a, 11, 5);
	assert_int_equal(hub_server_count_messages(&server), 3);
}

static void messages_that_expire_are_not_sent_again(void **state)
{
	struct hub_lab a = hub_lab_new("expiring", &server, NULL);

	hub_server_start(&server, NULL);
	hub_server_do(&server, "CREATE", "{\"name\": \"labfuzz\", \"subjects\": [\"labfuzz.>\"], \"max_msgs\": 1}");
	share(&a, 1, 600);
	share(&a, 601, 1);
	assert_int_equal(hub_lab_figure(&a, "refills"), 0);
	assert_int_equal(hub_lab_figure(&a, "sent.programs"), 601);
}

static void a_full_stream_is_reported_and_nothing_is_passed_over(void **state)
{
	struct hub_lab a = hub_lab_new("refused", &server, NULL);

	hub_server_start(&server, NULL);
	hub_server_do(&server, "CREATE",
		      "{\"name\": \"labfuzz\", \"subjects\": [\"labfuzz.>\"], \"max_msgs\": 1, \"discard\": \"new\"}");
	hub_lab_find(&a, 1, 300);
	hub_lab_start(&a);
	hub_lab_await(&a, "last_error", "~cannot add to the stream labfuzz: maximum messages exceeded");
	assert_int_equal(hub_lab_figure(&a, "behind.to_send"), 300 - 256);
	hub_server_do(&server, "UPDATE",
		      "{\"name\": \"labfuzz\", \"subjects\": [\"labfuzz.>\"], \"discard\": \"new\"}");
	expect_newcomer_to_get("with-room", 300);
	hub_lab_stop(&a);
}

/* libnats would wait for ever in this handshake. */
static void a_server_that_hangs_holds_up_neither_the_lab_nor_its_end(void **state)
{
	static const char greeting[] = "INFO {\"tls_required\":true,\"max_payload\":1048576}\r\n";
	struct sockaddr_in address = { AF_INET, htons(server.port), .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct hub_lab a = hub_lab_new("patient", &server, "url = tls://127.0.0.1:PORT\nflush = 1s\n");
	SCOPED(closep) int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_int_equal(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), 0);
	assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(listen(listener, 8), 0);
	hub_lab_find(&a, 1, 4);
	hub_lab_start(&a);
	assert_int_equal(poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, PATIENCE_MS), 1);

	SCOPED(closep) int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	assert_true(file_write_all(client, greeting, strlen(greeting)));
	assert_int_equal(poll(&(struct pollfd){ .fd = client, .events = POLLIN }, 1, PATIENCE_MS), 1);
	hub_lab_await(&a, "state", "\"connecting\"");
	assert_int_equal(run_labfuzz("getpid()\n", "corpus", "import", "-c", a.conf, "-").status, 0);
	assert_contains(hub_lab_stop(&a), "wait for the next start: 4");
}

#define with_server(test) cmocka_unit_test_setup_teardown(test, new_server, end_server)

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_server(kills_in_mid_stream_lose_nothing),
		with_server(what_was_sent_and_not_noted_is_not_sent_again),
		with_server(a_stream_that_is_wiped_is_refilled),
		with_server(messages_that_the_server_lost_are_sent_again),
		with_server(messages_that_expire_are_not_sent_again),
		with_server(a_full_stream_is_reported_and_nothing_is_passed_over),
		with_server(a_server_that_hangs_holds_up_neither_the_lab_nor_its_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
