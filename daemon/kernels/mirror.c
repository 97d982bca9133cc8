#include "daemon/kernels/mirror.h"

#include "base/file.h"
#include "base/text.h"
#include "board-agents/tree.h"
#include "daemon/disk.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define FETCHED_MARK "labfuzz-fetched"
#define DEFAULT_REF "refs/labfuzz/default"
#define INCOMING_REF "refs/labfuzz/incoming"
#define FULL_HASH_DIGITS 40

/* Sections that name one repository share its mirror. The versions of an archive do too. */
char *mirror_name(const char *component, const struct source_config *source)
{
	const char *origin = source->git ? source->git : source->folder ? source->folder : component;

	return xasprintf(MIRRORS_DIR "/%016" PRIx64 ".git", (uint64_t)XXH3_64bits(origin, strlen(origin)));
}

char *mirror_revision(const struct source_config *source)
{
	if (source->branch)
		return xasprintf("refs/heads/%s", source->branch);
	return source->tag ? xasprintf("refs/tags/%s", source->tag)
			   : xstrdup(source->commit ? source->commit : DEFAULT_REF);
}

static bool remove_ref_lock(void *ctx, const struct tree_entry *entry, struct error *err)
{
	return !S_ISREG(entry->mode) || !text_ends_with(entry->name, ".lock") || file_remove_tree(entry->path, err);
}

static bool is_leftover(const char *name)
{
	return text_ends_with(name, ".lock") || text_starts_with(name, "tmp_") || text_starts_with(name, ".tmp-") ||
	       strcmp(name, MIRROR_SCRATCH_DIR) == 0;
}

/* A git that is killed leaves its locks, and a fetch that breaks off what it has received, which may be gigabytes. */
static bool remove_leftovers(const struct mirror *mirror, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };

	for (const char *const *inner = WORDS(".", "objects", "objects/info", "objects/pack"); *inner; inner++) {
		const char *dir = arena_printf(&arena, "%s/%s", mirror->path, *inner);

		for (const char *const *name = disk_list(&arena, dir); *name; name++)
			if (is_leftover(*name) && !disk_remove(dir, *name, err))
				return false;
	}
	return !disk_has(mirror->path, "refs") ||
	       tree_walk(arena_printf(&arena, "%s/refs", mirror->path), remove_ref_lock, NULL, err);
}

bool mirror_open(struct mirror *mirror, const char *workshop_dir, const char *name, const struct tool_site *site,
		 struct error *err)
{
	*mirror = (struct mirror){ .path = xasprintf("%s/%s", workshop_dir, name), .lock_fd = -1 };
	mirror->git = (struct git){ .repository = mirror->path, .site = site };

	SCOPED(freep) char *lock_path = xasprintf("%s/" MIRROR_LOCK_FILE, mirror->path);

	if (!file_make_dirs(mirror->path, 0755, err))
		return false;
	mirror->lock_fd = disk_lock(lock_path, &site->interrupt, err);
	if (mirror->lock_fd < 0 || !remove_leftovers(mirror, err))
		return false;

	/* git init makes that folder last. */
	return disk_has(mirror->path, "objects/info") ||
	       git_run(&mirror->git, WORDS("init", "--quiet", "--bare", "--template="), NULL, err);
}

void mirror_close(struct mirror *mirror)
{
	struct error err;

	if (!mirror->path)
		return;
	if (mirror->lock_fd >= 0 && !remove_leftovers(mirror, &err))
		tool_note(mirror->git.site, "%s", err.text);
	closep(&mirror->lock_fd);
	free(mirror->path);
}

static bool fetch(struct mirror *mirror, const char *url, const char *const refspecs[3], struct error *err)
{
	SCOPED(buf_free) struct buf shown = { 0 };

	tool_note(mirror->git.site, "Fetching %s", url);
	if (git_run(&mirror->git,
		    WORDS("fetch", "--quiet", "--prune", "--no-tags", "--update-shallow", "--no-write-fetch-head", "--",
			  url, refspecs[0], refspecs[1], refspecs[2]),
		    NULL, err))
		return true;
	tool_add_redacted(&shown, url);
	return error_prefix(err, "%.120s", buf_str(&shown));
}

static bool follows_head(const struct source_config *source)
{
	return !source->branch && !source->tag && !source->commit;
}

bool mirror_fetch(struct mirror *mirror, const struct source_config *source, bool again, struct error *err)
{
	const char *const refspecs[] = { "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*",
					 follows_head(source) ? "+HEAD:" DEFAULT_REF : NULL };
	SCOPED(freep) char *mark = xasprintf("%s/" FETCHED_MARK, mirror->path);

	if (!again && access(mark, F_OK) == 0)
		return true;
	return fetch(mirror, source->git, refspecs, err) && file_write(mark, "", 0, 0644, err);
}

bool mirror_keep(struct mirror *mirror, const struct git_hash *commit, struct error *err)
{
	SCOPED(freep) char *ref = xasprintf("refs/labfuzz/kept/%s", commit->text);

	return git_run(&mirror->git, WORDS("update-ref", ref, commit->text), NULL, err);
}

bool mirror_fetch_one(struct mirror *mirror, const char *url, const char *ref, struct git_hash *commit,
		      struct error *err)
{
	SCOPED(freep) char *refspec = xasprintf("+%s:" INCOMING_REF, ref);

	if (!*ref || strpbrk(ref, ":*"))
		return error_set(err, ERROR_INPUT, "'%.200s' is not the name of a branch or tag, or a hash", ref);
	return fetch(mirror, url, (const char *const[3]){ refspec }, err) &&
	       git_resolve(&mirror->git, INCOMING_REF, commit, err) && mirror_keep(mirror, commit, err);
}

/* One that no branch leads to, such as a change under review, has to be asked for. */
static bool follow_commit(struct mirror *mirror, const struct source_config *source, struct git_hash *commit,
			  struct error *err)
{
	if (!git_look_up(&mirror->git, source->commit, commit, err))
		return false;
	if (!commit->text[0] &&
	    (!mirror_fetch(mirror, source, true, err) || !git_look_up(&mirror->git, source->commit, commit, err)))
		return false;
	if (commit->text[0])
		return true;
	if (strlen(source->commit) < FULL_HASH_DIGITS)
		return error_set(err, ERROR_LAB, "the repository has no commit %s, or several", source->commit);
	return mirror_fetch_one(mirror, source->git, source->commit, commit, err) ||
	       error_prefix(err, "commit %s", source->commit);
}

bool mirror_follow(struct mirror *mirror, const struct source_config *source, bool again, struct git_hash *commit,
		   struct error *err)
{
	if (source->commit)
		return follow_commit(mirror, source, commit, err);
	if (!mirror_fetch(mirror, source, again, err))
		return false;
	if (follows_head(source))
		return git_resolve(&mirror->git, DEFAULT_REF, commit, err);

	const char *name = source->tag ? source->tag : source->branch;
	SCOPED(freep) char *ref = mirror_revision(source);
	bool exists = false;

	/* Unlike rev-parse, this does not read "main~2" as an expression. */
	if (!git_ask(&mirror->git, WORDS("show-ref", "--quiet", "--verify", ref), NULL, &exists, err))
		return false;
	if (!exists)
		return error_set(err, ERROR_LAB, "the repository has no %s '%.200s'", source->tag ? "tag" : "branch",
				 name);
	return git_resolve(&mirror->git, ref, commit, err);
}
