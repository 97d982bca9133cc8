/* The demo up to its campaign. A stand-in `bash` in PATH plays the script that would build the kernels. */
#include "tests/support/test.h"

#include "daemon/config.h"

#include <sys/stat.h>
#include <unistd.h>

#define ODD "a \"b\" ;c #d, 'e' \\f $g"

static void prepare_with(const char *commands)
{
	SCOPED(freep) char *script = xasprintf("#!/bin/sh\n%s\n", commands);

	assert_int_equal(chmod(test_write("bin/bash", script), 0755), 0);
}

/* The files are folders, so the campaign fails before it boots anything. */
static void prepare_folders(void)
{
	prepare_with("echo building $2 >&2\ntest -x \"${1%/*}/root/init\" || exit 9\n"
		     "for key in kernel vmlinux root module; do printf '%s\\n' \"$key=$XDG_CACHE_HOME\"; done");
}

static int set_environment(void **state)
{
	SCOPED(freep) char *path = xasprintf("%s:%s", test_path("bin"), getenv("PATH"));

	return setenv("PATH", path, 1) || setenv("XDG_CACHE_HOME", test_path("cache " ODD), 1) ||
	       setenv("XDG_STATE_HOME", test_path("state " ODD), 1);
}

static struct config *load(const char *path)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	struct config *config = config_load(path, &problems);

	if (!config)
		test_fail("%s", buf_str(&problems));
	return config;
}

static void it_writes_its_lab_whatever_the_paths_hold(void **state)
{
	const char *conf = test_path("state " ODD "/labfuzz/demo/lab.conf");

	prepare_folders();
	struct outcome run = run_labfuzz(NULL, "demo", "--listen", "127.0.0.1:0", "--descriptions", "sys/linux");

	assert_contains(run.err, "building x86_64\nbuilding arm64\n");
	assert_contains(run.err, "dashboard: http://127.0.0.1:");
	assert_contains(run.err, "kernel demo-x86_64: image");
	assert_int_equal(run.status, 2);
	SCOPED(config_freep) struct config *both = load(conf);

	assert_string_equal(both->state_dir, test_path("state " ODD "/labfuzz/demo"));
	assert_int_equal(both->campaigns[0].nseats, 2);
	assert_int_equal(access(both->descriptions, R_OK), 0);
	assert_string_equal(both->kernels[1].image, test_path("cache " ODD));
	assert_string_equal(both->kernels[1].modules[0], test_path("cache " ODD));
	assert_string_equal(conf_words(both->boards[1].section, "devices")[0], "/dev/planted");

	run_labfuzz(NULL, "demo", "--listen", "127.0.0.1:0", "--arch", "arm64", "--no-planted-bugs");
	SCOPED(config_freep) struct config *one = load(conf);

	assert_int_equal(one->nboards, 1);
	assert_int_equal(one->boards[0].arch, ARCH_ARM64);
	assert_null(one->kernels[0].modules[0]);
	assert_string_equal(one->campaigns[0].disable[0], "*$planted*");

	SCOPED(freep) char *edited = xasprintf("%sduration = 1h\n", test_read(conf));

	test_write("state " ODD "/labfuzz/demo/lab.conf", edited);
	assert_contains(run_labfuzz(NULL, "demo", "--listen", "127.0.0.1:0").err, "not as the demo wrote it");
	assert_string_equal(test_read(conf), edited);
}

static void the_full_kernel_brings_its_devices(void **state)
{
	prepare_with("echo building $2 $3 >&2\n"
		     "for key in kernel vmlinux root module spi_module overlay setup; do\n"
		     "printf '%s\\n' \"$key=$XDG_CACHE_HOME\"; done\ngrep '^[a-z]' \"${1%/*}/devices/settings\"");
	struct outcome run =
		run_labfuzz(NULL, "demo", "--kernel", "full", "--state", test_path("full"), "--listen", "127.0.0.1:0");

	assert_contains(run.err, "building x86_64 full\n");
	assert_null(strstr(run.err, "arm64"));
	SCOPED(config_freep) struct config *config = load(test_path("full/lab.conf"));
	const struct conf_section *board = config->boards[0].section;

	assert_int_equal(config->nboards, 1);
	assert_string_equal(config->kernels[0].modules[1], test_path("cache " ODD));
	assert_string_equal(conf_text(board, "setup"), test_path("cache " ODD));
	assert_string_equal(conf_words(board, "devices")[0], "/dev/planted");
	assert_string_equal(conf_words(board, "devices")[1], "/dev/dri/*");
	assert_contains(conf_text(board, "deploy.cmdline"), "vivid.n_devs=2");
}

static void it_leaves_another_lab_alone(void **state)
{
	static const char *const texts[] = { "[lab]\nstate = mine\n", "" };

	prepare_folders();
	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		const char *conf = test_write("mine/lab.conf", texts[i]);
		struct outcome run = run_labfuzz(NULL, "demo", "--state", test_path("mine"), "--listen", "127.0.0.1:0");

		assert_int_equal(run.status, 2);
		assert_null(strstr(run.err, "building"));
		assert_string_equal(test_read(conf), texts[i]);
	}
}

static void a_build_that_does_not_finish_exits_3(void **state)
{
	static const struct {
		const char *commands, *message;
	} cases[] = {
		{ "echo no compiler >&2; exit 1", "no compiler\nlabfuzz: preparing the x86_64 demo board" },
		{ "echo kernel=/", "no line 'vmlinux='" },
		{ "kill -INT $PPID; sleep 600", "interrupted" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		prepare_with(cases[i].commands);
		struct outcome run = run_labfuzz(NULL, "demo", "--json", "--state", test_path("unbuilt"));

		assert_contains(run.err, cases[i].message);
		assert_int_equal(run.status, 3);
		assert_string_equal(run.out, "");
	}
}

static void bad_options_exit_2_before_anything_is_made(void **state)
{
	static const char *const options[] = { "--arch=mips", "--kernel=huge", "--duration=5", "--listen=8484",
					       "--listen=localhost:0\n[x]" };

	prepare_with("exit 1");
	for (size_t i = 0; i < ARRAY_LEN(options); i++)
		assert_int_equal(run_labfuzz(NULL, "demo", "--state", test_path("never"), options[i]).status, 2);
	assert_int_not_equal(access(test_path("never"), F_OK), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_writes_its_lab_whatever_the_paths_hold),
		cmocka_unit_test(the_full_kernel_brings_its_devices),
		cmocka_unit_test(it_leaves_another_lab_alone),
		cmocka_unit_test(a_build_that_does_not_finish_exits_3),
		cmocka_unit_test(bad_options_exit_2_before_anything_is_made),
	};

	return cmocka_run_group_tests(tests, set_environment, NULL);
}
