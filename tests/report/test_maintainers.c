/* The rules of MAINTAINERS, on a small one. long_symbols.c compares the kernel's own with get_maintainer.pl. */
#include "report/maintainers.h"
#include "tests/support/test.h"

static const char maintainers[] = "List of maintainers\r\n"
				  "\tF: *Files* and directories\r\n"
				  "\r\n"
				  "NETWORKING\r\n"
				  "M:\tNet <net@example.org>\r\n"
				  "L:\tnet-list@example.org (moderated for non-subscribers)\r\n"
				  "L:\tclosed@example.org (subscribers-only)\r\n"
				  "F:\tnet/\r\n"
				  "X:\tnet/radio/\r\n"
				  "\r\n"
				  "TUNNELS\r\n"
				  "M:\tTunnel <tunnel@example.org> (odd fixes) \r\n"
				  "R:\tN. Et <NET@example.org>\r\n"
				  "F:\tnet/ipv?/tun*\r\n"
				  "\r\n"
				  "RADIO\r\n"
				  "M:\tradio@example.org\r\n"
				  "F:\tnet/radio\r\n"
				  "F:\tdrivers/*\r\n"
				  "\r\n"
				  "ACME BOARDS\r\n"
				  "M:\tAcme <acme@example.org>\r\n"
				  "N:\t[^a-z]acme\r\n"
				  "N:\t(broken\r\n"
				  "\r\n"
				  "THE REST\r\n"
				  "M:\tChief <chief@example.org>\r\n"
				  "L:\tall@example.org\r\n"
				  "F:\t*\r\n"
				  "F:\t*/";

static void files_get_their_people_most_specific_first(void **state)
{
	static const struct {
		const char *file, *addresses;
	} cases[] = {
		{ "net/socket.c", "Net <net@example.org>,net-list@example.org,all@example.org," },
		{ "net/ipv4/tunnel.c",
		  "Tunnel <tunnel@example.org>,N. Et <NET@example.org>,net-list@example.org,all@example.org," },
		{ "net/ipv4/tun/deep.c", "Net <net@example.org>,net-list@example.org,all@example.org," },
		{ "net/radio/deep/rx.c", "radio@example.org,all@example.org," },
		{ "net/radiotap.c", "Net <net@example.org>,net-list@example.org,all@example.org," },
		{ "drivers/top.c", "radio@example.org,all@example.org," },
		{ "drivers/gpio/gpio-acme.c", "Acme <acme@example.org>,all@example.org," },
		{ "drivers/gpio/placme.c", "all@example.org," },
		{ "net/elsewhere.c", "" },
	};

	test_write("tree/MAINTAINERS", maintainers);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(freep) char *path = xasprintf("tree/%s", cases[i].file);
		SCOPED(strings_free) struct strings people = { 0 };
		SCOPED(strings_free) struct strings lists = { 0 };
		SCOPED(buf_free) struct buf all = { 0 };
		struct error err;

		/* The one that has nobody is not in the tree. */
		if (*cases[i].addresses)
			test_write(path, "");
		assert_ok(maintainers_find(test_path("tree"), cases[i].file, &people, &lists, &err), &err);
		for (size_t j = 0; j < people.count + lists.count; j++)
			buf_printf(&all, "%s,", j < people.count ? people.at[j] : lists.at[j - people.count]);
		if (strcmp(buf_str(&all), cases[i].addresses) != 0)
			test_fail("%s: got %s", cases[i].file, all.data);
	}
}

static void only_the_first_hundred_people_are_named(void **state)
{
	SCOPED(strings_free) struct strings people = { 0 }, lists = { 0 };
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	buf_puts(&text, "CROWD\nF:\ta.c\n");
	for (int i = 1; i <= 150; i++)
		buf_printf(&text, "M:\tm%d@example.org\n", i);
	test_write("crowded/MAINTAINERS", buf_str(&text));
	test_write("crowded/a.c", "");
	assert_ok(maintainers_find(test_path("crowded"), "a.c", &people, &lists, &err), &err);
	assert_int_equal(people.count, 100);
	assert_string_equal(people.at[99], "m100@example.org");
}

static void a_folders_pattern_may_be_longer_than_the_file(void **state)
{
	SCOPED(strings_free) struct strings people = { 0 }, lists = { 0 };
	struct error err;

	test_write("starred/MAINTAINERS", "NET\nM:\tnet@example.org\nF:\tn********\n");
	test_write("starred/n********/b.c", "");
	test_write("starred/net/a.c", "");
	assert_ok(maintainers_find(test_path("starred"), "net/a.c", &people, &lists, &err), &err);
	assert_int_equal(people.count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_get_their_people_most_specific_first),
		cmocka_unit_test(only_the_first_hundred_people_are_named),
		cmocka_unit_test(a_folders_pattern_may_be_longer_than_the_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
