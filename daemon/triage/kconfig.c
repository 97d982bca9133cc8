#include "daemon/triage/kconfig.h"

#include "base/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* The kernel's marker, and the first bytes of the gzip stream that follows it. */
#define MARKER "IKCFG_ST"
#define START MARKER "\x1f\x8b"
#define CHUNK_BYTES (1 << 20)
#define MAX_CONFIG_BYTES (8 << 20)

/* A vmlinux may have gigabytes, and may be rebuilt meanwhile, so it is neither read whole nor mapped. */
static off_t find_stream(int fd)
{
	SCOPED(freep) char *chunk = xmalloc(CHUNK_BYTES);
	ssize_t len = CHUNK_BYTES;

	for (off_t at = 0; len == CHUNK_BYTES; at += CHUNK_BYTES - (off_t)strlen(START)) {
		len = pread(fd, chunk, CHUNK_BYTES, at);

		const char *found = len > 0 ? memmem(chunk, len, START, strlen(START)) : NULL;

		if (found)
			return at + (found - chunk) + (off_t)strlen(MARKER);
	}
	return -1;
}

static bool read_built_in(const char *path, struct buf *out)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	off_t start = fd >= 0 ? find_stream(fd) : -1;
	gzFile stream = start >= 0 && lseek(fd, start, SEEK_SET) == start ? gzdopen(fd, "rb") : NULL;

	if (!stream) {
		closep(&fd);
		return false;
	}
	int len = gzread(stream, buf_reserve(out, MAX_CONFIG_BYTES), MAX_CONFIG_BYTES);
	bool whole = gzclose(stream) == Z_OK && len > 0 && len < MAX_CONFIG_BYTES;

	out->len = whole ? len : 0;
	return whole;
}

bool kconfig_find(const char *kernel_path, struct buf *out)
{
	SCOPED(freep) char *copy = xstrdup(kernel_path);
	SCOPED(freep) char *beside = xasprintf("%s/.config", dirname(copy));
	struct error ignored;

	return read_built_in(kernel_path, out) || file_read(beside, MAX_CONFIG_BYTES, out, &ignored);
}
