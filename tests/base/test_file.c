/* Removing a tree that somebody else is removing too. */
#include "base/file.h"
#include "tests/support/test.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static unsigned races_to_lose;

/* In place of libc's. A race is lost where the file goes just before the call. */
int remove(const char *filename)
{
	if (races_to_lose && unlink(filename) == 0)
		races_to_lose--;
	return unlink(filename) == 0 ? 0 : errno == EISDIR ? rmdir(filename) : -1;
}

static void a_file_that_vanishes_does_not_spare_the_rest(void **state)
{
	struct error err;

	test_write("tree/a/one", "");
	test_write("tree/b/two", "");
	races_to_lose = 1;
	assert_ok(file_remove_tree(test_path("tree"), &err), &err);
	assert_int_equal(races_to_lose, 0);
	assert_int_equal(access(test_path("tree"), F_OK), -1);
}

static void what_is_not_there_counts_as_removed(void **state)
{
	struct error err;

	assert_ok(file_remove_tree(test_path("absent"), &err), &err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_that_vanishes_does_not_spare_the_rest),
		cmocka_unit_test(what_is_not_there_counts_as_removed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
