#include "bench/support/results.h"

#include "base/file.h"
#include "bench/support/bench.h"
#include "tests/support/background.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#define MAX_FILE_BYTES (1U << 30)
#define MARK ".labfuzz-results"

const char *results_open(const char *dir)
{
	static char path[PATH_MAX];
	struct error err;

	bench_check(file_make_dirs(dir, 0700, &err), &err);
	if (!realpath(dir, path))
		bench_fail("%s: %s", dir, strerror(errno));

	SCOPED(freep) char *mark = xasprintf("%s/" MARK, path);
	int fd = open(mark, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		bench_fail("%s: %s", mark, strerror(errno));
	if (flock(fd, LOCK_EX | LOCK_NB) != 0)
		bench_fail("another benchmark is using %s", path);
	return path;
}

char *results_digest(const char *path)
{
	SCOPED(buf_free) struct buf file = { 0 };
	struct error err;

	bench_check(file_read(path, MAX_FILE_BYTES, &file, &err), &err);
	return xasprintf("%016" PRIx64, (uint64_t)XXH3_64bits(file.data, file.len));
}

static const char *this_build(void)
{
	static const char *digest;

	if (!digest)
		digest = results_digest(test_labfuzz_path());
	return digest;
}

json_t *results_load(const char *results, const char *name, const char *setup)
{
	SCOPED(freep) char *path = xasprintf("%s/%s.json", results, name);
	const char *digest = this_build();
	json_error_t error;

	if (access(path, F_OK) != 0 && errno == ENOENT)
		return NULL;
	json_t *result = json_load_file(path, 0, &error);
	const char *kept_setup = json_string_value(json_object_get(result, "setup"));
	const char *build = json_string_value(json_object_get(result, "labfuzz"));

	if (!kept_setup || !build)
		bench_fail("%s is not a result: %s", path, result ? "it has no setup" : error.text);
	if (strcmp(kept_setup, setup) != 0)
		bench_fail(
			"%s was measured with another setup; remove it, or choose another folder.\nIt had:\n%s\nNow:\n%s",
			path, kept_setup, setup);
	fprintf(stderr, "%s: kept%s\n", name, strcmp(build, digest) == 0 ? "" : ", from ANOTHER BUILD of labfuzz");
	return result;
}

void results_save(const char *results, const char *name, const char *setup, json_t *result)
{
	SCOPED(freep) char *path = xasprintf("%s/%s.json", results, name);
	SCOPED(freep) char *build = results_digest(test_labfuzz_path());
	struct error err;

	if (strcmp(build, this_build()) != 0)
		bench_fail("%s was rebuilt while the benchmark ran, so %s is not kept", test_labfuzz_path(), name);
	json_object_set_new(result, "setup", json_string_nocheck(setup));
	json_object_set_new(result, "labfuzz", json_string(this_build()));

	SCOPED(freep) char *text = json_dumps(result, JSON_COMPACT);

	if (!text)
		bench_fail("%s: the result holds text that is not UTF-8", path);
	bench_check(file_write(path, text, strlen(text), 0644, &err), &err);
}

char *results_workdir(const char *results, const char *name)
{
	char *dir = xasprintf("%s/%s", results, name);
	SCOPED(freep) char *mark = xasprintf("%s/" MARK, dir);
	struct error err;

	if (access(dir, F_OK) == 0) {
		if (access(mark, F_OK) != 0)
			bench_fail("%s is in the way, and no benchmark made it", dir);
		bench_check(file_remove_tree(dir, &err), &err);
	}
	bench_check(file_make_dirs(dir, 0700, &err) && file_write(mark, "", 0, 0600, &err), &err);
	return dir;
}
