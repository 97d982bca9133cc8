/* Paging, searching and sorting, on a lab with a made-up past. */
#include "daemon/fuzz/signal.h"
#include "daemon/store/catalog_rows.h"
#include "daemon/store/notice_rows.h"
#include "tests/support/api.h"
#include "tests/support/crowd.h"
#include "tests/support/stored.h"
#include "tests/support/stored_run.h"

#include <stdio.h>
#include <unistd.h>

static const struct crowd crowd = { .boards = 3, .bugs = 1200, .crashes = 1500, .runs = 4 };
static struct mock_lab lab;

/* Into the newest build that has not failed. */
static void fill_corpus(struct store *store)
{
	static const struct {
		const char *text;
		uint64_t finders;
		size_t signal;
	} programs[] = {
		{ "r0 = open(&(0x7f0000000000)='read(', 0x0)\nread(r0, 0x0, 0x0)\nread(r0, 0x0, 0x1)\n", 6, 3 },
		{ "# a comment (of sorts)\npread(0x0)\n", 1, 1 },
		{ "r0 = open(0x0)\n", 1, 2 },
	};
	const char *identity = "0000000000000004";
	json_auto_t *calls = json_pack("[{s:s, s:n}, {s:s, s:s}]", "name", "read", "why_off", "name", "mount",
				       "why_off", "the sandbox refuses it");
	json_auto_t *counts = json_pack("{s:[i, i], s:[i, i]}", "read", 5, 1, "open", 2, 2);

	store_put_build(store, &(struct build_row){ identity, "k", "arm64", "00" });
	for (size_t i = 0; i < ARRAY_LEN(programs); i++) {
		SCOPED(buf_free) struct buf signal = { 0 };

		signal_encode(
			&(struct signal){ (uint64_t[]){ 10 * i + 1, 10 * i + 2, 10 * i + 3 }, programs[i].signal },
			&signal);
		store_put_entry(
			store, identity,
			&(struct corpus_row){ i, programs[i].text, signal.data, signal.len, programs[i].finders, 100 });
	}
	store_put_calls(store, "b2", "k", calls);
	store_put_tally(store, identity, counts);
	store_put_tally(store, identity, counts);
}

static void add_undelivered_notice(struct store *store)
{
	json_auto_t *message = json_object();
	const struct notice_row row = { "team", "summary", "a subject", .date = 1, .message = message, .key = "1" };
	struct error err;
	int64_t id = store_add_notice(store, &row, &err);

	assert_ok(id, &err);
	store_put_notice_failure(store, id, "no route to it", INT32_MAX);
}

static int start(void **state)
{
	SCOPED(freep) char *sections = crowd_sections(&crowd);

	lab = empty_lab_new("lab");
	struct store *store = stored_open(lab.state_dir);

	crowd_fill(store, &crowd);
	fill_corpus(store);
	add_undelivered_notice(store);
	stored_close(store);
	mock_lab_write(&lab, sections);
	mock_lab_start(&lab);
	api_meet(lab.state_dir);
	return 0;
}

static int stop(void **state)
{
	mock_lab_stop(&lab);
	return 0;
}

