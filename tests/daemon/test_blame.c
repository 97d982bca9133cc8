/* Whether the kernel or the board answers for a boot that never comes. */
#include "tests/support/mock_lab.h"

#include "daemon/blame.h"
#include "tests/support/stored.h"

#include <signal.h>

#define IMPATIENT "boot-timeout = 1s\nquarantine.attempts = 1\n"
#define NIGHT "[campaign night]\nkernels = k\nboards = tag:mock\n"

static struct config *load(const struct mock_lab *lab)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	struct config *config = config_load(lab->conf, &problems);

	if (!config)
		test_fail("%s", buf_str(&problems));
	return config;
}

static void blame_follows_what_the_model_has_booted(void **state)
{
	const struct kernel_build old = { .identity = "1", .image.cmdline = "" };
	const struct kernel_build new = { .identity = "2", .image.cmdline = "" };
	const struct kernel_build tweaked = { .identity = "1", .image.cmdline = "init=/none" };
	struct mock_lab lab = mock_lab_new("table");

	mock_lab_write(&lab, "@a\n@b\n[board alone]\narch = arm64\npower = qemu\nconsole = qemu\ndeploy = qemu\n");
	SCOPED(config_freep) struct config *config = load(&lab);
	const struct board_config *a = &config->boards[0], *b = &config->boards[1], *alone = &config->boards[2];
	struct store *store = stored_open(lab.state_dir);

	assert_int_equal(blame_for_failed_boot(store, a, &old), BLAME_KERNEL_OR_NEW_BOARD);
	blame_note_boot(store, a, &old);
	assert_int_equal(blame_for_failed_boot(store, b, &old), BLAME_BOARD);
	assert_int_equal(blame_for_failed_boot(store, alone, &old), BLAME_KERNEL_OR_NEW_BOARD);
	blame_note_boot(store, alone, &old);
	stored_close(store);

	store = stored_open(lab.state_dir);
	assert_int_equal(blame_for_failed_boot(store, alone, &old), BLAME_BOARD);
	assert_int_equal(blame_for_failed_boot(store, alone, &new), BLAME_KERNEL);
	assert_int_equal(blame_for_failed_boot(store, alone, &tweaked), BLAME_KERNEL);
	store_put_broken(store, "alone", "no answer");
	assert_int_equal(blame_for_failed_boot(store, alone, &new), BLAME_BOARD);
	assert_int_equal(blame_for_failed_boot(store, a, &new), BLAME_KERNEL);
	blame_note_boot(store, alone, &old);
	assert_int_equal(blame_for_failed_boot(store, alone, &new), BLAME_KERNEL);
	stored_close(store);
}

static void a_kernel_that_boots_nowhere_quarantines_nothing(void **state)
{
	struct mock_lab lab = mock_lab_new("kernel");

	mock_lab_write(&lab, "@a\n" IMPATIENT "@b\n" IMPATIENT NIGHT);
	struct outcome night = mock_lab_run(&lab, NULL, "campaign", "run", "night", "--json");
	json_auto_t *summary = outcome_json(night);

	assert_int_equal(night.status, 3);
	assert_contains(text_at(summary, "error"), "kernel k does not boot");
	assert_contains(text_at(summary, "error"), "labfuzz board test");
	assert_true(json_is_true(json_at(summary, "boards.1.kernel_at_fault")));
	assert_true(json_is_false(json_at(summary, "boards.0.quarantined")));
	assert_null(strstr(night.err, "quarantined"));
}

static void note_that_b_booted(const struct mock_lab *lab)
{
	SCOPED(config_freep) struct config *config = load(lab);
	struct store *store = stored_open(lab->state_dir);
	struct error err;
	struct kernel_build *build = prebuilt_open(&config->kernels[0], &err);

	assert_ok(build, &err);
	blame_note_boot(store, &config->boards[1], build);
	prebuilt_close(build);
	stored_close(store);
}

static void a_board_that_cannot_boot_what_its_model_did_is_quarantined(void **state)
{
	struct mock_lab lab = mock_lab_new("board");

	mock_lab_write(&lab, "@a\n" IMPATIENT "@b\n" NIGHT);
	note_that_b_booted(&lab);
	lab.daemon = mock_lab_background(&lab, "campaign", "run", "night");

	json_auto_t *status = mock_lab_await(&lab, "boards.0.state", "\"quarantined\"");
	struct outcome list = mock_lab_run(&lab, NULL, "board", "list");

	assert_true(json_is_false(json_at(status, "boards.0.kernel_at_fault")));
	assert_contains(list.out, text_at(status, "boards.0.cause"));
	assert_contains(list.out, "a is in quarantine");
	assert_contains(background_finish(&lab.daemon, SIGINT).err, "kernel k ran no program; board a: ");
	assert_contains(mock_lab_run(&lab, NULL, "board", "list").out, "a is in quarantine");

	SCOPED(config_freep) struct config *config = load(&lab);
	const struct kernel_build next = { .identity = "next", .image.cmdline = "" };
	struct store *store = stored_open(lab.state_dir);

	assert_int_equal(blame_for_failed_boot(store, &config->boards[0], &next), BLAME_BOARD);
	assert_int_equal(blame_for_failed_boot(store, &config->boards[1], &next), BLAME_KERNEL);
	stored_close(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blame_follows_what_the_model_has_booted),
		cmocka_unit_test(a_kernel_that_boots_nowhere_quarantines_nothing),
		cmocka_unit_test(a_board_that_cannot_boot_what_its_model_did_is_quarantined),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
