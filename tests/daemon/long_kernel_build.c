/* labfuzz builds Debian's kernel source from git, and a board boots it. Each test goes on from the one before. */
#include "base/clock.h"
#include "tests/support/background.h"
#include "tests/support/demo.h"
#include "tests/support/repository.h"

#include <libgen.h>

#define BUILD_LIMIT_MS (2 * 3600 * 1000)
#define KERNEL_INIT "static int __ref kernel_init(void *unused)\n{\n\tint ret;\n"

/* All that QEMU's machine needs over tinyconfig. The board is reached through a module of the kernel's own. */
static const char machine_options[] =
	"CONFIG_64BIT=y\nCONFIG_TTY=y\nCONFIG_SERIAL_8250=y\nCONFIG_SERIAL_8250_CONSOLE=y\nCONFIG_UNIX98_PTYS=y\n"
	"CONFIG_PCI=y\nCONFIG_VIRTIO_MENU=y\nCONFIG_VIRTIO_PCI=y\nCONFIG_NET=y\nCONFIG_NETDEVICES=y\n"
	"CONFIG_NET_CORE=y\nCONFIG_VIRTIO_NET=m\nCONFIG_MODULES=y\nCONFIG_KERNEL_GZIP=y\nCONFIG_POSIX_TIMERS=y\n"
	"CONFIG_UNIX=y\nCONFIG_PROCESSOR_SELECT=y\nCONFIG_ETHERNET=n\nCONFIG_ETHTOOL_NETLINK=n\nCONFIG_IPV6=n\n"
	"CONFIG_WIRELESS=n\nCONFIG_WLAN=n\nCONFIG_VT=n\nCONFIG_INPUT=n\nCONFIG_SERIO=n\nCONFIG_RD_BZIP2=n\n"
	"CONFIG_RD_LZMA=n\nCONFIG_RD_XZ=n\nCONFIG_RD_LZO=n\nCONFIG_RD_LZ4=n\nCONFIG_RD_ZSTD=n\n"
	"CONFIG_SERIAL_8250_PCI=n\nCONFIG_SERIAL_8250_LPSS=n\nCONFIG_SERIAL_8250_MID=n\n"
	"CONFIG_SERIAL_8250_PERICOM=n\nCONFIG_SERIAL_8250_EXAR=n\nCONFIG_PCI_QUIRKS=n\nCONFIG_INET_DIAG=n\n"
	"CONFIG_PTP_1588_CLOCK=n\nCONFIG_CPU_SUP_INTEL=n\nCONFIG_INTEL_MEI=n\n";
static const char quick_options[] =
	"# CONFIG_KASAN is not set\n# CONFIG_KASAN_INLINE is not set\n# CONFIG_UBSAN is not set\n"
	"CONFIG_SYSVIPC=n\nCONFIG_IPC_NS=n\nCONFIG_CGROUPS=n\nCONFIG_MEMCG=n\nCONFIG_DEBUG_INFO_REDUCED=y\n";

static const char *conf, *source, *good_commit;
static json_int_t good_build;

static json_t *run_json(int status, const char *group, const char *verb, const char *operand)
{
	struct background command = background_labfuzz(group, verb, operand, "--json", "-c", conf);
	uint64_t start_ms = clock_ms();

	assert_true(process_wait(command.process, BUILD_LIMIT_MS, NULL));
	struct outcome run = background_finish(&command, 0);

	print_message("%s %s: exit status %d after %u s\n", group, verb, run.status,
		      (unsigned)((clock_ms() - start_ms) / 1000));
	if (run.status != status)
		test_fail("exit status %d, not %d: %s%s", run.status, status, run.err, run.out);
	return outcome_json(run);
}

static json_t *build(int status)
{
	json_auto_t *reply = run_json(status, "kernel", "build", "debian");

	return json_incref(json_at(reply, "kernels.0.build"));
}

/* Commits a file of the source with text put in after `mark`. The repository has no files checked out. */
static const char *commit_change(const char *file, const char *mark, const char *text, const char *title)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", source, file);
	const char *old = test_read(path), *at = strstr(old, mark);

	assert_non_null(at);
	at += strlen(mark);
	SCOPED(freep) char *changed = xasprintf("%.*s%s%s", (int)(at - old), old, text, at);

	repository_write("linux", file, changed);
	repository_git("linux", "add", "--force", file);
	repository_git("linux", "commit", "--quiet", "--untracked-files=no", "--message", title);
	return repository_git("linux", "rev-parse", "HEAD");
}

