#include "daemon/kernels/worktree.h"

#include "base/file.h"
#include "base/text.h"
#include "board-agents/tree.h"
#include "daemon/disk.h"

#include <string.h>

#define BUSY_MARK "busy"
#define KEY_FILE "holds"
#define MAX_KEY_BYTES 256

static bool put(const char *dir, const char *name, const char *text, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", dir, name);

	return file_write(path, text, strlen(text), 0644, err);
}

bool worktree_holds(const char *dir, const char *key)
{
	SCOPED(freep) char *path = xasprintf("%s/" KEY_FILE, dir);
	SCOPED(buf_free) struct buf held = { 0 };
	struct error absent;

	return file_read(path, MAX_KEY_BYTES, &held, &absent) && strcmp(buf_str(&held), key) == 0;
}

static bool remove_if_newer(void *ctx, const struct tree_entry *entry, struct error *err)
{
	const struct timespec *since = ctx;
	struct stat info;

	if (S_ISDIR(entry->mode) || strcmp(entry->name, BUSY_MARK) == 0 || lstat(entry->path, &info) != 0)
		return true;
	/* Git replaces its files whole, and without its index it would write every source file anew. */
	if (text_starts_with(entry->name, "src/.git/") && !text_ends_with(entry->name, ".lock"))
		return true;
	bool older = info.st_mtim.tv_sec < since->tv_sec ||
		     (info.st_mtim.tv_sec == since->tv_sec && info.st_mtim.tv_nsec < since->tv_nsec);

	return older || file_remove_tree(entry->path, err);
}

/* A compiler that is killed leaves half an object, which make would take for up to date. */
static bool recover(const char *dir, const struct tool_site *site, struct error *err)
{
	SCOPED(freep) char *mark = xasprintf("%s/" BUSY_MARK, dir);
	struct stat info;

	if (stat(mark, &info) != 0)
		return true;
	tool_note(site, "The last build here was cut short: removing what it wrote");
	return tree_walk(dir, remove_if_newer, &info.st_mtim, err);
}

/* It borrows the mirror's objects, and has its tags for Kbuild's release name and for `git describe`. */
static bool check_out(const char *dir, const char *repository, const char *commit, const struct tool_site *site,
		      struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(buf_free) struct buf tags = { 0 };
	const char *src = arena_printf(&arena, "%s/src", dir);
	const struct git git = { arena_printf(&arena, "%s/.git", src), src, .site = site };

	return file_make_dirs(arena_printf(&arena, "%s/objects/info", git.repository), 0755, err) &&
	       file_make_dirs(arena_printf(&arena, "%s/refs", git.repository), 0755, err) &&
	       git_run(&(struct git){ repository, .site = site },
		       WORDS("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"), &tags, err) &&
	       put(git.repository, "objects/info/alternates", arena_printf(&arena, "%s/objects\n", repository), err) &&
	       put(git.repository, "packed-refs", buf_str(&tags), err) &&
	       put(git.repository, "HEAD", arena_printf(&arena, "%s\n", commit), err) &&
	       git_run(&git, WORDS("read-tree", "--reset", "-u", commit), NULL, err);
}

bool worktree_begin(const char *dir, const char *repository, const char *commit, const struct tool_site *site,
		    struct error *err)
{
	return file_make_dirs(dir, 0755, err) && disk_remove(dir, KEY_FILE, err) && recover(dir, site, err) &&
	       put(dir, BUSY_MARK, "", err) && check_out(dir, repository, commit, site, err);
}

bool worktree_end(const char *dir, const char *key, struct error *err)
{
	return disk_remove(dir, BUSY_MARK, err) && (!key || put(dir, KEY_FILE, key, err));
}
