#include "daemon/kernels/snapshot.h"

#include "base/file.h"
#include "base/text.h"
#include "daemon/disk.h"
#include "daemon/kernels/download.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define MAX_PATCH_BYTES (256 << 20)
#define MAX_EXCLUDE_BYTES (1 << 20)
#define MAX_NESTING 16
#define GITLINK_MODE "160000 "

/* Commits the index on top of parent, which may be "", and is itself the result if nothing differs. */
static bool commit_index(const struct git *git, struct git_hash parent, const char *title, struct git_hash *commit,
			 struct error *err)
{
	SCOPED(freep) char *parents_tree = xasprintf("%s^{tree}", parent.text);
	struct git_hash tree, before = { 0 };

	if (!git_get_hash(git, WORDS("write-tree"), &tree, err) ||
	    (parent.text[0] && !git_get_hash(git, WORDS("rev-parse", parents_tree), &before, err)))
		return false;
	*commit = parent;
	return strcmp(tree.text, before.text) == 0 ||
	       git_get_hash(git,
			    WORDS("commit-tree", tree.text, "-m", title, parent.text[0] ? "-p" : NULL, parent.text),
			    commit, err);
}

static bool bring_head(struct mirror *mirror, const char *dir, struct git_hash *head, struct error *err)
{
	SCOPED(freep) char *theirs = xasprintf("%s/.git", dir);

	*head = (struct git_hash){ 0 };
	if (!disk_has(dir, ".git"))
		return true;
	if (!git_look_up(&(struct git){ theirs, .site = mirror->git.site }, "HEAD", head, err))
		return false;
	return !head->text[0] || mirror_fetch_one(mirror, dir, "HEAD", head, err);
}

/* What Kbuild leaves beside a module's source. The patterns read the same in a pathspec and in an exclude file. */
static const char *const products[] = { "*.o",	 "*.ko",  "*.mod",	    "*.mod.c",
					"*.cmd", "*.o.d", "*modules.order", "*Module.symvers" };

/* Git takes a repository within the folder for a submodule, unless the index has a file below it. */
static bool open_inner_repositories(const struct git *git, bool *found, struct error *err)
{
	SCOPED(buf_free) struct buf entries = { 0 };

	*found = false;
	if (!git_run(git, WORDS("ls-files", "--stage", "-z"), &entries, err))
		return false;
	for (size_t at = 0; at < entries.len; at += strlen(entries.data + at) + 1) {
		const char *entry = buf_str(&entries) + at, *tab = strchr(entry, '\t');

		if (!tab || !text_starts_with(entry, GITLINK_MODE))
			continue;
		SCOPED(freep) char *inner = xasprintf("%s/%s", git->work_tree, tab + 1);
		/* No such file exists, so the next add removes it. */
		SCOPED(freep)
		char *stand_in = xasprintf("100644,%s,%s/.labfuzz-stand-in",
					   git_hash_at(entry + strlen(GITLINK_MODE)).text, tab + 1);

		if (!disk_has(inner, ".git"))
			continue;
		*found = true;
		if (!git_run(git, WORDS("update-index", "--add", "--replace", "--cacheinfo", stand_in), NULL, err))
			return false;
	}
	return true;
}

/* args are those of a git add, which takes one round for each level of repositories within repositories. */
static bool add_files(const struct git *git, const char *const *args, struct error *err)
{
	bool found = true;

	for (unsigned round = 0; found && round < MAX_NESTING; round++)
		if (!git_run(git, args, NULL, err) || !open_inner_repositories(git, &found, err))
			return false;
	return !found || error_set(err, ERROR_INPUT, "%s has git repositories nested too deeply", git->work_tree);
}

