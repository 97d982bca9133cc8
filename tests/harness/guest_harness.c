/* Harnesses in campaigns and in the tools, on one emulated board. */
#include "tests/support/harness_lab.h"

#include <stdio.h>

#define HEAD "#include \"labfuzz.h\"\n"
#define TEST_ONE HEAD "int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)\n"
#define KERNEL_BUG "KASAN: slab-out-of-bounds Write in loader_set_name"

/* The harness and its campaign are called NAME, and the pack is NAME.pack. */
static const char *lab_for(const char *name, const char *keys)
{
	SCOPED(freep)
	char *sections = xasprintf(
		"[harness %s]\npack = %s.pack\n%s[campaign %s]\nkernels = demo\nboards = guest\nharness = %s\nduration = 5m\n",
		name, name, keys, name, name);

	return harness_lab(ARCH_X86_64, sections);
}

static void assert_fails(const char *name, const char *keys, int status, const char *cause)
{
	struct outcome run = run_labfuzz(NULL, "campaign", "run", name, "-c", lab_for(name, keys));

	assert_contains(run.err, cause);
	assert_int_equal(run.status, status);
	assert_null(strstr(run_labfuzz(NULL, "board", "list", "-c", test_path("lab.conf")).out, "quarantined"));
}

static void a_pack_for_another_architecture_is_refused(void **state)
{
	harness_make(ARCH_ARM64, "foreign", test_read(EXAMPLE_HARNESS), "-DLABFUZZ_MAIN");
	assert_fails("foreign", "", 2, "foreign.pack is for arm64, and the kernel for x86_64");
}

static void one_that_exits_at_once_says_why(void **state)
{
	harness_make(ARCH_X86_64, "quitter", TEST_ONE "{ fputs(\"no licence\", stderr); exit(7); }", "-DLABFUZZ_MAIN");
	assert_fails("quitter", "", 2, "harness quitter: it exits with status 7 on an empty input: no licence");
}

static void one_that_hangs_is_given_up(void **state)
{
	harness_make(ARCH_X86_64, "sleeper", TEST_ONE "{ for (;;) pause(); }", "-DLABFUZZ_MAIN");
	assert_fails("sleeper", "timeout = 1s\n", 2, "harness sleeper: it hangs on an empty input");
}

/* It comes after those, and so shows that they left the board usable. */
static void the_example_finds_its_bug_and_the_input_replays(void **state)
{
	harness_make(ARCH_X86_64, "loader", test_read(EXAMPLE_HARNESS), "-DLABFUZZ_MAIN");
	const char *conf = lab_for("loader", "");
	json_auto_t *summary = harness_hunt("loader");
	struct outcome replay = run_labfuzz(NULL, "prog", "run", "--bug", "1", "-c", conf);

	assert_string_equal(text_at(summary, "bugs.0.title"), KERNEL_BUG);
	assert_contains(run_labfuzz(NULL, "bug", "show", "1", "-c", conf).out, "labfuzz prog run --bug 1");
	assert_contains(run_labfuzz(NULL, "bug", "show", "1", "--input", "-c", conf).out, "\x7fLFW\x02");
	assert_contains(replay.out, "Crashed: " KERNEL_BUG " (bug 1)");
	assert_int_equal(replay.status, 1);
	assert_contains(test_read(test_path("state/harnesses/loader/guest/log")), "the loader is open");
}

static void its_corpus_is_minimized_and_exported(void **state)
{
	const char *conf = test_path("lab.conf");
	json_auto_t *shrunk =
		outcome_json(run_labfuzz(NULL, "corpus", "minimize", "--harness", "loader", "-c", conf, "--json"));
	json_auto_t *written = outcome_json(run_labfuzz(NULL, "corpus", "export", test_path("inputs"), "--harness",
							"loader", "-c", conf, "--json"));

	assert_true(number_at(shrunk, "kept") > 1);
	assert_int_equal(number_at(written, "programs"), number_at(shrunk, "kept"));
	assert_int_equal(
		test_run(NULL, (const char *const[]){ "grep", "-rq", "^.LFW", test_path("inputs"), NULL }).status, 0);
}

static void analysis_names_the_bytes_that_matter(void **state)
{
	/* The flags, the name's 33 bytes and the tail do not. */
	static const char image[] = "\x7fLFW\x02\0ffN\x21\0"
				    "123456789012345678901234567890123"
				    "tail";
	FILE *file = fopen(test_path("image"), "wb");

	assert_true(file && fwrite(image, sizeof(image), 1, file) == 1 && fclose(file) == 0);
	struct outcome run = run_labfuzz(NULL, "prog", "analyze", test_path("image"), "--harness", "loader", "-c",
					 test_path("lab.conf"));

	assert_contains(
		run.out,
		"bytes 0 to 5: changes the crash\n      bytes 6 to 7: no effect\n      bytes 8 to 10: changes the crash\n      bytes 11 to 48: no effect\n");
}

