#include "board-agents/harness/kit.h"

#include "base/file.h"
#include "base/text.h"
#include "board-agents/ramroot_pack.h"

#include <archive.h>
#include <archive_entry.h>
#include <jansson.h>
#include <string.h>
#include <xxhash.h>

#define MANIFEST "harness.json"
#define FORMAT 1
#define MAX_PATH_BYTES 512
#define READ_BYTES 65536

const char *const kit_input_names[WIRE_INPUTS] = { "memory", "stdin", "file" };

bool kit_parse_input(const char *name, enum wire_input *input, struct error *err)
{
	for (*input = 0; *input < WIRE_INPUTS; ++*input)
		if (strcmp(kit_input_names[*input], name) == 0)
			return true;
	return error_set(err, ERROR_INPUT, "'%.80s' is not memory, stdin or file", name);
}

void kit_free(struct kit *kit)
{
	for (size_t i = 0; i < kit->nfiles; i++) {
		free(kit->files[i].path);
		buf_free(&kit->files[i].bytes);
	}
	free(kit->files);
	map_free(&kit->positions);
	strings_free(&kit->argv);
	*kit = (struct kit){ 0 };
}

static bool stays_inside(const char *path)
{
	bool is_flat = text_starts_with(path, "bin/") || text_starts_with(path, "lib/");
	SCOPED(freep) char *closed = xasprintf("%s/", path);

	return (is_flat ? !strchr(path + strlen("bin/"), '/') : text_starts_with(path, "data/")) &&
	       !strstr(closed, "/../") && !strstr(closed, "/./") && !strstr(closed, "//") &&
	       strlen(path) <= MAX_PATH_BYTES;
}

static const struct buf *find_path(const struct kit *kit, const char *path)
{
	const uint64_t *position = map_find(&kit->positions, XXH3_64bits(path, strlen(path)));

	return position ? &kit->files[*position].bytes : NULL;
}

const struct buf *kit_find(const struct kit *kit, const char *folder, const char *name)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", folder, name);

	return find_path(kit, path);
}

bool kit_add(struct kit *kit, const char *path, struct buf *bytes, struct error *err)
{
	if (!stays_inside(path))
		return error_set(err, ERROR_INPUT, "'%.200s' is not a file in bin/, lib/ or data/", path);
	if (find_path(kit, path))
		return error_set(err, ERROR_INPUT, "two files would both be %s", path);
	if (kit->nfiles == KIT_MAX_FILES || bytes->len > KIT_MAX_BYTES - kit->bytes)
		return error_set(err, ERROR_INPUT, "with %s, it has more than %d files or %u MB", path, KIT_MAX_FILES,
				 KIT_MAX_BYTES >> 20);
	kit->bytes += bytes->len;
	buf_str(bytes);
	*map_put(&kit->positions, XXH3_64bits(path, strlen(path))) = kit->nfiles;
	PUSH(kit->files, kit->nfiles, ((struct kit_file){ xstrdup(path), *bytes }));
	*bytes = (struct buf){ 0 };
	return true;
}

static bool read_manifest(struct kit *kit, struct buf *text, struct error *err)
{
	const char *arch, *input;
	json_error_t mistake;
	json_t *argv, *word;
	size_t i;

	text_normalize(text);
	json_auto_t *manifest = json_loadb(buf_str(text), text->len, 0, &mistake);
	json_int_t format = json_integer_value(json_object_get(manifest, "format"));

	if (format > FORMAT)
		return error_set(err, ERROR_INPUT, "it is of format %lld, from a newer labfuzz", format);
	if (!manifest || json_unpack_ex(manifest, &mistake, 0, "{s:I, s:s, s:s, s:o}", "format", &format, "arch", &arch,
					"input", &input, "argv", &argv) != 0)
		return error_set(err, ERROR_INPUT, MANIFEST ": %s", mistake.text);
	json_array_foreach(argv, i, word)
		if (json_is_string(word))
			PUSH(kit->argv.at, kit->argv.count, xstrdup(json_string_value(word)));
	if (!kit->argv.count || kit->argv.count != json_array_size(argv))
		return error_set(err, ERROR_INPUT, MANIFEST ": 'argv' must be a list of words");
	return (arch_parse(arch, &kit->arch, err) && kit_parse_input(input, &kit->input, err)) ||
	       error_prefix(err, MANIFEST);
}

