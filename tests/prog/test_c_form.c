/* What the C form looks like, and that it compiles. Nothing is run here: see guest_c_form.c. */
#include "daemon/triage/compile.h"
#include "executor/wire.h"
#include "tests/prog/fixture.h"
#include "tests/support/background.h"
#include "tests/support/c_form.h"

#include <sys/stat.h>

#define CALLS_DIR "tests/prog/c_form"
#define PIPE "pipe2(&AUTO={<r0=>0x0, 0x0}, 0x80800)\nclose(r0)\n"
/* Every way that there is to leave a comment or a string. */
#define BREAKOUTS "*/ #error a\n#error b\r#error c \\\n\" ?\?/\n\\ \n\xe2\x80\xae /*\\"

static char *source_of(const char *text, const struct csource_options *options)
{
	SCOPED(sys_freep) struct sys *sys = load_descriptions(CALLS_DIR, ARCH_X86_64);
	SCOPED(prog_freep) struct prog *prog = parse_text(sys, text);

	return c_form_of(prog, options);
}

static void assert_compiles(enum arch arch, const char *source)
{
	SCOPED(buf_free) struct buf binary = { 0 };
	struct error err = { 0 };

	assert_ok(compile_strictly(arch, source, strlen(source), &binary, &err), &err);
	assert_memory_equal(binary.data, "\177ELF", 4);
}

static void a_simple_program_gives_a_short_file_with_names(void **state)
{
	SCOPED(freep)
	char *source = source_of(PIPE "openat(AUTO, &AUTO='/dev/null\\x00', 0x2, AUTO)\n",
				 &(struct csource_options){ .heading = "WARNING in pipe_release" });
	size_t lines = 0;

	for (const char *at = source; (at = strchr(at, '\n')); at++)
		lines++;
	assert_in_range(lines, 20, 100);
	assert_contains(source, "// WARNING in pipe_release\n//\n// DANGER:");
	assert_contains(source, "\t// close(r0)\n\tSYSCALL(close, /* fd */ r0);\n");
	assert_contains(source, "/* flags = O_NONBLOCK | O_CLOEXEC */ 0x80800");
	assert_contains(source, "/* dir = AT_FDCWD */ -100");
	assert_contains(source, "); // ends.reading\n");
	assert_contains(source, "\"/dev/null\", 10); // file\n");
	for (const char *const *word = (const char *const[]){ "sandbox", "pthread", "fork", "setjmp", "WITH_", NULL };
	     *word; word++)
		assert_null(strstr(source, *word));
	assert_compiles(ARCH_X86_64, source);
}

static void text_stays_inside_its_comment_or_string(void **state)
{
	const struct csource_options options = { .heading = BREAKOUTS,
						 .sandbox = "namespace",
						 .devices = (const char *const[]){ BREAKOUTS, NULL } };
	SCOPED(freep)
	char *source = source_of("write$text(0x1, &AUTO='*/ ?\?/\\\"); abort(); \\x001\\n\\\\', AUTO)\n", &options);

	assert_contains(source, "\"*/ ?\\?/\\\"); abort(); \\0001\\n\\\\\", 23); // data\n");
	assert_contains(source, "// \\xe2\\x80\\xae /*\\x5c\n//\n// DANGER");
	for (const char *at = source; *at; at++)
		assert_true(*at == '\n' || *at == '\t' || (*at >= ' ' && *at <= '~'));
	assert_compiles(ARCH_X86_64, source);
}

/* Alone, to show that each brings all it needs; together, to show that their names do not clash. */
static void every_pseudo_call_compiles(void **state)
{
#define NAME(name, nargs) #name,
	static const char *const names[] = { WIRE_PSEUDO_CALLS(NAME) };
	SCOPED(buf_free) struct buf all = { 0 };
	struct error err = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		buf_printf(&all, "%s()\n", names[i]);
	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		SCOPED(sys_freep) struct sys *sys = sys_compile("pseudo.txt", buf_str(&all), NULL, arch, &err);

		assert_ok(sys, &err);

		SCOPED(prog_freep) struct prog *prog = parse_text(sys, buf_str(&all));
		SCOPED(freep)
		char *source =
			c_form_of(prog, &(struct csource_options){
						.sandbox = "namespace", .threads = true, .rounds = 2, .trace = true });

		assert_compiles(arch, source);
		for (size_t i = arch; i < ARRAY_LEN(names); i += ARCH_COUNT) {
			SCOPED(freep) char *text = xasprintf("%s()\n", names[i]);
			SCOPED(prog_freep) struct prog *one = parse_text(sys, text);
			SCOPED(freep) char *alone = c_form_of(one, &(struct csource_options){ 0 });

			assert_compiles(arch, alone);
		}
	}
}

