/* Kernels and sources from a URL, which a server on loopback answers. */
#include "tests/daemon/toy_lab.h"

#include <civetweb.h>

static struct mg_context *server;
static int port;

static int start_server(void **state)
{
	const char *options[] = {
		"listening_ports", "127.0.0.1:0", "document_root", test_path(""), "num_threads", "2", NULL
	};
	struct mg_server_port bound;

	setenv("no_proxy", "127.0.0.1", 1);
	server = mg_start(NULL, NULL, options);
	assert_non_null(server);
	assert_int_equal(mg_get_server_ports(server, 1, &bound), 1);
	port = bound.port;
	return 0;
}

static int stop_server(void **state)
{
	mg_stop(server);
	return 0;
}

static void shell(const char *script)
{
	toy_expect(0, test_run(NULL, (const char *const[]){ "env", "-C", toy_path(""), "sh", "-ec", script, NULL }));
}

static const char *url_keys(const char *file)
{
	const char *sum = toy_expect(0, test_run(NULL, (const char *const[]){ "sha256sum", toy_path(file), NULL })).out;

	return toy_printf("url = http://127.0.0.1:%d/%s\nsha256 = %.64s\n", port, toy(file), sum);
}

static void conf_for(const char *file, const char *more)
{
	toy_conf(toy_printf("[kernel k]\narch = x86_64\n%s%s", url_keys(file), more));
}

static void build_by_hand(void)
{
	shell("mkdir out; make -C linux O=../out CROSS_COMPILE=x86_64-linux-gnu- defconfig; make -C linux O=../out CROSS_COMPILE=x86_64-linux-gnu- bzImage");
}

static void an_image_is_fetched_once_and_only_with_its_checksum(void **state)
{
	build_by_hand();
	conf_for("out/vmlinux", "");
	shell("mv out/vmlinux good");
	assert_contains(toy_expect(3, toy_run("kernel", "build")).err, "returned error: 404");
	shell("cp good out/vmlinux; echo more >>out/vmlinux");
	assert_contains(toy_expect(3, toy_run("kernel", "build")).err, "but lab.conf expects");
	shell("cp good out/vmlinux");
	assert_contains(toy_expect(0, toy_run("kernel", "build")).out, "Its configuration was not checked");
	shell("rm out/vmlinux");
	assert_contains(toy_expect(0, toy_run("kernel", "build")).out, "build 3 is up to date");
}

static void an_archive_gives_its_named_outputs(void **state)
{
	build_by_hand();
	shell("ln -s vmlinux out/link; tar czf built.tgz out");
	conf_for("built.tgz",
		 "output.image = out/arch/x86/boot/bzImage\noutput.vmlinux = out/link\nbuild-dir = out\n" TOY_MODULE);
	json_auto_t *record = toy_build(0);

	assert_contains(test_read(text_at(record, "config")), "CONFIG_KCOV=y");
	assert_string_equal(text_at(record, "parts.1.modules.0"), "probe.ko");
	conf_for("built.tgz", "output.image = bzImage\n");
	assert_contains(toy_expect(3, toy_run("kernel", "build")).err, "there is no bzImage");
	conf_for("out/vmlinux", "output.image = bzImage\n");
	assert_contains(toy_expect(3, toy_run("kernel", "build")).err, "cannot unpack the download");
}

static void source_archives_are_patched_and_built(void **state)
{
	shell("tar cJf linux.tar.xz --exclude=.git linux; git -C driver archive -o ../driver.zip HEAD");
	test_write(toy("a.patch"), TOY_PATCH("a.c", "int a;"));
	conf_for("linux.tar.xz", toy_printf("defconfig = defconfig\npatches = a.patch\n[module m]\nkernels = k\n%s",
					    url_keys("driver.zip")));
	json_auto_t *record = toy_build(0);

	assert_contains(toy_log(record), "CC a.o");
	assert_contains(toy_log(record), "CC [M] probe.ko");
	shell("rm linux.tar.xz driver.zip");
	assert_contains(toy_expect(0, toy_run("kernel", "build")).out, "build 1 is up to date");
}

static void an_archive_writes_nothing_outside_its_folder(void **state)
{
	shell("mkdir outside; echo x >escaped; ln -s \"$PWD/outside\" link\n"
	      "tar cPf dots.tar --transform='s|^|../../../../../../outside/|' escaped\n"
	      "tar cf link.tar link; tar rf link.tar --transform='s|^|link/|' escaped");
	for (const char *const *file = (const char *const[]){ "dots.tar", "link.tar", NULL }; *file; file++) {
		conf_for(*file, "output.image = escaped\n");
		assert_contains(toy_expect(3, toy_run("kernel", "build")).err, "cannot unpack the download");
		assert_false(toy_has("outside/escaped"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		toy_test(an_image_is_fetched_once_and_only_with_its_checksum),
		toy_test(an_archive_gives_its_named_outputs),
		toy_test(source_archives_are_patched_and_built),
		toy_test(an_archive_writes_nothing_outside_its_folder),
	};

	return cmocka_run_group_tests(tests, start_server, stop_server);
}