static int make_lab(void **state)
{
	SCOPED(freep) char *vmlinux = xstrdup(demo_vmlinux(ARCH_X86_64));
	SCOPED(freep) char *driver = realpath("demo/driver", NULL);
	SCOPED(freep)
	char *text = xasprintf("[lab]\nstate = state\nlisten = 127.0.0.1:0\n"
			       "[board a]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\n"
			       "[kernel debian]\narch = x86_64\ngit = linux\nbranch = main\ndefconfig = tinyconfig\n"
			       "fragments = machine.config offered.config quick.config\nroot = %s\n"
			       "[module planted]\nkernels = debian\nfolder = %s\n"
			       "[campaign night]\nkernels = debian\nboards = a\nduration = 4m\nenable = getpid umask\n",
			       demo_root(ARCH_X86_64), driver);

	source = xasprintf("%s/source", dirname(vmlinux));
	conf = test_write("lab.conf", text);
	test_write("machine.config", machine_options);
	test_write("offered.config", "");
	test_write("quick.config", "");
	repository_init("linux");
	/* Packing the source would take longer than building it, and so would these folders, which are not built. */
	repository_git("linux", "config", "core.compression", "0");
	repository_git("linux", "config", "pack.window", "0");
	repository_git("linux", "config", "gc.auto", "0");
	repository_git("linux", "--work-tree", source, "add", "--force", "--", ".", ":!drivers/gpu/drm/amd/include",
		       ":!Documentation/devicetree", ":!tools/testing", ":!tools/perf");
	repository_git("linux", "commit", "--quiet", "--untracked-files=no", "--message", "Debian's source");
	return 0;
}

static void a_configuration_that_cannot_be_fuzzed_gets_a_fragment(void **state)
{
	json_auto_t *failed = build(3);

	assert_string_equal(text_at(failed, "stage"), "configure");
	assert_contains(text_at(failed, "error"), "fuzzing needs CONFIG_KCOV, CONFIG_DEBUG_FS");
	assert_int_equal(json_array_size(json_at(failed, "lost")), 0);
	test_write("offered.config", text_at(failed, "fragment"));
}

static void a_broken_build_exits_3_with_the_cause(void **state)
{
	const char *commit =
		commit_change("kernel/bounds.c", "\n", "#error this commit is broken\n", "Break the build");
	json_auto_t *failed = build(3);

	assert_contains(text_at(failed, "error"),
			"kernel debian: compile: kernel/bounds.c:2:2: error: #error this commit is broken");
	assert_string_equal(text_at(failed, "parts.0.commit"), commit);
	assert_contains(test_read(text_at(failed, "log")), "kernel/bounds.s] Error 1");
	/* The real Kconfig took the whole of the fragment that was offered. */
	assert_true(json_is_array(json_at(failed, "missing")));
	assert_int_equal(json_array_size(json_at(failed, "missing")), 0);
	assert_int_equal(json_array_size(json_at(failed, "lost")), 0);
}

static void a_kernel_from_git_boots_and_is_fuzzed(void **state)
{
	test_write("quick.config", quick_options);
	good_commit = commit_change("kernel/bounds.c", "\n", "", "Mend the build");

	json_auto_t *built = build(0);
	json_auto_t *again = build(0);
	json_auto_t *night = run_json(0, "campaign", "run", "night");
	json_auto_t *coverage = run_json(0, "corpus", "coverage", "kernel/sys.c");

	good_build = json_integer_value(json_at(built, "id"));
	assert_string_equal(text_at(built, "parts.0.commit"), good_commit);
	assert_string_equal(text_at(built, "parts.1.modules.0"), "planted.ko");
	assert_contains(test_read(text_at(built, "config")), "CONFIG_VIRTIO_NET=m");
	assert_int_equal(json_integer_value(json_at(again, "id")), good_build);
	assert_string_equal(text_at(night, "kernels.0.build_id"), text_at(built, "build_id"));
	assert_string_equal(text_at(night, "kernels.0.boot_test"), "passed");
	assert_true(number_at(night, "coverage") > 0);
	assert_true(number_at(coverage, "total.blocks_covered") > 0);
}

static void an_unbootable_kernel_exits_3_and_the_last_good_one_runs(void **state)
{
	const char *commit =
		commit_change("init/main.c", KERNEL_INIT, "\tif (!unused)\n\t\tpanic(\"this commit does not boot\");\n",
			      "Break the boot");
	json_auto_t *built = build(0);
	const char *log = test_read(text_at(built, "log"));

	assert_string_equal(text_at(built, "parts.0.commit"), commit);
	assert_contains(log, "CC      init/main.o");
	assert_null(strstr(log, "kernel/fork.o"));

	json_auto_t *night = run_json(3, "campaign", "run", "night");
	json_auto_t *list = run_json(0, "kernel", "list", "debian");

	assert_contains(text_at(night, "error"), "this commit does not boot");
	assert_string_equal(text_at(night, "kernels.0.build.parts.0.commit"), good_commit);
	assert_true(number_at(night, "programs") > 0);
	assert_int_equal(json_integer_value(json_at(list, "kernels.0.current")), good_build);
	assert_string_equal(text_at(list, "kernels.0.builds.0.boot"), "failed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_configuration_that_cannot_be_fuzzed_gets_a_fragment),
		cmocka_unit_test(a_broken_build_exits_3_with_the_cause),
		cmocka_unit_test(a_kernel_from_git_boots_and_is_fuzzed),
		cmocka_unit_test(an_unbootable_kernel_exits_3_and_the_last_good_one_runs),
	};

	return cmocka_run_group_tests(tests, make_lab, NULL);
}
