#include "tests/support/test.h"

#include "base/text.h"
#include "daemon/config.h"

#define QEMU "power = qemu\nconsole = qemu\ndeploy = qemu\n"
/* Five lines, three lines, and both. */
#define BOARD "[board a]\narch = arm64\n" QEMU
#define KERNEL "[kernel k]\narch = arm64\nimage = Image\n"
#define LAB BOARD KERNEL
/* Seven lines. */
#define RELAY_CARD \
	"[template t]\narch = arm64\npower = lcus\npower.port = /dev/ttyUSB0\nconsole = command\nconsole.command = c\ndeploy = none\n"

static struct config *load(const char *text)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	struct config *config = config_load(test_write("lab.conf", text), &problems);

	if (!config)
		test_fail("%s", buf_str(&problems));
	return config;
}

static void the_example_is_a_valid_lab(void **state)
{
	SCOPED(config_freep) struct config *config = load(test_read("lab.conf.example"));
	struct error err;
	const struct campaign_config *nightly = config_find_campaign(config, "nightly", &err);

	assert_ok(nightly, &err);
	assert_string_equal(config->state_dir, "/var/lib/labfuzz");
	assert_int_equal(nightly->duration_ms, 8 * 3600 * 1000);
	assert_int_equal(nightly->nseats, 3);
	assert_string_equal(nightly->seats[1].board->name, "rpi4-b");
	assert_string_equal(nightly->seats[1].kernel->name, "next-arm64");
	assert_string_equal(nightly->seats[2].kernel->name, "next-x86_64");
	assert_null(config_find_campaign(config, "nigthly", &err));
	assert_contains(err.text, "the nearest is 'nightly'");
}

static void defaults_and_paths_are_resolved(void **state)
{
	SCOPED(config_freep)
	struct config *config = load(LAB "modules = a.ko, \"b #2.ko\" ; two\n"
					 "[campaign c]\nkernels = k k\nboards = a a\n");

	assert_string_equal(config->listen, "127.0.0.1:8484");
	assert_null(config->descriptions);
	assert_string_equal(config->kernels[0].image, test_path("Image"));
	assert_string_equal(config->kernels[0].modules[1], test_path("b #2.ko"));
	assert_null(config->kernels[0].modules[2]);
	assert_string_equal(config->kernels[0].cmdline, "");
	assert_int_equal(config->campaigns[0].nseats, 1);
	assert_int_equal(config->campaigns[0].duration_ms, 0);
}

static void a_board_overrides_its_template(void **state)
{
	SCOPED(config_freep)
	struct config *config = load("[board a]\ntemplate = t\nconsole.port = 2\nssh.host = a\n"
				     "[board b]\ntemplate = t\narch = x86_64\n" QEMU
				     "[template t]\narch = arm64\npower = command\npower.on = on\npower.off = off\n"
				     "console = tcp\nconsole.host = h\nconsole.port = 1\ndeploy = none\n");

	assert_int_equal(config->boards[0].arch, ARCH_ARM64);
	assert_string_equal(conf_text(config->boards[0].section, "console.host"), "h");
	assert_int_equal(conf_number(config->boards[0].section, "console.port"), 2);
	assert_int_equal(config->boards[1].arch, ARCH_X86_64);
	assert_false(conf_has(config->boards[1].section, "console.host"));
}

static void long_lines_and_names_stay_whole(void **state)
{
	SCOPED(freep) char *value = xasprintf("a%*sb", 100000, "");
	SCOPED(freep)
	char *text = xasprintf("#%s\n[kernel %064d]\narch = arm64\nimage = i\ncmdline = %s", value, 7, value);
	SCOPED(config_freep) struct config *config = load(text);

	assert_int_equal(strlen(config->kernels[0].name), 64);
	assert_string_equal(config->kernels[0].cmdline, value);
}

