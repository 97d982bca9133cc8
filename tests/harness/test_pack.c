/* `harness pack` and `harness header`, and what a pack is refused for before it reaches a board. */
#include "board-agents/harness/binary.h"
#include "board-agents/harness/kit.h"
#include "executor/runtime/sandbox.h"
#include "include/labfuzz.h"
#include "tests/support/harness_lab.h"

#include <elf.h>
#include <unistd.h>

#define HARNESS \
	"#include \"labfuzz.h\"\nint helper(void);\n" \
	"int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { labfuzz_log(\"%zu bytes\", size); return HELP; }\n"

static void assert_refused(struct outcome run, const char *cause)
{
	assert_int_equal(run.status, 2);
	assert_contains(run.err, cause);
}

static void a_pack_has_the_libraries_of_its_architecture(void **state)
{
	static const char *const loaders[ARCH_COUNT] = { "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1" };

	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		SCOPED(kit_free) struct kit kit = { 0 };
		struct error err;

		assert_ok(kit_read(&kit, harness_make(arch, "plain", HARNESS, "-DLABFUZZ_MAIN -DHELP=0"), &err), &err);
		assert_int_equal(kit.arch, arch);
		assert_int_equal(kit.input, WIRE_INPUT_MEMORY);
		assert_non_null(kit_find(&kit, "lib", "libc.so.6"));
		assert_non_null(kit_find(&kit, "lib", loaders[arch]));
	}
}

static void a_missing_library_is_named_until_its_folder_is(void **state)
{
	SCOPED(freep) char *flags = xasprintf("-DLABFUZZ_MAIN -DHELP=helper() -L%s -lhelper", test_path("libs"));

	harness_compile(ARCH_X86_64, "libs/libhelper.so",
			test_write("libs/helper.c", "int helper(void) { return 0; }\n"), "-shared -fPIC");
	const char *program = harness_compile(ARCH_X86_64, "needy", test_write("needy.c", HARNESS), flags);

	assert_refused(run_labfuzz(NULL, "harness", "pack", program), "needs the library libhelper.so");
	assert_int_equal(access(test_path("needy.pack"), F_OK), -1);
	assert_contains(run_labfuzz(NULL, "harness", "pack", program, "--libs", test_path("libs")).out,
			"lib/libhelper.so");
}

static void arguments_and_data_go_with_it(void **state)
{
	const char *program =
		harness_compile(ARCH_X86_64, "tool", test_write("tool.c", "int main(void) { return 0; }\n"), "");
	SCOPED(kit_free) struct kit kit = { 0 };
	struct error err;

	test_write("data/sub/table", "1\r\n2");
	assert_int_equal(
		run_labfuzz(NULL, "harness", "pack", program, "--data", test_path("data"), "--", "-x", "a b", "@@")
			.status,
		0);
	assert_ok(kit_read(&kit, test_path("tool.pack"), &err), &err);
	assert_int_equal(kit.input, WIRE_INPUT_FILE);
	assert_string_equal(kit.argv.at[2], "a b");
	assert_memory_equal(kit_find(&kit, "data", "sub/table")->data, "1\r\n2", 4);
	assert_contains(run_labfuzz(NULL, "harness", "pack", program).out, "input by stdin");
	assert_refused(run_labfuzz(NULL, "harness", "pack", program, "--input", "memory"), "-DLABFUZZ_MAIN");
	assert_refused(run_labfuzz(NULL, "harness", "pack", program, "--output", program), "is the input");
}

static void what_is_no_program_is_refused(void **state)
{
	assert_refused(run_labfuzz(NULL, "harness", "pack", test_write("notes", "hello\n")),
		       "neither an ELF program nor a script");
	assert_refused(run_labfuzz(NULL, "harness", "pack", test_write("script", "#!/bin/sh\r\ncat\r\n")),
		       "--tools sh=FILE");
}

static void a_pack_that_is_cut_short_is_refused(void **state)
{
	const char *path = harness_make(ARCH_X86_64, "cut", HARNESS, "-DLABFUZZ_MAIN -DHELP=0");

	for (off_t size = 100000; size; size /= 100) {
		SCOPED(kit_free) struct kit kit = { 0 };
		struct error err;

		assert_int_equal(truncate(path, size), 0);
		assert_false(kit_read(&kit, path, &err));
		assert_contains(err.text, "cut.pack");
	}
}

static void the_header_works_outside_labfuzz(void **state)
{
	const char *program = harness_compile(ARCH_X86_64, "alone", test_write("alone.c", HARNESS),
					      "-DLABFUZZ_MAIN -DHELP=0 -fsanitize-coverage=trace-pc,trace-cmp");
	struct outcome run = test_run(NULL, (const char *const[]){ program, test_write("input", "12345"), NULL });

	assert_string_equal(run_labfuzz(NULL, "harness", "header").out, test_read("include/labfuzz.h"));
	assert_int_equal(run.status, 0);
	assert_string_equal(run.err, "5 bytes\n");
}

/* Each of its segments, and each of its entries, could otherwise make the reader go through the whole file. */
static void a_program_that_repeats_itself_is_refused(void **state)
{
	struct repetitive {
		Elf64_Ehdr header;
		Elf64_Phdr segments[3];
		Elf64_Dyn entries[1002];
	} elf = { .header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			      .e_machine = EM_X86_64,
			      .e_phoff = sizeof(Elf64_Ehdr),
			      .e_phentsize = sizeof(Elf64_Phdr) },
		  .entries = { { DT_STRTAB, { 1 } } } };
	static const struct {
		unsigned segments, libraries;
		const char *error;
	} cases[] = { { 2, 1000, NULL }, { 2, 1001, "limit of 1000 libraries" }, { 3, 1, "damaged" } };
	const struct buf file = { .data = (char *)&elf, .len = sizeof(elf) };

	elf.segments[0] = (Elf64_Phdr){ .p_type = PT_LOAD, .p_filesz = sizeof(elf) };
	elf.segments[1] = elf.segments[2] = (Elf64_Phdr){ .p_type = PT_DYNAMIC,
							  .p_offset = offsetof(struct repetitive, entries),
							  .p_filesz = sizeof(elf.entries) };
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(binary_free) struct binary binary = { 0 };
		struct error err = { 0 };

		elf.header.e_phnum = cases[i].segments;
		for (size_t j = 1; j < ARRAY_LEN(elf.entries); j++)
			elf.entries[j].d_tag = j <= cases[i].libraries ? DT_NEEDED : DT_NULL;
		bool ok = binary_read(&binary, &file, &err);

		if (cases[i].error ? ok || !strstr(err.text, cases[i].error) : !ok)
			test_fail("case %zu: \"%s\"", i, err.text);
	}
}

/* The harnesses' header and the C reproducers' sandbox stand alone, so neither can include the wire's header. */
static void all_agree_where_the_pack_is(void **state)
{
	assert_string_equal(SANDBOX_PACK_DIR, WIRE_PACK_DIR);
	assert_string_equal(LABFUZZ_DATA_DIR, WIRE_PACK_DIR "/data");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pack_has_the_libraries_of_its_architecture),
		cmocka_unit_test(a_missing_library_is_named_until_its_folder_is),
		cmocka_unit_test(arguments_and_data_go_with_it),
		cmocka_unit_test(what_is_no_program_is_refused),
		cmocka_unit_test(a_pack_that_is_cut_short_is_refused),
		cmocka_unit_test(a_program_that_repeats_itself_is_refused),
		cmocka_unit_test(the_header_works_outside_labfuzz),
		cmocka_unit_test(all_agree_where_the_pack_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
