/* `labfuzz sys check`, and how a folder of descriptions is read. */
#include "base/file.h"
#include "sys/sys.h"
#include "tests/support/test.h"

#include <jansson.h>

static const char description[] = "resource fd[int32]\n"
				  "resource key[int32]\n"
				  "open(path ptr[in, string[\"a\"]]) fd # a comment\n"
				  "close(fd fd)\n"
				  "close$key(key key)\n";
static const char consts[] = "arches = amd64, arm64\n__NR_close = 3\n__NR_open = 2, arm64:???\n";
static const char summary[] = "close$key cannot run: no runnable call makes the resource key\n"
			      "x86_64: 3 calls, 2 runnable\n";

static void json_counts_calls_and_gives_reasons(void **state)
{
	const char *call = NULL, *reason = NULL, *omitted = NULL, *lacks = NULL;
	int calls = 0, runnable = 1;

	test_write("json/a.txt", description);
	test_write("json/a.txt.const", consts);
	test_write("json/._a.txt", "\x05\x16\x07 left by macOS");
	struct outcome run = run_labfuzz(NULL, "sys", "check", "--json", "--arch", "arm64", test_path("json"));
	json_t *json = json_loads(run.out, 0, NULL);

	assert_int_equal(run.status, 0);
	assert_int_equal(json_unpack(json, "{s:i, s:i, s:[{s:s, s:s}], s:[{s:s, s:s}]}", "calls", &calls, "runnable",
				     &runnable, "unrunnable", "call", &call, "reason", &reason, "omitted", "call",
				     &omitted, "lacks", &lacks),
			 0);
	assert_true(calls == 2 && runnable == 0);
	assert_string_equal(call, "close");
	assert_contains(reason, "resource fd");
	assert_string_equal(omitted, "open");
	assert_string_equal(lacks, "__NR_open");
	json_decref(json);
}

struct saving {
	const char *start, *newline, *blank;
	bool utf16, no_last_newline;
};

static void save(const char *name, const char *text, const struct saving *how)
{
	SCOPED(buf_free) struct buf narrow = { 0 };
	SCOPED(buf_free) struct buf saved = { 0 };
	struct error err = { 0 };

	for (const char *at = text; *at && (at[1] || !how->no_last_newline); at++) {
		if (*at == '\n' || *at == ' ')
			buf_puts(&narrow, *at == ' ' ? how->blank : how->newline);
		else
			buf_putc(&narrow, *at);
	}
	buf_puts(&saved, how->start);
	for (size_t i = 0; i < narrow.len; i++)
		buf_add(&saved, (const char[]){ narrow.data[i], 0 }, how->utf16 ? 2 : 1);
	assert_ok(file_write(test_write(name, ""), saved.data, saved.len, 0644, &err), &err);
}

static void files_read_the_same_however_they_were_saved(void **state)
{
	static const struct saving savings[] = {
		{ "", "\n", " ", false, false },
		{ "", "\r\n", " ", false, false },
		{ "\xef\xbb\xbf", "\n", " ", false, true },
		{ "\xff\xfe", "\r\n", " ", true, false },
		{ "\n\n", " \t\n  ", "\t ", false, false },
		{ "", "\r", "\xc2\xa0", false, false },
	};

	for (size_t i = 0; i < ARRAY_LEN(savings); i++) {
		save("saved/a.txt", description, &savings[i]);
		save("saved/a.txt.const", consts, &savings[i]);
		struct outcome run = run_labfuzz(NULL, "sys", "check", test_path("saved"));

		assert_string_equal(run.err, "");
		assert_string_equal(run.out, summary);
	}
}

static void all_mistakes_show_at_once_without_echoes(void **state)
{
	const char *a = test_write("bad/a.txt", "syz_a(a ptr[in, broken], b itn8, c flags[torn])\n"
						"type t[A] {\n\ta A\n\tb vam\n}\n"
						"syz_b(a ptr[in, t[int8]], b ptr[in, t[int16]])\n");
	const char *b = test_write("bad/b.txt", "broken {\n\ta int8 int8\n\tb [\n}\ntorn = 1,\n");
	struct outcome run = run_labfuzz(NULL, "sys", "check", "--json", test_path("bad"));
	SCOPED(freep)
	char *expected = xasprintf("%s:1:28: unknown type 'itn8'; the nearest is 'int8'\n"
				   "%s:4:4: unknown type 'vam'; the nearest is 'vma'\n"
				   "%s:2:9: expected the end of the line, not 'int8'\n"
				   "%s:3:4: expected a type or a value, not '['\n"
				   "%s:5:10: expected a type or a value, but the line ends\n",
				   a, a, b, b, b);

	assert_int_equal(run.status, 2);
	assert_string_equal(run.out, "");
	assert_string_equal(run.err, expected);
}

static void files_share_names_and_constants(void **state)
{
	test_write("shared/a.txt",
		   "syz_common(a const[A])\nsyz_borrowed(a ptr[in, arm_only])\nsyz_set(a flags[arm])\n");
	test_write("shared/a.txt.const", "arches = amd64, arm64\nA = ???\n");
	test_write("shared/b.txt", "meta arches[\"arm64\", \"s390x\"]\narm_only {\na int8\n}\narm = 1\nsyz_arm()\n");
	test_write("shared/b.txt.const", "arches = amd64, arm64\nA = 1\n");
	const char *x86 = run_labfuzz(NULL, "sys", "check", test_path("shared")).out;

	assert_contains(x86, "syz_borrowed is left out: x86_64 has no arm_only\n");
	assert_contains(x86, "syz_set is left out: x86_64 has no arm\n");
	assert_contains(x86, "x86_64: 1 call,");
	assert_contains(run_labfuzz(NULL, "sys", "check", "--arch", "arm64", test_path("shared")).out,
			"arm64: 4 calls");

	test_write("shared/c.txt.const", "arches = amd64\nA = 2\n");
	assert_contains(run_labfuzz(NULL, "sys", "check", test_path("shared")).err,
			"c.txt.const:2:1: 'A' is 2 here, but 1 at ");
}

