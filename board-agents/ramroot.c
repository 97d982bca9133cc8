#include "board-agents/ramroot.h"

#include "base/file.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#define MAX_FILE_BYTES (2047UL << 20)

static la_ssize_t append(struct archive *archive, void *out, const void *data, size_t len)
{
	buf_add(out, data, len);
	return (la_ssize_t)len;
}

static void archive_freep(struct archive **archive)
{
	archive_write_free(*archive);
}

static bool archive_failed(struct archive *archive, struct error *err)
{
	const char *cause = archive_error_string(archive);

	return error_set(err, ERROR_LAB, "cpio: %s", cause ? cause : "out of memory");
}

/* path is absolute. contents is NULL for a folder. */
static bool add_entry(struct archive *archive, const char *path, mode_t mode, const struct buf *contents,
		      struct error *err)
{
	struct archive_entry *entry = archive_entry_new();
	la_ssize_t len = contents ? (la_ssize_t)contents->len : 0;

	if (!entry)
		abort();
	archive_entry_copy_pathname(entry, path + 1);
	archive_entry_set_mode(entry, (contents ? AE_IFREG : AE_IFDIR) | mode);
	archive_entry_set_nlink(entry, 1);
	archive_entry_set_size(entry, len);
	int status = archive_write_header(archive, entry);

	archive_entry_free(entry);
	if (status < ARCHIVE_WARN || (len && archive_write_data(archive, contents->data, len) != len))
		return archive_failed(archive, err);
	return true;
}

static bool add_login_key(struct archive *archive, ssh_key key, struct error *err)
{
	SCOPED(buf_free) struct buf line = { 0 };

	return key_add_public(&line, key, err) && add_entry(archive, "/root", 0700, NULL, err) &&
	       add_entry(archive, "/root/.ssh", 0700, NULL, err) &&
	       add_entry(archive, "/root/.ssh/authorized_keys", 0600, &line, err);
}

static bool add_host_key(struct archive *archive, ssh_key key, struct error *err)
{
	SCOPED(buf_free) struct buf stored = { 0 };

	return key_add_dropbear(&stored, key, err) && add_entry(archive, "/etc/dropbear", 0755, NULL, err) &&
	       add_entry(archive, "/etc/dropbear/dropbear_ed25519_host_key", 0600, &stored, err);
}

/* /lib gets no entry: where it is a link, the kernel would replace it with an empty folder. */
static bool add_modules(struct archive *archive, const char *const *modules, struct error *err)
{
	if (!add_entry(archive, "/lib/modules", 0755, NULL, err) ||
	    !add_entry(archive, RAMROOT_MODULE_DIR, 0755, NULL, err))
		return false;
	for (size_t i = 0; modules[i]; i++) {
		SCOPED(freep) char *path = xasprintf(RAMROOT_MODULE_DIR "/%s", basename(modules[i]));
		SCOPED(buf_free) struct buf module = { 0 };

		for (size_t j = 0; j < i; j++)
			if (strcmp(basename(modules[i]), basename(modules[j])) == 0)
				return error_set(err, ERROR_INPUT, "modules %s and %s have the same file name",
						 modules[j], modules[i]);
		if (!file_read(modules[i], MAX_FILE_BYTES, &module, err) ||
		    !add_entry(archive, path, 0644, &module, err))
			return false;
	}
	return true;
}

bool ramroot_build(const struct image *image, ssh_key login_key, ssh_key host_key, struct buf *out, struct error *err)
{
	if (!file_read(image->root, MAX_FILE_BYTES, out, err))
		return false;
	/* The kernel skips zeros between archives, and takes an uncompressed one only at a multiple of four. */
	while (out->len % 4)
		buf_putc(out, 0);
	SCOPED(archive_freep) struct archive *archive = archive_write_new();

	if (!archive)
		abort();
	if (archive_write_set_format_cpio_newc(archive) != ARCHIVE_OK ||
	    archive_write_set_bytes_per_block(archive, 0) != ARCHIVE_OK ||
	    archive_write_open(archive, out, NULL, append, NULL) != ARCHIVE_OK)
		return archive_failed(archive, err);
	if (!add_login_key(archive, login_key, err) || (host_key && !add_host_key(archive, host_key, err)) ||
	    (image->modules && image->modules[0] && !add_modules(archive, image->modules, err)))
		return false;
	return archive_write_close(archive) == ARCHIVE_OK || archive_failed(archive, err);
}
