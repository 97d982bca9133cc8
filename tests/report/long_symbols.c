/* The symbolizer on the demo kernels: against running guests, against addr2line and against get_maintainer.pl. */
#include "base/rng.h"
#include "executor/wire.h"
#include "prog/prog.h"
#include "report/maintainers.h"
#include "report/object.h"
#include "report/symbolizer.h"
#include "tests/report/crashes.h"
#include "tests/support/demo.h"
#include "tests/support/guest.h"

#include <inttypes.h>

#define SAMPLED_SITES 2000
#define SAMPLED_FILES 40

struct kernel {
	enum arch arch;
	bool full; /* which has KASLR */
	const char *addr2line;

	const char *vmlinux;
	struct symbolizer *symbolizer;
	uint64_t *sites;
	size_t site_count;
};

static int open_kernel(void **state)
{
	struct kernel *kernel = *state;
	const struct image *image = (kernel->full ? demo_full_image : demo_image)(kernel->arch, true);
	struct symbolizer_paths paths = { .modules = image->modules };
	struct error err;

	while (paths.modules[paths.module_count])
		paths.module_count++;
	paths.objects = kernel->vmlinux = (kernel->full ? demo_full_vmlinux : demo_vmlinux)(kernel->arch);
	kernel->symbolizer = symbolizer_open(&paths, &err);
	assert_ok(kernel->symbolizer, &err);
	assert_ok(symbolizer_kcov_sites(kernel->symbolizer, &kernel->sites, &kernel->site_count, &err), &err);
	return 0;
}

static int close_kernel(void **state)
{
	struct kernel *kernel = *state;

	symbolizer_close(kernel->symbolizer);
	free(kernel->sites);
	return 0;
}

static int compare_elements(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static void add_function(void *context, const struct located *located)
{
	if (!located->frame_count)
		test_fail("element %" PRIx64 " has no source line", located->element);
	const struct source_frame *outer = &located->frames[located->frame_count - 1];

	buf_printf(context, "%s %s\n", outer->function, outer->file);
}

static void check_signal(const struct kernel *kernel, const struct run_result *result)
{
	SCOPED(buf_free) struct buf functions = { 0 };
	size_t total[2] = { 0 }, listed[2] = { 0 };
	struct error err;

	for (size_t i = 0; i < result->ncalls; i++) {
		const struct call_result *call = &result->calls[i];

		assert_ok(symbolizer_locate(kernel->symbolizer, call->signal, call->nsignal, add_function, &functions,
					    &err),
			  &err);
		for (size_t j = 0; j < call->nsignal; j++) {
			bool in_module = call->signal[j] >> 32;

			total[in_module]++;
			listed[in_module] += !!bsearch(&call->signal[j], kernel->sites, kernel->site_count,
						       sizeof(uint64_t), compare_elements);
		}
	}
	print_message("%zu of %zu elements of the kernel and %zu of %zu of the module are among %zu sites\n", listed[0],
		      total[0], listed[1], total[1], kernel->site_count);
	/* The rest follow a call to a function that ends by jumping to KCOV. */
	for (size_t i = 0; i < ARRAY_LEN(total); i++)
		assert_true(total[i] && listed[i] * 10 >= total[i] * 9);
	assert_contains(buf_str(&functions), "do_sys_openat2 fs/open.c\n");
	assert_contains(functions.data, "planted_ioctl demo/driver/device.c\n");
}

/* Checks the guilty file, and that its first line in the text is one that holds `code`. */
static void check_crash(const struct kernel *kernel, struct crash *crash, const char *folder, const char *file,
			const char *code)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", folder, file);
	struct span source = span_of(test_read(path)), line = { "", 0 };
	struct error err;

	assert_non_null(crash);
	assert_ok(symbolizer_annotate(kernel->symbolizer, crash, &err), &err);
	assert_string_equal(or_dash(crash->guilty_file), file);
	/* Past the header, which may name the line by itself. */
	const char *frame = strstr(strstr(crash->text, " Comm: "), file);

	assert_non_null(frame);
	for (unsigned long number = strtoul(frame + strlen(file) + 1, NULL, 10); number > 0; number--)
		assert_true(span_take_line(&source, &line));
	if (!span_contains(line, code))
		test_fail("the line is \"%.*s\" in\n%s", (int)line.len, line.at, crash->text);
	crash_free(crash);
}

