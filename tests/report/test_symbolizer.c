/* The symbolizer on a tiny kernel and module, which are compiled here for each architecture and never run. */
#include "executor/wire.h"
#include "report/object.h"
#include "report/symbolizer.h"
#include "tests/report/crashes.h"

#include <inttypes.h>
#include <jansson.h>
#include <pthread.h>

#define BANNER "Linux version 6.12.0 (demo@labfuzz) (gcc) #3 SMP Fri Dec 25 07:49:22 UTC 2026"
#define CPU_LINE(version) "CPU: 0 PID: 7 Comm: a Tainted: G    W     " version "\n"
#define KERNEL_ID "1111111111111111111111111111111111111111"
#define OTHER_ID "2222222222222222222222222222222222222222"

/* The branches, and so the calls to KCOV, are in code that is inlined twice over. */
static const char driver[] = "#include <cam.h>\n"
			     "static inline __attribute__((always_inline)) int check(int *p) {\n"
			     "	return peek(p) + 1;\n"
			     "}\n"
			     "int FUNCTION(int *p) {\n"
			     "	return check(p) * 3;\n"
			     "}\n"
			     "int LAST(void) { return 1; }\n";
static const char header[] = "int sink(int);\n"
			     "static inline __attribute__((always_inline)) int peek(int *p) {\n"
			     "	return *p ? sink(*p) : sink(7) + 2;\n"
			     "}\n";
static const char main_source[] = "const char linux_banner[] = \"" BANNER "\\n\";\n"
				  "void _stext(void) {}\n"
				  "void __sanitizer_cov_trace_pc(void) {}\n"
				  "int sink(int x) { return x; }\n";
/* $1 is the compiler, $2 the output folder and $3 more flags. The source is named as a separate build names it. */
static const char script[] =
	"set -e; mkdir -p \"$2/drivers\"; cd \"$2\"; cc=\"$1 -g -O1 -fno-pie -nostdlib -I../src/include $3\"\n"
	"kcov=-fsanitize-coverage=trace-pc\n"
	"$cc -c ../src/init/main.c\n"
	"$cc -c $kcov -DFUNCTION=cam_read -DLAST=cam_last ../src/drivers/cam.c\n"
	"$cc -static -Wl,-e,_stext -Wl,--build-id=0x${4:-" KERNEL_ID "} -o vmlinux main.o cam.o\n"
	"$cc -r $kcov -DFUNCTION=lens_read -DLAST=lens_last -Wl,--build-id -o drivers/lens-usb.ko ../src/drivers/lens.c\n";

struct toy {
	const char *compiler, *folder;
	struct symbolizer *symbolizer;
	uint64_t *sites;
	size_t site_count;
	char frames[2][64]; /* the kernel's and the module's, each in the innermost inlined function */
};

static void compile(const struct toy *toy, const char *folder, const char *flags, const char *id)
{
	struct outcome outcome = test_run(NULL, (const char *const[]){ "/bin/sh", "-c", script, "sh", toy->compiler,
								       test_path(folder), flags, id, NULL });

	if (outcome.status)
		test_fail("%s", outcome.err);
}

static struct symbolizer *open_folder(const char *folder)
{
	struct error err;
	struct symbolizer *symbolizer =
		symbolizer_open(&(struct symbolizer_paths){ .objects = test_path(folder) }, &err);

	assert_ok(symbolizer, &err);
	return symbolizer;
}

/* Prints the frame that the kernel would for the function's second KCOV site, which lies in a branch of peek(). */
static void print_frame(struct toy *toy, const char *file, const char *function, uint64_t high, char *frame)
{
	SCOPED(freep) char *name = xasprintf("%s/%s", toy->folder, file);
	struct error err;
	SCOPED(object_closep) struct object *object = object_open(test_path(name), &err);
	size_t first = 0;
	struct place place;

	assert_ok(object, &err);
	const struct symbol *symbol = object_next_symbol(object, span_of(function), NULL);

	while (toy->sites[first] >> 32 != high)
		first++;
	assert_true(object_place(object, (uint32_t)toy->sites[first + 1], &place));
	snprintf(frame, sizeof(toy->frames[0]), "%s+0x%" PRIx64 "/0x%" PRIx64, function,
		 place.offset - symbol->place.offset, symbol->size);
}

