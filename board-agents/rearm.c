#include "board-agents/rearm.h"

#include "base/clock.h"
#include "base/rng.h"
#include "board-agents/agent_private.h"
#include "board-agents/listener.h"
#include "board-agents/ssh/shell.h"

#include <string.h>

/* A kernel that takes longer over each step is not worth keeping. */
#define STEP_MS 10000

bool rearm_probe(struct agent *agent, struct error *err)
{
	SCOPED(buf_free) struct buf cmdline = { 0 };

	if (!shell_run(agent->dut.remote, "read -r line </proc/cmdline; echo \"$line\"", &cmdline,
		       clock_ms() + DUT_COMMAND_MS, err))
		return error_prefix(err, "read the kernel's command line");
	agent->multi_shot = strstr(buf_str(&cmdline), REARM_CMDLINE);
	return true;
}

/*
 * An oops in a process ends that process and no more. It may have held locks, so the kernel is only worth
 * keeping for answers that are checked later. The kernel numbers its oopses: "[#1]".
 */
static bool killed_only_its_task(const struct crash *crash)
{
	return crash->syscall && strstr(crash->text, " [#") && !strstr(crash->text, "Kernel panic");
}

bool rearm_is_possible(const struct agent *agent, const struct crash *crash)
{
	if (agent->survival == SURVIVE_NOTHING || !agent->link || !crash || crash->corrupted)
		return false;
	if (agent->survival == SURVIVE_HARMLESS && !(crash->harmless && crash->survived))
		return false;
	if (!crash->survived)
		return killed_only_its_task(crash);
	return crash->rearm == REARM_MULTI_SHOT ? agent->multi_shot : crash->rearm != REARM_BOOT;
}

/* The console is in order, so what follows the marker was printed after the programs had ended. */
static bool mark_console(struct agent *agent, struct error *err)
{
	struct console *console = rig_console(agent->dut.rig);
	char nonce[LISTENER_NONCE_SIZE];

	rng_system_hex(nonce, sizeof(nonce));
	struct listener marker = listener_at(console, console_position(console), nonce);
	SCOPED(freep)
	char *command = xasprintf("f=/sys/kernel/debug/clear_warn_once; [ ! -e $f ] || echo 1 >$f; "
				  "echo '<0>labfuzz: going on %s' >/dev/kmsg",
				  nonce);

	if (!shell_run(agent->dut.remote, command, NULL, clock_ms() + STEP_MS, err))
		return false;
	for (uint64_t deadline_ms = clock_ms() + STEP_MS; !listener_wait(&marker, INTERRUPT_POLL_MS);) {
		if (!agent_may_go_on(agent, err))
			return false;
		if (clock_ms() >= deadline_ms)
			return error_set(err, ERROR_KERNEL, "the kernel no longer prints on its console");
	}
	watch_begin(agent->watch, console, console_position(console));
	return true;
}

bool rearm(struct agent *agent, struct error *err)
{
	watch_reset(agent->watch);
	return link_finish(agent->link, clock_ms() + STEP_MS, err) && mark_console(agent, err);
}
