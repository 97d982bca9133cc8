/* deploy = fastboot over TCP, against a bootloader on loopback; and the keys of fastboot and DFU. */
#include "base/clock.h"
#include "tests/board-agents/flash_fixture.h"
#include "tests/support/fastboot_device.h"
#include "tests/support/http.h"

#include <endian.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define DOWNLOAD "getvar:max-download-size download:00003000 "
#define FLASH "getvar:serialno " DOWNLOAD "flash:boot_b continue "
#define NO_FLASH "getvar:serialno continue "

struct mock {
	struct fastboot_device device;
	const char *greeting;
	size_t greeting_len;
	int listener, fd;
	int stop_fd; /* signalled during a flood */
	unsigned port;
	uint64_t unread; /* of the packet that is being read */
	pthread_t thread;
};

static size_t packet_read(void *ctx, void *data, size_t len)
{
	struct mock *mock = ctx;
	uint64_t prefix;

	if (!mock->unread && recv(mock->fd, &prefix, sizeof(prefix), MSG_WAITALL) == sizeof(prefix))
		mock->unread = be64toh(prefix);
	ssize_t got = mock->unread ? recv(mock->fd, data, MIN(len, mock->unread), MSG_WAITALL) : 0;

	mock->unread -= MAX(got, 0);
	return MAX(got, 0);
}

static bool send_packet(const struct mock *mock, const void *data, size_t len)
{
	uint64_t prefix = htobe64(len);

	return send(mock->fd, &prefix, sizeof(prefix), MSG_NOSIGNAL | MSG_MORE * (len > 0)) > 0 &&
	       send(mock->fd, data, len, MSG_NOSIGNAL) >= 0;
}

/* Scripted replies have two words of their own. */
static void packet_write(void *ctx, const void *data, size_t len)
{
	const struct mock *mock = ctx;

	if (len == strlen("hang-up") && memcmp(data, "hang-up", len) == 0)
		shutdown(mock->fd, SHUT_RDWR);
	else if (len == strlen("flood") && memcmp(data, "flood", len) == 0)
		while (send_packet(mock, "INFObusy", 8))
			eventfd_write(mock->stop_fd, 1);
	else
		send_packet(mock, data, len);
}

/* It begins to listen late, as a board does. */
static void *serve_once(void *arg)
{
	struct mock *mock = arg;
	char greeting[4];

	clock_sleep_ms(10);
	listen(mock->listener, 1);
	mock->fd = accept(mock->listener, NULL, NULL);
	mock->unread = 0;
	if (recv(mock->fd, greeting, sizeof(greeting), MSG_WAITALL) == sizeof(greeting) &&
	    memcmp(greeting, "FB01", sizeof(greeting)) == 0 &&
	    send(mock->fd, mock->greeting, mock->greeting_len, MSG_NOSIGNAL) > 0)
		fastboot_device_serve(&mock->device, &(struct fastboot_wire){ packet_read, packet_write, mock });
	closep(&mock->fd);
	return NULL;
}

static int setup(void **state)
{
	struct mock *mock = xcalloc(1, sizeof(*mock));

	mock->greeting = "FB02";
	mock->greeting_len = 4;
	mock->stop_fd = eventfd(0, EFD_CLOEXEC);
	mock->listener = test_hold_port(&mock->port);
	*state = mock;
	return 0;
}

static int teardown(void **state)
{
	struct mock *mock = *state;

	closep(&mock->listener);
	closep(&mock->stop_fd);
	free(mock);
	return 0;
}

static struct target tcp_target(const struct mock *mock, const char *dir, const char *keys)
{
	return target_of(&deploy_fastboot_ops, dir,
			 section_parse("deploy.host=127.0.0.1\ndeploy.port=%u\n%s", mock->port, keys));
}

static const char *boot(struct mock *mock, const struct target *target, const struct boot_files *files,
			const char *when, const char *replies)
{
	fastboot_device_script(&mock->device, when, replies);
	assert_int_equal(pthread_create(&mock->thread, NULL, serve_once, mock), 0);
	const char *error = target_boot(target, files);

	pthread_join(mock->thread, NULL);
	return error;
}

