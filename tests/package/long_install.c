/*
 * A clone of this repository's last commit is packaged, installed and removed. What it left must then work on its own.
 * Nothing changes this machine: the package goes into a folder, or into a guest that runs Debian with systemd.
 */
#include "base/arena.h"
#include "tests/support/background.h"
#include "tests/support/demo.h"
#include "tests/support/http.h"
#include "tests/support/lab_host.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOBODY "65534"

#ifdef __aarch64__
#define OTHER_ARCH "x86_64"
#define OTHER_QEMU "qemu-x86_64"
#else
#define OTHER_ARCH "arm64"
#define OTHER_QEMU "qemu-aarch64"
#endif

/* Runs a script in the project's root, and returns its stdout. $0 is the test's folder; further arguments follow. */
#define bash(...) run_bash((const char *const[3]){ __VA_ARGS__ })
static const char *run_bash(const char *const words[3])
{
	const char *const argv[] = {
		"bash", "-euo", "pipefail", "-c", words[0], test_path(""), words[1], words[2], NULL
	};
	struct outcome outcome = test_run(NULL, argv);

	if (outcome.status != 0)
		test_fail("%s: exit status %d\n%s%s", words[0], outcome.status, outcome.out, outcome.err);
	return outcome.out;
}

static int build_from_a_clone(void **state)
{
	unsetenv("MAKEFLAGS");
	unsetenv("MAKELEVEL");
	umask(022);
	bash("chmod 755 \"$0\"; git clone -q \"file://$PWD\" \"$0/clone\"");
	bash("cd \"$0/clone\"; make deb; cp build/labfuzz_*.deb ../labfuzz.deb");
	bash("cd \"$0/clone\"; make install PREFIX=\"$0/my prefix\"");
	bash("cd \"$0/clone\"; umask 077; make install DESTDIR=\"$0/staged\"");
	bash("cd \"$0/clone\"; cp -a ../staged ../emptied; make uninstall DESTDIR=\"$0/emptied\"");
	assert_string_equal(bash("git -C \"$0/clone\" status --porcelain; rm -rf \"$0/clone\""), "");
	return 0;
}

static void the_package_passes_lintian(void **state)
{
	bash("lintian --fail-on error,warning \"$0/labfuzz.deb\"");
}

static void install_stays_in_destdir_and_uninstall_undoes_it(void **state)
{
	assert_string_equal(
		bash("cd \"$0/staged\"; find . -type f ! -path '*/doc/*' -printf '%m %p\\n' | LC_ALL=C sort"),
		"644 ./usr/local/include/labfuzz.h\n"
		"644 ./usr/local/lib/systemd/system/labfuzz-campaign@.service\n"
		"644 ./usr/local/lib/systemd/system/labfuzz-campaign@.timer\n"
		"644 ./usr/local/lib/systemd/system/labfuzz.service\n"
		"644 ./usr/local/lib/sysusers.d/labfuzz.conf\n"
		"644 ./usr/local/lib/udev/rules.d/60-labfuzz.rules\n"
		"644 ./usr/local/share/bash-completion/completions/labfuzz\n"
		"644 ./usr/local/share/man/man1/labfuzz.1\n"
		"755 ./usr/local/bin/labfuzz\n");
	assert_contains(test_read(test_path("staged/usr/local/lib/systemd/system/labfuzz.service")),
			"\nExecStart=\"/usr/local/bin/labfuzz\" daemon ");
	assert_string_equal(bash("find \"$0/emptied\" ! -type d -o -name labfuzz"), "");
}

static void the_other_architecture_reads_a_log_and_its_descriptions_alike(void **state)
{
	static const char *const commands[] = { "sys check --json",
						"report --json tests/report/logs/x86_64/planted-magic.log" };

	bash("make install CROSS=" OTHER_ARCH " DESTDIR=\"$0/crossed\"");
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		assert_string_equal(bash(OTHER_QEMU " -L \"$(scripts/fetch-sysroot " OTHER_ARCH
						    ")\" \"$0/crossed/usr/local/bin/labfuzz\" $1",
					 commands[i]),
				    bash("\"$0/staged/usr/local/bin/labfuzz\" $1", commands[i]));
}

