/*
 * With the demo driver's description removed, `sys describe` and then fuzzing must find three planted bugs in
 * ten minutes together, on one emulated x86_64 board. A crash while probing does not count, and no time goes to
 * finding reproducers.
 *
 * usage: describe [--all] [MINUTES]
 * The campaign makes only the draft's calls, or with --all every other built-in call as well.
 */
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "tests/support/demo.h"
#include "tests/support/test.h"

#include <jansson.h>
#include <stdio.h>

#define LEAST_BUGS 3
#define MAX_MINUTES 10
#define MINUTE_MS 60000

static const char *write_lab(bool all, bool drafted, uint64_t seconds)
{
	SCOPED(freep)
	char *text = xasprintf(
		"[lab]\nstate = state\nlisten = 127.0.0.1:0\ndescriptions = others\n%s"
		"[board a]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\ndevices = /dev/planted\n"
		"[kernel demo]\narch = x86_64\nimage = %s\nvmlinux = %s\nroot = %s\nmodules = %s\n"
		"[campaign draft]\nkernels = demo\nboards = a\nduration = %jus\nrepro.share = 0\n%s",
		drafted ? "extra-descriptions = draft\n" : "", demo_kernel(ARCH_X86_64), demo_vmlinux(ARCH_X86_64),
		demo_root(ARCH_X86_64), demo_module(ARCH_X86_64), (uintmax_t)seconds,
		all ? "" : "enable = *$planted_draft*\n");

	return test_write("lab.conf", text);
}

/* Finding a bug makes a campaign exit 1, so only the output tells whether it ran. */
static json_t *json_of(const char *const *argv, struct error *err)
{
	SCOPED(buf_free) struct buf out = { 0 };
	bool done = process_run(argv, 2 * MAX_MINUTES * MINUTE_MS, &out, NULL, err);
	json_t *json = json_loads(buf_str(&out), 0, NULL);

	if (!json && done)
		error_format(err, ERROR_LAB, "%s printed no JSON", argv[1]);
	return json;
}

static bool describe(struct error *err)
{
	const char *copy[] = { "cp", "-r", "sys/linux", test_path("others"), NULL };
	const char *argv[] = { test_labfuzz_path(),	   "sys", "describe", "--json", "a", "/dev/planted", "-c",
			       write_lab(true, false, 60), NULL };

	if (!process_run(copy, MINUTE_MS, NULL, NULL, err) || !file_remove_tree(test_path("others/planted.txt"), err) ||
	    !file_remove_tree(test_path("others/planted.txt.const"), err))
		return false;
	json_auto_t *operation = json_of(argv, err);
	const json_t *draft = json_object_get(operation, "draft");

	if (!json_is_object(draft))
		return false;
	test_write("draft/planted.txt", json_string_value(json_object_get(draft, "text")));
	printf("described %lld ioctls with %lld probes\n", json_integer_value(json_object_get(draft, "ioctls")),
	       json_integer_value(json_object_get(draft, "probes")));
	return true;
}

static bool fuzz(bool all, uint64_t spent_ms, uint64_t budget_ms, size_t *found, struct error *err)
{
	if (spent_ms + 1000 > budget_ms)
		return error_set(err, ERROR_LAB, "describing left no time to fuzz");
	const char *conf = write_lab(all, true, (budget_ms - spent_ms) / 1000);
	json_auto_t *summary = json_of(
		(const char *const[]){ test_labfuzz_path(), "campaign", "run", "--json", "draft", "-c", conf, NULL },
		err);
	const json_t *bug;
	size_t i;

	json_array_foreach(json_object_get(summary, "bugs"), i, bug) {
		const char *title = json_string_value(json_object_get(bug, "title"));
		double seconds = (double)spent_ms / 1000 + json_number_value(json_object_get(bug, "found_seconds"));

		printf("%4.0f s  %s\n", seconds, title);
		*found += strstr(title, " planted_") && seconds * 1000 <= (double)budget_ms;
	}
	return summary != NULL;
}

int main(int argc, char **argv)
{
	bool all = argc > 1 && strcmp(argv[1], "--all") == 0;
	uint64_t minutes = argc > 1 + all ? strtoull(argv[1 + all], NULL, 10) : MAX_MINUTES;
	struct error err = { 0 };
	size_t found = 0;

	if (argc > 2 + all || !minutes || minutes > MAX_MINUTES) {
		fprintf(stderr, "usage: describe [--all] [MINUTES, at most %d]\n", MAX_MINUTES);
		return 2;
	}
	demo_image(ARCH_X86_64, true);
	uint64_t start_ms = clock_ms();
	bool described = describe(&err);
	uint64_t spent_ms = clock_ms() - start_ms;

	if (described)
		printf("%4.0f s  the draft is written\n", (double)spent_ms / 1000);
	if (!described || !fuzz(all, spent_ms, minutes * MINUTE_MS, &found, &err)) {
		fprintf(stderr, "describe: %s\n", err.text);
		return 3;
	}
	printf("planted bugs in %ju minutes: %zu (target: %d)\n", (uintmax_t)minutes, found, LEAST_BUGS);
	return found < LEAST_BUGS;
}