static void assert_boot(struct mock *mock, const struct target *target, const struct boot_files *files, const char *log)
{
	assert_string_equal(boot(mock, target, files, NULL, NULL), "");
	assert_string_equal(mock->device.log, log);
}

static void by_default_nothing_is_written(void **state)
{
	struct mock *mock = *state;
	struct target board = tcp_target(mock, "ram", "");
	struct boot_files files = noise_files(600000, false);

	for (int round = 0; round < 2; round++) {
		assert_boot(mock, &board, &files, "getvar:max-download-size download:00094000 boot ");
		assert_boot_image(&board, &files, mock->device.image, mock->device.len);
	}
}

static void an_image_is_flashed_once(void **state)
{
	struct mock *mock = *state;
	struct target board = tcp_target(mock, "flash", "deploy.partition=boot_b");
	struct target other_slot = tcp_target(mock, "flash", "deploy.partition=boot_a\ndeploy.start=reboot");
	struct boot_files old = noise_files(5000, false), new = old;

	new.cmdline = "quiet";
	assert_boot(mock, &board, &old, FLASH);
	assert_boot(mock, &board, &old, NO_FLASH);
	target_distrust(&board);
	assert_boot(mock, &board, &old, FLASH);

	/* After a write that broke off, the partition holds neither image. */
	assert_contains(boot(mock, &board, &new, "flash:", "hang-up"),
			"flash:boot_b: the device closed the connection");
	assert_boot(mock, &board, &old, FLASH);
	assert_boot(mock, &board, &new, FLASH);
	assert_boot_image(&board, &new, mock->device.image, mock->device.len);
	assert_boot(mock, &other_slot, &new, "getvar:serialno " DOWNLOAD "flash:boot_a reboot ");

	assert_string_equal(boot(mock, &other_slot, &new, "getvar:serialno", "OKAYswapped"), "");
	assert_contains(mock->device.log, "flash:boot_a");
}

static void the_vendor_image_is_flashed_even_for_a_boot_from_ram(void **state)
{
	struct mock *mock = *state;
	struct target board =
		tcp_target(mock, "vendor", "deploy.header-version=4\ndeploy.vendor-partition=vendor_boot_a");
	struct boot_files files = noise_files(100, true);

	assert_boot(mock, &board, &files,
		    "getvar:serialno getvar:max-download-size download:00001800 flash:vendor_boot_a " DOWNLOAD "boot ");
	assert_boot(mock, &board, &files, "getvar:serialno " DOWNLOAD "boot ");
}

static void replies_are_not_trusted(void **state)
{
	static const struct {
		const char *when, *replies, *error;
	} cases[] = {
		{ "getvar:", "FAILunknown variable", "" },
		{ "getvar:", "OKAY", "" },
		{ "getvar:", "OKAYplenty", "" },
		{ "getvar:", "OKAY12288", "" },
		{ "getvar:", "OKAY00003000", "" },
		{ "getvar:", "OKAY12287", "the image has 12288 bytes, and the device's max-download-size is 12287" },
		{ "getvar:", "OKAY 0x2000\n", "max-download-size is 8192" },
		{ "download:", "FAILno room", "download:00003000: the device refused: \"no room\"" },
		{ "download:", "DATAffffffff", "asks for another size: \"ffffffff\"" },
		{ "download:", "OKAY", "answered OKAY instead of DATA" },
		{ "boot", "INFOone|INFObad \033[2Jsignature\n|FAIL%s",
		  "after \"bad \\x1b[2Jsignature\": the device refused: \"%s\"" },
		{ "boot", "DATA00000001", "answered DATA instead of OKAY" },
		{ "boot", "OK", "\"OK\" is not a fastboot reply" },
	};
	struct mock *mock = *state;
	struct target board = tcp_target(mock, "hostile", "");
	struct boot_files files = noise_files(5000, false);

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const char *error = boot(mock, &board, &files, cases[i].when, cases[i].replies);

		if (cases[i].error[0] ? !strstr(error, cases[i].error) : error[0])
			test_fail("%s: got \"%s\"", cases[i].replies, error);
	}
	mock->greeting = "FB01\0\0\0\1\0\0\0\0";
	mock->greeting_len = 12;
	assert_contains(boot(mock, &board, &files, NULL, NULL), "announces a reply of 4294967296 bytes");
}

