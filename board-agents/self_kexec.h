/* Has the kernel under test start a new copy of itself, which spares the firmware. */
#ifndef BOARD_AGENTS_SELF_KEXEC_H
#define BOARD_AGENTS_SELF_KEXEC_H

#include "board-agents/dut.h"

/* Whether this console text, all that a boot has printed, is free of reports that may mean damaged memory. */
bool self_kexec_is_sound(const char *text, size_t len);
/* The same for the dut's boot. False where the console no longer has all of it. */
bool self_kexec_trusts_boot(struct dut *dut);
/*
 * For a proved boot of a RAM root, with the executor uploaded. The command line stays, apart from REARM_CMDLINE.
 * Returns once the new kernel has announced itself: dut_log_in() comes next.
 */
MUST_CHECK bool self_kexec(struct dut *dut, bool rearmable, struct error *err);

#endif
