/* Commands and files on a base system. */
#include "board-agents/deploy/base_system.h"

#include "base/file.h"
#include "board-agents/ssh/shell.h"

#include <openssl/sha.h>
#include <string.h>

#define MAX_FILE_BYTES (2047UL << 20)
#define PRELUDE SHELL_SYSTEM_PATH "export LC_ALL=C; set -e; die() { printf '%s\\n' \"$*\" >&2; exit 1; }\n"

bool base_system_run(struct base_system *base, const char *script, struct buf *out, struct error *err)
{
	SCOPED(freep) char *command = xasprintf("%s%s", PRELUDE, script);

	return shell_run(base->remote, command, out, base->deadline_ms, err);
}

static bool has_file(struct base_system *base, const char *path, const struct buf *contents, bool *has,
		     struct error *err)
{
	SCOPED(buf_free) struct buf script = { 0 };
	SCOPED(buf_free) struct buf theirs = { 0 };
	SCOPED(buf_free) struct buf ours = { 0 };
	unsigned char sum[SHA256_DIGEST_LENGTH];

	shell_add_variable(&script, "f", path);
	buf_puts(&script, "[ ! -f \"$f\" ] || sha256sum <\"$f\"");
	if (!base_system_run(base, buf_str(&script), &theirs, err))
		return false;
	SHA256((const unsigned char *)contents->data, contents->len, sum);
	for (size_t i = 0; i < sizeof(sum); i++)
		buf_printf(&ours, "%02x", sum[i]);
	*has = strncmp(buf_str(&theirs), ours.data, ours.len) == 0;
	return true;
}

/* The old file goes first, since boot partitions are small. A connection that breaks ends cat like a whole file. */
static bool write_file(struct base_system *base, const char *path, const struct buf *contents, struct error *err)
{
	SCOPED(buf_free) struct buf script = { 0 };

	buf_puts(&script, PRELUDE);
	shell_add_variable(&script, "f", path);
	buf_printf(&script,
		   "umask 077; mkdir -p \"${f%%/*}/\"; rm -f \"$f\"\n"
		   "cat >\"$f.part\" && [ $(wc -c <\"$f.part\") = %zu ] || { rm -f \"$f.part\"; exit 1; }\n"
		   "mv \"$f.part\" \"$f\"",
		   contents->len);
	return shell_feed(base->remote, buf_str(&script), contents->data, contents->len, base->deadline_ms, err);
}

bool base_system_put(struct base_system *base, const char *dir, const char *name, const struct buf *contents,
		     struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", dir, name);
	bool has = false;

	return ((base->rewrite || has_file(base, path, contents, &has, err)) &&
		(has || write_file(base, path, contents, err))) ||
	       error_prefix(err, "write %s", path);
}

bool base_system_put_files(struct base_system *base, const char *dir, const struct boot_files *files, struct error *err)
{
	const struct {
		const char *name, *path;
	} parts[] = { { "kernel", files->kernel }, { "initrd", files->initrd }, { "dtb", files->dtb } };

	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		SCOPED(buf_free) struct buf contents = { 0 };

		if (parts[i].path && (!file_read(parts[i].path, MAX_FILE_BYTES, &contents, err) ||
				      !base_system_put(base, dir, parts[i].name, &contents, err)))
			return false;
	}
	return true;
}
