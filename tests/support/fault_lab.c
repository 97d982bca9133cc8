#include "tests/support/fault_lab.h"

#include "base/file.h"
#include "daemon/triage/bugs.h"
#include "tests/support/demo.h"
#include "tests/support/guest.h"

#define JOB_GAP_MS 200

static struct {
	struct store *store;
	struct bugs *bugs;
	void *victim, *bystander;
	uint64_t crashes; /* that the tests have expected */
} lab;

static struct client *start(struct conf_section *board, const struct image *image, bool blame_kernel)
{
	return client_start_with(board, image, (struct client_options){ JOB_GAP_MS, lab.bugs, blame_kernel });
}

int fault_lab_setup(void **state)
{
	const char *dir = test_path("state");
	struct error err;

	assert_ok(file_make_dirs(dir, 0700, &err), &err);
	assert_ok(lab.store = store_open(dir, &err), &err);
	assert_ok(lab.bugs = bugs_open(lab.store, dir, &err), &err);
	lab.bystander =
		start(guest_board_section("bystander", ARCH_X86_64, NULL), demo_image(ARCH_X86_64, false), false);
	return 0;
}

int fault_lab_setup_emulated(void **state, const char *const *keys)
{
	fault_lab_setup(state);
	*state = fault_lab_start(guest_board_section("victim", ARCH_X86_64, keys), demo_image(ARCH_X86_64, false),
				 false);
	fault_lab_await_running();
	return 0;
}

int fault_lab_teardown(void **state)
{
	struct error err;

	client_teardown(&lab.victim);
	client_teardown(&lab.bystander);
	bugs_close(lab.bugs);
	assert_ok(store_close(lab.store, &err), &err);
	return 0;
}

void fault_lab_remove_victim(void)
{
	if (lab.victim)
		client_stop(lab.victim);
	client_teardown(&lab.victim);
}

struct client *fault_lab_start(struct conf_section *board, const struct image *image, bool blame_kernel)
{
	fault_lab_remove_victim();
	return lab.victim = start(board, image, blame_kernel);
}

struct client *fault_lab_victim(void)
{
	return lab.victim;
}

struct seen_incident fault_lab_await(enum verdict verdict, const char *bug)
{
	struct seen_incident seen = client_await_incident(lab.victim, verdict);

	assert_string_equal(seen.bug ? seen.bug : "no bug", bug ? bug : "no bug");
	lab.crashes += bug != NULL;
	client_await_results(lab.bystander, 1);
	return seen;
}

static void add_crashes(void *total, const struct bug_row *bug)
{
	*(uint64_t *)total += bug->crashes;
}

void fault_lab_await_running(void)
{
	uint64_t stored_crashes = 0;
	struct error err;

	client_await_state(lab.victim, AGENT_RUNNING);
	client_await_results(lab.victim, 3);
	client_await_results(lab.bystander, 1);
	assert_int_equal(client_status(lab.bystander).boots, 1);
	assert_int_equal(client_pending_incidents(lab.bystander), 0);

	/* A fault of the lab is met again by each attempt until it is mended. */
	while (client_pending_incidents(lab.victim))
		fault_lab_await(VERDICT_LAB_FAULT, NULL);
	struct agent_status status = client_status(lab.victim);

	assert_string_equal(status.cause, "");
	assert_false(status.quarantined || status.kernel_blamed);
	assert_ok(store_each_bug(lab.store, add_crashes, &stored_crashes, &err), &err);
	assert_int_equal(stored_crashes, lab.crashes);
}

void fault_lab_await_recovery(uint64_t boots)
{
	client_await_results(lab.victim, 1);
	fault_lab_await_running();
	assert_int_equal(client_status(lab.victim).boots, boots);
}
