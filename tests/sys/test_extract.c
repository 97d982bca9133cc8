/* `labfuzz sys extract`, with the real compilers and a small made-up kernel's headers. */
#include "tests/support/test.h"

#include <unistd.h>

#define BANNER "# Written by `labfuzz sys extract`. Do not edit.\n"
#define extract(arch, ...) \
	run_labfuzz(NULL, "sys", "extract", "--arch", arch, "--headers", test_path(arch), __VA_ARGS__)

static int write_headers(void **state)
{
	static const char *const files[][2] = {
		{ "x86_64/include/asm/ldt.h", "" },
		{ "x86_64/include/asm/ioctl.h", "#define _IO(type, nr) ((type) << 8 | (nr))\n" },
		{ "x86_64/include/asm/unistd.h", "#define __NR_open 2\n#define __NR_read 0\n" },
		{ "x86_64/include/linux/fcntl.h", "#define O_DIRECT 111\n#define AT_FDCWD -100\n" },
		{ "arm64/asm/hwcap.h", "" },
		{ "arm64/asm/ioctl.h", "#define _IO(type, nr) ((type) << 8 | (nr))\n" },
		{ "arm64/asm/unistd.h", "#define __NR_read 63\n" },
		{ "arm64/linux/fcntl.h", "#define O_DIRECT 222\n#define AT_FDCWD -100\n" },
		{ "driver/gadget.h",
		  "enum { GADGET_ON = 5 };\nstruct gadget { char c; long l; };\nint gadget_probe(void);\n"
		  "#define GADGET_RESET _IO('#', 1)\n#define GADGET_BROKEN (NOWHERE + 1)\n"
		  "#define GADGET_ALSO_BROKEN (NOWHERE + 2)\n#define GADGET_NEW 9\n" },
	};

	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		test_write(files[i][0], files[i][1]);
	return 0;
}

static void each_architecture_keeps_the_other(void **state)
{
	const char *path = test_write("both/a.txt", "include <linux/fcntl.h>\nopen(a const[O_DIRECT])\n"
						    "read(a const[AT_FDCWD])\n");
	const char *consts = test_path("both/a.txt.const");

	assert_int_equal(extract("arm64", path).status, 0);
	assert_string_equal(test_read(consts), BANNER "arches = arm64\nAT_FDCWD = 18446744073709551516\n"
						      "O_DIRECT = 222\n__NR_open = ???\n__NR_read = 63\n");
	assert_int_equal(extract("x86_64", test_path("both")).status, 0);
	assert_string_equal(test_read(consts),
			    BANNER "arches = amd64, arm64\nAT_FDCWD = 18446744073709551516\nO_DIRECT = 111, arm64:222\n"
				   "__NR_open = 2, arm64:???\n__NR_read = 0, arm64:63\n");
	assert_contains(run_labfuzz(NULL, "sys", "check", test_path("both")).out, "2 calls, 2 runnable");
	assert_int_equal(extract("arm64", "--check", path).status, 0);

	/* A value that only one architecture has had extracted must not pass for the other's. */
	test_write("both/a.txt", "define NEW 3\nread(a const[NEW])\n");
	const char *before = test_read(consts);

	assert_int_equal(extract("x86_64", "--check", path).status, 1);
	assert_string_equal(test_read(consts), before);
	assert_int_equal(extract("x86_64", path).status, 0);
	assert_contains(run_labfuzz(NULL, "sys", "check", "--arch", "arm64", test_path("both")).err,
			"no .const file has 'NEW' for arm64");
	assert_int_equal(extract("arm64", path).status, 0);
	assert_string_equal(test_read(consts), BANNER "arches = amd64, arm64\nNEW = 3\n__NR_read = 0, arm64:63\n");
}

static void constants_are_whatever_compiles_to_an_integer(void **state)
{
	const char *path = test_write("kinds/a.txt",
				      "incdir <../driver>\ninclude <gadget.h>\ninclude <stdio.h>\n"
				      "define SIZE sizeof(struct gadget) # a comment\ndefine HASH '#'\n"
				      "define TOP 1ULL << 63\ndefine GADGET_NEW 1\ndefine SUM 1 + HASH\n"
				      "x = GADGET_ON, GADGET_RESET, GADGET_BROKEN, GADGET_ALSO_BROKEN, gadget_probe, "
				      "SEEK_END, FILE, TYPO\n");
	struct outcome run = extract("arm64", path);

	assert_int_equal(run.status, 0);
	assert_contains(run.err, "left out: GADGET_BROKEN, GADGET_ALSO_BROKEN, gadget_probe, FILE, TYPO\n");
	assert_string_equal(test_read(test_path("kinds/a.txt.const")), BANNER
			    "arches = arm64\nFILE = ???\nGADGET_ALSO_BROKEN = ???\nGADGET_BROKEN = ???\n"
			    "GADGET_NEW = 9\nGADGET_ON = 5\nGADGET_RESET = 8961\nHASH = 35\nSEEK_END = 2\nSIZE = 16\n"
			    "SUM = 36\nTOP = 9223372036854775808\nTYPO = ???\ngadget_probe = ???\n");
}

