#include "daemon/coverage/diffs.h"

#include "base/process.h"
#include "base/text.h"
#include "daemon/kernels/git.h"

#include <string.h>

#define GIT_TIMEOUT_MS 30000

/* folder is that of the source within the repository, or "". */
static bool ask_git(const char *repository, const char *folder, const char *range, struct buf *out, struct error *err)
{
	SCOPED(freep) char *relative = xasprintf("--relative=%s", folder);
	const char *const *args = WORDS("diff", relative, "--no-color", "--no-ext-diff", "--no-textconv", "--unified=3",
					"--src-prefix=a/", "--dst-prefix=b/", "--end-of-options", range, "--");

	out->len = 0;
	if (!git_run(&(struct git){ .repository = repository }, args, out, err)) {
		err->kind = ERROR_INPUT;
		return false;
	}
	text_normalize(out);
	return out->len <= DIFFS_MAX_BYTES ||
	       error_set(err, ERROR_INPUT, "its diff is over %d MB", DIFFS_MAX_BYTES >> 20);
}

/* The lab's copy of a repository has no HEAD of its own: that stands for the commit that was built. */
static char *range_in_mirror(const char *range, const char *head)
{
	struct buf out = { 0 };

	for (const char *at = range; *at;) {
		bool is_head = (at == range || at[-1] == '.') && text_starts_with(at, "HEAD") &&
			       strchr("~^.", at[strlen("HEAD")]);

		buf_add(&out, is_head ? head : at, is_head ? strlen(head) : 1);
		at += is_head ? strlen("HEAD") : 1;
	}
	if (text_ends_with(range, ".."))
		buf_puts(&out, head);
	return buf_take(&out);
}

static bool ask_source_tree(const char *tree, const char *range, struct buf *out, struct error *err)
{
	SCOPED(buf_free) struct buf found = { 0 };

	if (!process_run(WORDS("git", "-C", tree, "rev-parse", "--absolute-git-dir", "--show-prefix"), GIT_TIMEOUT_MS,
			 &found, NULL, err)) {
		err->kind = ERROR_INPUT;
		return false;
	}
	char *rest = buf_str(&found);
	const char *repository = strsep(&rest, "\n");

	return ask_git(repository, rest ? strsep(&rest, "\n") : "", range, out, err);
}

bool diffs_of_commits(const struct kernel_build *build, const char *commits, struct buf *out, struct error *err)
{
	const char *tree = conf_text(build->config->section, "source");
	/* Given one commit, git would compare it with the work tree. */
	SCOPED(freep)
	char *range = strstr(commits, "..") || text_ends_with(commits, "^!") ? xstrdup(commits)
									     : xasprintf("%s^..%s", commits, commits);

	error_format(err, ERROR_INPUT, "[kernel %s] needs 'source', the git tree that it was built from",
		     build->config->name);
	if (tree && ask_source_tree(tree, range, out, err))
		return true;
	for (size_t i = 0; i < build->nparts; i++) {
		const struct build_part *part = &build->parts[i];
		SCOPED(freep) char *there = part->built && part->commit ? range_in_mirror(range, part->commit) : NULL;

		if (there && ask_git(part->repository, "", there, out, err))
			return true;
	}
	return false;
}

bool diffs_of_tree(const struct build_part *part, struct buf *out, struct error *err)
{
	return ask_git(part->repository, "", part->changes, out, err);
}
