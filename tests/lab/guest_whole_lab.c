/*
 * labfuzz as a lab would run it, with no emulated driver. It runs in one guest and fuzzes another.
 *
 *   the lab host                               the board
 *   gpio-sim line -- the test, as the relay -> QEMU starts, or is killed
 *   USB serial adapter <------ socket -------> UART
 *   eth1, with DHCP <--------- socket -------> eth0
 *   deploy.command ---------- flash.h -------> the kernel and RAM root that it boots
 */
#include "base/clock.h"
#include "board-agents/emulated/qemu.h"
#include "tests/lab/flash.h"
#include "tests/support/background.h"
#include "tests/support/demo.h"
#include "tests/support/http.h"
#include "tests/support/lab_host.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PATIENCE_MS (6 * 60 * 1000)
#define STATUS_POLL_MS 500
#define RELAY_POLL_MS 50
#define ENOUGH_PROGRAMS 200

#define HOST_IP "192.0.2.1"
#define BOARD_IP "192.0.2.2"
#define API_PORT 8484 /* the default */
#define CHIP "/sys/kernel/config/gpio-sim/lab"
#define PORT "/dev/serial/by-path/usb-0:1:1.0-port0"
#define RELAY_LOG "/tmp/relay.log"
#define HANG_TITLE "no output from test machine"

/* A format that takes the architecture, the console option, and the architecture again. */
static const char lab_conf[] = "[lab]\n"
			       "state  = /tmp/state\n"
			       "[board pc]\n"
			       "arch            = %s\n"
			       "power           = gpio\n"
			       "power.chip      = relays\n"
			       "power.line      = 1\n"
			       "console         = serial\n"
			       "console.port    = " PORT "\n"
			       "deploy          = command\n"
			       "deploy.command  = guest_whole_lab {kernel} {initrd} {cmdline}\n"
			       "deploy.cmdline  = %s\n"
			       "ssh.host        = " BOARD_IP "\n"
			       "silence-timeout = 12s\n"
			       "lockup-timeout  = 12s\n"
			       "[kernel demo]\n"
			       "arch  = %s\n"
			       "image = /kernels/image\n"
			       "root  = /kernels/root\n"
			       "[campaign nightly]\n"
			       "kernels = demo\n"
			       "boards  = pc\n";

static const char dhcp_conf[] = "interface eth1\n"
				"start " BOARD_IP "\n"
				"end " BOARD_IP "\n"
				"lease_file /tmp/leases\n"
				"option subnet 255.255.255.0\n";

/* On the real host: the board. */

static struct child *board;

static int plug_in_serial_cable(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", test_path("serial"));
	assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	return fd;
}

static void switch_board(const char *request, struct buf *reply)
{
	struct error err;

	if (board)
		assert_ok(child_running(board, 0, &err), &err);
	child_close(board);
	board = NULL;
	if (strcmp(request, "on") != 0)
		return;
	SCOPED(freep) char *network = xasprintf("stream,id=lab,addr.type=unix,addr.path=%s", test_path("network"));
	SCOPED(closep) int serial_fd = plug_in_serial_cable();
	SCOPED(freep) char *cmdline = flash_read(test_path("flash"), test_path("kernel"), test_path("initrd"));
	struct qemu_launch launch = {
		.arch = LAB_HOST_ARCH,
		.memory_bytes = 1 << 30,
		.cpus = 1,
		.kernel = test_path("kernel"),
		.initrd = test_path("initrd"),
		.cmdline = cmdline,
		.extra_args = (const char *const[]){ "-netdev", network, "-device",
						     "virtio-net-pci,netdev=lab,mac=52:54:00:00:00:02,romfile=", NULL },
		.serial_fd = serial_fd,
		.qmp_fd = -1,
	};

	board = qemu_start(&launch, &err);
	assert_ok(board, &err);
}

static int run_lab_host(void)
{
	SCOPED(freep)
	char *wiring = xasprintf("-device qemu-xhci -chardev 'socket,id=cable,path=%s,server=on,wait=off' "
				 "-device usb-serial,chardev=cable,always-plugged=on "
				 "-netdev 'stream,id=lab,server=on,addr.type=unix,addr.path=%s' "
				 "-device virtio-net-pci,netdev=lab,mac=52:54:00:00:00:01,romfile= " FLASH_QEMU_ARGS,
				 test_path("serial"), test_path("network"), test_path("flash"));
	int status = lab_host_run(&(struct lab_host_options){
		.qemu_args = wiring,
		.programs = (const char *const[]){ test_labfuzz_path(), NULL },
		.files = (const char *const[]){ demo_kernel(LAB_HOST_ARCH), "/kernels/image", demo_root(LAB_HOST_ARCH),
						"/kernels/root", NULL },
		.answer = switch_board,
	});

	child_close(board);
	return status;
}

/* In the lab host. */

/* A process of its own, so that it misses no pulse while the test waits for something else. */
__attribute__((noreturn)) static void play_relay(const char *value_path)
{
	int value_fd = open(value_path, O_RDONLY), log_fd = open(RELAY_LOG, O_WRONLY | O_APPEND);

	for (char value, last = '0';; last = value) {
		clock_sleep_ms(RELAY_POLL_MS);
		assert_int_equal(pread(value_fd, &value, 1, 0), 1);
		if (value == last)
			continue;
		lab_host_ask("%s", value == '1' ? "on" : "off");
		dprintf(log_fd, "%s ", value == '1' ? "on" : "off");
	}
}

