/* The order of the self-test's steps, and what a failure leaves out. */
#include "board-agents/selftest_private.h"

#include "base/log.h"
#include "base/text.h"

#include <string.h>

static const struct {
	const char *name;
	enum selftest_result (*run)(struct selftest *test);
	bool vital; /* the later steps need it to pass */
} steps[] = {
	{ "power", selftest_power, true },
	{ "console", selftest_console, true },
	{ "deploy", selftest_deploy, true },
	{ "ssh", selftest_ssh, true },
	{ "proof", selftest_proof, true },
	{ "setup", selftest_setup, true },
	{ "kcov", selftest_kcov, false },
	{ "crash", selftest_crash, false },
	{ "power-cycle", selftest_power_cycle, false },
};

const char *selftest_result_name(enum selftest_result result)
{
	static const char *const names[] = {
		[SELFTEST_PASSED] = "passed",
		[SELFTEST_FAILED] = "failed",
		[SELFTEST_SKIPPED] = "skipped",
	};

	return names[result];
}

/* A rig opens its console first. Where that is what failed, the power switch has not been tried. */
static size_t step_to_blame(const struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(steps); i++)
		if (text_starts_with(err->text, steps[i].name) && err->text[strlen(steps[i].name)] == ':')
			return i;
	return 0;
}

static void refuse(const struct error *err, void (*on_step)(void *ctx, const struct selftest_step *step), void *ctx)
{
	SCOPED(buf_free) struct buf cause = { 0 };
	size_t blamed = step_to_blame(err);

	text_add_printable(&cause, err->text, strlen(err->text), false);
	for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
		struct selftest_step step = { steps[i].name, SELFTEST_SKIPPED, "the board could not be opened", "" };

		if (i == blamed) {
			step.result = SELFTEST_FAILED;
			step.detail = buf_str(&cause);
			step.fix = "Check that no campaign has the board, that the devices in its section exist, and "
				   "that this user may open them. `labfuzz board discover` lists what is attached.";
		}
		on_step(ctx, &step);
	}
}

static enum selftest_result run_step(struct selftest *test, size_t index)
{
	enum selftest_result result = steps[index].run(test);

	if (result != SELFTEST_FAILED)
		return result;
	if (test->agent->stopping)
		test->fix = "";
	else if (watch_has_report(test->agent->watch))
		test->fix = "The fault is the kernel's: read the report in the console log, and try a kernel that is "
			    "known to work on this board.";
	agent_explain(test->agent, &test->detail);
	return result;
}

bool agent_selftest(struct agent *agent, const struct image *image,
		    void (*on_step)(void *ctx, const struct selftest_step *step), void *ctx)
{
	struct selftest test = { .agent = agent, .dut = &agent->dut };
	const char *blocker = NULL;
	bool passed = true;
	struct error err;

	if (!agent_borrow(agent, image, &err)) {
		refuse(&err, on_step, ctx);
		return false;
	}
	for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
		SCOPED(buf_free) struct buf detail = { 0 };
		enum selftest_result result = SELFTEST_SKIPPED;

		test.fix = "";
		if (blocker)
			selftest_say(&test, "the %s step failed", blocker);
		else
			result = run_step(&test, i);
		if (result == SELFTEST_FAILED) {
			passed = false;
			blocker = steps[i].vital || agent->stopping ? steps[i].name : NULL;
		}
		text_add_printable(&detail, test.detail.text, strlen(test.detail.text), false);
		on_step(ctx, &(struct selftest_step){ steps[i].name, result, buf_str(&detail), test.fix });
	}
	link_close(agent->link);
	agent->link = NULL;
	/* A crashed kernel spins, so even an interrupted test switches off. */
	rig_resume(agent->dut.rig);
	if (test.switched_on && !agent_step_power_off(agent, &err))
		log_warn("board %s: %s", conf_name(agent->dut.board), err.text);
	agent_give_back(agent);
	return passed;
}
