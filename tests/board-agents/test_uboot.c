/* The dialogue with U-Boot, against a scripted one that loses characters or fails. */
#include "base/text.h"
#include "tests/board-agents/netboot_bench.h"

#include <pthread.h>
#include <unistd.h>

#define KERNEL_BYTES 4096
#define BOOTI "booti 0x40400000 0x44000000:0x8 0x7ed00000\n"

struct script {
	const char *banner, *prompt; /* NULL for the usual */
	char stop_key;		     /* 0 for any */
	const char *command, *reply; /* a command that starts so gets this reply instead */
	const char *lossy;	     /* once the line is this, the next character is lost... */
	unsigned losses;	     /* ...so many times */
	char noise;		     /* what it turns into instead, or 0 */
};

struct fake {
	struct script script;
	int fd;
	struct buf line, bootargs;
	struct buf ran; /* each command that was entered, as a line */
};

static void say(struct fake *fake, const char *text)
{
	send(fake->fd, text, strlen(text), MSG_NOSIGNAL);
}

static const char *reply_to(struct fake *fake, const char *command)
{
	static const char *const replies[][2] = {
		{ "printenv kernel_addr_r", "kernel_addr_r=0x40400000\r\n" },
		{ "printenv ramdisk_addr_r", "ramdisk_addr_r=0x44000000\r\n" },
		{ "printenv fdt_addr_r", "fdt_addr_r=43000000\r\n" },
		{ "printenv fdtcontroladdr", "fdtcontroladdr=7ed00000\r\n" },
		{ "echo status", "status 0\r\n" },
		{ "dhcp", "BOOTP broadcast 1\r\nDHCP client bound to address 192.0.2.15 (2 ms)\r\n" },
		{ "test/kernel", "Loading: *\b####\r\ndone\r\nBytes transferred = 4096 (1000 hex)\r\n" },
		{ "test/initrd", "Bytes transferred = 8 (8 hex)\r\n" },
		{ "test/dtb", "Bytes transferred = 4 (4 hex)\r\n" },
		{ "booti ", "\r\nStarting kernel ...\r\n" },
		{ "zboot ", "\r\nStarting kernel ...\r\n" },
	};

	if (fake->script.command && text_starts_with(command, fake->script.command))
		return fake->script.reply;
	if (text_starts_with(command, "setenv bootargs '"))
		buf_printf(&fake->bootargs, "bootargs=%.*s\r\n", (int)strcspn(strchr(command, '\'') + 1, "'"),
			   strchr(command, '\'') + 1);
	if (strcmp(command, "printenv bootargs") == 0)
		return buf_str(&fake->bootargs);
	for (size_t i = 0; i < ARRAY_LEN(replies); i++)
		if (strstr(command, replies[i][0]))
			return replies[i][1];
	return "";
}

/* Returns whether a new prompt is due. */
static bool take_key(struct fake *fake, char key)
{
	const char *line = buf_str(&fake->line);

	if (fake->script.losses && key != '\003' && strcmp(line, fake->script.lossy) == 0) {
		fake->script.losses--;
		key = fake->script.noise;
		if (!key)
			return false;
	}
	if (key == '\003') {
		say(fake, "<INTERRUPT>\r\n");
		return true;
	}
	if (key != '\r') {
		buf_putc(&fake->line, key);
		say(fake, (char[]){ key, 0 });
		return false;
	}
	const char *reply = reply_to(fake, line);

	buf_printf(&fake->ran, "%s\n", line);
	say(fake, "\r\n");
	say(fake, reply);
	return !strstr(reply, "Starting kernel") && !strstr(reply, "T T T");
}

static void *play(void *arg)
{
	struct fake *fake = arg;
	const struct script *script = &fake->script;
	char key = 0;

	say(fake, "\r\nU-Boot 2023.01\r\n\033[2K");
	say(fake, script->banner ? script->banner : "Hit any key to stop autoboot:  2 ");
	while (read(fake->fd, &key, 1) == 1 && script->stop_key && key != script->stop_key)
		;
	say(fake, "\b\b\b 0\r\n");
	for (bool prompt_due = true;; prompt_due = take_key(fake, key)) {
		if (prompt_due) {
			fake->line.len = 0;
			say(fake, script->prompt ? script->prompt : "=> ");
		}
		if (read(fake->fd, &key, 1) != 1)
			return NULL;
	}
}

