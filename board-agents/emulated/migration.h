/* A machine's state apart from its RAM, to and from a file. One thread uses the connection at a time. */
#ifndef BOARD_AGENTS_EMULATED_MIGRATION_H
#define BOARD_AGENTS_EMULATED_MIGRATION_H

#include "board-agents/emulated/qmp.h"

/* Of a machine whose RAM is a shared file. It stays stopped. Fails for one that has a disk to write to. */
MUST_CHECK bool migration_save(struct qmp *qmp, const char *path, struct error *err);
/* Into a machine that waits for it, which then runs. */
MUST_CHECK bool migration_load(struct qmp *qmp, const char *path, struct error *err);

#endif
