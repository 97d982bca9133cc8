#include "tests/support/repository.h"

#include "base/arena.h"
#include "base/file.h"

static struct arena strings;

const char *repository_run(const char *name, const char *const *args)
{
	const char *const start[] = {
		"env", "GIT_CONFIG_GLOBAL=/dev/null",  "git", "-C", test_path(name), "-c", "user.name=Tester",
		"-c",  "user.email=tester@example.org"
	};
	SCOPED(freep) const char **argv = NULL;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(start); i++)
		PUSH(argv, count, start[i]);
	for (const char *const *arg = args; *arg; arg++)
		PUSH(argv, count, *arg);
	PUSH(argv, count, NULL);

	struct outcome run = test_run(NULL, argv);

	if (run.status != 0)
		test_fail("git %s: %s%s", args[0], run.out, run.err);
	return arena_strndup(&strings, run.out, strcspn(run.out, "\n"));
}

void repository_init(const char *name)
{
	struct error err;

	assert_ok(file_make_dirs(test_path(name), 0755, &err), &err);
	repository_git(name, "init", "--quiet", "--initial-branch=main");
}

void repository_write(const char *name, const char *file, const char *text)
{
	test_write(arena_printf(&strings, "%s/%s", name, file), text);
}

const char *repository_commit(const char *name, const char *file, const char *text, const char *title)
{
	repository_write(name, file, text);
	repository_git(name, "add", "--all");
	repository_git(name, "commit", "--quiet", "--message", title);
	return repository_git(name, "rev-parse", "HEAD");
}
