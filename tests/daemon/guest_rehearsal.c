/* A search begins on a board with snapshots, and ends on the one that crashed. That one boots, as hardware does. */
#include "tests/support/background.h"
#include "tests/support/planted_lab.h"

#include <signal.h>

#define SECTIONS \
	"[board twin]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\ndevices = /dev/planted\n" \
	"[campaign crash]\nkernels = first\nboards = first\nrepro.share = 0\nenable = *$PLANTED_SET_REGISTER\n" \
	"[campaign search]\nkernels = first\nboards = first twin\nrepro.share = 100\nenable = getpid\n"

static bool has_bug(const json_t *status)
{
	return json_array_size(json_at(status, "campaigns.0.bugs"));
}

static bool has_reproducer(const json_t *status)
{
	json_auto_t *bug = outcome_json(run_labfuzz(NULL, "bug", "show", "1", "--state", test_path("state"), "--json"));

	return json_is_object(json_at(bug, "repro.reproducer"));
}

static void run_until(const char *conf, const char *name, bool (*is_enough)(const json_t *status))
{
	struct background campaign = background_labfuzz("campaign", "run", name, "-c", conf);

	json_decref(background_await(&campaign, test_path("state"), is_enough));
	background_finish(&campaign, SIGTERM);
}

static void the_hardware_confirms_what_emulation_found(void **state)
{
	SCOPED(freep) char *first = planted_lab_sections("first", ARCH_X86_64, true);
	SCOPED(freep)
	char *text = xasprintf("[lab]\nstate = state\nlisten = 127.0.0.1:0\nrepro.tries = 1\n%s" SECTIONS, first);
	const char *conf = test_write("lab.conf", text);

	assert_int_equal(run_labfuzz(planted_bug_named("magic")->program, "corpus", "import", "-", "-c", conf).status,
			 0);
	run_until(conf, "crash", has_bug);
	run_until(conf, "search", has_reproducer);

	json_auto_t *bug = outcome_json(run_labfuzz(NULL, "bug", "show", "1", "-c", conf, "--json"));

	assert_string_equal(text_at(bug, "repro.rehearsal.board"), "twin");
	assert_true(json_is_true(json_at(bug, "repro.rehearsal.hit")));
	assert_string_equal(text_at(bug, "repro.reproducer.board"), "first");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_hardware_confirms_what_emulation_found) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
