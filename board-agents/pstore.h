/* The logs that a kernel leaves in pstore for the boot after it. */
#ifndef BOARD_AGENTS_PSTORE_H
#define BOARD_AGENTS_PSTORE_H

#include "board-agents/dut.h"
#include "report/report.h"

/* Sets *present to whether the kernel has a pstore, and removes what earlier boots left there. */
MUST_CHECK bool pstore_clear(struct dut *dut, bool *present, struct error *err);
/* Appends the console and dmesg records, each after a line of PSTORE_HEADING and its name. */
MUST_CHECK bool pstore_read(struct dut *dut, struct buf *records, struct error *err);
/* The report in such records that says most about the first failure, or NULL. The caller frees it. */
struct crash *pstore_find_crash(const char *records, size_t len);

#define PSTORE_HEADING "labfuzz: pstore record "

#endif
