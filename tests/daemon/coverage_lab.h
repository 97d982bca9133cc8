/* A lab of the demo's x86_64 kernel and driver, whose corpus the test writes. */
#ifndef TESTS_DAEMON_COVERAGE_LAB_H
#define TESTS_DAEMON_COVERAGE_LAB_H

#include "base/file.h"
#include "daemon/coverage/source_map.h"
#include "daemon/fuzz/signal.h"
#include "daemon/store/store.h"
#include "tests/support/background.h"
#include "tests/support/demo.h"

#include <xxhash.h>

/* Every run of the call enters the function, and no program here enters the last. */
#define UMASK "umask(0x0)\n"
#define IN_UMASK "__x64_sys_umask"
#define GETPID "getpid()\n"
#define IN_GETPID "__do_sys_getpid"
#define UNREACHED "__x64_sys_sethostname"

#define EMULATED "power = qemu\nconsole = qemu\ndeploy = qemu\ndevices = /dev/planted\n"

/* The program claims the first block of a function of kernel/sys.c. */
struct seed {
	const char *program, *function;
};

struct coverage_lab {
	const char *dir, *conf;
};

/* As a demo's directory has it. sections follow the kernel's keys. */
static inline struct coverage_lab coverage_lab_write(const char *name, const char *wiring, const char *sections)
{
	SCOPED(freep) char *file = xasprintf("%s/lab.conf", name);
	SCOPED(freep)
	char *text = xasprintf("[lab]\nstate = .\nlisten = 127.0.0.1:0\n[board a]\narch = x86_64\n%s"
			       "[kernel k]\narch = x86_64\nimage = %s\nvmlinux = %s\nroot = %s\nmodules = %s\n%s",
			       wiring, demo_kernel(ARCH_X86_64), demo_vmlinux(ARCH_X86_64), demo_root(ARCH_X86_64),
			       demo_module(ARCH_X86_64), sections);

	return (struct coverage_lab){ test_path(name), test_write(file, text) };
}

static inline bool is_sys_c(const void *ctx, const char *file)
{
	return strcmp(file, "kernel/sys.c") == 0;
}

static inline const struct mark *first_mark(const struct source_map *map, const char *function)
{
	const struct mark *first = NULL;

	for (const struct mark *mark = map->marks; mark < map->marks + map->nmarks; mark++)
		if (strcmp(map->names + mark->function, function) == 0 && (!first || mark->block < first->block))
			first = mark;
	if (!first)
		test_fail("kernel/sys.c has no %s", function);
	return first;
}

/* Returns the line of the first seed's block. */
static inline unsigned coverage_lab_seed(const struct coverage_lab *lab, const struct seed *seeds, size_t count)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	SCOPED(config_freep) struct config *config = config_load(lab->conf, &problems);
	SCOPED(source_map_free) struct source_map map = { 0 };
	struct error err;

	if (!config)
		test_fail("%s", buf_str(&problems));
	struct kernel_build *build = prebuilt_open(config->kernels, &err);

	assert_ok(build && source_map_read(&map, config->kernels, build, is_sys_c, NULL, &err), &err);
	struct store *store = store_open(lab->dir, &err);

	assert_ok(store, &err);
	store_put_build(store, &(struct build_row){ build->identity, "k", "x86_64", build->image.build_id });
	for (const struct seed *seed = seeds; seed < seeds + count; seed++) {
		SCOPED(buf_free) struct buf signal = { 0 };

		signal_encode(&(struct signal){ &map.blocks[first_mark(&map, seed->function)->block], 1 }, &signal);
		store_put_entry(store, build->identity,
				&(struct corpus_row){ XXH3_64bits(seed->program, strlen(seed->program)), seed->program,
						      signal.data, signal.len, 0, 0 });
	}
	assert_ok(store_close(store, &err), &err);
	prebuilt_close(build);
	return first_mark(&map, seeds->function)->line;
}

#define coverage_lab_run(lab, ...) run_labfuzz(NULL, __VA_ARGS__, "--state", (lab)->dir)

static inline json_t *json_with_status(struct outcome run, int status)
{
	if (run.status != status)
		test_fail("exit status %d, not %d: %s%s", run.status, status, run.err, run.out);
	return outcome_json(run);
}

#define assert_number(json, path, value) assert_int_equal((int64_t)number_at(json, path), value)

static inline bool has_answered(const json_t *status)
{
	return status != NULL;
}

#endif
