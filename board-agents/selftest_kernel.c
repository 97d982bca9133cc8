/* The self-test's steps that check the booted system: its set-up, coverage and crash reports. */
#include "board-agents/selftest_private.h"

#include "base/clock.h"
#include "board-agents/ssh/shell.h"

#include <string.h>

#define SYSRQ_TRIGGER "/proc/sysrq-trigger"
#define LKDTM_TRIGGER "/sys/kernel/debug/provoke-crash/DIRECT"

enum selftest_result selftest_setup(struct selftest *test)
{
	size_t modules = 0;

	if (!dut_prepare(test->dut, SURVIVE_NOTHING, &test->detail))
		return selftest_fail(test, "Check that ssh.user has root's privileges, that the modules were built for "
					   "this kernel, and that the setup script exits with 0.");
	while (test->dut->image->modules && test->dut->image->modules[modules])
		modules++;
	selftest_say(test, "reporting options set, %zu module%s loaded, %s", modules, modules == 1 ? "" : "s",
		     conf_has(test->dut->board, "setup") ? "setup script run" : "no setup script");
	return SELFTEST_PASSED;
}

static void put_getpid(struct buf *out, enum arch arch)
{
	static const unsigned getpid_numbers[ARCH_COUNT] = { [ARCH_X86_64] = 39, [ARCH_ARM64] = 172 };
	/* One call, no slots and no data; the call has no flags, result, writes, arguments or reads. */
	const unsigned fields[] = { 1, 0, 0, getpid_numbers[arch], 0, 0, 0, 0, 0 };
	SCOPED(buf_free) struct buf program = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		buf_put_varint(&program, fields[i]);
	protocol_put_run(out, 1, WIRE_RUN_ALL_SIGNAL, program.data, program.len);
}

static const struct run_result *await_result(struct selftest *test)
{
	const struct run_result *result = NULL;
	struct error *err = &test->detail;

	for (uint64_t deadline_ms = clock_ms() + DUT_COMMAND_MS; clock_ms() < deadline_ms;) {
		if (!interrupt_check(&test->dut->interrupt, err) ||
		    !link_exchange(test->agent->link, INTERRUPT_POLL_MS, err) ||
		    !link_take(test->agent->link, &result, err))
			return NULL;
		if (result)
			return result;
	}
	selftest_say(test, "the executor did not answer a program in %d s", DUT_COMMAND_MS / 1000);
	return NULL;
}

static enum selftest_result measure_signal(struct selftest *test)
{
	const struct executor_info *info = link_info(test->agent->link);
	SCOPED(buf_free) struct buf fences = { 0 };

	put_getpid(link_outbox(test->agent->link), test->dut->image->arch);
	const struct run_result *result = await_result(test);

	if (!result)
		return selftest_fail(test, "Read the console log, and check that the board has memory to spare.");
	if (result->outcome != WIRE_DONE || !result->ncalls || !result->calls[0].nsignal) {
		selftest_say(test, "getpid() %s", result->outcome == WIRE_DONE ? "gave no coverage" : "did not run");
		return selftest_fail(test, "Build the kernel with CONFIG_KCOV_INSTRUMENT_ALL.");
	}
	for (size_t i = 0; i < info->nmissing_fences; i++)
		buf_printf(&fences, "; %s", info->missing_fences[i]);
	selftest_say(test, "getpid() %s %zu %s, with %u workers on %u CPU%s%s",
		     info->feedback == WIRE_FEEDBACK_RESULTS ? "gave" : "reached", result->calls[0].nsignal,
		     info->feedback == WIRE_FEEDBACK_KCOV     ? "kernel PCs"
		     : info->feedback == WIRE_FEEDBACK_FTRACE ? "functions by ftrace"
							      : "kinds of result",
		     info->workers, info->cpus, info->cpus == 1 ? "" : "s",
		     fences.len ? buf_str(&fences) : "; the sandbox has every fence");
	if (info->feedback != WIRE_FEEDBACK_KCOV)
		test->fix = "Build the kernel with CONFIG_KCOV if you can: it guides the fuzzer far better.";
	if (fences.len)
		test->fix = "Build the missing fences into the kernel: the calls that need them are not fuzzed.";
	return SELFTEST_PASSED;
}

enum selftest_result selftest_kcov(struct selftest *test)
{
	struct agent *agent = test->agent;

	if (!dut_upload_executor(test->dut, &test->detail))
		return selftest_fail(test, "Set upload-dir to a folder that is writable and has room.");
	agent->link = dut_start_executor(test->dut, NULL, &test->detail);
	if (!agent->link)
		return selftest_fail(test,
				     "Build the kernel with CONFIG_KCOV, CONFIG_DEBUG_FS and CONFIG_KALLSYMS, and "
				     "check that upload-dir allows execution.");
	enum selftest_result result = measure_signal(test);

	link_close(agent->link);
	agent->link = NULL;
	return result;
}

static struct crash *await_crash(struct selftest *test)
{
	struct agent *agent = test->agent;
	struct error ignored;

	for (uint64_t deadline_ms = clock_ms() + DUT_COMMAND_MS; !agent->stopping && clock_ms() < deadline_ms;) {
		if (watch_has_report(agent->watch))
			return watch_await_report(agent->watch, &agent->stopping);
		/* The request may not have left yet. */
		if (!remote_poll(test->dut->remote, INTERRUPT_POLL_MS, &ignored))
			clock_sleep_ms(INTERRUPT_POLL_MS);
	}
	return NULL;
}

enum selftest_result selftest_crash(struct selftest *test)
{
	SCOPED(buf_free) struct buf found = { 0 };
	struct remote *remote = test->dut->remote;
	uint64_t deadline_ms = clock_ms() + DUT_COMMAND_MS;

	if (!shell_run(remote, "for f in " SYSRQ_TRIGGER " " LKDTM_TRIGGER "; do [ ! -w $f ] || echo $f; done", &found,
		       deadline_ms, &test->detail))
		return selftest_fail(test, "The board stopped answering: read the console log.");
	bool sysrq = strstr(buf_str(&found), SYSRQ_TRIGGER);

	if (!sysrq && !strstr(buf_str(&found), LKDTM_TRIGGER)) {
		selftest_say(test, "the kernel has neither SysRq nor LKDTM to crash it with");
		test->fix = "Build it with CONFIG_MAGIC_SYSRQ, which also gets stack dumps out of a hung board.";
		return SELFTEST_SKIPPED;
	}
	/* The kernel may die before it has confirmed the command, so only the console counts. */
	exec_close(exec_start(remote, sysrq ? "echo c >" SYSRQ_TRIGGER : "echo BUG >" LKDTM_TRIGGER, deadline_ms,
			      &test->detail));
	struct crash *crash = await_crash(test);

	if (!crash) {
		selftest_say(test, "no report came on the console after %s", sysrq ? "SysRq-c" : "LKDTM's BUG");
		return selftest_fail(test, "Use a UART as the kernel's console=: USB gadgets and network consoles stop "
					   "with the kernel.");
	}
	bool corrupted = crash->corrupted;

	selftest_say(test, "%s gave %s report \"%s\"", sysrq ? "SysRq-c" : "LKDTM", corrupted ? "the damaged" : "the",
		     crash->title);
	crash_free(crash);
	if (corrupted)
		return selftest_fail(test, "Check that the console loses no bytes (console.baud, console.flow), and "
					   "that the kernel has CONFIG_KALLSYMS and an unwinder.");
	return SELFTEST_PASSED;
}