static bool not_a_pack(struct archive *archive, struct error *err)
{
	const char *cause = archive_error_string(archive);

	return error_set(err, ERROR_INPUT, "it is not a whole pack from 'labfuzz harness pack': %s",
			 cause ? cause : "it has no " MANIFEST);
}

static bool read_entry(struct kit *kit, struct archive *archive, struct archive_entry *entry, struct error *err)
{
	const char *path = archive_entry_pathname(entry) ? archive_entry_pathname(entry) : "";
	SCOPED(buf_free) struct buf bytes = { 0 };
	la_ssize_t got = 0;

	path += text_starts_with(path, "./") ? strlen("./") : 0;
	if (archive_entry_filetype(entry) == AE_IFDIR)
		return true;
	if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry))
		return error_set(err, ERROR_INPUT, "'%.200s' is not a plain file", path);
	while (bytes.len <= KIT_MAX_BYTES &&
	       (got = archive_read_data(archive, buf_reserve(&bytes, READ_BYTES), READ_BYTES)) > 0)
		bytes.len += got;
	if (got < 0)
		return not_a_pack(archive, err);
	return strcmp(path, MANIFEST) == 0 && !kit->argv.count ? read_manifest(kit, &bytes, err)
							       : kit_add(kit, path, &bytes, err);
}

static void archive_freep(struct archive **archive)
{
	archive_read_free(*archive);
}

static bool unpack(struct kit *kit, const struct buf *file, struct error *err)
{
	SCOPED(archive_freep) struct archive *archive = archive_read_new();
	struct archive_entry *entry;

	archive_read_support_filter_gzip(archive);
	archive_read_support_format_tar(archive);
	int status = archive_read_open_memory(archive, file->data, file->len);

	/* A name that the locale cannot spell gives a warning, and its bytes. */
	while (status >= ARCHIVE_WARN && (status = archive_read_next_header(archive, &entry)) >= ARCHIVE_WARN &&
	       status != ARCHIVE_EOF)
		if (!read_entry(kit, archive, entry, err))
			return false;
	return (status == ARCHIVE_EOF && kit->argv.count) || not_a_pack(archive, err);
}

bool kit_read(struct kit *kit, const char *path, struct error *err)
{
	SCOPED(buf_free) struct buf file = { 0 };
	SCOPED(buf_free) struct buf plain = { 0 };

	*kit = (struct kit){ 0 };
	if (!file_read(path, KIT_MAX_BYTES, &file, err))
		return false;
	if (!unpack(kit, &file, err) || !kit_check(kit, err) || !kit_write(kit, true, &plain, err))
		return error_prefix(err, "%s", path);
	kit->hash = XXH3_64bits(plain.data, plain.len);
	return true;
}

static bool write_manifest(const struct kit *kit, struct pack *pack, struct error *err)
{
	json_auto_t *manifest = json_pack("{s:i, s:s, s:s, s:[]}", "format", FORMAT, "arch", arch_names[kit->arch],
					  "input", kit_input_names[kit->input], "argv");
	SCOPED(buf_free) struct buf text = { 0 };

	for (size_t i = 0; i < kit->argv.count; i++)
		if (json_array_append_new(json_object_get(manifest, "argv"), json_string(kit->argv.at[i])) != 0)
			return error_set(err, ERROR_INPUT, "the program's name and arguments must be UTF-8");
	SCOPED(freep) char *json = json_dumps(manifest, JSON_INDENT(2));

	buf_printf(&text, "%s\n", json);
	return pack_add(pack, "/" MANIFEST, 0644, &text, err);
}

bool kit_write(const struct kit *kit, bool for_board, struct buf *out, struct error *err)
{
	SCOPED(pack_freep) struct pack *pack = pack_new(for_board ? PACK_TAR : PACK_TAR_GZIP, out, err);

	if (!pack || !write_manifest(kit, pack, err))
		return false;
	for (const struct kit_file *file = kit->files; file < kit->files + kit->nfiles; file++) {
		SCOPED(freep) char *path = xasprintf("/%s", file->path);

		if (!pack_add(pack, path, text_starts_with(path, "/data/") ? 0644 : 0755, &file->bytes, err))
			return false;
	}
	return pack_finish(pack, err);
}
