/* What the PXE, iPXE and Raspberry Pi methods serve, and how they tell a firmware's failure from a kernel's. */
#include "base/clock.h"
#include "tests/board-agents/netboot_bench.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#define PXE "arch=arm64\ndeploy=pxe\ndeploy.mac=02:00:00:AB:cd:0F\n"
#define IPXE "arch=x86_64\ndeploy=ipxe\n"
#define RPI "arch=arm64\ndeploy=rpi-netboot\ndeploy.serial=100000009FFEFDEF\ndeploy.firmware=%s\n"
#define UBOOT "arch=arm64\ndeploy=uboot-tftp\n"
#define MENU "pxelinux.cfg/01-02-00-00-ab-cd-0f"
#define HEADING "# labfuzz writes this file for the board test.\ndefault labfuzz\nprompt 0\nlabel labfuzz\n"
#define SERVED(name) test_path("state/tftp/" name)

static struct boot_files all_files(const char *cmdline)
{
	return (struct boot_files){ .arch = ARCH_ARM64,
				    .kernel = test_write("in/Image", "the kernel"),
				    .initrd = test_write("in/root", "the root"),
				    .dtb = test_write("in/tree", "the tree"),
				    .cmdline = cmdline };
}

static void stage(struct conf_section *board, struct boot_files files)
{
	SCOPED(bench_closep) struct bench *bench = bench_open(board);
	struct error err;

	assert_ok(deploy_stage(bench->deploy, &files, &err), &err);
}

static void stage_fails(struct conf_section *board, struct boot_files files, const char *cause)
{
	SCOPED(bench_closep) struct bench *bench = bench_open(board);
	struct error err;

	assert_false(deploy_stage(bench->deploy, &files, &err));
	assert_contains(err.text, cause);
	assert_int_equal(err.kind, ERROR_LAB);
}

static struct stat stat_of(const char *path)
{
	struct stat info;

	if (stat(path, &info) != 0)
		test_fail("there is no %s", path);
	return info;
}