static int make_toy(void **state, const char *compiler)
{
	struct toy *toy = xcalloc(1, sizeof(*toy));
	struct error err;

	test_write("src/init/main.c", main_source);
	test_write("src/include/cam.h", header);
	test_write("src/drivers/cam.c", driver);
	test_write("src/drivers/lens.c", driver);
	test_write("src/MAINTAINERS", "CAMERA\nM:\tCam <cam@example.org>\nL:\tcams@example.org\nF:\tdrivers/cam.c\n");
	toy->compiler = toy->folder = compiler;
	compile(toy, toy->folder, "", NULL);
	toy->symbolizer = open_folder(toy->folder);
	assert_ok(symbolizer_kcov_sites(toy->symbolizer, &toy->sites, &toy->site_count, &err), &err);
	print_frame(toy, "vmlinux", "cam_read", 0, toy->frames[0]);
	print_frame(toy, "drivers/lens-usb.ko", "lens_read", wire_module_hash("lens_usb"), toy->frames[1]);
	*state = toy;
	return 0;
}

static int make_x86_64(void **state)
{
	return make_toy(state, "x86_64-linux-gnu-gcc");
}

static int make_arm64(void **state)
{
	return make_toy(state, "aarch64-linux-gnu-gcc");
}

static int free_toy(void **state)
{
	struct toy *toy = *state;

	symbolizer_close(toy->symbolizer);
	free(toy->sites);
	free(toy);
	return 0;
}

static char *make_log(const char *before, const char *cpu_line, const char *frame, const char *module)
{
	return xasprintf(
		"%sBUG: KASAN: use-after-free in %s%s\nRead of size 4 at addr ffff by task a/7\n%sCall Trace:\n"
		" ? %s%s\n %s%s\n",
		before, frame, module, cpu_line, frame, module, frame, module);
}

static struct crash *make_crash(const char *before, const char *cpu_line, const char *frame, const char *module)
{
	SCOPED(freep) char *log = make_log(before, cpu_line, frame, module);
	struct report_parser *parser = report_parser_new();
	struct crash *crash = first_crash(parser, log);

	report_parser_free(parser);
	return crash;
}

static void frames_get_lines_and_files_get_maintainers(void **state)
{
	const struct toy *toy = *state;
	struct crash *crash = make_crash(BANNER "\n", CPU_LINE("6.12.0 #3"), toy->frames[0], "");
	SCOPED(freep)
	char *stack = xasprintf(" ? %s\n peek include/cam.h:3 [inline]\n check drivers/cam.c:3 [inline]\n"
				" %s drivers/cam.c:6\n",
				toy->frames[0], toy->frames[0]);
	struct error err;

	assert_ok(symbolizer_annotate(toy->symbolizer, crash, &err), &err);
	assert_contains(crash->text, stack);
	SCOPED(freep) char *once = xstrdup(crash->text);

	assert_ok(symbolizer_annotate(toy->symbolizer, crash, &err), &err);
	assert_string_equal(crash->text, once);
	assert_string_equal(crash->title, "KASAN: use-after-free Read in cam_read");
	assert_true(strings_contain(&crash->alt_titles, "bad-access in check"));
	assert_string_equal(crash->guilty_file, "drivers/cam.c");
	assert_int_equal(crash->maintainers.count, 1);
	assert_string_equal(crash->maintainers.at[0], "Cam <cam@example.org>");
	assert_string_equal(crash->lists.at[0], "cams@example.org");
	crash_free(crash);
}