static void bad_folders_are_named(void **state)
{
	static const struct {
		const char *name, *message;
	} rows[] = {
		{ "absent", "absent: No such file or directory" },
		{ "empty", "empty holds no descriptions" },
		{ "empty/notes.md", "Not a directory" },
	};

	test_write("empty/notes.md", "");
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct outcome run = run_labfuzz(NULL, "sys", "check", test_path(rows[i].name));

		assert_int_equal(run.status, 2);
		assert_contains(run.err, rows[i].message);
	}
}

static void the_default_is_the_built_in_folder(void **state)
{
	struct outcome built_in = run_labfuzz(NULL, "sys", "check");

	assert_int_equal(built_in.status, 0);
	assert_string_equal(built_in.out, run_labfuzz(NULL, "sys", "check", "--arch", "x86_64", "sys/linux").out);
}

static void a_folder_loads_beside_others(void **state)
{
	test_write("base/a.txt", description);
	test_write("base/a.txt.const", consts);
	test_write("base/b.txt", "close$old(fd fd)\n");
	test_write("extra/b.txt", "open$key() key\n");
	assert_string_equal(
		run_labfuzz(NULL, "sys", "check", "--extra-descriptions", test_path("extra"), test_path("base")).out,
		"x86_64: 5 calls, 5 runnable\n");

	/* The name sorts first, and still the user's file takes the blame. */
	test_write("extra/0.txt", "close()\n");
	assert_contains(
		run_labfuzz(NULL, "sys", "check", "--extra-descriptions", test_path("extra"), test_path("base")).err,
		"extra/0.txt:1:1: 'close' is already declared at ");
	assert_contains(run_labfuzz(NULL, "sys", "check", "--extra-descriptions", test_path("nowhere")).err,
			"nowhere: No such file");
}

static void each_folder_keeps_its_own_kernels_constants(void **state)
{
	struct error err;

	test_write("old/a.txt", "syz_old(a const[LAST])\n");
	test_write("old/a.txt.const", "arches = amd64\nLAST = 1\nSHARED = 5\n");
	test_write("new/b.txt", "syz_new(a const[LAST], b const[SHARED])\n");
	test_write("new/b.txt.const", "arches = amd64\nLAST = 2\nSHARED = ???\n");
	SCOPED(sys_freep) struct sys *sys = sys_load(test_path("old"), test_path("new"), ARCH_X86_64, NULL, &err);

	assert_ok(sys, &err);
	assert_int_equal(sys->calls[0].args[0].type->constant, 2);
	assert_int_equal(sys->calls[0].args[1].type->constant, 5);
	assert_int_equal(sys->calls[1].args[0].type->constant, 1);
}

static void a_driver_needs_neither_fd_nor_call_numbers(void **state)
{
	test_write("driver/a.txt", "resource fd_mine[fd]\nopenat$mine() fd_mine\nioctl$mine(fd fd_mine)\n");
	assert_string_equal(run_labfuzz(NULL, "sys", "check", "--arch", "arm64", test_path("driver")).out,
			    "arm64: 2 calls, 2 runnable\n");
	assert_string_equal(
		run_labfuzz(NULL, "sys", "check", "--extra-descriptions", test_path("driver"), "--why", "*$mine").out,
		"ioctl$mine can run\nopenat$mine can run\n");
}

static void older_const_files_have_one_architecture_each(void **state)
{
	test_write("older/my_dev.txt", "meta noextract\nsyz_a(a const[A])\n");
	test_write("older/my_dev_amd64.const", "# AUTOGENERATED FILE\nA = 1\n");
	test_write("older/my_dev_arm64.const", "# A is not set\n");
	test_write("older/my_dev_386.const", "A = 2\n");
	assert_contains(run_labfuzz(NULL, "sys", "check", test_path("older")).out, "x86_64: 1 call,");
	assert_contains(run_labfuzz(NULL, "sys", "check", "--arch", "arm64", test_path("older")).out, "arm64 has no A");
}

static void why_answers_for_one_name(void **state)
{
	test_write("why/a.txt", description);
	test_write("why/a.txt.const", consts);
	assert_string_equal(run_labfuzz(NULL, "sys", "check", "--why", "close", test_path("why")).out,
			    "close can run\nclose$key cannot run: no runnable call makes the resource key\n");
	assert_string_equal(run_labfuzz(NULL, "sys", "check", "--why", "open", "--arch", "arm64", test_path("why")).out,
			    "open cannot run: arm64 has no __NR_open\n");
	struct outcome unknown = run_labfuzz(NULL, "sys", "check", "--why", "clsoe", test_path("why"));

	assert_int_equal(unknown.status, 2);
	assert_contains(unknown.err, "the nearest is close");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_counts_calls_and_gives_reasons),
		cmocka_unit_test(files_read_the_same_however_they_were_saved),
		cmocka_unit_test(all_mistakes_show_at_once_without_echoes),
		cmocka_unit_test(files_share_names_and_constants),
		cmocka_unit_test(bad_folders_are_named),
		cmocka_unit_test(a_folder_loads_beside_others),
		cmocka_unit_test(each_folder_keeps_its_own_kernels_constants),
		cmocka_unit_test(a_driver_needs_neither_fd_nor_call_numbers),
		cmocka_unit_test(why_answers_for_one_name),
		cmocka_unit_test(older_const_files_have_one_architecture_each),
		cmocka_unit_test(the_default_is_the_built_in_folder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
