#include "cli/corpus_files.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/output.h"
#include "daemon/fuzz/corpus_db.h"
#include "daemon/json.h"
#include "prog/input.h"
#include "prog/paragraph.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_BYTES (512U << 20)
#define MAX_TOTAL_BYTES (256U << 20)

struct source {
	struct corpus_files *files;
	const char *name;
};

void corpus_files_free(struct corpus_files *files)
{
	json_decref(files->texts);
	json_decref(files->skipped);
	free(files->origins);
	arena_free(&files->arena);
}

static const char *end_of_line(const char *line, const char *end)
{
	const char *newline = memchr(line, '\n', end - line);

	return newline ? newline + 1 : end;
}

/* The first byte that is no white space, or a newline. */
static char first_mark(const char *line, const char *end)
{
	while (line < end && (*line == ' ' || *line == '\t'))
		line++;
	return line < end ? *line : '\n';
}

static bool has_calls(const char *text, const char *end)
{
	for (; text < end; text = end_of_line(text, end))
		if (first_mark(text, end) != '\n' && first_mark(text, end) != '#')
			return true;
	return false;
}

static bool add(struct corpus_files *files, const char *origin, const char *text, size_t len, struct error *err)
{
	SCOPED(buf_free) struct buf clean = { 0 };

	/* Inside a program's quotes, the \xNN that stands for a stray byte means that byte. */
	text_add_printable(&clean, text, len, true);
	files->bytes += clean.len;
	if (clean.len > CORPUS_MAX_PROGRAM_BYTES)
		return error_set(err, ERROR_INPUT, "a program is larger than the limit of %u MB",
				 CORPUS_MAX_PROGRAM_BYTES >> 20);
	if (files->bytes > MAX_TOTAL_BYTES || files->count == CORPUS_MAX_PROGRAMS)
		return error_set(err, ERROR_INPUT, "one import takes at most %d programs and %u MB of their text",
				 CORPUS_MAX_PROGRAMS, MAX_TOTAL_BYTES >> 20);
	json_array_append_new(files->texts, json_stringn_nocheck(buf_str(&clean), clean.len));
	PUSH(files->origins, files->count, origin);
	return true;
}

static bool add_record(void *ctx, size_t offset, const char *text, size_t len, struct error *err)
{
	const struct source *source = ctx;

	return add(source->files, arena_printf(&source->files->arena, "%s, byte %zu", source->name, offset), text, len,
		   err);
}

static size_t count_lines(const char *text, const char *end)
{
	size_t lines = 0;

	for (; text < end; text = end_of_line(text, end))
		lines++;
	return lines;
}

static bool add_paragraphs(struct source source, const char *text, const char *end, struct error *err)
{
	for (size_t line = 1; text < end;) {
		const char *start = text;
		size_t first_line = line;

		text += prog_paragraph_len(text, end - text);
		line += count_lines(start, text);
		if (has_calls(start, text) &&
		    !add(source.files, arena_printf(&source.files->arena, "%s, from line %zu", source.name, first_line),
			 start, text - start, err))
			return false;
	}
	return true;
}

static bool skip(struct corpus_files *files, const char *path, const char *reason)
{
	json_array_append_new(files->skipped, json_pack("{s:o, s:s}", "path", json_text(path), "reason", reason));
	return true;
}

static bool read_contents(struct source source, struct buf *data, bool in_folder, struct error *err)
{
	if (corpus_db_recognize(data->data, data->len))
		return corpus_db_read(data->data, data->len, add_record, &source, err);
	text_normalize(data);

	const char *text = buf_str(data), *end = text + data->len;

	if (strlen(text) != data->len)
		return in_folder ? skip(source.files, source.name, "it is not text")
				 : error_set(err, ERROR_INPUT,
					     "it is neither a corpus.db nor text; if it is an archive "
					     "or is compressed, unpack it first");
	/* Prose, such as a README among the programs, is no call. */
	if (prog_text_is_cut(text, data->len) && memchr(text, '(', data->len))
		return error_set(err, ERROR_INPUT, "line %zu: the file is cut short inside a call",
				 count_lines(text, end));
	if (!in_folder)
		return add_paragraphs(source, text, end, err);
	if (!has_calls(text, end))
		return skip(source.files, source.name, "it has no calls");
	return add(source.files, arena_strdup(&source.files->arena, source.name), text, data->len, err);
}

