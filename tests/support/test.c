#include "tests/support/test.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/process.h"
#include "base/rng.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define COMMAND_LIMIT_MS (20 * 60 * 1000)

static struct arena strings;
static const char *folder;
static pid_t folder_owner;

/* As in the daemon, a peer that has gone must show as a failed write. */
__attribute__((constructor)) static void ignore_broken_pipes(void)
{
	signal(SIGPIPE, SIG_IGN);
	setvbuf(stdout, NULL, _IOLBF, 0);
}

void test_fail_at(const char *file, int line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	_fail(file, line);
	abort();
}

void test_contains_at(const char *file, int line, const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		test_fail_at(file, line, "expected \"%s\" in:\n%s", part, text ? text : "(null)");
}

uint64_t test_seed(void)
{
	const char *given = getenv("LABFUZZ_SEED");
	uint64_t seed = given ? strtoull(given, NULL, 0) : rng_system_seed();

	printf("LABFUZZ_SEED=%" PRIu64 "\n", seed);
	return seed;
}

static void remove_folder(void)
{
	struct error err;

	if (getpid() == folder_owner && !file_remove_tree(folder, &err))
		fprintf(stderr, "%s\n", err.text);
}

const char *test_path(const char *name)
{
	if (!folder) {
		const char *parent = getenv("TMPDIR");

		folder = mkdtemp(arena_printf(&strings, "%s/labfuzz-test-XXXXXX", parent ? parent : "/tmp"));
		if (!folder)
			test_fail("cannot make a temporary folder");
		folder_owner = getpid();
		atexit(remove_folder);
	}
	return arena_printf(&strings, "%s/%s", folder, name);
}

const char *test_write(const char *name, const char *text)
{
	const char *path = test_path(name);
	struct error err;

	assert_ok(file_make_dirs(dirname(arena_strdup(&strings, path)), 0755, &err), &err);
	assert_ok(file_write(path, text, strlen(text), 0644, &err), &err);
	return path;
}

const char *test_read(const char *path)
{
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	assert_ok(file_read(path, 1 << 30, &text, &err), &err);
	return arena_strndup(&strings, text.data, text.len);
}

const char *test_labfuzz_path(void)
{
	SCOPED(freep) char *path = realpath("/proc/self/exe", NULL);

	for (char *slash; path && (slash = strrchr(path, '/'));) {
		*slash = '\0';
		const char *candidate = arena_printf(&strings, "%s/labfuzz", path);

		if (access(candidate, X_OK) == 0)
			return candidate;
	}
	test_fail("labfuzz has not been built");
}

struct outcome test_run(const char *input, const char *const *argv)
{
	const char *out_path = test_path(".stdout"), *err_path = test_path(".stderr");
	SCOPED(closep) int in_fd = input ? open(test_write(".stdin", input), O_RDONLY | O_CLOEXEC) : -1;
	SCOPED(closep) int out_fd = open(out_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	SCOPED(closep) int err_fd = open(err_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	struct error err;
	SCOPED(process_closep) struct process *process = process_start(argv, in_fd, out_fd, err_fd, &err);
	int status;

	assert_ok(process, &err);
	if (!process_wait(process, COMMAND_LIMIT_MS, &status))
		test_fail("%s did not finish", argv[0]);
	return (struct outcome){ .status = status, .out = test_read(out_path), .err = test_read(err_path) };
}