static void a_constant_belongs_to_the_file_that_mentions_it(void **state)
{
	test_write("owners/a.txt", "include <gadget.h>\ndefine SHARED 4\ntype t[K] {\nk const[K, int32]\n"
				   "on const[GADGET_ON, int8]\n}\nsyz_a(a ptr[in, t[O_DIRECT]])\n");
	test_write("owners/b.txt", "include <linux/fcntl.h>\nsyz_b(a ptr[in, t[O_DIRECT]], b const[SHARED])\n");
	test_write("owners/b.txt.const", "arches = 386, s390x\nO_DIRECT = 7\n");
	const char *manual = test_write("owners/c.txt", "meta noextract\ndefine C 1\n");

	test_write("owners/d.txt", "meta arches[\"arm64\"]\ninclude <asm/only_on_arm.h>\nx = D\n");
	test_write("owners/e.txt", "y = 1\n");
	assert_int_equal(extract("x86_64", "--include", test_path("driver"), test_path("owners")).status, 0);
	assert_string_equal(test_read(test_path("owners/a.txt.const")),
			    BANNER "arches = amd64\nGADGET_ON = 5\nO_DIRECT = ???\nSHARED = 4\n");
	assert_string_equal(test_read(test_path("owners/b.txt.const")),
			    BANNER "arches = 386, amd64, s390x\nO_DIRECT = 7, amd64:111\n");
	assert_int_equal(access(test_path("owners/c.txt.const"), F_OK), -1);
	assert_int_equal(access(test_path("owners/d.txt.const"), F_OK), -1);
	assert_int_equal(access(test_path("owners/e.txt.const"), F_OK), -1);
	assert_int_equal(extract("x86_64", manual).status, 0);
	assert_contains(test_read(test_path("owners/c.txt.const")), "C = 1\n");
}

static void failures_name_their_cause_and_change_nothing(void **state)
{
	static const char good[] = "arches = arm64\nA = 1\n";
	const struct {
		const char *text, *consts, *option, *value, *message;
		int status;
	} rows[] = {
		{ "\ninclude <nope.h>\nx = A", good, "--arch", "x86_64", "a.txt:2:10: fatal error: nope.h", 2 },
		{ "include <bad.h>\nx = A", good, "--include", test_path("broken"), "do not compile together", 2 },
		{ "read(a itn8)", good, "--arch", "x86_64", "a.txt:1:8: unknown type", 2 },
		{ "x = A", "arches = arm64\nA = ?\n", "--arch", "x86_64", "a.txt.const:2:5: expected a number", 2 },
		{ "x = A", good, "--arch", "arm64", "are not for arm64", 2 },
		{ "x = A", good, "--headers", test_path("driver"), "has no asm/unistd.h", 2 },
		{ "x = A", good, "--include", test_path("absent"), "absent: No such file", 2 },
		{ "x = A", good, "--cc", "aarch64-linux-gnu-gcc", "does not compile for x86_64", 2 },
		{ "x = A", good, "--cc", test_path("no-such-cc"), "no-such-cc", 3 },
	};

	test_write("broken/bad.h", "struct { missing_t x; } y;\n");
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		const char *consts = test_write("failing/a.txt.const", rows[i].consts);
		struct outcome run =
			extract("x86_64", rows[i].option, rows[i].value, test_write("failing/a.txt", rows[i].text));

		assert_contains(run.err, rows[i].message);
		assert_int_equal(run.status, rows[i].status);
		assert_string_equal(test_read(consts), rows[i].consts);
	}
	assert_contains(extract("x86_64", test_path("failing/a.txt.const")).err, "is not a description");
	assert_contains(run_labfuzz(NULL, "sys", "extract", test_path("failing")).err, "missing --headers");
}

static void a_description_may_use_the_built_in_types(void **state)
{
	const char *path = test_write("beside/a.txt", "include <uapi/linux/fcntl.h>\ninclude <asm/other_arch.h>\n"
						      "read$mine(a pid, b const[O_DIRECT])\n");

	assert_int_equal(extract("arm64", path).status, 0);
	assert_string_equal(test_read(test_path("beside/a.txt.const")),
			    BANNER "arches = arm64\nO_DIRECT = 222\n__NR_read = 63\n");

	test_write("beside/a.txt", "read$mine(a pid, b pdi_typo)\n");
	const char *mistakes = extract("arm64", path).err;

	assert_contains(mistakes, "unknown type 'pdi_typo'");
	assert_null(strstr(mistakes, "unknown type 'pid'"));
	assert_contains(run_labfuzz(NULL, "sys", "extract", "--kernel", test_path("driver"), path).err,
			"is not a kernel's source or build tree");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_architecture_keeps_the_other),
		cmocka_unit_test(a_description_may_use_the_built_in_types),
		cmocka_unit_test(constants_are_whatever_compiles_to_an_integer),
		cmocka_unit_test(a_constant_belongs_to_the_file_that_mentions_it),
		cmocka_unit_test(failures_name_their_cause_and_change_nothing),
	};

	return cmocka_run_group_tests(tests, write_headers, NULL);
}