static void lists_are_filtered_sorted_and_paged(void **state)
{
	static const struct {
		const char *route, *list, *key, *values;
		int total, next;
	} cases[] = {
		{ "bugs?limit=3", "bugs", "id", "1 2 3", 1200, 3 },
		{ "bugs?limit=3&offset=1198", "bugs", "id", "1199 1200", 1200, 0 },
		{ "bugs?offset=5000", "bugs", "id", "", 1200, 0 },
		{ "bugs?sort=-id&limit=2", "bugs", "id", "1200 1199", 1200, 2 },
		{ "bugs?sort=title&limit=2", "bugs", "id", "102 1082", 1200, 2 },
		{ "bugs?sort=-crashes&limit=3", "bugs", "id", "1 2 3", 1200, 3 },
		{ "bugs?state=regression&limit=2", "bugs", "id", "25 50", 47, 2 },
		{ "bugs?state=duplicate,regression&limit=3", "bugs", "id", "25 33 50", 83, 3 },
		{ "bugs?reproducer=c&limit=2", "bugs", "reproducer", "c c", 300, 2 },
		{ "bugs?reproducer=none&limit=4", "bugs", "id", "1 2 3 5", 900, 4 },
		{ "bugs?reproducer=program", "bugs", "id", "", 0, 0 },
		{ "bugs?search=SENSOR_read_120+use-after", "bugs", "id", "120", 1, 0 },
		{ "bugs?search=caller_1222", "bugs", "id", "1199 1200", 2, 0 },
		{ "bugs?search=%231200", "bugs", "id", "1200", 1, 0 },
		{ "bugs?search=BUG:+KASAN:+slab-use-after-free+in+sensor_read_120", "bugs", "id", "120", 1, 0 },
		{ "bugs?search=[+1.5]+BUG:+KASAN:+double-free+in+caller_1223.cold%2B0x4c5/0x6c0+[m]", "bugs", "id",
		  "1200", 1, 0 },
		{ "bugs?search=%22caller_1223()%22", "bugs", "id", "1200", 1, 0 },
		{ "bugs?search=spi/core.c:47&limit=2", "bugs", "id", "2 9", 172, 2 },
		{ "bugs?search=guilty", "bugs", "id", "", 0, 0 },
		{ "bugs?state=duplicate,+regression&limit=3", "bugs", "id", "25 33 50", 83, 3 },
		{ "bugs?search=frames", "bugs", "id", "", 0, 0 },
		{ "bugs?search=%25", "bugs", "id", "", 0, 0 },
		{ "bugs?search='+OR+1--", "bugs", "id", "", 0, 0 },
		{ "bugs?board=b1&search=caller_1221", "bugs", "id", "1199", 1, 0 },
		{ "bugs?kernel=other", "bugs", "id", "", 0, 0 },
		{ "bugs?kernel=k&found_since=1&limit=1", "bugs", "id", "1", 1200, 1 },
		{ "bugs?found_since=99999999999", "bugs", "id", "", 0, 0 },
		{ "boards?limit=1&offset=1", "boards", "name", "b2", 3, 2 },
		{ "boards/b2/calls?offset=1", "calls", "name", "mount", 2, 0 },
		{ "boards/b1/events?event=boot", "events", "id", "", 0, 0 },
		{ "campaigns?limit=2&offset=1", "campaigns", "id", "3 2", 4, 3 },
		{ "campaigns?name=night&limit=1", "campaigns", "bug_counts.new", "24", 4, 1 },
		{ "campaigns?name=day", "campaigns", "id", "", 0, 0 },
		{ "builds?limit=2", "builds", "state", "failed built", 5, 2 },
		{ "corpus/programs", "programs", "coverage", "3 1 2", 3, 0 },
		{ "corpus/programs?call=read", "programs", "coverage", "3", 1, 0 },
		{ "corpus/programs?call=open&offset=1", "programs", "coverage", "2", 2, 0 },
		{ "corpus/programs?search=comment", "programs", "coverage", "1", 1, 0 },
		{ "corpus/calls", "calls", "name", "mount open pread read", 4, 0 },
		{ "corpus/calls", "calls", "programs", "0 2 1 1", 4, 0 },
		{ "corpus/calls?sort=-coverage&limit=3", "calls", "coverage", "3 2 1", 4, 3 },
		{ "corpus/calls?sort=success", "calls", "successes", "2 4 0 0", 4, 0 },
		{ "corpus/calls?show=off", "calls", "why_off", "the sandbox refuses it", 1, 0 },
		{ "corpus/calls?show=on&search=READ", "calls", "runs", "0 10", 2, 0 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		if (api_get(cases[i].route) != 200 ||
		    strcmp(api_column(cases[i].list, cases[i].key), cases[i].values) != 0 ||
		    json_integer_value(json_at(api.json, "page.total")) != cases[i].total ||
		    json_integer_value(json_at(api.json, "page.next")) != cases[i].next)
			test_fail("%s got %.3000s", cases[i].route, api.body);
}

static void the_list_and_the_bug_agree_on_its_duplicates_crashes(void **state)
{
	assert_int_equal(api_post("bugs/32/set", "{'duplicate_of': 1000}"), 200);
	assert_int_equal(api_get("bugs/1000"), 200);

	double crashes = number_at(api.json, "crashes");

	assert_true(crashes == 5);
	assert_int_equal(api_get("bugs?search=%231000"), 200);
	assert_true(number_at(api.json, "bugs.0.crashes") == crashes);
}

static void every_crash_counts_where_it_fired(void **state)
{
	double by_board = 0, by_build = 0;
	json_t *row;
	size_t i;

	assert_int_equal(api_get("bugs/1?logs=false"), 200);
	json_array_foreach(json_at(api.json, "boards"), i, row)
		by_board += number_at(row, "crashes");
	json_array_foreach(json_at(api.json, "builds"), i, row)
		by_build += number_at(row, "crashes");
	assert_true(by_board > json_array_size(json_at(api.json, "samples")));
	assert_true(by_board == number_at(api.json, "crashes") && by_build == by_board);
	assert_string_equal(text_at(api.json, "samples.0.log"), "");
	assert_int_equal(api_get("bugs/1/log?crash=2"), 200);
	assert_contains(api.body, "a line of the console");
}

static void listing_the_corpora_orders_no_build(void **state)
{
	assert_int_equal(api_get("builds"), 200);
	double builds = number_at(api.json, "page.total");

	/* The corpus is the stored build's, which stands in only while the kernel's own files are gone. */
	assert_int_equal(api_get("corpus"), 200);
	assert_string_equal(api_column("kernels", "entries"), "0");
	assert_int_equal(rename(test_path("lab/Image"), test_path("lab/Image.away")), 0);
	assert_int_equal(api_get("corpus"), 200);
	assert_int_equal(rename(test_path("lab/Image.away"), test_path("lab/Image")), 0);
	assert_string_equal(api_column("kernels", "entries"), "3");
	assert_int_equal(api_get("builds"), 200);
	assert_true(number_at(api.json, "page.total") == builds);
}

static void commands_gather_every_page(void **state)
{
	json_auto_t *list = outcome_json(mock_lab_run(&lab, NULL, "bug", "list", "--json"));

	assert_int_equal(json_array_size(json_at(list, "bugs")), crowd.bugs);
	for (size_t i = 0; i < crowd.bugs; i++)
		assert_int_equal(json_integer_value(json_at(json_array_get(json_at(list, "bugs"), i), "id")), i + 1);
}

static void a_boards_timeline_has_its_power_and_holds(void **state)
{
	assert_int_equal(mock_lab_run(&lab, NULL, "board", "hold", "b3", "--reason", "new\033cable", "--for", "1h",
				      "--holder", "me")
				 .status,
			 0);
	assert_int_equal(mock_lab_run(&lab, NULL, "board", "power", "b3", "cycle").status, 0);
	assert_int_equal(mock_lab_run(&lab, NULL, "board", "release", "b3").status, 0);
	assert_int_equal(api_get("boards/b3/events?limit=5"), 200);
	assert_string_equal(api_column("events", "event"), "hold power power hold crash");
	assert_contains(text_at(api.json, "events.0.text"), "Released by local:");
	assert_contains(api_column("events", "text"),
			" Power on Power off Held by me: new\\x1bcable WARNING in sensor_release_1");
	assert_true(number_at(api.json, "events.4.bug") == 1);
}

static void the_overview_leads_with_what_needs_attention(void **state)
{
	assert_int_equal(api_get("overview"), 200);
	assert_true(number_at(api.json, "regressions.page.total") == 47);
	assert_string_equal(api_column("regressions.bugs", "state"), "open open open open open");
	assert_true(number_at(api.json, "new_bugs.page.total") > 1000);
	assert_string_equal(api_column("plans", "last_run.id"), "4");
	assert_string_equal(api_column("boards", "state"), "idle idle idle");
	assert_string_equal(api_column("undelivered", "error"), "no route to it");
	assert_string_equal(api_column("undelivered", "notices"), "1");

	assert_int_equal(api_request("GET", "/metrics", API_HOST, ""), 200);
	assert_contains(api.body, "\nlabfuzz_regressions 47\n");
	assert_contains(api.body, "\nlabfuzz_campaign_last_run_failed{campaign=\"night\"} 0\n");
	assert_contains(api.body, "\nlabfuzz_undelivered_notices{endpoint=\"team\"} 1\n");
}

static void a_log_is_read_from_its_own_folder_only(void **state)
{
	test_write("lab/state/kernels/logs/1.log", "first\nsecond \033[2J\n");
	assert_int_equal(symlink("../../api.token", test_path("lab/state/kernels/logs/2.log")), 0);
	assert_int_equal(api_get("builds/1/log?tail=14"), 200);
	assert_string_equal(api.body, "second \\x1b[2J\n");
	assert_int_equal(api_get("builds/2/log"), 404);
	assert_int_equal(
		mock_lab_run(&lab, "seen \033[2J\n", "board", "console", "b1", "--raw", "--linger", "1s").status, 0);
	await_text(test_path("lab/state/boards/b1/console.log"), "seen");
	assert_int_equal(api_get("boards/b1/console/log"), 200);
	assert_contains(api.body, "seen \\x1b[2J");
	assert_int_equal(unlink(test_path("lab/state/boards/b1/console.log")), 0);
	assert_int_equal(symlink("../../api.token", test_path("lab/state/boards/b1/console.log")), 0);
	assert_int_equal(api_get("boards/b1/console/log"), 400);
	assert_contains(api.body, "has no console log");
	assert_int_equal(api_get("campaigns/4"), 200);
	assert_int_equal(api_get("bugs/4"), 200);
	api_assert_documented();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_are_filtered_sorted_and_paged),
		cmocka_unit_test(the_list_and_the_bug_agree_on_its_duplicates_crashes),
		cmocka_unit_test(every_crash_counts_where_it_fired),
		cmocka_unit_test(listing_the_corpora_orders_no_build),
		cmocka_unit_test(commands_gather_every_page),
		cmocka_unit_test(a_boards_timeline_has_its_power_and_holds),
		cmocka_unit_test(the_overview_leads_with_what_needs_attention),
		cmocka_unit_test(a_log_is_read_from_its_own_folder_only),
	};

	return cmocka_run_group_tests(tests, start, stop);
}
