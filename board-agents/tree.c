#include "board-agents/tree.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void fts_closep(FTS **walk)
{
	if (*walk)
		fts_close(*walk);
}

bool tree_walk(const char *dir, bool (*visit)(void *ctx, const struct tree_entry *entry, struct error *err), void *ctx,
	       struct error *err)
{
	SCOPED(freep) char *top = xstrdup(dir);
	SCOPED(fts_closep)
	FTS *walk = fts_open((char *const[]){ top, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);

	if (!walk)
		return error_errno(err, ERROR_INPUT, "%s", dir);
	for (FTSENT *node; (errno = 0, node = fts_read(walk));) {
		if (node->fts_info == FTS_DNR || node->fts_info == FTS_ERR || node->fts_info == FTS_NS) {
			errno = node->fts_errno;
			return error_errno(err, ERROR_INPUT, "%s", node->fts_path);
		}
		if (node->fts_level == FTS_ROOTLEVEL && !S_ISDIR(node->fts_statp->st_mode))
			return error_set(err, ERROR_INPUT, "%s is not a folder", dir);
		if (node->fts_level == FTS_ROOTLEVEL || node->fts_info == FTS_DP)
			continue;
		const char *name = node->fts_path + strlen(dir);
		struct tree_entry entry = { node->fts_path, name + strspn(name, "/"), node->fts_statp->st_mode };

		if (!visit(ctx, &entry, err))
			return false;
	}
	return !errno || error_errno(err, ERROR_INPUT, "%s", dir);
}
