/* Finds out why a board stopped answering: over SSH, then on the console, then by SysRq. It leaves the power alone. */
#ifndef BOARD_AGENTS_DIAGNOSE_H
#define BOARD_AGENTS_DIAGNOSE_H

#include "board-agents/agent.h"
#include "board-agents/dut.h"
#include "board-agents/watch.h"

enum trouble {
	TROUBLE_ALARM,	 /* a report, a boot banner or a fault of the rig */
	TROUBLE_SILENCE, /* not even heartbeats */
	TROUBLE_STUCK,	 /* no results for longer than any program takes */
	TROUBLE_LINK,	 /* the executor or the connection ended, or broke the protocol */
};

enum remedy {
	REMEDY_NONE, /* no verdict: the board answers after all, or the dut's interrupt came */
	REMEDY_RESTART_EXECUTOR,
	REMEDY_REBOOT,
};

struct finding {
	enum remedy remedy;
	enum verdict verdict;
	struct error detail;
};

/* cause describes the trouble. Where it needs a new connection, it closes *link and sets it to NULL. */
struct finding diagnose(struct dut *dut, struct watch *watch, struct link **link, enum trouble trouble,
			const char *cause);

#endif