/* Copies a file of this user's cache to the same place in another home. */
static void lend(const char *path, const char *home)
{
	bash("install -D -m 644 \"$1\" \"$2/.cache/labfuzz/${1##*/labfuzz/}\"", path, home);
}

static void check_dashboard(const char *url)
{
	SCOPED(buf_free) struct buf reply = { 0 };

	test_exchange(strtoul(strrchr(url, ':') + 1, NULL, 10), "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", &reply);
	assert_contains(buf_str(&reply), "app.js");
}

static bool both_boards_fuzz(const json_t *status)
{
	return number_at(status, "boards.0.programs") > 0 && number_at(status, "boards.1.programs") > 0 &&
	       number_at(status, "campaigns.0.corpus") > 0;
}

/* The user's cache has only the kernels and the driver. Root gives way to nobody. */
static void check_demo(const char *program, const char *user)
{
	static const char script[] =
		"((EUID)) || as='setpriv --reuid=" NOBODY " --regid=" NOBODY " --clear-groups --pdeathsig=keep'\n"
		"exec $as env -i -C / PATH=/usr/bin:/bin HOME=\"$1\" \"$0\" demo --listen 127.0.0.1:0 --json";
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *home = test_path(user), *state_dir = arena_printf(&arena, "%s/.local/state/labfuzz/demo", home);

	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		lend(demo_kernel(arch), home);
		lend(demo_vmlinux(arch), home);
		lend(demo_module(arch), home);
	}
	bash("((EUID)) || chown -R " NOBODY " \"$1\"", home);

	struct background demo = background_start((const char *const[]){ "bash", "-c", script, program, home, NULL });

	json_decref(background_await(&demo, state_dir, both_boards_fuzz));
	check_dashboard(test_read(arena_printf(&arena, "%s/api.url", state_dir)));

	struct outcome outcome = background_finish(&demo, SIGINT);
	json_auto_t *summary = outcome_json(outcome);

	assert_in_range(outcome.status, 0, 1);
	assert_true(number_at(summary, "coverage") > 0);
	assert_string_not_equal(bash("stat -c %u \"$1/lab.db\"", state_dir), "0\n");
}

static void a_user_runs_the_demo_from_the_package(void **state)
{
	bash("dpkg-deb -x \"$0/labfuzz.deb\" \"$0/unpacked\"");
	check_demo(test_path("unpacked/usr/bin/labfuzz"), "first");
}

static void a_user_runs_the_demo_from_make_install(void **state)
{
	check_demo(test_path("my prefix/bin/labfuzz"), "second");
}

static void check_in_guest(const char *kernel, const char *script)
{
	bash("[ -e \"$0/host.cpio\" ] || tests/package/make-host \"$0/labfuzz.deb\" \"$0/host.cpio\"");
	assert_contains(bash("tests/package/boot-host \"$1\" \"$0/host.cpio\" \"$2\"", kernel, script),
			"all checks passed");
}

/* The demo's kernel has no seccomp, and Debian's has no simulated GPIO chips. */
static void systemd_runs_the_service_and_a_purge_keeps_the_data(void **state)
{
	const char *keys = demo_stock_kernel_keys(LAB_HOST_ARCH, false);

	check_in_guest(bash("sed -n 's/^image = //p' <<<\"$1\" | tr -d '\\n'", keys), "check-service");
}

static void the_service_reaches_the_devices(void **state)
{
	check_in_guest(demo_kernel(LAB_HOST_ARCH), "check-devices");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_package_passes_lintian),
		cmocka_unit_test(install_stays_in_destdir_and_uninstall_undoes_it),
		cmocka_unit_test(a_user_runs_the_demo_from_the_package),
		cmocka_unit_test(a_user_runs_the_demo_from_make_install),
		cmocka_unit_test(the_other_architecture_reads_a_log_and_its_descriptions_alike),
		cmocka_unit_test(systemd_runs_the_service_and_a_purge_keeps_the_data),
		cmocka_unit_test(the_service_reaches_the_devices),
	};

	return cmocka_run_group_tests(tests, build_from_a_clone, NULL);
}
