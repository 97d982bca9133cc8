#include "board-agents/pulse.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/rng.h"
#include "board-agents/ssh/shell.h"

#include <string.h>

#define ECHO_TIMEOUT_MS 2000
/* Erases the line, so that neither a shell nor a login prompt acts on it. */
#define CONTROL_U "\025"

void pulse_ask(struct dut *dut, struct pulse *pulse)
{
	struct console *console = rig_console(dut->rig);
	struct error err;

	pulse->listener = listener_at(console, console_position(console), dut->ticks ? PULSE_TICK : pulse->nonce);
	pulse->due_ms = dut->ticks ? PULSE_TICK_SECONDS * 1000 : 0;
	if (dut->ticks)
		return;
	rng_system_hex(pulse->nonce, sizeof(pulse->nonce));
	SCOPED(freep) char *line = xasprintf("# labfuzz probe %s" CONTROL_U, pulse->nonce);

	if (!console_write(console, line, strlen(line), &err))
		log_debug("board %s: console probe: %s", conf_name(dut->board), err.text);
}

bool pulse_start_ticking(struct dut *dut, unsigned seconds, struct error *err)
{
	SCOPED(freep)
	char *command = xasprintf("trap '' HUP; while echo '<0>" PULSE_TICK "' >/dev/kmsg; do sleep %u; done "
				  "</dev/null >/dev/null 2>&1 &",
				  seconds);

	dut->ticks = shell_run(dut->remote, command, NULL, clock_ms() + DUT_COMMAND_MS, err);
	return dut->ticks || error_prefix(err, "have the board write to its console");
}

bool pulse_ensure(struct dut *dut, struct error *err)
{
	struct pulse pulse;

	pulse_ask(dut, &pulse);
	for (uint64_t deadline_ms = clock_ms() + ECHO_TIMEOUT_MS; clock_ms() < deadline_ms;) {
		if (listener_wait(&pulse.listener, INTERRUPT_POLL_MS))
			return true;
		if (!interrupt_check(&dut->interrupt, err))
			return false;
	}
	return pulse_start_ticking(dut, PULSE_TICK_SECONDS, err);
}