/* A header, and zeros. The kernel takes 32 MB once it runs. */
static struct boot_files files_for(enum arch arch)
{
	char image[KERNEL_BYTES] = { [19] = 0x02, [56] = 'A', 'R', 'M', 0x64 };
	char bzimage[KERNEL_BYTES] = { [0x202] = 'H', 'd', 'r', 'S', [0x25b] = 0x01, [0x263] = 0x02 };
	struct boot_files files = { .arch = arch,
				    .kernel = test_path("Image"),
				    .initrd = test_write("root", "the root"),
				    .cmdline = "a=$b; c" };
	struct error err;

	assert_ok(file_write(files.kernel, arch == ARCH_ARM64 ? image : bzimage, KERNEL_BYTES, 0644, &err), &err);
	return files;
}

/* Returns the commands that ran. With a cause, the boot has to fail for it. */
static const char *boot(const char *keys, struct script script, struct boot_files files, const char *cause)
{
	SCOPED(bench_closep) struct bench *bench = bench_open(section_parse("deploy=uboot-tftp\n%s", keys));
	struct fake fake = { .script = script, .fd = bench->board_fd };
	struct error err = { 0 };
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, play, &fake), 0);
	bool ok = deploy_stage(bench->deploy, &files, &err) && deploy_boot(bench->deploy, &files, 0, &err);

	shutdown(bench->board_fd, SHUT_RD);
	pthread_join(thread, NULL);
	const char *ran = test_read(test_write("ran", buf_str(&fake.ran)));

	buf_free(&fake.line);
	buf_free(&fake.bootargs);
	buf_free(&fake.ran);
	if (cause ? ok || err.kind != ERROR_LAB || !strstr(err.text, cause) : !ok)
		test_fail("wanted \"%s\", got \"%s\" after:\n%s", cause ? cause : "", err.text, ran);
	return ran;
}

static const char usual_commands[] = "printenv kernel_addr_r\nprintenv ramdisk_addr_r\nprintenv fdtcontroladdr\n"
				     "setenv netretry no\nsetenv autoload no\ndhcp\n"
				     "tftpboot 0x40400000 test/kernel\ntftpboot 0x44000000 test/initrd\n"
				     "setenv bootargs 'a=$b; c'\nprintenv bootargs\n" BOOTI;

static void the_defaults_come_from_the_board(void **state)
{
	struct boot_files files = files_for(ARCH_ARM64);

	assert_string_equal(boot("", (struct script){ 0 }, files, NULL), usual_commands);
	assert_string_equal(test_read(test_path("state/tftp/test/initrd")), "the root");
	files.initrd = NULL;
	files.dtb = test_write("tree", "tree");
	const char *ran = boot("", (struct script){ 0 }, files, NULL);

	assert_contains(ran, "tftpboot 0x43000000 test/dtb\n");
	assert_contains(ran, "booti 0x40400000 - 0x43000000\n");
}

static void everything_can_be_set(void **state)
{
	const char *keys = "deploy.banner=Press ESC\ndeploy.interrupt=esc\ndeploy.prompt=\"Acme>> \"\n"
			   "deploy.commands=pci enum; usb start\nconsole.char-delay=1ms\n"
			   "deploy.ip=192.0.2.5\ndeploy.netmask=255.255.255.0\ndeploy.tftp-server=192.0.2.1\n"
			   "deploy.kernel-address=0x1000000\ndeploy.initrd-address=0x3000000";
	struct script script = { .banner = "Press ESC twice", .stop_key = '\033', .prompt = "Acme>> " };

	assert_string_equal(boot(keys, script, files_for(ARCH_X86_64), NULL),
			    "pci enum; usb start\necho status $?\nsetenv netretry no\n"
			    "setenv ipaddr 192.0.2.5\nsetenv netmask 255.255.255.0\nsetenv serverip 192.0.2.1\n"
			    "tftpboot 0x1000000 test/kernel\ntftpboot 0x3000000 test/initrd\n"
			    "setenv bootargs 'a=$b; c'\nprintenv bootargs\nzboot 0x1000000 0x1000 0x3000000 0x8\n");
}

