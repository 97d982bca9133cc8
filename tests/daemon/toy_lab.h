/* A lab whose kernel and modules are toys that build in a moment. Each test has a folder of its own. */
#ifndef TESTS_DAEMON_TOY_LAB_H
#define TESTS_DAEMON_TOY_LAB_H

#include "base/arena.h"
#include "tests/support/background.h"
#include "tests/support/repository.h"

#include <unistd.h>

#define TOY_KERNEL "[kernel k]\narch = x86_64\ngit = linux\n"
#define TOY_MODULE "[module m]\nkernels = k\ngit = driver\n"
#define TOY_OPTIONS \
	"CONFIG_KCOV=y\nCONFIG_DEBUG_FS=y\nCONFIG_KALLSYMS=y\nCONFIG_PRINTK=y\nCONFIG_PROC_FS=y\nCONFIG_PROC_SYSCTL=y\n" \
	"CONFIG_SYSFS=y\nCONFIG_BINFMT_ELF=y\nCONFIG_MULTIUSER=y\nCONFIG_TMPFS=y\nCONFIG_FUTEX=y\nCONFIG_EVENTFD=y\n" \
	"CONFIG_INET=y\nCONFIG_MODULES=y\n"
/* Adds a file. */
#define TOY_PATCH(file, line) "--- /dev/null\n+++ b/" file "\n@@ -0,0 +1 @@\n+" line "\n"

static struct arena toy_strings;
static unsigned toy_number;

#define toy_printf(...) arena_printf(&toy_strings, __VA_ARGS__)

/* A name for test_path(), test_write() and the repository functions. */
static inline const char *toy(const char *name)
{
	return toy_printf("lab%u/%s", toy_number, name);
}

static inline const char *toy_path(const char *name)
{
	return test_path(toy(name));
}

static inline const char *toy_conf(const char *sections)
{
	return test_write(toy("lab.conf"), toy_printf("[lab]\nstate = state\nlisten = 127.0.0.1:0\n%s", sections));
}

/* A cmocka setup: the repositories linux and driver, with one commit each. */
static inline int toy_setup(void **state)
{
	toy_number++;
	repository_init(toy("linux"));
	repository_write(toy("linux"), "Makefile", test_read("tests/daemon/toy_kernel/Makefile"));
	repository_write(toy("linux"), "defconfig.txt", TOY_OPTIONS);
	repository_write(toy("linux"), "api.h", "#define API 1\n");
	repository_write(toy("linux"), "fork.c", "int forks;\n");
	repository_commit(toy("linux"), "main.c", "void start(void) {}\n", "The kernel");
	repository_init(toy("driver"));
	repository_write(toy("driver"), "Kbuild", "obj-m := probe.o\n");
	repository_commit(toy("driver"), "probe.c", "int probe = API;\n", "The driver");
	return 0;
}

#define toy_test(function) cmocka_unit_test_setup(function, toy_setup)
#define toy_run(...) run_labfuzz(NULL, __VA_ARGS__, "-c", toy_path("lab.conf"))

static inline struct outcome toy_expect(int status, struct outcome run)
{
	if (run.status != status)
		test_fail("exit status %d, not %d: %s%s", run.status, status, run.err, run.out);
	return run;
}

/* The record that `kernel build --json` gives. */
static inline json_t *toy_record(int status, struct outcome run)
{
	json_auto_t *reply = outcome_json(toy_expect(status, run));

	return json_incref(json_at(reply, "kernels.0.build"));
}

#define toy_build(status, ...) toy_record(status, toy_run("kernel", "build", "--json", ##__VA_ARGS__))

static inline const char *toy_log(const json_t *record)
{
	return test_read(text_at(record, "log"));
}

static inline bool toy_has(const char *name)
{
	return access(toy_path(name), F_OK) == 0;
}

#endif
