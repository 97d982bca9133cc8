/* Reproduction in a whole lab: beside fuzzing, through a restart, and on other models. */
#include "base/clock.h"
#include "tests/support/background.h"
#include "tests/support/planted_lab.h"

#include <signal.h>

#define LIMIT_MS 900000
/* A planted bug comes soon with these, on any machine. */
#define NARROW_CAMPAIGN "[campaign narrow]\nkernels = first\nboards = first\nenable = *$planted *$PLANTED_*\n"

/* Polls a command's JSON until the value at path is there and not null or 0. */
static json_t *await_value(const char *conf, const char *command, const char *word, const char *path)
{
	for (uint64_t deadline_ms = clock_ms() + LIMIT_MS; clock_ms() < deadline_ms; clock_sleep_ms(1000)) {
		struct outcome run = word ? run_labfuzz(NULL, command, word, "1", "-c", conf, "--json")
					  : run_labfuzz(NULL, command, "-c", conf, "--json");
		json_auto_t *json = json_loads(run.out, 0, NULL);
		const json_t *value = json_at(json, path);

		if (value && !json_is_null(value) && (!json_is_number(value) || json_number_value(value) > 0))
			return json_incref(json);
	}
	test_fail("%s never came", path);
}

static const json_t *replay_on(const json_t *bug, const char *model)
{
	const json_t *replay;
	size_t i;

	json_array_foreach(json_at(bug, "repro.replays"), i, replay)
		if (strcmp(text_at(replay, "model"), model) == 0)
			return replay;
	test_fail("there was no replay on %s", model);
}

static void a_killed_search_goes_on_and_is_replayed_on_the_other_models(void **state)
{
	SCOPED(freep) char *arm = planted_lab_sections("arm", ARCH_ARM64, true);
	SCOPED(freep)
	char *others =
		xasprintf("%s[board deviceless]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\n", arm);
	struct planted_lab lab =
		planted_lab_crash("models", (struct planted_options){
						    .arch = ARCH_X86_64,
						    .bug = planted_bug_named("error-path"),
						    .seed = test_seed(),
						    .traffic = 40,
						    .lab_keys = "repro.unfenced = never\nrepro.tries = 1\n",
						    .sections = others,
					    });
	struct background killed = background_labfuzz("bug", "repro", "1", "-c", lab.conf);

	json_decref(await_value(lab.conf, "bug", "show", "repro.progress.draft"));
	background_finish(&killed, SIGKILL);

	struct background daemon = background_labfuzz("daemon", "-c", lab.conf);

	json_decref(await_value(lab.conf, "status", NULL, "boards"));

	struct background command = background_labfuzz("bug", "repro", "1", "-c", lab.conf, "--json");

	assert_true(process_wait(command.process, LIMIT_MS, NULL));

	json_auto_t *bug = outcome_json(background_finish(&command, 0));

	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);
	assert_string_equal(text_at(bug, "repro.result"), "c");
	assert_true(number_at(bug, "repro.attempts") == 1);
	assert_true(number_at(bug, "repro.boots") >= 3);
	assert_string_equal(text_at(replay_on(bug, "arm"), "result"), "fires");
	assert_string_equal(text_at(replay_on(bug, "deviceless"), "result"), "quiet");
}

static const char *write_campaign_lab(const char *name, const char *lab_keys)
{
	SCOPED(freep) char *first = planted_lab_sections("first", ARCH_X86_64, true);
	SCOPED(freep)
	char *text = xasprintf("[lab]\nstate = state\nlisten = 127.0.0.1:0\n%s%s" NARROW_CAMPAIGN, lab_keys, first);

	return test_write(name, text);
}

static void a_campaign_reproduces_its_first_bug_and_fuzzes_on(void **state)
{
	const char *conf = write_campaign_lab("campaign/lab.conf", "repro.tries = 1\n");
	struct background run = background_labfuzz("campaign", "run", "narrow", "-c", conf, "--json");
	json_auto_t *done = await_value(conf, "bug", "show", "repro.result");
	json_auto_t *before = await_value(conf, "status", NULL, "campaigns.0.bugs.0.repro_seconds");
	double programs = number_at(before, "boards.0.programs");

	for (uint64_t deadline_ms = clock_ms() + LIMIT_MS; clock_ms() < deadline_ms; clock_sleep_ms(1000)) {
		json_auto_t *status = await_value(conf, "status", NULL, "boards");

		if (number_at(status, "boards.0.programs") > programs)
			break;
	}
	json_auto_t *summary = outcome_json(background_finish(&run, SIGTERM));

	assert_string_equal(text_at(done, "repro.result"), "c");
	assert_true(number_at(summary, "bugs.0.repro_seconds") > number_at(summary, "bugs.0.found_seconds"));
	assert_true(number_at(summary, "boards.0.reproducing_seconds") > 0);
	assert_true(number_at(summary, "boards.0.programs") > programs);
}

static void an_ignored_crash_is_counted_and_not_filed(void **state)
{
	const char *conf = write_campaign_lab("ignoring/lab.conf", "ignore = \"* in planted_*\" 'no such title'\n");
	struct background run = background_labfuzz("campaign", "run", "narrow", "-c", conf, "--json");

	json_decref(await_value(conf, "status", NULL, "boards.0.ignored_crashes"));

	struct outcome stopped = background_finish(&run, SIGTERM);
	json_auto_t *summary = outcome_json(stopped);

	assert_int_equal(json_array_size(json_at(summary, "bugs")), 0);
	assert_int_equal(stopped.status, 0);
	assert_contains(stopped.err, "board first: ignored: ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_campaign_reproduces_its_first_bug_and_fuzzes_on),
		cmocka_unit_test(a_killed_search_goes_on_and_is_replayed_on_the_other_models),
		cmocka_unit_test(an_ignored_crash_is_counted_and_not_filed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