static void a_guest_gives_lines_that_fit_its_source(void **state)
{
	static const char program[] = "r0 = openat$planted(AUTO, &AUTO='/dev/planted\\x00', 0x2, AUTO)\n"
				      "ioctl$PLANTED_START(r0, AUTO)\n"
				      "ioctl$PLANTED_PAUSE(r0, AUTO)\n"
				      "ioctl$PLANTED_SET_CHANNELS(r0, AUTO, &AUTO=0x2)\n"
				      "ioctl$PLANTED_RESUME(r0, AUTO)\n";
	const struct kernel *kernel = *state;
	struct guest *guest = guest_boot(&(struct guest_options){
		.arch = kernel->arch, .full = kernel->full, .with_module = true, .no_panic = true });
	struct report_parser *parser = report_parser_new();
	SCOPED(buf_free) struct buf wire = { 0 };
	struct error err;
	struct sys *sys = sys_load(NULL, NULL, kernel->arch, NULL, &err);

	assert_ok(sys, &err);
	struct prog *prog = prog_parse(sys, program, strlen(program), &err);

	assert_ok(prog, &err);
	size_t len = prog_encode(prog, &wire);

	check_signal(kernel, guest_run(guest, wire.data, len, WIRE_RUN_FRESH | WIRE_RUN_ALL_SIGNAL));
	if (kernel->full)
		assert_null(strstr(guest_output(guest, "grep -m1 ' _stext$' /proc/kallsyms"), "ffffffff81000000"));
	guest_output(guest,
		     "echo READ_AFTER_FREE >/sys/kernel/debug/provoke-crash/DIRECT; echo '<2>all done' >/dev/kmsg");
	guest_await_console(guest, "all done");
	check_crash(kernel, first_crash(parser, guest_console(guest)), ".", "demo/driver/stream.c", "WARN");
	check_crash(kernel, report_parser_take(parser), symbolizer_tree(kernel->symbolizer),
		    "drivers/misc/lkdtm/heap.c", "saw = base[offset];");
	report_parser_free(parser);
	prog_free(prog);
	sys_free(sys);
	guest_close(guest);
}

struct answers {
	struct span answers; /* addr2line's: for each address itself, then a line for each frame */
	size_t differing;
};

static void compare_frames(void *context, const struct located *located)
{
	struct answers *comparison = context;
	struct span line;
	size_t count = 0;
	bool same = true, lineless = false;

	assert_true(span_take_line(&comparison->answers, &line));
	for (; comparison->answers.len && *comparison->answers.at != '0'; count++) {
		span_take_line(&comparison->answers, &line);
		/* It has no line for the first call in the cold part of a function. */
		lineless |= span_contains(line, "??:?");
		if (count >= located->frame_count || span_contains(line, "??:?"))
			continue;
		const struct source_frame *frame = &located->frames[count];
		SCOPED(freep) char *ours = xasprintf("/%s:%u ", basename(frame->file), frame->line);
		SCOPED(freep) char *theirs = xasprintf("%.*s ", (int)line.len, line.at);

		if (!strstr(theirs, ours)) {
			print_message("%" PRIx64 ": %s, but addr2line has %s\n", located->element, ours, theirs);
			same = false;
		}
	}
	comparison->differing += !same || (count != located->frame_count && !lineless);
}