static void every_wait_ends(void **state)
{
	struct mock *mock = *state;
	struct target absent = tcp_target(mock, "waits", "deploy.wait-time=100ms");
	struct target hasty = tcp_target(mock, "waits", "deploy.timeout=300ms");
	struct target patient = tcp_target(mock, "waits", "deploy.wait-time=1d\ndeploy.timeout=1d");
	struct boot_files files = noise_files(5000, false);

	assert_contains(target_boot(&absent, &files), "waiting for fastboot: 127.0.0.1 port");
	patient.setup.stop_fd = mock->stop_fd;
	assert_contains(boot(mock, &patient, &files, "boot", "flood"), "interrupted");
	assert_contains(boot(mock, &hasty, &files, "boot", "flood"), "no answer in time");
	assert_contains(boot(mock, &hasty, &files, "boot", ""), "no answer in time");
	assert_contains(target_boot(&patient, &files), "interrupted");
}

static void one_mistake_is_one_problem(void **state)
{
	static const struct {
		const struct deploy_ops *ops;
		const char *lines, *problem;
	} cases[] = {
		{ &deploy_fastboot_ops, "", "or deploy.host must name the device" },
		{ &deploy_fastboot_ops, "deploy.host=a\ndeploy.usb-serial=b", "a USB device is named too" },
		{ &deploy_fastboot_ops, "deploy.usb-path=1-2\ndeploy.port=1", "needs deploy.host" },
		{ &deploy_fastboot_ops, "deploy.host=a\ndeploy.start=reboot", "needs deploy.partition" },
		{ &deploy_fastboot_ops, "deploy.host=a\ndeploy.partition=boot a", "one word" },
		{ &deploy_fastboot_ops, "deploy.host=a\ndeploy.partition=", "needs a value" },
		{ &deploy_fastboot_ops, "deploy.host=a\ndeploy.header-version=5", "deploy.header-version" },
		{ &deploy_fastboot_ops, "deploy.host=a\ndeploy.page-size=3000", "power of two" },
		{ &deploy_fastboot_ops, "deploy.host=a\ndeploy.base=0xff000000", "32 bits" },
		{ &deploy_fastboot_ops, "deploy.host=a\ndeploy.vendor-partition=v", "3 or 4" },
		{ &deploy_dfu_ops, "deploy.kernel-alt=k\ndeploy.env-alt=none", "must name the device" },
		{ &deploy_dfu_ops, "deploy.usb-path=1-2\ndeploy.kernel-alt=k\ndeploy.env-alt=k", "would overwrite" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const char *text = deploy_problems(cases[i].ops, section_parse("%s", cases[i].lines));

		assert_contains(text, cases[i].problem);
		assert_string_equal(strchr(text, '\n'), "\n");
	}
}

static void the_examples_in_the_manual_pass_check(void **state)
{
	static const char *const pages[] = { "docs/guides/fastboot.md", "docs/usb.md" };

	for (size_t i = 0; i < ARRAY_LEN(pages); i++) {
		SCOPED(buf_free) struct buf conf = { 0 };
		const char *at = test_read(pages[i]);

		while ((at = strstr(at, "```ini\n"))) {
			at += strlen("```ini\n");
			buf_add(&conf, at, strcspn(at, "`"));
		}
		struct outcome outcome = run_labfuzz(NULL, "check", "-c", test_write("lab.conf", buf_str(&conf)));

		if (outcome.status)
			test_fail("%s: %s", pages[i], outcome.err);
		assert_contains(outcome.out, "deploy.usb-");
	}
}

#define mock_test(function) cmocka_unit_test_setup_teardown(function, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		mock_test(by_default_nothing_is_written),
		mock_test(an_image_is_flashed_once),
		mock_test(the_vendor_image_is_flashed_even_for_a_boot_from_ram),
		mock_test(replies_are_not_trusted),
		mock_test(every_wait_ends),
		cmocka_unit_test(one_mistake_is_one_problem),
		cmocka_unit_test(the_examples_in_the_manual_pass_check),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