static void each_mistake_is_reported_once(void **state)
{
	static const struct {
		const char *text, *problem;
	} cases[] = {
		{ "", "1: the file has no sections" },
		{ "state = x\nlisten = y\n[lab]\n", "1: 'state' comes before any section" },
		{ "[lab]\nstaet = x\n", "2: unknown key 'staet'; the nearest is 'state'" },
		{ "[lab]\nstate = x\nState = y\n", "3: duplicate key 'State'; the first is on line 2" },
		{ "[lab]\n[LAB]\n", "2: duplicate section [lab]; the first is on line 1" },
		{ "[lab x]\n", "1: [lab] takes no name" },
		{ "[lab\nstate = x\n", "1: the section header lacks its ']'" },
		{ "[lab] state = x\n", "1: unexpected text after ']'" },
		{ "[lab]\nlisten = lab.example:80\n", "2: listen: 'lab.example' is neither localhost nor an IPv4" },
		{ "[lab]\npublic-url = lab.example/fuzz\n", "2: public-url: 'lab.example/fuzz' is not an address" },
		{ "[lab]\nlisten = 8484\n", "2: listen: '8484' is not ADDR:PORT" },
		{ "[lab]\nlisten = 127.0.0.1:80,81\n", "2: listen: '127.0.0.1:80,81' is not ADDR:PORT" },
		{ "[lab]\nlisten = 127.0.0.1:65536\n", "2: listen: the port in" },
		{ "[lab]\n\033[2J = 1\n", "2: unknown key '\\x1b[2J'" },
		{ "[frobnicator x]\na = b\n", "1: unknown section 'frobnicator'" },
		{ "[baord a]\narch = arm64\n" QEMU KERNEL "[campaign c]\nkernels = k\nboards = a\n",
		  "1: unknown section 'baord'; the nearest is 'board'" },
		{ "[board]\narch = arm64\n", "1: [board] needs a name" },
		{ "[board ../a]\narch = arm64\n" QEMU, "1: bad name '../a'" },
		{ BOARD BOARD, "6: duplicate section [board a]; the first is on line 1" },
		{ "[board a]\n" QEMU, "1: [board a] needs the key 'arch'" },
		{ "[board a]\narhc = arm64\n" QEMU, "2: unknown key 'arhc'; the nearest is 'arch'" },
		{ "[board a]\narch arm64\n" QEMU, "2: expected 'key = value'" },
		{ "[board a]\narch = arm46\n" QEMU KERNEL "[campaign c]\nkernels = k\nboards = a\n",
		  "2: arch: unknown value 'arm46'; the nearest is 'arm64'" },
		{ "[board a]\narch = arm64\npower = comand\npower.on = a\npower.off = b\nconsole = command\n"
		  "console.command = c\ndeploy = none\nssh.host = h\n",
		  "3: power: unknown value 'comand'; the nearest is 'command'" },
		{ "[board a]\narch = arm64\npower = qemo\nconsole = qemu\ndeploy = qemu\nqemu.cpus = 2\n",
		  "3: power: unknown value 'qemo'; the nearest is 'qemu'" },
		{ "[board a]\narch = arm64\npwoer = qemu\nconsole = qemu\ndeploy = qemu\n",
		  "3: unknown key 'pwoer'; the nearest is 'power'" },
		{ "[board a]\narch = arm64\npower = qemu\nconsole = qemu\ndeploy = command\ndeploy.comand = x\n",
		  "6: unknown key 'deploy.comand'; the nearest is 'deploy.command'" },
		{ "[board a]\narch = arm64\npower = qemu\nconsole = qemu\ndeploy = command\ndeploy.command = 'x\n",
		  "6: deploy.command: the quote" },
		{ "[template pi]\narch = arm64\n" QEMU "[board a]\ntemplate = pie\n",
		  "7: template: there is no [template pie]; the nearest is 'pi'" },
		{ "[template t]\narch = arm\n" QEMU "[board a]\ntemplate = t\n[board b]\ntemplate = t\n",
		  "2: arch: unknown value 'arm'" },
		{ "[template t]\narch = arm64\ntgas = x\n" QEMU "[board a]\ntemplate = t\n[board b]\ntemplate = t\n",
		  "3: unknown key 'tgas'; the nearest is 'tags'" },
		{ RELAY_CARD "[board a]\ntemplate = t\nssh.host = a\npower.channel = 1\n"
			     "[board b]\ntemplate = t\nssh.host = b\npower.channel = 2\n"
			     "[board c]\ntemplate = t\nssh.host = c\npower.channel = 0x1\n",
		  "16: [board c] names the power switch of board a" },
		{ RELAY_CARD "[board a]\ntemplate = t\nssh.host = a\npower.channel = 1\n"
			     "[board b]\ntemplate = t\nssh.host = a\npower.channel = 2\n",
		  "14: ssh.host: board a has the same host and port" },
		{ "[template unused]\npower = command\npower.timeout = 5\n", "3: power.timeout: '5' needs a unit" },
		{ "[template unused]\npower = command\npower.onn = x\n", "3: unknown key 'power.onn'" },
		{ "[template t]\ntemplate = t\n", "2: template: a template cannot use another" },
		{ "[kernel k]\narch = arm64\n", "1: [kernel k] needs 'image', or a source" },
		{ LAB "[campaign c]\nkernels = kk\nboards = a\n",
		  "10: kernels: there is no [kernel kk]; the nearest is 'k'" },
		{ LAB "[campaign c]\nkernels = k\nboards = b\n",
		  "11: boards: there is no [board b]; the nearest is 'a'" },
		{ BOARD "tags = pi\n" KERNEL "[campaign c]\nkernels = k\nboards = tag:py\n",
		  "12: boards: no board has the tag 'py'; the nearest is 'pi'" },
		{ LAB "[campaign c]\nkernels = k\nboards =\n", "11: boards: needs a value" },
		{ LAB "[campaign c]\nkernels = k\nboards = a\nduration = 8\nminimum = 1h\n",
		  "12: duration: '8' needs a unit" },
		{ LAB "[campaign c]\nkernels = k\nboards = a\nduration = 1h\nminimum = 2h\n",
		  "13: minimum: 2h is longer than the duration" },
		{ LAB "[kernel l]\narch = arm64\nimage = i\n[campaign c]\nkernels = k l\nboards = a\n",
		  "13: kernels: k and l are both for arm64" },
		{ LAB "[kernel l]\narch = x86_64\nimage = i\n[campaign c]\nkernels = l\nboards = a\n",
		  "14: boards: a is arm64, and none of the campaign's kernels is" },
		{ LAB "[kernel l]\narch = x86_64\nimage = i\n[campaign c]\nkernels = k l\nboards = a\n",
		  "13: kernels: l is for x86_64, and none of the campaign's boards is" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf problems = { 0 };
		const char *path = test_write("lab.conf", cases[i].text);
		SCOPED(config_freep) struct config *config = config_load(path, &problems);
		SCOPED(freep) char *expected = xasprintf("%s:%s", path, cases[i].problem);
		const char *text = buf_str(&problems);

		if (config || !text_starts_with(text, expected) || strchr(text, '\n')[1])
			test_fail("expected only %s\nbut got:\n%s", expected, text);
	}
}

static void all_mistakes_come_at_once_in_line_order(void **state)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	const char *path = test_write("lab.conf", "[campaign c]\nkernels = x\nboards = a\n" BOARD "tasg = 1\n"
						  "nonsense\n[lab]\nlisten = here\n");
	static const char *const lines[] = { ":2: kernels", ":9: unknown key", ":10: expected", ":12: listen" };

	assert_null(config_load(path, &problems));
	char *rest = buf_str(&problems);

	for (size_t i = 0; i < ARRAY_LEN(lines); i++)
		assert_contains(strsep(&rest, "\n"), lines[i]);
	assert_string_equal(rest, "");
}

