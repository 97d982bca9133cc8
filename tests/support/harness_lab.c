#include "tests/support/harness_lab.h"

#include "base/arena.h"
#include "tests/support/demo.h"

#include <signal.h>

const char *harness_compile(enum arch arch, const char *name, const char *source_path, const char *flags)
{
	static const char *const compilers[ARCH_COUNT] = { "x86_64-linux-gnu-gcc", "aarch64-linux-gnu-gcc" };
	const char *argv[32] = { compilers[arch], "-O1",      "-g", "-Wall", "-Werror", "-Iinclude", "-o",
				 test_path(name), source_path };
	SCOPED(freep) char *words = xstrdup(flags);
	size_t count = 0;

	while (argv[count])
		count++;
	for (char *rest = words; (argv[count] = strtok_r(rest, " ", &rest));)
		assert_true(++count < ARRAY_LEN(argv));
	struct outcome run = test_run(NULL, argv);

	if (run.status != 0)
		test_fail("%s does not compile:\n%s", source_path, run.err);
	return test_path(name);
}

const char *harness_make(enum arch arch, const char *name, const char *source, const char *flags)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *program =
		harness_compile(arch, name, test_write(arena_printf(&arena, "%s.c", name), source), flags);
	struct outcome run = run_labfuzz(NULL, "harness", "pack", program);

	if (run.status != 0)
		test_fail("%s is not packed: %s", name, run.err);
	return test_path(arena_printf(&arena, "%s.pack", name));
}

const char *harness_lab(enum arch arch, const char *sections)
{
	SCOPED(freep)
	char *text = xasprintf(
		"[lab]\nstate = state\nlisten = 127.0.0.1:0\n"
		"[board guest]\narch = %s\npower = qemu\nconsole = qemu\ndeploy = qemu\ndevices = /dev/loader\n"
		"[kernel demo]\narch = %s\nimage = %s\nvmlinux = %s\nroot = %s\nmodules = %s\n%s",
		arch_names[arch], arch_names[arch], demo_kernel(arch), demo_vmlinux(arch), demo_root(arch),
		demo_loader(arch), sections);

	return test_write("lab.conf", text);
}

static bool has_reproducer(const json_t *status)
{
	return json_is_number(json_at(status, "campaigns.0.bugs.0.repro_seconds"));
}

json_t *harness_hunt(const char *campaign)
{
	struct background run = background_labfuzz("campaign", "run", campaign, "-c", test_path("lab.conf"), "--json");

	json_decref(background_await(&run, test_path("state"), has_reproducer));
	return outcome_json(background_finish(&run, SIGTERM));
}
