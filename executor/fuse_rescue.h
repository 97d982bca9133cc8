/*
 * A task that waits for a FUSE answer often cannot be killed, and while it waits it keeps open the
 * very descriptor whose closing would free it. Only aborting the connection helps. For the supervisor.
 */
#ifndef EXECUTOR_FUSE_RESCUE_H
#define EXECUTOR_FUSE_RESCUE_H

/* Aborts each connection that has a request waiting, unless the board has it mounted. */
void fuse_rescue(void);

#endif
