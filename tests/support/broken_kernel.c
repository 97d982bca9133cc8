#include "tests/support/broken_kernel.h"

#include "tests/support/test.h"

#define BRANCH "a\"<b>&$(id)`x`\xff"
#define GIT "git", "-C", test_path("broken"), "-c", "user.name=t", "-c", "user.email=t@example.org"

const char *broken_kernel_sections(void)
{
	test_write("broken/build.sh", "printf 'x.c:1: error: <b>\\376\\033[2J</b> ]]> @all\\n.\\n\\000\\n'\nexit 2\n");

	const char *const *const commands[] = {
		(const char *const[]){ GIT, "init", "-b", BRANCH, NULL },
		(const char *const[]){ GIT, "add", ".", NULL },
		(const char *const[]){ GIT, "commit", "--no-gpg-sign", "-m", "Break it", NULL },
	};

	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		assert_int_equal(test_run(NULL, commands[i]).status, 0);
	return "[kernel broken]\narch = arm64\ngit = ../broken\nbranch = '" BRANCH "'\nbuild = sh build.sh\n"
	       "output.image = Image\n[campaign broken]\nkernels = broken\nboards = a\nduration = 1m\n";
}
