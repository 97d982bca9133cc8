/*
 * The example harness from nothing: the time to its bug, the replay, and its rate against a bare loop of the same
 * function. docs/benchmarks.md has the method.
 *
 * usage: make bench-harness [ARGS=ARCH]
 */
#include "bench/support/bench.h"
#include "tests/support/demo.h"
#include "tests/support/guest.h"
#include "tests/support/harness_lab.h"

#include <glob.h>
#include <stdio.h>

#define SECTIONS \
	"[harness loader]\npack = loader.pack\n" \
	"[campaign hunt]\nkernels = demo\nboards = guest\nharness = loader\nduration = 10m\n" \
	"[campaign crashing]\nkernels = demo\nboards = guest\nharness = loader\nduration = 30s\n" \
	"[campaign rate]\nkernels = demo\nboards = mended\nharness = loader\nduration = 90s\n"
#define MENDED_BOARD \
	"[board mended]\narch = %s\npower = qemu\nconsole = qemu\ndeploy = qemu\ndevices = /dev/loader\nsetup = mend\n"

static double bare_rate(enum arch arch)
{
	SCOPED(freep) char *loop = xasprintf("build/%s/bench/harness-loop", arch_names[arch]);
	struct guest *guest = guest_boot(&(struct guest_options){ .arch = arch });
	glob_t inputs;
	char *rest;

	if (glob(test_path("inputs/*"), 0, NULL, &inputs) != 0)
		bench_fail("the harness's corpus could not be exported");
	for (size_t i = 0; i < inputs.gl_pathc; i++) {
		SCOPED(freep) char *path = xasprintf("/input-%zu", i);

		guest_upload(guest, inputs.gl_pathv[i], path);
	}
	globfree(&inputs);
	guest_upload(guest, demo_loader(arch), "/loader.ko");
	guest_upload(guest, loop, "/loop");
	double calls = strtod(
		guest_output(guest, "insmod /loader.ko && /loop 1000 /input-* >/dev/null && /loop 5000 /input-*"),
		&rest);
	double rate = calls / strtod(rest, NULL) * 1e6;

	guest_close(guest);
	return rate;
}

static double campaign_rate(const char *campaign, const char *conf)
{
	json_auto_t *run = outcome_json(run_labfuzz(NULL, "campaign", "run", campaign, "-c", conf, "--json"));

	return number_at(run, "programs") / number_at(run, "boards.0.fuzzing_seconds");
}

int main(int argc, char **argv)
{
	enum arch arch = ARCH_X86_64;
	struct error err;

	bench_check(argc < 2 || arch_parse(argv[1], &arch, &err), &err);
	harness_make(arch, "loader", test_read(EXAMPLE_HARNESS), "-DLABFUZZ_MAIN");
	test_write("mend", "#!/bin/sh\necho 1 >/sys/module/loader/parameters/mended\n");

	SCOPED(freep) char *sections = xasprintf(MENDED_BOARD SECTIONS, arch_names[arch]);
	const char *conf = harness_lab(arch, sections);
	json_auto_t *hunt = harness_hunt("hunt");
	json_auto_t *replay = outcome_json(run_labfuzz(NULL, "prog", "run", "--bug", "1", "-c", conf, "--json"));
	double crashing = campaign_rate("crashing", conf);

	run_labfuzz(NULL, "corpus", "export", test_path("inputs"), "--harness", "loader", "-c", conf);
	double before = bare_rate(arch), rate = campaign_rate("rate", conf), after = bare_rate(arch);
	bool replays = json_integer_value(json_at(replay, "crash.bug")) == 1;

	printf("harness, %s: %s\nfound after %.0f s and minimized after %.0f s; the input %s\n", arch_names[arch],
	       text_at(hunt, "bugs.0.title"), number_at(hunt, "bugs.0.found_seconds"),
	       number_at(hunt, "bugs.0.repro_seconds"), replays ? "replays" : "DOES NOT replay");
	printf("inputs/s: %.0f while the bug keeps firing, %.0f once it is mended; %.0f and %.0f in the bare loop before and after\n",
	       crashing, rate, before, after);
	return !bench_verdict("rate against the bare loop", 200 * rate / (before + after), AT_LEAST, 50, "%") ||
	       !replays;
}
