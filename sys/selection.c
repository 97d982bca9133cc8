#include "sys/selection.h"

#include "base/text.h"

#include <libgen.h>
#include <sys/stat.h>

static const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Returns the number of mistakes. */
static size_t compile(struct selection *selection, const char *dir, const char *extra, struct buf *diagnostics,
		      struct error *err)
{
	struct compiler *compiler = &selection->compiler;
	struct compiler fresh = { .arch = compiler->arch, .extracting = compiler->extracting };

	compiler_free(compiler);
	*compiler = fresh;
	selection->beside = extra != NULL;
	if (!load_sources(compiler, dir, extra, err))
		return SIZE_MAX;
	return compiler_run(compiler, diagnostics, err) ? 0 : compiler->diag.count;
}

bool selection_open(struct selection *selection, const char *path, const char *base, enum arch arch, bool extracting,
		    struct buf *diagnostics, struct error *err)
{
	SCOPED(freep) char *copy = xstrdup(path ? path : "");
	const char *dir = path;
	struct stat status;

	*selection = (struct selection){ .compiler = { .arch = arch, .extracting = extracting } };
	if (!path)
		return !compile(selection, NULL, NULL, diagnostics, err);
	if (stat(path, &status) != 0)
		return error_errno(err, ERROR_INPUT, "%s", path);
	if (!S_ISDIR(status.st_mode)) {
		selection->only = file_name(path);
		dir = dirname(copy);
		if (!text_ends_with(path, ".txt") || selection->only[0] == '.')
			return error_set(err, ERROR_INPUT, "%s is not a description (NAME.txt) or a folder", path);
	}
	if (base)
		return !compile(selection, base, dir, diagnostics, err);
	size_t alone = compile(selection, dir, NULL, NULL, err);
	size_t beside = alone ? compile(selection, NULL, dir, NULL, err) : 0;

	if (!beside)
		return true;
	return beside < alone ? diag_report(&selection->compiler.diag, diagnostics, err)
			      : !compile(selection, dir, NULL, diagnostics, err);
}

void selection_close(struct selection *selection)
{
	compiler_free(&selection->compiler);
	*selection = (struct selection){ 0 };
}

bool selection_has(const struct selection *selection, const struct description *file)
{
	return strcmp(file->path, PRELUDE_PATH) != 0 && file->extra == selection->beside &&
	       (!selection->only || strcmp(file_name(file->path), selection->only) == 0);
}

bool selection_skips(const struct selection *selection, const struct description *file)
{
	return file->excluded[selection->compiler.arch] || (file->noextract && !selection->only);
}