static void its_own_coverage_leads_to_its_own_crash(void **state)
{
	harness_make(
		ARCH_X86_64, "parser",
		TEST_ONE
		"{ uint32_t word; if (size < 8 || data[0] != 'o' || data[1] != 'k') return 0;\n"
		"memcpy(&word, data + 4, 4); if (word == 0x5eed1e55) *(volatile int *)(size_t)(word & 0xf0) = 1; return 0; }",
		"-DLABFUZZ_MAIN -fsanitize-coverage=trace-pc,trace-cmp");
	const char *conf = lab_for("parser", "");
	json_auto_t *summary = harness_hunt("parser");
	struct outcome shown = run_labfuzz(NULL, "bug", "show", "2", "-c", conf);

	assert_string_equal(text_at(summary, "bugs.0.title"), "harness parser: SIGSEGV in LLVMFuzzerTestOneInput");
	assert_true(number_at(summary, "kernels.0.harness_coverage") > 0);
	assert_contains(shown.out, "Kind:        HARNESS");
	assert_contains(shown.out, "(signal 11), address 0x50");
}

/* No hint sees through the hashes, so only the seed with the word after it gets there. */
static void a_seed_and_a_word_crash_a_harness_that_clang_built_from_cxx(void **state)
{
	const char *source = test_write(
		"hashed.cc", HEAD
		"constexpr uint64_t hash(const char *at, size_t n) { return n ? hash(at + 1, n - 1) * 1000003 ^ *at : 1; }\n"
		"extern \"C\" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {\n"
		"constexpr uint64_t seed = hash(\"a seed's text\", 13), word = hash(\"open\\x01sesame\", 11);\n"
		"if (size < 13 || hash((const char *)data, 13) != seed) return 0;\n"
		"if (size == 24 && hash((const char *)data + 13, 11) == word) __builtin_trap();\nreturn 0; }\n");
	struct outcome built = test_run(
		NULL, (const char *const[]){ "clang++", "--target=x86_64-linux-gnu", "-g", "-Wall", "-Werror",
					     "-Iinclude", "-DLABFUZZ_MAIN", "-fsanitize=fuzzer-no-link",
					     "-fno-sanitize-link-runtime", "-o", test_path("hashed"), source, NULL });

	assert_string_equal(built.err, "");
	assert_int_equal(run_labfuzz(NULL, "harness", "pack", test_path("hashed")).status, 0);
	test_write("seed", "a seed's text");
	test_write("words", "# AFL's form\r\nfirst=\"other\"\r\nsecond@1=\"open\\x01sesame\"\r\n");
	lab_for("hashed", "seeds = seed\ndictionary = words\n");
	json_auto_t *summary = harness_hunt("hashed");

	assert_string_equal(text_at(summary, "bugs.0.title"), "harness hashed: SIGILL in LLVMFuzzerTestOneInput");
}

static void a_sanitizer_report_is_kept(void **state)
{
	harness_make(ARCH_X86_64, "checked", TEST_ONE "{ return size == 3 ? data[size] == 1 : 0; }",
		     "-DLABFUZZ_MAIN -fsanitize=address");
	struct outcome run = run_labfuzz("abc", "prog", "run", "-", "--harness", "checked", "-c",
					 lab_for("checked", "timeout = 20s\n"));

	assert_contains(run.out, "READ of size 1");
	assert_contains(run.out, "Crashed: harness checked: AddressSanitizer: heap-buffer-overflow");
}

static void a_script_has_the_same_commands(void **state)
{
	const char *script = test_write(
		"script", "#!/bin/sh\r\nread -r word <\"$1\"\r\nlabfuzz-log \"got $word and $(labfuzz-get key)\"\r\n"
			  "labfuzz-push \"$1\" copy\r\n[ \"$word\" != stop ] || labfuzz-abort told to stop\r\n");
	SCOPED(freep) char *shell = realpath("/bin/sh", NULL);
	SCOPED(freep) char *tools = xasprintf("sh=%s", shell);

	assert_int_equal(run_labfuzz(NULL, "harness", "pack", script, "--tools", tools, "--data",
				     test_write("key", "secret"), "--", "@@")
				 .status,
			 0);
	const char *conf = lab_for("script", "timeout = 20s\n");

	assert_contains(run_labfuzz("hello\n", "prog", "run", "-", "--harness", "script", "-c", conf).out,
			"got hello and secret");
	assert_string_equal(test_read(test_path("state/harnesses/script/guest/files/copy")), "hello\n");
	assert_contains(run_labfuzz("stop\n", "prog", "run", "-", "--harness", "script", "-c", conf).err,
			"harness script: told to stop");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pack_for_another_architecture_is_refused),
		cmocka_unit_test(one_that_exits_at_once_says_why),
		cmocka_unit_test(one_that_hangs_is_given_up),
		cmocka_unit_test(the_example_finds_its_bug_and_the_input_replays),
		cmocka_unit_test(its_corpus_is_minimized_and_exported),
		cmocka_unit_test(analysis_names_the_bytes_that_matter),
		cmocka_unit_test(its_own_coverage_leads_to_its_own_crash),
		cmocka_unit_test(a_seed_and_a_word_crash_a_harness_that_clang_built_from_cxx),
		cmocka_unit_test(a_sanitizer_report_is_kept),
		cmocka_unit_test(a_script_has_the_same_commands),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
