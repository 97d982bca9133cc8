/* The parts of dut_prove() that need no board. */
#ifndef BOARD_AGENTS_PROOF_H
#define BOARD_AGENTS_PROOF_H

#include "board-agents/dut.h"

MUST_CHECK bool proof_read_host_boot_id(char boot_id[BOOT_ID_SIZE], struct error *err);

/* What a board's answer is held against. */
struct expected_boot {
	const char *host_boot_id;
	const char *last_boot_id; /* empty before the first boot */
	const char *build_id;
};

/* answer is the board's boot_id file followed by its /sys/kernel/notes. Sets boot_id. */
MUST_CHECK bool proof_check_identity(const void *answer, size_t len, const struct expected_boot *expected,
				     char boot_id[BOOT_ID_SIZE], struct error *err);
/* False if output announces a kernel, and none with this banner. A NULL banner always passes. */
MUST_CHECK bool proof_check_banner(const char *output, size_t len, const char *banner, struct error *err);

#endif