static void a_panic_is_not_taken_for_the_end_of_the_crash_before(void **state)
{
	const struct toy *toy = *state;
	SCOPED(freep)
	char *log =
		xasprintf("Kernel panic - not syncing: Attempted to kill init!\nCall Trace:\n %s\n", toy->frames[0]);
	struct report_parser *parser = report_parser_new();
	struct crash *earlier = make_crash("", "", toy->frames[0], ""), *panic = first_crash(parser, log);
	struct error err;

	assert_ok(symbolizer_annotate(toy->symbolizer, earlier, &err), &err);
	assert_ok(symbolizer_annotate(toy->symbolizer, panic, &err), &err);
	assert_string_equal(or_dash(panic->guilty_file), "drivers/cam.c");
	crash_free(earlier);
	crash_free(panic);
	report_parser_free(parser);
}

static void modules_are_found_or_named_as_missing(void **state)
{
	const struct toy *toy = *state;
	struct crash *found = make_crash("", "", toy->frames[1], " [lens_usb]");
	struct crash *missing = make_crash("", "", toy->frames[1], " [other]");
	struct error err;

	assert_ok(symbolizer_annotate(toy->symbolizer, found, &err), &err);
	assert_contains(found->text, " check drivers/lens.c:3 [inline]\n");
	assert_contains(found->text, " drivers/lens.c:6 [lens_usb]\n");
	assert_string_equal(found->guilty_file, "drivers/lens.c");
	assert_ok(symbolizer_annotate(toy->symbolizer, missing, &err), &err);
	assert_null(missing->guilty_file);
	assert_int_equal(missing->missing_modules.count, 1);
	assert_string_equal(missing->missing_modules.at[0], "other");
	crash_free(found);
	crash_free(missing);
}

static void packed_modules_are_read(void **state)
{
	static const char *const packers[] = { "gzip", "xz" };
	static const char pack[] = "rm -rf \"$2\" && mkdir \"$2\" && cp \"$1\"/drivers/*.ko \"$2\" && $3 \"$2\"/*";
	const struct toy *toy = *state;
	const char *folder = test_path(toy->folder), *packed = test_path("packed");
	SCOPED(freep) char *log = make_log("", "", toy->frames[1], " [lens_usb]");
	SCOPED(freep) char *vmlinux = xasprintf("%s/vmlinux", folder);

	for (size_t i = 0; i < ARRAY_LEN(packers); i++) {
		const char *const argv[] = { "/bin/sh", "-c", pack, "sh", folder, packed, packers[i], NULL };

		assert_int_equal(test_run(NULL, argv).status, 0);
		assert_contains(run_labfuzz(log, "report", "--kernel-obj", vmlinux, "--modules", packed, "-").out,
				" drivers/lens.c:6 [lens_usb]\n");
	}
}

static void another_build_is_refused(void **state)
{
	const struct toy *toy = *state;
	const char *frame = toy->frames[0];
	const struct {
		const char *before, *cpu_line, *frame, *module, *error;
	} cases[] = {
		{ "Linux version 6.12.0 (demo@labfuzz) (gcc) #3 SMP Fri Dec 25 09:00:00 UTC 2026\n", "", frame, "",
		  "banner" },
		{ "", CPU_LINE("6.12.1 #3"), frame, "", "the version is 6.12.1 #3" },
		{ "", CPU_LINE("6.12.0 #4"), frame, "", "the version is 6.12.0 #4" },
		{ "", CPU_LINE("6.12.0 #3 " OTHER_ID), frame, "", "the build ID is " OTHER_ID },
		{ "", "", "cam_read+0x8/0x7770", "", "cam_read is 0x7770 bytes long" },
		{ "", "", "cam_write+0x8/0x70", "", "such as cam_write" },
		{ "", "", "lens_read+0x8/0x7770", " [lens_usb]", "lens-usb.ko is from another build" },
		{ "", "", toy->frames[1], " [lens_usb " OTHER_ID "]",
		  "lens-usb.ko is from another build: the build ID" },
		/* Lost characters are no other build, and a build ID settles it. */
		{ "Linux version 6.12.0 (demo@lafuzz) (gcc) #3 SMP Fri\n", "", frame, "", NULL },
		{ "Linux version 5.4.0\n", CPU_LINE("6.12.0 #3 " KERNEL_ID), frame, "", NULL },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct crash *crash = make_crash(cases[i].before, cases[i].cpu_line, cases[i].frame, cases[i].module);
		struct error err = { 0 };
		bool ok = symbolizer_annotate(toy->symbolizer, crash, &err);

		if (ok != !cases[i].error || ok != !!strstr(crash->text, "[inline]") || ok != !!crash->guilty_file ||
		    (!ok && !strstr(err.text, cases[i].error)))
			test_fail("case %zu: \"%s\"\n%s", i, err.text, crash->text);
		crash_free(crash);
	}
}

