#include "board-agents/ramroot.h"

#include "base/file.h"
#include "base/text.h"
#include "board-agents/ramroot_pack.h"

#include <string.h>
#include <unistd.h>

#define AUTHORIZED_KEYS "/root/.ssh/authorized_keys"
#define MAX_KEYS_BYTES (1 << 20)
#define GZIP_MAGIC "\x1f\x8b"

/* The overlay's keys stay beside the lab's. */
static bool add_login_key(struct pack *pack, ssh_key key, const char *overlay, struct error *err)
{
	SCOPED(freep) char *others = overlay ? xasprintf("%s" AUTHORIZED_KEYS, overlay) : NULL;
	SCOPED(buf_free) struct buf theirs = { 0 };
	SCOPED(buf_free) struct buf lines = { 0 };

	if (!key_add_public(&lines, key, err) ||
	    (others && access(others, F_OK) == 0 && !file_read_text(others, MAX_KEYS_BYTES, &theirs, err)))
		return false;
	buf_add(&lines, theirs.data, theirs.len);
	return pack_add(pack, "/root", 0700, NULL, err) && pack_add(pack, "/root/.ssh", 0700, NULL, err) &&
	       pack_add(pack, AUTHORIZED_KEYS, 0600, &lines, err);
}

static bool add_host_key(struct pack *pack, ssh_key key, struct error *err)
{
	SCOPED(buf_free) struct buf stored = { 0 };

	return key_add_dropbear(&stored, key, err) && pack_add(pack, "/etc/dropbear", 0755, NULL, err) &&
	       pack_add(pack, "/etc/dropbear/dropbear_ed25519_host_key", 0600, &stored, err);
}

static bool add_modules(struct pack *pack, const char *const *modules, struct error *err)
{
	if (!pack_add(pack, RAMROOT_MODULE_DIR, 0755, NULL, err))
		return false;
	for (size_t i = 0; modules[i]; i++) {
		SCOPED(freep) char *path = xasprintf(RAMROOT_MODULE_DIR "/%s", basename(modules[i]));
		SCOPED(buf_free) struct buf module = { 0 };

		for (size_t j = 0; j < i; j++)
			if (strcmp(basename(modules[i]), basename(modules[j])) == 0)
				return error_set(err, ERROR_INPUT, "modules %s and %s have the same file name",
						 modules[j], modules[i]);
		if (!file_read(modules[i], PACK_MAX_BYTES, &module, err) || !pack_add(pack, path, 0644, &module, err))
			return false;
	}
	return true;
}

static bool add_kernel_files(struct pack *pack, const struct image *image, struct error *err)
{
	/* /lib gets no entry: where it is a link, the kernel would replace it with an empty folder. */
	if ((image->module_tree || (image->modules && image->modules[0])) &&
	    !pack_add(pack, "/lib/modules", 0755, NULL, err))
		return false;
	if (image->module_tree && !pack_add_module_tree(pack, image->module_tree, "/lib/modules", err))
		return error_prefix(err, "module-tree");
	if (image->firmware && !pack_add_tree(pack, image->firmware, "/lib/firmware", err))
		return error_prefix(err, "firmware");
	return !image->modules || !image->modules[0] || add_modules(pack, image->modules, err);
}

bool ramroot_build(const struct image *image, ssh_key login_key, ssh_key host_key, struct buf *out, struct error *err)
{
	size_t start = out->len;

	if (!file_read(image->root, PACK_MAX_BYTES, out, err))
		return false;
	/* Boot loaders are slow to fetch, and a kernel that takes this root has gzip. */
	bool gzip = (image->module_tree || image->firmware || image->overlay) &&
		    text_starts_with(buf_str(out) + start, GZIP_MAGIC);

	/* The kernel skips zeros between archives, and takes an uncompressed one only at a multiple of four. */
	while (out->len % 4)
		buf_putc(out, 0);
	SCOPED(pack_freep) struct pack *pack = pack_new(gzip ? PACK_CPIO_GZIP : PACK_CPIO, out, err);

	if (!pack || !add_kernel_files(pack, image, err))
		return false;
	if (image->overlay && !pack_add_tree(pack, image->overlay, "", err))
		return error_prefix(err, "overlay");
	return add_login_key(pack, login_key, image->overlay, err) &&
	       (!host_key || add_host_key(pack, host_key, err)) && pack_finish(pack, err);
}
