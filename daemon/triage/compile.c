#include "daemon/triage/compile.h"

#include "base/file.h"
#include "base/process.h"

#include <string.h>
#include <unistd.h>

#define COMPILE_TIMEOUT_MS 300000
#define MAX_BINARY_BYTES (64U << 20)

static const struct {
	const char *command, *packages;
} compilers[ARCH_COUNT] = {
	[ARCH_X86_64] = { "x86_64-linux-gnu-gcc", "gcc-x86-64-linux-gnu and libc6-dev-amd64-cross" },
	[ARCH_ARM64] = { "aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu and libc6-dev-arm64-cross" },
};

static bool is_installed(const char *command)
{
	const char *path = getenv("PATH");

	for (const char *dir = path ? path : "/bin:/usr/bin"; *dir; dir += strspn(dir, ":")) {
		int len = (int)strcspn(dir, ":");
		SCOPED(freep) char *file = xasprintf("%.*s/%s", len, dir, command);

		if (access(file, X_OK) == 0)
			return true;
		dir += len;
	}
	return false;
}

/* The compiler's last words are seldom the cause. */
static bool explain(const char *command, struct buf *messages, struct error *err)
{
	const char *cause = strstr(buf_str(messages), "error: ");

	if (cause && strncmp(cause, "error: ld ", strlen("error: ld ")) != 0)
		error_format(err, ERROR_LAB, "%s: %.*s", command, (int)strcspn(cause, "\n"), cause);
	return error_prefix(err, "compile the reproducer");
}

struct job {
	enum arch arch;
	const char *source;
	size_t len;
	bool strict;
};

static bool compile_in(const char *dir, const struct job *job, struct buf *binary, struct error *err)
{
	SCOPED(freep) char *input = xasprintf("%s/reproducer.c", dir);
	SCOPED(freep) char *output = xasprintf("%s/reproducer", dir);
	SCOPED(buf_free) struct buf messages = { 0 };
	const char *command = compilers[job->arch].command;
	const char *const argv[] = {
		command,   "-static", "-pthread", "-s", "-o", output, input, job->strict ? "-Wall" : NULL,
		"-Wextra", "-Werror", NULL,
	};

	if (!file_write(input, job->source, job->len, 0600, err))
		return false;
	if (!process_run(argv, COMPILE_TIMEOUT_MS, NULL, &messages, err))
		return explain(command, &messages, err);
	return file_read(output, MAX_BINARY_BYTES, binary, err);
}

static bool compile(const struct job *job, struct buf *binary, struct error *err)
{
	const char *command = compilers[job->arch].command, *arch = arch_names[job->arch], *temp = getenv("TMPDIR");
	SCOPED(freep) char *dir = xasprintf("%s/labfuzz-compile-XXXXXX", temp && *temp == '/' ? temp : "/tmp");
	struct error removal;

	if (!is_installed(command))
		return error_set(
			err, ERROR_LAB,
			"cannot compile for %s: %s is not in PATH (on Debian, install %s, or gcc on an %s host)", arch,
			command, compilers[job->arch].packages, arch);
	if (!mkdtemp(dir))
		return error_errno(err, ERROR_LAB, "cannot make %s", dir);

	bool ok = compile_in(dir, job, binary, err);
	return file_remove_tree(dir, ok ? err : &removal) && ok;
}

bool compile_reproducer(enum arch arch, const char *source, size_t len, struct buf *binary, struct error *err)
{
	return compile(&(struct job){ arch, source, len, .strict = false }, binary, err);
}

bool compile_strictly(enum arch arch, const char *source, size_t len, struct buf *binary, struct error *err)
{
	return compile(&(struct job){ arch, source, len, .strict = true }, binary, err);
}