static void a_rebuild_under_an_open_symbolizer_is_noticed(void **state)
{
	const struct toy *toy = *state;
	struct crash *crash = make_crash("", "", toy->frames[0], "");
	struct error err;

	compile(toy, "rebuilt", "-gdwarf-4", NULL);
	struct symbolizer *symbolizer = open_folder("rebuilt");

	assert_ok(symbolizer_annotate(symbolizer, crash, &err), &err);
	assert_string_equal(crash->guilty_file, "drivers/cam.c");
	/* cp writes into the file that is mapped. */
	compile(toy, "next", "-O0", OTHER_ID);
	assert_int_equal(test_run(NULL, (const char *const[]){ "/bin/cp", test_path("next/vmlinux"),
							       test_path("rebuilt"), NULL })
				 .status,
			 0);
	assert_false(symbolizer_annotate(symbolizer, crash, &err));
	assert_contains(err.text, "was replaced by another build");
	symbolizer_close(symbolizer);
	crash_free(crash);
}

static void add_located(void *context, const struct located *located)
{
	buf_printf(context, "[%s]", or_dash(located->module));
	for (size_t i = 0; i < located->frame_count; i++)
		buf_printf(context, " %s %s:%u", located->frames[i].function, located->frames[i].file,
			   located->frames[i].line);
	buf_putc(context, '\n');
}

static void signal_elements_get_lines(void **state)
{
	const struct toy *toy = *state;
	SCOPED(buf_free) struct buf lines = { 0 };
	SCOPED(buf_free) struct buf unknown = { 0 };
	const uint64_t nowhere[] = { 7ULL << 32 | 8, 0x7000000 };
	struct error err;

	assert_ok(symbolizer_locate(toy->symbolizer, toy->sites, toy->site_count, add_located, &lines, &err), &err);
	assert_contains(buf_str(&lines), "[] peek include/cam.h:3 check drivers/cam.c:3 cam_read drivers/cam.c:6\n");
	assert_contains(lines.data, "[] cam_last drivers/cam.c:8\n");
	assert_contains(lines.data,
			"[lens_usb] peek include/cam.h:3 check drivers/lens.c:3 lens_read drivers/lens.c:6\n");
	assert_null(strstr(lines.data, "]\n"));
	assert_ok(symbolizer_locate(toy->symbolizer, nowhere, ARRAY_LEN(nowhere), add_located, &unknown, &err), &err);
	assert_string_equal(buf_str(&unknown), "[]\n[-]\n");
}

struct worker {
	pthread_t thread;
	const struct toy *toy;
	struct crash *crash;
	struct buf lines;
	bool ok;
};

static void *work(void *context)
{
	struct worker *worker = context;
	const struct toy *toy = worker->toy;
	struct error err;

	worker->ok = symbolizer_annotate(toy->symbolizer, worker->crash, &err) &&
		     symbolizer_locate(toy->symbolizer, toy->sites, toy->site_count, add_located, &worker->lines, &err);
	return NULL;
}