static bool read_own_excludes(const struct git *git, struct buf *text, struct error *err)
{
	SCOPED(freep) char *theirs = xasprintf("%s/.git", git->work_tree);
	SCOPED(buf_free) struct buf out = { 0 };

	if (!git_run(&(struct git){ theirs, .site = git->site }, WORDS("rev-parse", "--git-path", "info/exclude"), &out,
		     err))
		return false;
	out.len -= text_ends_with(buf_str(&out), "\n");
	if (access(buf_str(&out), F_OK) == 0 && !file_read(buf_str(&out), MAX_EXCLUDE_BYTES, text, err))
		return false;
	buf_putc(text, '\n');
	return true;
}

/* state is the lab's state directory, relative to the work tree, or NULL if it lies elsewhere. */
static bool add_work_tree(const struct git *git, const struct git_hash *head, const char *state, struct error *err)
{
	SCOPED(freep) char *folder = xasprintf("%s/info", git->repository);
	SCOPED(freep) char *path = xasprintf("%s/exclude", folder);
	SCOPED(buf_free) struct buf text = { 0 };

	if (!read_own_excludes(git, &text, err))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(products); i++)
		buf_printf(&text, "%s\n", products[i]);
	if (state)
		buf_printf(&text, "/%s/\n", state);
	/* HEAD comes first, since a file that git tracks counts even where a pattern ignores it. */
	return file_make_dirs(folder, 0755, err) && file_write(path, text.data, text.len, 0644, err) &&
	       git_run(git, WORDS("read-tree", "--reset", head->text), NULL, err) &&
	       add_files(git, WORDS("add", "--all"), err);
}

/* Outside git a .gitignore proves nothing: that of Debian's kernel source ignores every file. */
static bool add_plain_folder(const struct git *git, const char *state, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *args[ARRAY_LEN(products) + 7] = { "add", "--all", "--force", "--", "." }, **next = args + 5;

	for (size_t i = 0; i < ARRAY_LEN(products); i++)
		*next++ = arena_printf(&arena, ":(exclude)%s", products[i]);
	if (state)
		*next = arena_printf(&arena, ":(exclude,literal)%s", state);
	return add_files(git, args, err);
}

bool snapshot_folder(struct mirror *mirror, const char *given, const char *state_dir, struct git_hash *head,
		     struct git_hash *commit, struct error *err)
{
	SCOPED(freep) char *dir = realpath(given, NULL);
	struct stat info;

	if (!dir || stat(dir, &info) != 0)
		return error_errno(err, ERROR_INPUT, "%s", given);
	if (!S_ISDIR(info.st_mode))
		return error_set(err, ERROR_INPUT, "%s is not a folder", given);
	if (strcmp(dir, state_dir) == 0)
		return error_set(err, ERROR_INPUT, "%s is the lab's state directory", given);

	/* An index for each folder, so that only the files that were touched are read again. */
	SCOPED(freep)
	char *index = xasprintf("%s/" MIRROR_INDEX_PREFIX "%016" PRIx64, mirror->path, XXH3_64bits(dir, strlen(dir)));
	const struct git git = { mirror->path, dir, index, mirror->git.site };
	const char *state = text_below(dir, state_dir);

	tool_note(git.site, "Reading %s", dir);
	return bring_head(mirror, dir, head, err) &&
	       (head->text[0] ? add_work_tree(&git, head, state, err) : add_plain_folder(&git, state, err)) &&
	       commit_index(&git, *head, "The files of a folder", commit, err) && mirror_keep(mirror, commit, err);
}

static bool take_archive(struct mirror *mirror, const struct source_config *source, const char *scratch,
			 struct git_hash *commit, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *file = arena_printf(&arena, "%s/archive", scratch),
		   *top = arena_printf(&arena, "%s/files", scratch);
	const struct tool_site *site = mirror->git.site;

	if (!disk_renew(scratch, err) || !download_file(source, file, site, err) ||
	    !download_unpack(file, top, &site->interrupt, err))
		return false;
	const char *const *names = disk_list(&arena, top);
	const char *inner = names[0] && !names[1] ? arena_printf(&arena, "%s/%s", top, names[0]) : NULL;
	struct stat info;

	if (inner && lstat(inner, &info) == 0 && S_ISDIR(info.st_mode))
		top = inner;
	const struct git git = { mirror->path, top, arena_printf(&arena, "%s/index", scratch), site };

	return add_files(&git, WORDS("add", "--all", "--force"), err) &&
	       commit_index(&git, (struct git_hash){ 0 }, "The files of an archive", commit, err);
}