static void a_damaged_line_is_never_entered(void **state)
{
	struct script digit = { .lossy = "tftpboot 0x404", .losses = 2 }, enter = { .lossy = "dhcp", .losses = 1 };
	struct script always = { .lossy = "pr", .losses = 1000, .noise = '~' };

	assert_string_equal(boot("", digit, files_for(ARCH_ARM64), NULL), usual_commands);
	assert_string_equal(boot("", enter, files_for(ARCH_ARM64), NULL), usual_commands);
	assert_string_equal(boot("", always, files_for(ARCH_ARM64), "did not echo \"printenv kernel_addr_r\""), "");
}

static void failures_are_told_in_its_words(void **state)
{
	static const struct {
		const char *keys, *command, *reply, *cause;
	} cases[] = {
		{ "", "dhcp", "No ethernet found.\r\n", "no address by DHCP; the console says \"No ethernet found." },
		{ "", "tftpboot", "Loading: *\r\nTFTP error: 'File not found' (1)\r\nNot retrying...\r\n",
		  "could not load test/kernel; the console says \"Loading: * | TFTP error: 'File not found' (1)" },
		{ "", "tftpboot", "Bytes transferred = 512 (200 hex)\r\n", "512 bytes of test/kernel, which has 4096" },
		{ "", "printenv ramdisk", "## Error: \"ramdisk_addr_r\" not defined\r\n",
		  "without deploy.initrd-address: U-Boot has no ramdisk_addr_r" },
		{ "", "printenv kernel", "kernel_addr_r=${base}\r\n", "kernel_addr_r is no address" },
		{ "", "printenv bootargs", "bootargs=a=\r\n", "changed the command line to: a=" },
		{ "", "printenv bootargs", "bootargs=\xc2\x9b\xff\r\n", "command line to: \\xc2\\x9b\\xff" },
		{ "", "booti", "ERROR: Did not find a Device Tree\r\n",
		  "failed; the console says \"ERROR: Did not find" },
		{ "deploy.commands=ubs start", "ubs", "Unknown command 'ubs' - try 'help'\r\n",
		  "Unknown command 'ubs'" },
		{ "deploy.commands=false", "echo status", "status 1\r\n", "deploy.commands failed" },
		{ "deploy.timeout=1s", "tftpboot", "Loading: T T T ", "deploy.timeout passed" },
		{ "deploy.timeout=300ms\ndeploy.banner=Press F1", .cause = "waiting for deploy.banner \"Press F1\"" },
		/* The file ends at 0x40401000, far below. */
		{ "deploy.initrd-address=0x423ffff0",
		  .cause = "overlap the running kernel at 0x40400000-0x42400000; set deploy.initrd-address" },
		{ "deploy.kernel-address=0x42080000", .cause = "overlap the running kernel at 0x42200000-0x44200000" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		boot(cases[i].keys, (struct script){ .command = cases[i].command, .reply = cases[i].reply },
		     files_for(ARCH_ARM64), cases[i].cause);
	boot("", (struct script){ .banner = "Starting kernel ...\r\n" }, files_for(ARCH_ARM64), "booted by itself");
	boot("deploy.initrd-address=0x2f00000", (struct script){ 0 }, files_for(ARCH_X86_64),
	     "running kernel at 0x1000000-0x3000000");
}

static void what_it_cannot_boot_is_refused_before_power(void **state)
{
	struct boot_files files = files_for(ARCH_X86_64);

	files.arch = ARCH_ARM64;
	assert_string_equal(boot("", (struct script){ 0 }, files, "not an uncompressed arm64 Image"), "");
	files = files_for(ARCH_ARM64);
	files.cmdline = "a'; reset; '";
	assert_string_equal(boot("", (struct script){ 0 }, files, "cannot be quoted for U-Boot"), "");
}

static void a_stop_ends_the_wait(void **state)
{
	SCOPED(bench_closep) struct bench *bench = bench_open(section_parse("deploy=uboot-tftp"));
	struct boot_files files = files_for(ARCH_ARM64);
	struct error err;

	assert_int_equal(eventfd_write(bench->stop_fd, 1), 0);
	assert_false(deploy_boot(bench->deploy, &files, 0, &err));
	assert_string_equal(err.text, "interrupted");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_defaults_come_from_the_board),
		cmocka_unit_test(everything_can_be_set),
		cmocka_unit_test(a_damaged_line_is_never_entered),
		cmocka_unit_test(failures_are_told_in_its_words),
		cmocka_unit_test(what_it_cannot_boot_is_refused_before_power),
		cmocka_unit_test(a_stop_ends_the_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
