/* Where descriptions come from: a folder, the program itself, or memory. */
#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "sys/compiler.h"

#include <dirent.h>
#include <sys/stat.h>

#define MAX_FILE_BYTES (4U << 20)
#define MAX_SOURCE_BYTES (16U << 20)
#define BUILT_IN_FOLDER "sys/linux/"

/* What sys_free() needs, behind what users see. */
struct owned_sys {
	struct sys sys;
	struct arena arena;
};

static bool is_description(const char *path)
{
	return text_ends_with(path, ".txt");
}

static bool is_consts(const char *path)
{
	return text_ends_with(path, ".const");
}

bool load_text(const char *path, struct buf *text, struct error *err)
{
	return file_read_text(path, MAX_FILE_BYTES, text, err);
}

static bool is_wanted(const struct compiler *compiler, const char *name)
{
	return is_description(name) || (is_consts(name) && !compiler->extracting);
}

static void add_file(struct compiler *compiler, const char *path, const char *text, size_t len)
{
	if (is_description(path))
		compiler_add_description(compiler, path, text, len);
	else
		compiler_add_consts(compiler, compiler->adding_extra ? &compiler->extra_consts : &compiler->consts, "",
				    path, text, len);
}

static bool load_file(struct compiler *compiler, const char *dir, const char *name, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s%s%s", dir, text_ends_with(dir, "/") ? "" : "/", name);
	SCOPED(buf_free) struct buf text = { 0 };
	struct stat info;

	if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
		return error_set(err, ERROR_INPUT, "%s is not a regular file", path);
	if (!load_text(path, &text, err))
		return false;
	compiler->source_bytes += text.len;
	if (compiler->source_bytes > MAX_SOURCE_BYTES)
		return error_set(err, ERROR_INPUT, "%s: the descriptions are over the limit of %u MB in all", dir,
				 MAX_SOURCE_BYTES >> 20);
	add_file(compiler, path, buf_str(&text), text.len);
	return true;
}

/* Editors and macOS leave hidden files whose names end like the real ones. */
static int is_source(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && (is_description(entry->d_name) || is_consts(entry->d_name));
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static bool load_folder(struct compiler *compiler, const char *dir, struct error *err)
{
	SCOPED(freep) struct dirent **entries = NULL;
	int count = scandir(dir, &entries, is_source, compare_entries);
	bool loaded = true, described = false;

	if (count < 0)
		return error_errno(err, ERROR_INPUT, "%s", dir);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		described |= is_description(name);
		if (loaded && is_wanted(compiler, name))
			loaded = load_file(compiler, dir, name, err);
		free(entries[i]);
	}
	if (loaded && !described)
		return error_set(err, ERROR_INPUT, "%s holds no descriptions (*.txt)", dir);
	return loaded;
}

/* A name that is declared twice is blamed on the later file, so the user's own come last. */
bool load_sources(struct compiler *compiler, const char *dir, const char *extra, struct error *err)
{
	for (const struct embedded *file = NULL; !dir && (file = embed_next(BUILT_IN_FOLDER, file));)
		if (is_wanted(compiler, file->path))
			add_file(compiler, file->path, file->data, file->len);
	if (dir && !load_folder(compiler, dir, err))
		return false;
	compiler->adding_extra = true;
	return !extra || load_folder(compiler, extra, err);
}

void load_call_numbers(struct compiler *compiler)
{
	if (compiler->call_numbers.count)
		return;
	for (const struct embedded *file = NULL; (file = embed_next(BUILT_IN_FOLDER, file));)
		if (is_consts(file->path))
			compiler_add_consts(compiler, &compiler->call_numbers, "__NR_", file->path, file->data,
					    file->len);
}

static struct sys *finish(struct compiler *compiler, struct buf *diagnostics, struct error *err)
{
	if (!compiler_run(compiler, diagnostics, err))
		return NULL;
	struct arena *kept = &compiler->kept;
	struct owned_sys *owned = arena_array(kept, 1, sizeof(*owned));

	owned->sys = compiler->result;
	owned->arena = *kept;
	*kept = (struct arena){ 0 };
	return &owned->sys;
}

struct sys *sys_load(const char *dir, const char *extra, enum arch arch, struct buf *diagnostics, struct error *err)
{
	SCOPED(compiler_free) struct compiler compiler = { .arch = arch };

	if (load_sources(&compiler, dir, extra, err))
		return finish(&compiler, diagnostics, err);
	if (diagnostics)
		buf_printf(diagnostics, "%s\n", err->text);
	return NULL;
}

static struct buf normalized(const char *text)
{
	struct buf copy = { 0 };

	buf_puts(&copy, text);
	text_normalize(&copy);
	return copy;
}

struct sys *sys_compile(const char *name, const char *text, const char *consts, enum arch arch, struct error *err)
{
	SCOPED(compiler_free) struct compiler compiler = { .arch = arch };
	SCOPED(buf_free) struct buf description = normalized(text);
	SCOPED(buf_free) struct buf values = normalized(consts ? consts : "");

	compiler_add_description(&compiler, name, buf_str(&description), description.len);
	compiler_add_consts(&compiler, &compiler.consts, "", arena_printf(&compiler.scratch, "%s.const", name),
			    buf_str(&values), values.len);
	return finish(&compiler, NULL, err);
}

void sys_free(struct sys *sys)
{
	if (sys)
		arena_free(&((struct owned_sys *)sys)->arena);
}
