/* A kernel tree's MAINTAINERS. In this tree every file exists, and a name without a dot is a folder. */
#include "base/file.h"
#include "base/text.h"
#include "report/maintainers.h"
#include "tests/fuzz/crashes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static struct reader input;

int access(const char *name, int type)
{
	return 0;
}

/* libFuzzer looks at its own files with stat(). */
int stat(const char *file, struct stat *buf)
{
	if (!text_starts_with(file, "TREE/"))
		return fstatat(AT_FDCWD, file, buf, 0);
	*buf = (struct stat){ .st_mode = strchr(file, '.') ? S_IFREG : S_IFDIR };
	return 0;
}

bool file_read_text(const char *path, size_t max_bytes, struct buf *out, struct error *err)
{
	*out = fuzz_next_part(&input);
	text_normalize(out);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(strings_free) struct strings people = { 0 }, lists = { 0 };
	struct error err;

	input = reader_of(data, size);
	require_ok(maintainers_find("TREE", "drivers/cam/core.c", &people, &lists, &err), &err);
	require_printable(&people);
	require_printable(&lists);
	return 0;
}
