/* `labfuzz sys layouts`, with the real compilers and a made-up header. */
#include "tests/support/test.h"

static int write_headers(void **state)
{
	static const char *const empty[] = { "ldt.h", "hwcap.h", "ioctl.h", "unistd.h" };

	for (size_t i = 0; i < ARRAY_LEN(empty); i++) {
		SCOPED(freep) char *name = xasprintf("headers/asm/%s", empty[i]);

		test_write(name, "");
	}
	test_write("headers/gadget.h", "struct pair { char kind; int value; long big; };\n"
				       "typedef struct { unsigned a : 3, b : 7; } bits_t;\n"
				       "struct either { int tag; union { int small; long large; }; };\n"
				       "struct header { short len, type; };\n"
				       "struct list { int count; int items[]; };\n"
				       "struct event { int kind; long data; }\n"
				       "#ifdef __x86_64__\n__attribute__((packed))\n#endif\n;\n");
	return 0;
}

static struct outcome audit(const char *arch, const char *declarations)
{
	SCOPED(freep) char *text = xasprintf("include <gadget.h>\n%s", declarations);

	return run_labfuzz(NULL, "sys", "layouts", "--list", "--arch", arch, "--headers", test_path("headers"),
			   test_write("d/a.txt", text));
}

static void each_difference_is_named(void **state)
{
	static const struct {
		const char *text, *difference;
	} rows[] = {
		{ "pair {\nkind int8\nvalue int32\nbig int64\n}", NULL },
		{ "pair$a {\nk int8\nvalue int16\nhigh int16\nb ptr[in, int8]\n}",
		  "offset of 'value' is 2, but 4 in C" },
		{ "pair {\nkind int8\nvalue int32\n}", "a.txt:2:1: pair: the size of 'pair' is 8, but 16 in C" },
		{ "pair {\nkind int8\nvalue int32\nbig int32\n} [size[16]]", "size of 'big' is 4, but 8 in C" },
		{ "pair {\nkind int8\nvalue int32\nbig int32\nupper int32\n}", NULL },
		{ "pair {\na int64\nb int64\n}", "'a', of 8 bytes at offset 0, crosses the edge of C's 'kind'" },
		{ "pair {\na const[0, int64]\nb int64\n}", NULL },
		{ "mine { # C: struct pair\na int8\n}", "the size of 'mine' is 1, but 16" },
		{ "mine { # C: pear\na int8\n}", "declare no 'pear'" },
		{ "bits_t {\na int32:3\nb int32:7\n}", NULL },
		{ "bits_t {\na int32:4\nb int32:7\n}", "offset of 'b' is 0 and 4 bits, but 0 and 3 bits" },
		{ "either {\ntag int32\nlarge int64\n}", NULL },
		{ "either {\ntag int32\nsmall int32\n} [size[16]]", "offset of 'small' is 4, but 8" },
		{ "either [\na int64\n]", "the size of 'either' is 8, but 16" },
		{ "list {\ncount int32\nitems array[int32, 4]\n}", NULL },
		{ "type header[T] {\nlen int16\ntype int16\nbody T\n}\ntype x header[int32] # C: header", NULL },
		{ "type header[T] {\nlen T\ntype int16\n}\nsyz_a(a ptr[in, header[int16]], b ptr[in, header[int32]])",
		  "size of 'len' is 4, but 2" },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct outcome run = audit("x86_64", rows[i].text);

		if (run.status != (rows[i].difference != NULL) ||
		    !strstr(run.out, rows[i].difference ? rows[i].difference : "0 differ; 0 not compared"))
			test_fail("%s\n%s%s", rows[i].text, run.out, run.err);
	}
}

static void each_architecture_has_its_own_layout(void **state)
{
	static const char event[] = "event {\nkind int32\ndata int64\n}";

	assert_contains(audit("x86_64", event).out, "offset of 'data' is 8, but 4 in C");
	assert_string_equal(audit("arm64", event).out,
			    "arm64: 1 types compared, with 2 fields; 0 differ; 0 not compared\n");
}

static void what_is_not_compared_is_counted(void **state)
{
	struct outcome run = audit("arm64", "pair { # C: none\na int8\n}\nunheard { # see pair\na int8\n}");

	assert_int_equal(run.status, 0);
	assert_contains(run.out, "pair: not compared: it is marked");
	assert_contains(run.out, "unheard: not compared: the headers have no type");
	assert_contains(run.out, "0 types compared, with 0 fields; 0 differ; 2 not compared");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_difference_is_named),
		cmocka_unit_test(each_architecture_has_its_own_layout),
		cmocka_unit_test(what_is_not_compared_is_counted),
	};

	return cmocka_run_group_tests(tests, write_headers, NULL);
}