bool snapshot_archive(struct mirror *mirror, const struct source_config *source, struct git_hash *commit,
		      struct error *err)
{
	SCOPED(freep) char *ref = xasprintf("refs/labfuzz/archives/%s", source->sha256);
	SCOPED(freep) char *scratch = xasprintf("%s/" MIRROR_SCRATCH_DIR, mirror->path);

	if (!git_look_up(&mirror->git, ref, commit, err))
		return false;
	return commit->text[0] || (take_archive(mirror, source, scratch, commit, err) &&
				   git_run(&mirror->git, WORDS("update-ref", ref, commit->text), NULL, err));
}

/* *applied is false, and err has git's words, where the text does not fit. */
static bool try_patch(const struct git *git, const struct buf *text, const char *strip, bool test_reverse,
		      bool *applied, struct error *err)
{
	SCOPED(freep) char *copy = xasprintf("%s/labfuzz-patch", git->repository);

	if (!file_write(copy, text->data, text->len, 0644, err))
		return false;
	*applied = git_run(git,
			   WORDS("apply", "--cached", "--whitespace=nowarn", strip, copy,
				 test_reverse ? "--reverse" : NULL, "--check"),
			   NULL, err);
	return interrupt_check(&git->site->interrupt, err);
}

/* CRLF is most often an editor's doing, but a patch for a file with such lines needs them. */
static bool apply(const struct git *git, const char *path, bool standing, struct error *err)
{
	SCOPED(buf_free) struct buf raw = { 0 };
	SCOPED(buf_free) struct buf tidy = { 0 };
	struct error refusal = { 0 };

	if (!file_read(path, MAX_PATCH_BYTES, &raw, err))
		return false;
	buf_add(&tidy, buf_str(&raw), raw.len);
	text_normalize(&tidy);
	bool differs = tidy.len != raw.len, unprefixed = !strstr(buf_str(&tidy), "+++ b/");

	if (!text_ends_with(buf_str(&tidy), "\n"))
		buf_putc(&tidy, '\n');
	const struct {
		const struct buf *text;
		const char *strip;
		bool worth_trying, test_reverse;
	} ways[] = {
		{ &tidy, "-p1", true, false },
		{ &raw, "-p1", differs, false },
		{ &tidy, "-p0", unprefixed, false },
		{ &tidy, "-p1", standing, true },
		{ &tidy, "-p0", standing && unprefixed, true },
	};

	for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
		bool applied = false;

		if (ways[i].worth_trying &&
		    !try_patch(git, ways[i].text, ways[i].strip, ways[i].test_reverse, &applied, err))
			return false;
		if (applied && ways[i].test_reverse)
			tool_note(git->site, "The source has this patch already");
		if (applied)
			return true;
		if (!i)
			refusal = *err;
	}
	return error_set(err, standing ? ERROR_KERNEL : ERROR_INPUT, "%s does not apply: %s", basename(path),
			 refusal.text);
}

bool snapshot_patch(struct mirror *mirror, const char *path, bool standing, struct git_hash *commit, struct error *err)
{
	SCOPED(freep) char *index = xasprintf("%s/" MIRROR_INDEX_PREFIX "patched", mirror->path);
	const struct git git = { mirror->path, .index = index, .site = mirror->git.site };

	tool_note(git.site, "Applying %s", path);
	return git_run(&git, WORDS("read-tree", commit->text), NULL, err) && apply(&git, path, standing, err) &&
	       commit_index(&git, *commit, "A patch", commit, err);
}
