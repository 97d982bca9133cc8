/*
 * The folder in which one component is built, again and again: src/ holds its files, and obj/ a kernel's objects.
 * Whoever calls these holds the lock of its workspace.
 */
#ifndef DAEMON_KERNELS_WORKTREE_H
#define DAEMON_KERNELS_WORKTREE_H

#include "daemon/kernels/git.h"

/* Whether the last work in it was a whole build under this key. */
bool worktree_holds(const char *dir, const char *key);
/* Makes src/ a git work tree at the commit, touching only files that differ. It first undoes work that never ended. */
MUST_CHECK bool worktree_begin(const char *dir, const char *repository, const char *commit,
			       const struct tool_site *site, struct error *err);
/* Says that no file is half written. key is that of the build that it now holds, or NULL. */
MUST_CHECK bool worktree_end(const char *dir, const char *key, struct error *err);

#endif
