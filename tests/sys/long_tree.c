/* `labfuzz sys extract --kernel`, on the demo kernel's build tree and the clean source behind it. */
#include "tests/support/demo.h"
#include "tests/support/test.h"

#include <libgen.h>
#include <stdlib.h>

/* The build is for x86_64, so arm64 is configured from the source. */
static void one_tree_gives_both_architectures(void **state)
{
	SCOPED(freep) char *vmlinux = xstrdup(demo_vmlinux(ARCH_X86_64));
	const char *tree = dirname(vmlinux);

	test_write("mine/exported.txt", "include <uapi/linux/fcntl.h>\nopen(a const[O_DIRECT])\n");
	test_write("mine/internal.txt", "include <linux/fs.h>\ninclude <drivers/block/floppy_absent.h>\n");
	setenv("XDG_CACHE_HOME", test_path("cache"), 1);
	assert_contains(run_labfuzz(NULL, "sys", "extract", "--kernel", tree, test_path("mine")).err,
			"internal.txt:2:10: fatal error: drivers/block/floppy_absent.h");

	test_write("mine/internal.txt", "include <linux/fs.h>\ninclude <linux/kdev_t.h>\n"
					"x = MINORBITS, MAY_WRITE, NOWHERE\n"
					"fown {  # C: struct qstr\nhash int64\nname ptr[in, string]\n}\n"
					"include <linux/dcache.h>\n");
	struct outcome run = run_labfuzz(NULL, "sys", "extract", "--kernel", tree, test_path("mine"));

	if (run.status)
		test_fail("%s", run.err);
	assert_contains(test_read(test_path("mine/exported.txt.const")),
			"arches = amd64, arm64\nO_DIRECT = 16384, arm64:65536\n__NR_open = 2, arm64:???\n");
	assert_contains(test_read(test_path("mine/internal.txt.const")),
			"MAY_WRITE = 2\nMINORBITS = 20\nNOWHERE = ???\n");
	assert_contains(run_labfuzz(NULL, "sys", "layouts", "--kernel", tree, "--arch", "arm64", test_path("mine")).out,
			"the size of 'hash' is 8, but 4 in C");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(one_tree_gives_both_architectures) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
