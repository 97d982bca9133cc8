/* Decides which constants each description needs, and brings its .const file up to date. */
#include "sys/extract.h"

#include "base/file.h"
#include "sys/probe.h"
#include "sys/selection.h"

#include <unistd.h>

struct extraction {
	struct selection selection;
	const struct extract_options *options;
	struct names defined; /* by any description */
	struct buf *diagnostics;
};

static void extraction_free(struct extraction *extraction)
{
	names_free(&extraction->defined);
	selection_close(&extraction->selection);
}

static void list_defines(const struct description *file, struct names *names)
{
	for (size_t i = 0; i < file->ndecls; i++)
		if (file->decls[i].kind == DECL_DEFINE)
			names_add(names, file->decls[i].name, names);
}

/* A file answers for its defines, and for the constants it mentions that no file defines. */
static void list_constants(const struct extraction *extraction, const struct description *file, struct names *names)
{
	const struct compiler *compiler = &extraction->selection.compiler;

	list_defines(file, names);
	for (size_t i = 0; i < compiler->nwanted; i++) {
		const struct expr *use = &compiler->wanted[i];

		if (use->pos.file == file->path && !names_find(&extraction->defined, use->text))
			names_add(names, use->text, names);
	}
}

/* A damaged file is an error rather than a fresh start, since it holds the other architecture's values. */
static bool read_consts(const struct extraction *extraction, const char *path, struct buf *text, struct consts *consts,
			struct error *err)
{
	SCOPED(diag_free) struct diag diag = { 0 };

	if (access(path, F_OK) != 0)
		return true;
	if (!load_text(path, text, err))
		return false;
	consts_parse(consts, path, buf_str(text), text->len, &diag);
	return diag_report(&diag, extraction->diagnostics, err);
}

static bool fill_column(struct extraction *extraction, const struct description *file, struct consts *consts,
			struct extract_result *result, struct error *err)
{
	struct arena *arena = &extraction->selection.compiler.scratch;
	SCOPED(names_free) struct names wanted = { 0 };
	int column = consts_reset_column(consts, extraction->options->headers.arch);

	if (column < 0)
		return error_set(err, ERROR_INPUT, "%s: over the limit of %d architectures", result->path,
				 CONSTS_MAX_ARCHES);
	list_constants(extraction, file, &wanted);
	const char **names = arena_array(arena, wanted.count, sizeof(*names));
	const char **absent = arena_array(arena, wanted.count, sizeof(*absent));
	struct const_value *values = arena_array(arena, wanted.count, sizeof(*values));

	for (size_t i = 0; i < wanted.count; i++)
		names[i] = wanted.entries[i].name;
	if (!probe_constants(file, &extraction->options->headers, names, wanted.count, values, err))
		return false;
	for (size_t i = 0; i < wanted.count; i++) {
		consts_add(consts, names[i])->values[column] = values[i];
		if (values[i].state == CONST_ABSENT)
			absent[result->nabsent++] = names[i];
	}
	result->absent = absent;
	result->nconstants = wanted.count;
	return true;
}

static bool extract_file(struct extraction *extraction, const struct description *file, struct extract_result *result,
			 struct error *err)
{
	SCOPED(consts_free) struct consts consts = { 0 };
	SCOPED(buf_free) struct buf before = { 0 };
	SCOPED(buf_free) struct buf after = { 0 };

	if (!read_consts(extraction, result->path, &before, &consts, err) ||
	    !fill_column(extraction, file, &consts, result, err))
		return false;
	consts_print(&consts, &after);
	result->changed = strcmp(buf_str(&before), buf_str(&after)) != 0 && (before.len || result->nconstants);
	return !result->changed || extraction->options->check_only ||
	       file_write(result->path, after.data, after.len, 0644, err);
}

bool sys_extract(const char *path, const struct extract_options *options, extract_callback *callback, void *context,
		 struct buf *diagnostics, struct error *err)
{
	SCOPED(extraction_free) struct extraction extraction = { .options = options, .diagnostics = diagnostics };
	struct selection *selection = &extraction.selection;
	struct compiler *compiler = &selection->compiler;

	if (!selection_open(selection, path, options->base, options->headers.arch, true, diagnostics, err))
		return false;
	for (size_t i = 0; i < compiler->nfiles; i++)
		if (!compiler->files[i].excluded[compiler->arch])
			list_defines(&compiler->files[i], &extraction.defined);
	for (size_t i = 0; i < compiler->nfiles; i++) {
		const struct description *file = &compiler->files[i];

		if (!selection_has(selection, file))
			continue;
		struct extract_result result = { .path = arena_printf(&compiler->scratch, "%s.const", file->path),
						 .skipped = selection_skips(selection, file) };

		if (!result.skipped && !extract_file(&extraction, file, &result, err))
			return false;
		callback(&result, context);
	}
	return true;
}