static bool read_file(struct corpus_files *files, const char *path, bool in_folder, struct error *err)
{
	struct source source = { files, strcmp(path, "-") == 0 ? "<stdin>" : path };
	SCOPED(buf_free) struct buf data = { 0 };

	return file_read(path, MAX_FILE_BYTES, &data, err) &&
	       (read_contents(source, &data, in_folder, err) || error_prefix(err, "%s", source.name));
}

static bool read_entry(struct corpus_files *files, const char *folder, const char *name, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
	struct stat entry;

	if (stat(path, &entry) != 0)
		return error_errno(err, ERROR_INPUT, "%s", path);
	if (!S_ISREG(entry.st_mode))
		return skip(files, path, S_ISDIR(entry.st_mode) ? "it is a folder" : "it is not a regular file");
	return read_file(files, path, true, err);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

bool corpus_files_read(struct corpus_files *files, const char *path, struct error *err)
{
	struct dirent **entries;
	struct stat place;
	bool ok = true;

	if (!files->texts) {
		files->texts = json_array();
		files->skipped = json_array();
	}
	if (strcmp(path, "-") == 0 || stat(path, &place) != 0 || !S_ISDIR(place.st_mode))
		return read_file(files, path, false, err);

	int count = scandir(path, &entries, is_visible, alphasort);

	if (count < 0)
		return error_errno(err, ERROR_INPUT, "%s", path);
	for (int i = 0; i < count; i++) {
		ok = ok && read_entry(files, path, entries[i]->d_name, err);
		free(entries[i]);
	}
	free(entries);
	return ok;
}

/* file_write() would wait for the disk once for each of a great many files. */
static bool write_bytes(const char *folder, const void *data, size_t len, struct error *err)
{
	char key[CORPUS_DB_KEY_SIZE];

	corpus_db_key(data, len, key);

	SCOPED(freep) char *path = xasprintf("%s/%s", folder, key);

	return output_write(path, data, len, 0666, err);
}

static bool write_program(const char *folder, const json_t *text, enum corpus_format format, struct error *err)
{
	if (format != CORPUS_INPUTS)
		return write_bytes(folder, json_string_value(text), json_string_length(text), err);

	SCOPED(prog_freep)
	struct prog *prog = prog_parse(input_sys(ARCH_X86_64), json_string_value(text), json_string_length(text), err);

	for (; prog && prog_len(prog); prog_remove_call(prog, prog_len(prog) - 1))
		if (!write_bytes(folder, input_bytes(prog).data, input_bytes(prog).len, err))
			return false;
	return prog;
}

/* It is filled under another name, so that the folder appears whole. */
static bool write_folder(const json_t *texts, const char *path, enum corpus_format format, struct error *err)
{
	size_t len = strlen(path);

	while (len > 1 && path[len - 1] == '/')
		len--;

	SCOPED(freep) char *draft = xasprintf("%.*s.%d.tmp", (int)len, path, getpid());
	struct error removal;
	bool ok = true;

	if (mkdir(draft, 0777) != 0)
		return error_errno(err, ERROR_INPUT, "cannot make a folder beside %s", path);
	for (size_t i = 0; ok && i < json_array_size(texts); i++)
		ok = write_program(draft, json_array_get(texts, i), format, err);
	if (ok && rename(draft, path) == 0)
		return true;
	if (ok)
		error_format_errno(err, ERROR_INPUT, "%s must be a new or empty folder", path);
	if (!file_remove_tree(draft, &removal))
		error_format_prefix(err, "%s is left behind", draft);
	return false;
}

bool corpus_files_write(const json_t *texts, const char *path, enum corpus_format format, bool replace,
			struct error *err)
{
	SCOPED(buf_free) struct buf out = { 0 };
	bool to_stdout = strcmp(path, "-") == 0;

	if (format == CORPUS_FOLDER || format == CORPUS_INPUTS)
		return write_folder(texts, path, format, err);
	if (!to_stdout && !replace && access(path, F_OK) == 0)
		return error_set(err, ERROR_INPUT, "%s exists; --force replaces it", path);
	if (format == CORPUS_DB)
		corpus_db_put_header(&out);
	for (size_t i = 0; i < json_array_size(texts); i++) {
		const json_t *text = json_array_get(texts, i);

		if (format == CORPUS_DB)
			corpus_db_put_program(&out, json_string_value(text), json_string_length(text));
		else
			buf_printf(&out, "%s%s", i ? "\n" : "", json_string_value(text));
	}
	if (!to_stdout)
		return output_replace(path, out.data, out.len, 0644, err);
	return file_write_all(STDOUT_FILENO, out.data, out.len) || error_errno(err, ERROR_LAB, "standard output");
}
