/*
 * One board's folder under a TFTP server's root. Each file is replaced atomically, and only if it differs.
 * A marker file says whose folder it is, so that labfuzz never changes one that it did not make.
 */
#ifndef BOARD_AGENTS_DEPLOY_TFTP_FOLDER_H
#define BOARD_AGENTS_DEPLOY_TFTP_FOLDER_H

#include "base/error.h"

/* One filling of the folder. Start from a zeroed struct, and release it with SCOPED(tftp_folder_free). */
struct tftp_folder {
	char *path;
	char **names; /* of what has been put into it */
	size_t nnames;
};

/* Makes ROOT/NAME if need be. Fails if it holds anything and is not this board's. */
MUST_CHECK bool tftp_folder_begin(struct tftp_folder *folder, const char *root, const char *name, const char *board,
				  struct error *err);
/* name may lead through one subfolder. */
MUST_CHECK bool tftp_folder_put(struct tftp_folder *folder, const char *name, const void *data, size_t len,
				struct error *err);
MUST_CHECK bool tftp_folder_copy(struct tftp_folder *folder, const char *name, const char *source, struct error *err);
/* Removes whatever earlier fillings left and this one did not put. */
MUST_CHECK bool tftp_folder_finish(struct tftp_folder *folder, struct error *err);
void tftp_folder_free(struct tftp_folder *folder);

/* Writes a file that anyone may read, unless it has these contents already. Makes its folder if need be. */
MUST_CHECK bool tftp_publish(const char *path, const void *data, size_t len, struct error *err);

#endif
