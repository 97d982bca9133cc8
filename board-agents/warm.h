/* The last evidence before a power cut: a restart that leaves the RAM intact, and what pstore then holds. */
#ifndef BOARD_AGENTS_WARM_H
#define BOARD_AGENTS_WARM_H

#include "board-agents/dut.h"

enum warm_start {
	WARM_BY_SYSRQ,	/* or, failing that, by the power driver */
	WARM_BY_DRIVER, /* the kernel answers nothing */
	WARM_UNDER_WAY, /* the board has restarted by itself */
};

/* Boots and proves the image again, and appends as pstore_read() does. Close links first. */
MUST_CHECK bool warm_collect(struct dut *dut, enum warm_start start, struct buf *records, struct error *err);

#endif