static void each_mistake_is_reported_once(void **state)
{
	static const struct {
		const char *keys, *problem;
	} cases[] = {
		{ "deploy=pxe", "needs the key 'deploy.mac'" },
		{ "deploy=pxe\ndeploy.mac=02:00:00:ab:cd", "not a MAC address" },
		{ PXE "deploy.cmdline=a=$b", "a $, which cannot be quoted" },
		{ PXE "deploy.loader=/a/x.0 /b/x.0", "another file in the board's folder is named 'x.0'" },
		{ IPXE "deploy.loader=\"/a/my ipxe.efi\"", "needs a name of letters" },
		{ IPXE "deploy.cmdline=ip=${ip}", "cannot be quoted for iPXE" },
		{ "arch=arm64\ndeploy=rpi-netboot\ndeploy.firmware=/f\ndeploy.serial=../12345", "hexadecimal digits" },
		{ "arch=x86_64\ndeploy=rpi-netboot\ndeploy.firmware=/f\ndeploy.serial=12345678", "arch = arm64" },
		{ UBOOT "deploy.cmdline=a='b'", "cannot be quoted for U-Boot" },
		{ UBOOT "deploy.commands=usb start;saveenv", "wear out the flash" },
		{ UBOOT "deploy.commands=true && env save", "wear out the flash" },
		{ UBOOT "deploy.ip=192.0.2.5", "needs deploy.tftp-server" },
		{ UBOOT "deploy.gateway=192.0.2.1", "needs deploy.ip" },
		{ UBOOT "deploy.tftp-server=192.0.2.1;reset", "not an IPv4 address" },
		{ UBOOT "deploy.kernel-address=40400000", "with 0x" },
		{ UBOOT "deploy.prompt=", "needs a value" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct deploy_ops *ops;
		const char *problems = bench_declare(section_parse("%s", cases[i].keys), &ops);

		if (!strstr(problems, cases[i].problem) || strchr(problems, '\n')[1])
			test_fail("%s\ngave:\n%s", cases[i].keys, problems);
	}
}

static void only_changed_files_are_replaced(void **state)
{
	struct boot_files files = all_files("a");
	mode_t mask = umask(077);

	stage(section_parse(PXE), files);
	umask(mask);
	assert_int_equal(stat_of(SERVED("")).st_mode & 0777, 0755);
	assert_int_equal(stat_of(SERVED("test")).st_mode & 0777, 0755);
	assert_int_equal(stat_of(SERVED("pxelinux.cfg")).st_mode & 0777, 0755);
	assert_int_equal(stat_of(SERVED("test/initrd")).st_mode & 0777, 0644);

	/* Another kernel of the same size and date, while a download of the old one is under way. */
	struct stat source = stat_of(files.kernel), initrd = stat_of(SERVED("test/initrd"));

	assert_int_equal(link(SERVED("test/kernel"), test_path("download")), 0);
	test_write("in/Image", "new kernel");
	assert_int_equal(utimensat(AT_FDCWD, files.kernel, (struct timespec[]){ source.st_atim, source.st_mtim }, 0),
			 0);
	files.dtb = NULL;
	stage(section_parse(PXE), files);
	assert_string_equal(test_read(SERVED("test/kernel")), "new kernel");
	assert_string_equal(test_read(test_path("download")), "the kernel");
	assert_int_equal(stat_of(SERVED("test/initrd")).st_ino, initrd.st_ino);
	assert_int_equal(access(SERVED("test/dtb"), F_OK), -1);
}

static void what_others_put_there_is_left_alone(void **state)
{
	const char *menu = test_write("state/tftp/" MENU, "default mine\n");

	stage_fails(section_parse(PXE), all_files("a"), "was not written for this board");
	assert_string_equal(test_read(menu), "default mine\n");

	const char *kernel = test_write("theirs/test/kernel", "mine");

	stage_fails(section_parse(PXE "deploy.tftp-dir=%s", test_path("theirs")), all_files("a"), "did not put there");
	test_write("theirs/test/.labfuzz-board", "other");
	stage_fails(section_parse(PXE "deploy.tftp-dir=%s", test_path("theirs")), all_files("a"), "the board other");
	assert_string_equal(test_read(kernel), "mine");
}

static void a_pxe_menu_lies_beside_its_loader(void **state)
{
	struct boot_files files = all_files("x=\"a b\" #y");

	stage(section_parse(PXE "deploy.cmdline=console=ttyS1"), files);
	assert_string_equal(test_read(SERVED(MENU)),
			    HEADING "\tlinux test/kernel\n\tinitrd test/initrd\n\tfdt test/dtb\n"
				    "\tappend console=ttyS1 x=\"a b\" #y\n");
	files.initrd = files.dtb = NULL;
	stage(section_parse(PXE "deploy.loader=%s %s", test_write("in/pxelinux.0", "0"), test_write("in/ld.c32", "32")),
	      files);
	assert_string_equal(test_read(SERVED("test/" MENU)), HEADING "\tlinux kernel\n\tappend x=\"a b\" #y\n");
	assert_string_equal(test_read(SERVED("test/ld.c32")), "32");
	stage_fails(section_parse(PXE "deploy.loader=%s", test_path("gone.0")), files, "deploy.loader");
	stage_fails(section_parse(PXE), all_files("a\nlinux other"), "the byte 0x0a");
	stage_fails(section_parse(PXE), all_files("a=${serverip}"), "at: ${serverip}");
}

static void an_ipxe_script_keeps_the_command_line_as_text(void **state)
{
	struct boot_files files = all_files("a=\"b  c\" ; shell || #d");

	stage(section_parse(IPXE), files);
	assert_string_equal(test_read(SERVED("test/boot.ipxe")),
			    "#!ipxe\n"
			    "kernel kernel initrd=initrd a=\"b ${} c\" ${}; shell ${}|| ${}#d || goto failed\n"
			    "initrd initrd || goto failed\n"
			    "fdt dtb || goto failed\n"
			    "boot || goto failed\n"
			    ":failed\necho labfuzz: iPXE cannot boot the kernel\nshell\n");
	stage_fails(section_parse(IPXE), all_files("a=${mac}"), "cannot be quoted for iPXE");
	files.arch = ARCH_X86_64;
	stage_fails(section_parse(IPXE), files, "takes no device tree");
}

static void a_pi_gets_its_firmware_and_nothing_else(void **state)
{
	const char *firmware = test_path("boot");
	struct boot_files files = all_files("console=serial0,115200");

	stage_fails(section_parse(RPI, firmware), files, "boot/start4.elf: No such file");
	test_write("boot/start4.elf", "start");
	test_write("boot/fixup4.dat", "fixup");
	test_write("boot/overlays/disable-bt.dtbo", "overlay");
	test_write("boot/overlays/old.dtbo", "old");
	test_write("boot/extra.txt", "gpu_mem=16\n");
	test_write("boot/pieeprom.upd", "flash me");
	test_write("boot/userconf.txt", "pi:secret");
	test_write("boot/config.txt", "\xef\xbb\xbfinclude extra.txt\r\nkernel=kernel8.img\r\n[cm4]\r\notg_mode=1");
	stage(section_parse(RPI, firmware), files);
	assert_string_equal(test_read(SERVED("9ffefdef/config.txt")),
			    "include extra.txt\nkernel=kernel8.img\n[cm4]\notg_mode=1\n"
			    "[all]\narm_64bit=1\nenable_uart=1\nkernel=kernel\ncmdline=cmdline.txt\n"
			    "initramfs initrd followkernel\ndevice_tree=dtb\n");
	assert_string_equal(test_read(SERVED("9ffefdef/cmdline.txt")), "console=serial0,115200\n");

	files.dtb = NULL;
	stage_fails(section_parse(RPI, firmware), files, "has no bcm2711*.dtb");
	test_write("boot/bcm2711-rpi-4-b.dtb", "its own tree");
	assert_int_equal(unlink(test_path("boot/overlays/old.dtbo")), 0);
	stage(section_parse(RPI, firmware), files);
	assert_null(strstr(test_read(SERVED("9ffefdef/config.txt")), "device_tree"));
	const char *list[] = { "sh", "-c", "cd \"$0\" && find . -type f | LC_ALL=C sort | xargs", SERVED("9ffefdef"),
			       NULL };

	assert_string_equal(
		test_run(NULL, list).out,
		"./.labfuzz-board ./bcm2711-rpi-4-b.dtb ./cmdline.txt ./config.txt ./extra.txt ./fixup4.dat "
		"./initrd ./kernel ./overlays/disable-bt.dtbo ./start4.elf\n");
	test_write("boot/config.txt", "include ../../secret.txt\n");
	stage_fails(section_parse(RPI, firmware), files, "no .txt file beside it");
}

static void the_console_decides_a_boot(void **state)
{
	static const struct {
		const char *keys, *console, *error;
	} cases[] = {
		{ IPXE, "iPXE\r\n[    0.000000] Linux version 6.12.0\r\n", NULL },
		{ IPXE, "kernel... \033[1mNot found\033[0m\r\nlabfuzz: iPXE cannot boot the kernel\r\n",
		  "gave up; the console says \"kernel... Not found | labfuzz: iPXE cannot" },
		{ PXE, "Skipping labfuzz for failure retrieving initrd\r\n", "retrieving initrd" },
		{ PXE "deploy.timeout=200ms", "", "fetch the kernel (check DHCP, TFTP and the boot order)" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(bench_closep) struct bench *bench = bench_open(section_parse("%s", cases[i].keys));
		struct boot_files files = all_files("a");
		struct error err = { 0 };

		assert_ok(deploy_stage(bench->deploy, &files, &err), &err);
		assert_true(file_write_all(bench->board_fd, cases[i].console, strlen(cases[i].console)));
		bool ok = deploy_boot(bench->deploy, &files, 0, &err);

		if (cases[i].error ? ok || err.kind != ERROR_LAB || !strstr(err.text, cases[i].error) : !ok)
			test_fail("case %zu gave \"%s\"", i, err.text);
	}
}

struct server {
	const char *paths[2];
	atomic_bool done;
};

/* It cannot know when the method begins to watch, so it reads the files again after each pause that the method needs.
 */
static void *serve(void *arg)
{
	struct server *server = arg;

	for (uint64_t next_ms = clock_ms() + 200; !server->done; clock_sleep_ms(20)) {
		for (size_t i = 0; i < ARRAY_LEN(server->paths) && clock_ms() >= next_ms; i++) {
			SCOPED(buf_free) struct buf contents = { 0 };
			struct error err;

			if (!file_read(server->paths[i], 100, &contents, &err))
				return NULL;
			next_ms += i ? 20000 : 0;
		}
	}
	return NULL;
}

static void a_silent_kernel_that_was_fetched_is_no_fault_of_the_lab(void **state)
{
	SCOPED(bench_closep) struct bench *bench = bench_open(section_parse(PXE "deploy.timeout=2m"));
	struct server server = { .paths = { SERVED("test/kernel"), SERVED("test/initrd") } };
	struct boot_files files = all_files("a");
	struct error err;
	pthread_t thread;

	assert_ok(deploy_stage(bench->deploy, &files, &err), &err);
	assert_int_equal(pthread_create(&thread, NULL, serve, &server), 0);
	bool ok = deploy_boot(bench->deploy, &files, 0, &err);

	server.done = true;
	pthread_join(thread, NULL);
	assert_ok(ok, &err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_mistake_is_reported_once),
		cmocka_unit_test_setup(only_changed_files_are_replaced, bench_clear),
		cmocka_unit_test_setup(what_others_put_there_is_left_alone, bench_clear),
		cmocka_unit_test_setup(a_pxe_menu_lies_beside_its_loader, bench_clear),
		cmocka_unit_test_setup(an_ipxe_script_keeps_the_command_line_as_text, bench_clear),
		cmocka_unit_test_setup(a_pi_gets_its_firmware_and_nothing_else, bench_clear),
		cmocka_unit_test_setup(the_console_decides_a_boot, bench_clear),
		cmocka_unit_test_setup(a_silent_kernel_that_was_fetched_is_no_fault_of_the_lab, bench_clear),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
