/*
 * A sign on the console that a kernel still runs tasks, which tells a dead network from a stuck kernel. It is
 * the echo of what is typed or, where no terminal is open or nothing typed arrives, a line that the board repeats.
 */
#ifndef BOARD_AGENTS_PULSE_H
#define BOARD_AGENTS_PULSE_H

#include "board-agents/dut.h"
#include "board-agents/listener.h"

#define PULSE_TICK "labfuzz: still here"
/* Longer than the pause that ends a report. */
#define PULSE_TICK_SECONDS 5

struct pulse {
	char nonce[9];
	struct listener listener;
	unsigned due_ms; /* how long a live board may take before it even starts to give the sign */
};

/* After the proof of boot: tries the echo, and has the board tick if there is none. */
MUST_CHECK bool pulse_ensure(struct dut *dut, struct error *err);
/* Asks for the sign, which pulse->listener then hears. pulse must not move meanwhile. */
void pulse_ask(struct dut *dut, struct pulse *pulse);
/* Has the board write PULSE_TICK to its console that often, whether or not the connection lasts. */
MUST_CHECK bool pulse_start_ticking(struct dut *dut, unsigned seconds, struct error *err);

#endif
