#include "board-agents/ramroot_pack.h"

#include "base/file.h"
#include "base/text.h"
#include "board-agents/tree.h"

#include <archive.h>
#include <archive_entry.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_BYTES 65536

struct pack {
	struct archive *archive;
	size_t bytes;
};

static la_ssize_t append(struct archive *archive, void *out, const void *data, size_t len)
{
	buf_add(out, data, len);
	return (la_ssize_t)len;
}

static bool archive_failed(struct archive *archive, enum error_kind kind, const char *what, struct error *err)
{
	const char *cause = archive_error_string(archive);

	return error_set(err, kind, "%s: %s", what, cause ? cause : "out of memory");
}

static bool set_format(struct archive *archive, enum pack_format format)
{
	if (format == PACK_TAR)
		return archive_write_set_format_gnutar(archive) == ARCHIVE_OK;
	if (format != PACK_CPIO && (archive_write_add_filter_gzip(archive) != ARCHIVE_OK ||
				    archive_write_set_filter_option(archive, "gzip", "timestamp", NULL) != ARCHIVE_OK))
		return false;
	return (format == PACK_TAR_GZIP ? archive_write_set_format_gnutar(archive)
					: archive_write_set_format_cpio_newc(archive)) == ARCHIVE_OK &&
	       archive_write_set_bytes_per_block(archive, 0) == ARCHIVE_OK;
}

struct pack *pack_new(enum pack_format format, struct buf *out, struct error *err)
{
	struct pack *pack = xcalloc(1, sizeof(*pack));

	pack->archive = archive_write_new();
	if (!pack->archive)
		abort();
	if (set_format(pack->archive, format) &&
	    archive_write_open(pack->archive, out, NULL, append, NULL) == ARCHIVE_OK)
		return pack;
	archive_failed(pack->archive, ERROR_LAB, "start an archive", err);
	pack_freep(&pack);
	return NULL;
}

bool pack_finish(struct pack *pack, struct error *err)
{
	return archive_write_close(pack->archive) == ARCHIVE_OK ||
	       archive_failed(pack->archive, ERROR_LAB, "end an archive", err);
}

void pack_freep(struct pack **pack)
{
	if (*pack)
		archive_write_free((*pack)->archive);
	free(*pack);
}

/* mode includes the type. data is a file's contents or a link's target. */
static bool add_entry(struct pack *pack, const char *path, mode_t mode, const char *data, size_t len, struct error *err)
{
	pack->bytes += len;
	if (pack->bytes > PACK_MAX_BYTES)
		return error_set(err, ERROR_INPUT, "with %s, the files come to more than %lu MB", path,
				 PACK_MAX_BYTES >> 20);
	struct archive_entry *entry = archive_entry_new();

	if (!entry)
		abort();
	archive_entry_copy_pathname(entry, path + 1);
	archive_entry_set_mode(entry, mode);
	archive_entry_set_nlink(entry, 1);
	archive_entry_set_size(entry, (la_int64_t)len);
	if (S_ISLNK(mode))
		archive_entry_copy_symlink(entry, data);
	int status = archive_write_header(pack->archive, entry);

	archive_entry_free(entry);
	if (status < ARCHIVE_WARN || (len && archive_write_data(pack->archive, data, len) != (la_ssize_t)len))
		return archive_failed(pack->archive, ERROR_LAB, path, err);
	return true;
}

bool pack_add(struct pack *pack, const char *path, mode_t mode, const struct buf *contents, struct error *err)
{
	return contents ? add_entry(pack, path, S_IFREG | mode, contents->data, contents->len, err)
			: add_entry(pack, path, S_IFDIR | mode, NULL, 0, err);
}

static void reader_freep(struct archive **archive)
{
	archive_read_free(*archive);
}

static bool read_unpacked(const char *path, struct buf *out, struct error *err)
{
	SCOPED(reader_freep) struct archive *reader = archive_read_new();
	struct archive_entry *entry;
	la_ssize_t got;

	if (!reader)
		abort();
	archive_read_support_filter_gzip(reader);
	archive_read_support_filter_xz(reader);
	archive_read_support_filter_zstd(reader);
	archive_read_support_format_raw(reader);
	if (archive_read_open_filename(reader, path, CHUNK_BYTES) != ARCHIVE_OK ||
	    archive_read_next_header(reader, &entry) != ARCHIVE_OK)
		return archive_failed(reader, ERROR_INPUT, path, err);
	while (out->len <= PACK_MAX_BYTES &&
	       (got = archive_read_data(reader, buf_reserve(out, CHUNK_BYTES), CHUNK_BYTES)) != 0) {
		if (got < 0)
			return archive_failed(reader, ERROR_INPUT, path, err);
		out->len += got;
	}
	return true;
}

struct copy {
	struct pack *pack;
	const char *path;
	bool unpack_modules;
};

static bool is_packed_module(const char *name)
{
	return text_ends_with(name, ".ko.gz") || text_ends_with(name, ".ko.xz") || text_ends_with(name, ".ko.zst");
}

/* The kernel would replace a root's link of that name with an empty folder, or take away /tmp's sticky bit. */
static bool is_the_roots_own(const char *path)
{
	static const char *const folders[] = { "/bin", "/lib", "/sbin", "/tmp" };

	for (size_t i = 0; i < ARRAY_LEN(folders); i++)
		if (strcmp(path, folders[i]) == 0)
			return true;
	return false;
}

static bool copy_entry(void *ctx, const struct tree_entry *entry, struct error *err)
{
	const struct copy *copy = ctx;
	SCOPED(freep) char *path = xasprintf("%s/%s", copy->path, entry->name);
	SCOPED(buf_free) struct buf contents = { 0 };
	mode_t permissions = entry->mode & ALLPERMS;

	if (S_ISDIR(entry->mode))
		return is_the_roots_own(path) || pack_add(copy->pack, path, permissions, NULL, err);
	if (S_ISLNK(entry->mode)) {
		char target[PATH_MAX] = "";

		if (readlink(entry->path, target, sizeof(target) - 1) < 0)
			return error_errno(err, ERROR_INPUT, "%s", entry->path);
		return add_entry(copy->pack, path, S_IFLNK | ACCESSPERMS, target, 0, err);
	}
	if (!S_ISREG(entry->mode))
		return error_set(err, ERROR_INPUT, "%s is not a file, a folder or a link", entry->path);
	/* An unpacked module keeps its name, which modules.dep has. The kernel goes by the contents. */
	if (copy->unpack_modules && is_packed_module(entry->name)
		    ? !read_unpacked(entry->path, &contents, err)
		    : !file_read(entry->path, PACK_MAX_BYTES, &contents, err))
		return false;
	return pack_add(copy->pack, path, permissions, &contents, err);
}

static bool copy_tree(struct copy *copy, const char *dir, struct error *err)
{
	return (!copy->path[0] || pack_add(copy->pack, copy->path, 0755, NULL, err)) &&
	       tree_walk(dir, copy_entry, copy, err);
}

bool pack_add_tree(struct pack *pack, const char *dir, const char *path, struct error *err)
{
	return copy_tree(&(struct copy){ pack, path, false }, dir, err);
}

bool pack_add_module_tree(struct pack *pack, const char *dir, const char *parent, struct error *err)
{
	/* A link such as "current" may stand for the folder, whose own name is the version. */
	SCOPED(freep) char *real = realpath(dir, NULL);

	if (!real)
		return error_errno(err, ERROR_INPUT, "%s", dir);
	SCOPED(freep) char *path = xasprintf("%s/%s", parent, basename(real));

	return copy_tree(&(struct copy){ pack, path, true }, real, err);
}