static void a_huge_file_meets_a_stated_limit(void **state)
{
	static const struct {
		const char *head, *before, *after; /* the last two stand around each number */
		unsigned count;
		const char *last_problem; /* or NULL */
	} cases[] = {
		{ "", "[template t", "]\n", 2000, NULL },
		{ "", "[template t", "]\n", 2001, ":2001: the file has more than the limit of 2000 sections\n" },
		{ "[lab]\n", "key", " = 1\n", 300, ":202: the section has more than the limit of 200 keys\n" },
		{ "[lab]\n", "line ", "\n", 2000, "lab.conf: stopped at the limit of 1000 mistakes\n" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf text = { 0 }, problems = { 0 };

		buf_puts(&text, cases[i].head);
		for (unsigned number = 0; number < cases[i].count; number++)
			buf_printf(&text, "%s%u%s", cases[i].before, number, cases[i].after);
		SCOPED(config_freep)
		struct config *config = config_load(test_write("lab.conf", buf_str(&text)), &problems);

		if (cases[i].last_problem ? config || !text_ends_with(buf_str(&problems), cases[i].last_problem)
					  : !config)
			test_fail("case %zu: %s", i, buf_str(&problems));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_example_is_a_valid_lab),
		cmocka_unit_test(defaults_and_paths_are_resolved),
		cmocka_unit_test(a_board_overrides_its_template),
		cmocka_unit_test(long_lines_and_names_stay_whole),
		cmocka_unit_test(each_mistake_is_reported_once),
		cmocka_unit_test(all_mistakes_come_at_once_in_line_order),
		cmocka_unit_test(a_huge_file_meets_a_stated_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
