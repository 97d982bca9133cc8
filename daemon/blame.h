/*
 * Whose fault it is when a kernel never comes up on a board, judged by which boards have booted
 * what, on any night. A board's model is its template, or the board alone. Any thread may call these.
 */
#ifndef DAEMON_BLAME_H
#define DAEMON_BLAME_H

#include "daemon/kernels/prebuilt.h"
#include "daemon/store/store.h"

enum blame {
	BLAME_BOARD,		   /* its model has booted this build, or it was broken already */
	BLAME_KERNEL,		   /* no board of the model has booted this build */
	BLAME_KERNEL_OR_NEW_BOARD, /* the same, but this board has never booted any other either */
};

/*
 * A build counts as booted once an executor has started on it, so that no board is blamed for a kernel
 * without KCOV. For a boot that did not go as far, build is NULL: it shows only that the board works.
 */
void blame_note_boot(struct store *store, const struct board_config *board, const struct kernel_build *build);
enum blame blame_for_failed_boot(struct store *store, const struct board_config *board,
				 const struct kernel_build *build);

#endif
