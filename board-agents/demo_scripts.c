#include "board-agents/demo_scripts.h"

#include "base/embed.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#define PREFIX "demo/"
#define MAX_OUTPUT_BYTES 32768

char *demo_xdg_dir(const char *variable, const char *below_home, struct error *err)
{
	const char *base = getenv(variable), *home = getenv("HOME");

	/* The XDG specification has relative paths ignored. */
	if (base && base[0] == '/')
		return xasprintf("%s/labfuzz", base);
	if (home && home[0])
		return xasprintf("%s/%s/labfuzz", home, below_home);
	error_format(err, ERROR_INPUT, "set HOME, or %s to an absolute path", variable);
	return NULL;
}

static bool write_scripts(const char *dir, struct error *err)
{
	for (const struct embedded *file = NULL; (file = embed_next(PREFIX, file));) {
		SCOPED(freep) char *path = xasprintf("%s/%s", dir, file->path + strlen(PREFIX));
		SCOPED(freep) char *parent = xstrdup(path);

		if (!file_make_dirs(dirname(parent), 0755, err) ||
		    !file_write(path, file->data, file->len, text_starts_with(file->data, "#!") ? 0755 : 0644, err))
			return false;
	}
	return true;
}

/* The folder is named after its contents and appears whole, so demos of any release can share the cache. */
static char *unpack_scripts(struct error *err)
{
	SCOPED(freep) char *cache = demo_xdg_dir("XDG_CACHE_HOME", ".cache", err);
	uint64_t hash = 0;
	struct error cleanup;

	if (!cache || !file_make_dirs(cache, 0755, err))
		return NULL;
	for (const struct embedded *file = NULL; (file = embed_next(PREFIX, file));)
		hash = XXH64(file->data, file->len, XXH64(file->path, strlen(file->path), hash));
	SCOPED(freep) char *dir = xasprintf("%s/scripts-%016" PRIx64, cache, hash);
	SCOPED(freep) char *partial = xasprintf("%s.XXXXXX", dir);

	if (access(dir, F_OK) == 0)
		return xstrdup(dir);
	if (!mkdtemp(partial)) {
		error_format_errno(err, ERROR_LAB, "cannot create a folder in %s", cache);
		return NULL;
	}
	/* Another demo may have got there first. */
	bool done =
		write_scripts(partial, err) && (rename(partial, dir) == 0 || errno == ENOTEMPTY || errno == EEXIST ||
						error_errno(err, ERROR_LAB, "cannot create %s", dir));

	return file_remove_tree(partial, done ? err : &cleanup) && done ? xstrdup(dir) : NULL;
}

bool demo_script_run(const char *name, enum arch arch, const char *option, const struct interrupt *interrupt,
		     struct buf *output, struct error *err)
{
	SCOPED(freep) char *dir = unpack_scripts(err);

	if (!dir)
		return false;
	SCOPED(freep) char *script = xasprintf("%s/%s", dir, name);
	SCOPED(closep) int out_fd = memfd_create(name, MFD_CLOEXEC);
	SCOPED(process_closep) struct process *process = NULL;
	int status;

	if (out_fd < 0)
		return error_errno(err, ERROR_LAB, "cannot run %s", script);
	process = process_start((const char *const[]){ script, arch_names[arch], option, NULL }, -1, out_fd,
				STDERR_FILENO, err);
	if (!process)
		return false;
	while (!process_wait(process, INTERRUPT_POLL_MS, &status))
		if (!interrupt_check(interrupt, err))
			return false;
	if (status != 0)
		return error_set(err, ERROR_LAB, "%s exited with status %d", script, status);
	ssize_t got = pread(out_fd, buf_reserve(output, MAX_OUTPUT_BYTES), MAX_OUTPUT_BYTES, 0);

	output->len += MAX(got, 0);
	return got >= 0 || error_errno(err, ERROR_LAB, "cannot read the output of %s", script);
}
