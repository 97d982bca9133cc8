/*
 * An arm64 guest wired up like a physical board, with wiring that can be made to fail: a relay behind
 * power = command, an adapter behind console = pty, and a boot medium behind deploy = command. A second
 * adapter belongs to a neighbour that is off. One per test program.
 */
#ifndef TESTS_SUPPORT_WORKBENCH_H
#define TESTS_SUPPORT_WORKBENCH_H

#include "base/conf.h"

enum workbench_fault {
	WORKBENCH_SOUND,
	WORKBENCH_RELAY_WELDED, /* it reads as asked, and the board keeps its power */
	WORKBENCH_POWER_CUT,	/* the relay has dropped out, and reads off until it is next switched */
	WORKBENCH_ADAPTER_OUT,
	WORKBENCH_CABLES_CROSSED,
	WORKBENCH_BOARD_DEAD,
	WORKBENCH_DEAF,		      /* nothing that is typed reaches the board */
	WORKBENCH_DEAF_AND_UNPLUGGED, /* and its network cable is pulled, until the next power-on */
};

void workbench_open(void);
void workbench_close(void);

/* A declared section for the board, or for its neighbour, with further keys as guest_board_section() takes them. */
struct conf_section *workbench_section(bool neighbour, bool deploys, const char *const *keys);

void workbench_set_fault(enum workbench_fault fault);
/* From the next power-on, boots this kernel in place of the one that was deployed. NULL ends that. */
void workbench_force_kernel(const char *path);

#endif
