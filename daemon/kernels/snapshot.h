/* Making commits in a mirror from folders and patches. The same files always give the same commit. */
#ifndef DAEMON_KERNELS_SNAPSHOT_H
#define DAEMON_KERNELS_SNAPSHOT_H

#include "daemon/kernels/mirror.h"

/*
 * Takes a folder as it is, and only reads it. Kbuild's products and the lab's state_dir stay out. Where it is the top
 * of a git work tree, so does what it ignores, and head is its HEAD and the parent of commit; otherwise head is "".
 */
MUST_CHECK bool snapshot_folder(struct mirror *mirror, const char *dir, const char *state_dir, struct git_hash *head,
				struct git_hash *commit, struct error *err);
/* Downloads and takes the source's archive, unless the mirror has it. */
MUST_CHECK bool snapshot_archive(struct mirror *mirror, const struct source_config *source, struct git_hash *commit,
				 struct error *err);
/*
 * Moves commit on by one patch file. A `standing` one, from lab.conf, is passed over where the source has it already,
 * and it is ERROR_KERNEL if it does not apply; for any other that is ERROR_INPUT.
 */
MUST_CHECK bool snapshot_patch(struct mirror *mirror, const char *path, bool standing, struct git_hash *commit,
			       struct error *err);

#endif