static void wire_up(void)
{
	const char *value_path = lab_host_shell(
		"set -e; mkdir -p " CHIP "/bank; cd " CHIP "; echo 4 >bank/num_lines; printf relays >bank/label; "
		"echo 1 >live; printf /sys/devices/platform/%%s/%%s/sim_gpio1/value $(cat dev_name bank/chip_name)");

	lab_host_shell("set -e; : >" RELAY_LOG "; : >/tmp/leases; echo 1 >" FLASH_DEVICE "/enable; "
		       "ifconfig eth1 " HOST_IP
		       " netmask 255.255.255.0 up; udhcpd -a 1 %s; mkdir -p /dev/serial/by-path; "
		       "until [ -e /dev/ttyUSB0 ]; do sleep 0.1; done; ln -s ../../ttyUSB0 " PORT,
		       test_write("udhcpd.conf", dhcp_conf));
	if (fork() == 0)
		play_relay(value_path);
}

static struct background labfuzz;
static double programs_to_pass;

/* Over HTTP, because starting `labfuzz status` again and again would starve an emulated CPU. */
static json_t *get(const char *route)
{
	SCOPED(freep)
	char *request = xasprintf("GET /api/v1/%s HTTP/1.0\r\nHost: 127.0.0.1:%d\r\n\r\n", route, API_PORT);
	SCOPED(buf_free) struct buf reply = { 0 };

	if (access("/tmp/state/api.url", F_OK) != 0)
		return NULL;
	test_exchange(API_PORT, request, &reply);
	assert_contains(buf_str(&reply), " 200 ");
	assert_contains(buf_str(&reply), "\r\n\r\n");
	return json_loads(strstr(buf_str(&reply), "\r\n\r\n"), 0, NULL);
}

static void show_new_log_lines(void)
{
	static size_t shown;
	const char *fresh = test_read(labfuzz.err_path) + shown, *end = strrchr(fresh, '\n');

	if (end)
		shown += printf("%.*s\n", (int)(end - fresh), fresh);
}

static json_t *await(const char *what, const char *route, bool (*ready)(const json_t *reply))
{
	uint64_t start_ms = clock_ms();

	while (clock_ms() - start_ms < PATIENCE_MS && !process_wait(labfuzz.process, STATUS_POLL_MS, NULL)) {
		json_auto_t *reply = get(route);

		show_new_log_lines();
		if (reply && ready(reply)) {
			printf("%s after %u s\n", what, (unsigned)(clock_ms() - start_ms) / 1000);
			return json_incref(reply);
		}
	}
	show_new_log_lines();
	test_fail("never %s. The console ends:\n%s", what,
		  lab_host_shell("tail -n 30 /tmp/state/boards/pc/console.log | tr -cd '\\n -~'"));
}

static bool is_fuzzing(const json_t *status)
{
	return strcmp(text_at(status, "boards.0.state"), "running") == 0 &&
	       number_at(status, "boards.0.programs") > programs_to_pass;
}

static bool has_hang(const json_t *reply)
{
	const json_t *bug;
	size_t i;

	json_array_foreach(json_at(reply, "bugs"), i, bug)
		if (strcmp(text_at(bug, "title"), HANG_TITLE) == 0)
			return true;
	return false;
}

/* Once in each boot, since fuzzing may crash the board first. Its one CPU spins with interrupts off. */
static bool hang_until_filed(const json_t *bugs)
{
	static double hung_boot;

	if (has_hang(bugs))
		return true;
	json_auto_t *status = get("status");

	if (is_fuzzing(status) && number_at(status, "boards.0.boots") > hung_boot) {
		hung_boot = number_at(status, "boards.0.boots");
		/* Typed at the board's shell. Root gets past the port's lock. */
		lab_host_shell("echo 'echo HARDLOCKUP >/sys/kernel/debug/provoke-crash/DIRECT' >" PORT);
	}
	return false;
}

static void a_board_is_deployed_fuzzed_hung_power_cycled_and_fuzzed_again(void **state)
{
	const char *arch = arch_names[LAB_HOST_ARCH];
	SCOPED(freep) char *conf = xasprintf(lab_conf, arch, qemu_console_option(LAB_HOST_ARCH), arch);

	labfuzz = background_labfuzz("campaign", "run", "nightly", "-c", test_write("lab.conf", conf), "--json");
	programs_to_pass = ENOUGH_PROGRAMS;
	json_auto_t *before = await("fuzzing", "status", is_fuzzing);
	size_t switched = strlen(test_read(RELAY_LOG));

	json_decref(await("hung", "bugs", hang_until_filed));
	json_auto_t *hung = get("status");

	programs_to_pass = number_at(hung, "boards.0.programs") + ENOUGH_PROGRAMS;
	json_auto_t *after = await("fuzzing again", "status", is_fuzzing);

	assert_true(number_at(after, "boards.0.boots") > number_at(before, "boards.0.boots"));
	assert_contains(test_read(RELAY_LOG) + switched, "off on ");

	struct outcome end = background_finish(&labfuzz, SIGINT);
	json_auto_t *summary = outcome_json(end);

	show_new_log_lines();
	assert_int_equal(end.status, 1);
	assert_true(has_hang(summary));
	assert_true(number_at(summary, "coverage") > 0);
	lab_host_shell("grep -q 'lkdtm: Performing direct entry HARDLOCKUP' /tmp/state/boards/pc/console.log");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_board_is_deployed_fuzzed_hung_power_cycled_and_fuzzed_again),
	};

	if (!lab_host_inside())
		return run_lab_host();
	/* labfuzz runs this program as its deploy.command. */
	if (argc == 4) {
		flash_write(argv[1], argv[2], argv[3]);
		return 0;
	}
	wire_up();
	setenv("LABFUZZ_DEBUG", "1", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