static void threads_share_a_symbolizer(void **state)
{
	const struct toy *toy = *state;
	struct worker workers[4];

	for (size_t i = 0; i < ARRAY_LEN(workers); i++)
		workers[i] = (struct worker){ .toy = toy, .crash = make_crash("", "", toy->frames[0], "") };
	for (size_t i = 0; i < ARRAY_LEN(workers); i++)
		assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
	for (size_t i = 0; i < ARRAY_LEN(workers); i++)
		pthread_join(workers[i].thread, NULL);
	for (size_t i = ARRAY_LEN(workers); i-- > 0;) {
		assert_true(workers[i].ok);
		assert_string_equal(workers[i].crash->text, workers[0].crash->text);
		assert_string_equal(buf_str(&workers[i].lines), buf_str(&workers[0].lines));
		crash_free(workers[i].crash);
		buf_free(&workers[i].lines);
	}
}

static void the_command_symbolizes_or_says_why_not(void **state)
{
	const struct toy *toy = *state;
	const char *folder = test_path(toy->folder), *file, *person;
	SCOPED(freep) char *log = make_log("", "", toy->frames[0], "");
	SCOPED(freep) char *foreign = make_log("", CPU_LINE("6.1.0 #3"), toy->frames[0], "");
	struct outcome good = run_labfuzz(log, "report", "--json", "--kernel-obj", folder, "-");
	struct outcome refused = run_labfuzz(foreign, "report", "--json", "--kernel-obj", folder, "-");
	json_t *json = json_loads(good.out, 0, NULL);

	assert_int_equal(good.status, 0);
	assert_int_equal(json_unpack(json, "{s[{ss s[s]}]}", "crashes", "guilty_file", &file, "maintainers", &person),
			 0);
	assert_string_equal(file, "drivers/cam.c");
	assert_string_equal(person, "Cam <cam@example.org>");
	json_decref(json);
	assert_int_equal(refused.status, 2);
	assert_contains(refused.err, "vmlinux is from another build");
	assert_contains(refused.out, "\"symbolized\": false");
}

static void unusable_objects_are_named(void **state)
{
	const struct toy *toy = *state;
	SCOPED(freep) char *module = xasprintf("%s/drivers/lens-usb.ko", test_path(toy->folder));
	const char *const absent = test_path("absent.ko");
	const struct {
		struct symbolizer_paths paths;
		const char *error;
	} cases[] = {
		{ { .objects = test_path("src") }, "src/vmlinux: No such file" },
		{ { .objects = test_path("src/MAINTAINERS") }, "MAINTAINERS is not an ELF file" },
		{ { .objects = test_path("plain") }, "build with CONFIG_DEBUG_INFO" },
		{ { .objects = module }, "not vmlinux" },
		{ { .objects = test_path(toy->folder), .source = test_path("plain") }, "it has no MAINTAINERS" },
		{ { .objects = test_path(toy->folder), .modules = &absent, .module_count = 1 },
		  "absent.ko: No such file" },
	};

	compile(toy, "plain", "-g0", NULL);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct error err = { 0 };

		assert_null(symbolizer_open(&cases[i].paths, &err));
		assert_contains(err.text, cases[i].error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_get_lines_and_files_get_maintainers),
		cmocka_unit_test(a_panic_is_not_taken_for_the_end_of_the_crash_before),
		cmocka_unit_test(modules_are_found_or_named_as_missing),
		cmocka_unit_test(packed_modules_are_read),
		cmocka_unit_test(another_build_is_refused),
		cmocka_unit_test(a_rebuild_under_an_open_symbolizer_is_noticed),
		cmocka_unit_test(signal_elements_get_lines),
		cmocka_unit_test(threads_share_a_symbolizer),
		cmocka_unit_test(the_command_symbolizes_or_says_why_not),
		cmocka_unit_test(unusable_objects_are_named),
	};

	return cmocka_run_group_tests_name("x86_64", tests, make_x86_64, free_toy) +
	       cmocka_run_group_tests_name("arm64", tests, make_arm64, free_toy);
}