static void lines_are_those_of_addr2line(void **state)
{
	const struct kernel *kernel = *state;
	SCOPED(buf_free) struct buf addresses = { 0 };
	struct rng rng = { test_seed() };
	uint64_t sample[SAMPLED_SITES];
	struct error err;
	SCOPED(object_closep) struct object *object = object_open(kernel->vmlinux, &err);
	GElf_Shdr text;

	assert_ok(object, &err);
	assert_non_null(gelf_getshdr(elf_getscn(object->elf, object->code[0].index), &text));
	for (size_t i = 0; i < SAMPLED_SITES; i += !(sample[i] >> 32))
		sample[i] = kernel->sites[rng_below(&rng, kernel->site_count)];
	qsort(sample, SAMPLED_SITES, sizeof(*sample), compare_elements);
	for (size_t i = 0; i < SAMPLED_SITES; i++)
		buf_printf(&addresses, "%" PRIx64 "\n", text.sh_addr + sample[i] - 1);
	struct outcome outcome =
		test_run(addresses.data, (const char *const[]){ kernel->addr2line, "-aie", kernel->vmlinux, NULL });
	struct answers comparison = { span_of(outcome.out), 0 };

	assert_int_equal(outcome.status, 0);
	assert_ok(symbolizer_locate(kernel->symbolizer, sample, SAMPLED_SITES, compare_frames, &comparison, &err),
		  &err);
	assert_int_equal(comparison.differing, 0);
}

static void check_maintainers(const char *tree, const char *file)
{
	static const char script[] =
		"cd \"$1\" && perl scripts/get_maintainer.pl --no-git --no-git-fallback --no-keywords "
		"--no-n --no-rolestats --no-mailmap --no-remove-duplicates -f \"$2\" | sort -uf";
	struct outcome outcome =
		test_run(NULL, (const char *const[]){ "/bin/sh", "-c", script, "sh", tree, file, NULL });
	SCOPED(strings_free) struct strings found = { 0 };
	struct span rest = span_of(outcome.out), line;
	struct error err;
	size_t count = 0;

	assert_ok(maintainers_find(tree, file, &found, &found, &err), &err);
	for (; span_take_line(&rest, &line); count++) {
		SCOPED(freep) char *address = xstrndup(line.at, line.len);
		bool have = false;

		for (size_t i = 0; i < found.count; i++)
			have |= !!strcasestr(found.at[i], address);
		if (!have)
			test_fail("%s lacks %s", file, address);
	}
	if (!count || count != found.count)
		test_fail("%s has %zu addresses, and get_maintainer.pl gives\n%s%s", file, found.count, outcome.out,
			  outcome.err);
}

static void maintainers_are_those_of_the_kernels_script(void **state)
{
	const struct kernel *kernel = *state;
	const char *tree = symbolizer_tree(kernel->symbolizer);
	static const char script[] =
		"cd \"$1\" && find arch block drivers fs kernel mm net security sound -name '*.c' | sort";
	struct span rest =
		span_of(test_run(NULL, (const char *const[]){ "/bin/sh", "-c", script, "sh", tree, NULL }).out);
	SCOPED(strings_free) struct strings files = { 0 };
	struct rng rng = { test_seed() };

	for (struct span line; span_take_line(&rest, &line);)
		PUSH(files.at, files.count, xstrndup(line.at, line.len));
	assert_true(files.count > SAMPLED_FILES);
	for (size_t i = 0; i < SAMPLED_FILES; i++)
		check_maintainers(tree, files.at[rng_below(&rng, files.count)]);
}

#define ON(kernel, test) \
	{ \
#test " on " #kernel, test, open_kernel, close_kernel, &(kernel) \
	}

int main(void)
{
	struct kernel x86_64 = { ARCH_X86_64, .addr2line = "x86_64-linux-gnu-addr2line" };
	struct kernel arm64 = { ARCH_ARM64, .addr2line = "aarch64-linux-gnu-addr2line" };
	struct kernel kaslr = { ARCH_X86_64, .full = true };
	const struct CMUnitTest tests[] = {
		ON(x86_64, a_guest_gives_lines_that_fit_its_source),
		ON(arm64, a_guest_gives_lines_that_fit_its_source),
		ON(kaslr, a_guest_gives_lines_that_fit_its_source),
		ON(x86_64, lines_are_those_of_addr2line),
		ON(arm64, lines_are_those_of_addr2line),
		ON(x86_64, maintainers_are_those_of_the_kernels_script),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