static void generated_programs_compile(void **state)
{
	uint64_t seed = test_seed();

	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		SCOPED(sys_freep) struct sys *own = load_descriptions(NULL, arch);
		SCOPED(sys_freep) struct sys *features = load_descriptions(FEATURES_DIR, arch);

		c_form_compile_generated(own, seed + arch, 4);
		c_form_compile_generated(features, seed + arch, 4);
	}
}

static void a_missing_compiler_and_a_warning_are_explained(void **state)
{
	const char *source = "int main(void) { int unused; return 0; }\n";
	SCOPED(freep) char *path = xstrdup(getenv("PATH") ? getenv("PATH") : "/usr/bin");
	SCOPED(buf_free) struct buf binary = { 0 };
	struct error err = { 0 };

	assert_true(compile_reproducer(ARCH_ARM64, source, strlen(source), &binary, &err));
	assert_false(compile_strictly(ARCH_ARM64, source, strlen(source), &binary, &err));
	assert_contains(err.text, "unused variable");
	setenv("PATH", test_path("nowhere"), true);

	bool compiled = compile_reproducer(ARCH_ARM64, source, strlen(source), &binary, &err);

	setenv("PATH", path, true);
	assert_false(compiled);
	assert_int_equal(err.kind, ERROR_LAB);
	assert_contains(err.text, "install gcc-aarch64-linux-gnu");
}

#define to_c(input, ...) run_labfuzz(input, "prog", "to-c", "--descriptions", CALLS_DIR, "-", __VA_ARGS__)

static void the_command_writes_a_sequence(void **state)
{
	const char *binary = test_path("binary");
	json_auto_t *result = outcome_json(to_c(PIPE "\nclose(0x3) (async)\nclose(0x4)\n", "--pause", "2s", "--repeat",
						"forever", "--arch", "arm64", "--binary", binary, "--json"));
	struct stat file;

	assert_contains(text_at(result, "source"), "\t\tpause_ms(2000);\n\t\trun((struct step){ .program = program_1");
	assert_contains(text_at(result, "source"), "start_next_call(0);");
	assert_contains(text_at(result, "source"), "for (;;) {\n\t\trun(");
	assert_int_equal(stat(binary, &file), 0);
	assert_int_equal(file.st_mode & 0111, 0);
}

static void the_command_names_what_is_wrong(void **state)
{
	static const struct {
		const char *input, *flag, *value, *error;
	} cases[] = {
		{ "", "--procs", "1", "<stdin> holds no program" },
		{ "close(\n", "--procs", "1", "<stdin>:1:" },
		{ "syz_absent()\n", "--procs", "1", "no pseudo-call syz_absent" },
		{ PIPE, "--sandbox", "none", "use user, namespace or root" },
		{ PIPE, "--devices", "/dev/null", "needs --sandbox" },
		{ PIPE, "--repeat", "0", "--repeat" },
		{ PIPE, "--pause", "2", "--pause" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome outcome = to_c(cases[i].input, cases[i].flag, cases[i].value);

		assert_contains(outcome.err, cases[i].error);
		assert_int_equal(outcome.status, 2);
		assert_string_equal(outcome.out, "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_simple_program_gives_a_short_file_with_names),
		cmocka_unit_test(text_stays_inside_its_comment_or_string),
		cmocka_unit_test(every_pseudo_call_compiles),
		cmocka_unit_test(generated_programs_compile),
		cmocka_unit_test(a_missing_compiler_and_a_warning_are_explained),
		cmocka_unit_test(the_command_writes_a_sequence),
		cmocka_unit_test(the_command_names_what_is_wrong),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
