/* power = ipmi with the real ipmitool, against OpenIPMI's ipmi_sim on loopback. */
#include "base/file.h"
#include "base/process.h"
#include "tests/power/switch.h"

#include <arpa/inet.h>
#include <glob.h>
#include <poll.h>
#include <unistd.h>

#define PASSWORD "open-$esame"

static struct process *simulator;
static unsigned bmc_port;

static int bind_udp(unsigned *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t len = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	assert_int_equal(bind(fd, (struct sockaddr *)&address, len), 0);
	assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &len), 0);
	*port = ntohs(address.sin_port);
	return fd;
}

static bool is_listening(void)
{
	SCOPED(freep) char *address = xasprintf(": 0100007F:%04X ", bmc_port);

	assert_false(process_wait(simulator, 0, NULL));
	return strstr(test_read("/proc/net/udp"), address);
}

/*
 * ipmi_sim runs its chassis program as "PROGRAM get power", or with "set power 1" and the like.
 * A repeat is not recorded, since ipmitool sends a request again when its answer is slow.
 */
static int start_bmc(void **state)
{
	const char *chassis =
		test_write("chassis", "cd \"$(dirname \"$0\")\" || exit\n"
				      "[ \"$1\" = get ] && exec echo \"power:$(cat power)\"\n"
				      "[ \"$(tail -n 1 requests)\" = \"$2 $3\" ] || echo \"$2 $3\" >>requests\n"
				      "[ \"$2\" != power ] || echo \"$3\" >power\n");
	const char *commands = test_write("bmc.emu", "mc_setbmc 0x20\n"
						     "mc_add 0x20 0 no-device-sdrs 1 1 1 0x9f 0 1\n"
						     "mc_enable 0x20\n");
	struct error err;

	close(bind_udp(&bmc_port));
	SCOPED(freep)
	char *lan = xasprintf("name \"bmc\"\nset_working_mc 0x20\n"
			      "startlan 1\naddr 127.0.0.1 %u\npriv_limit admin\n"
			      "allowed_auths_operator md5\nallowed_auths_admin md5\n"
			      "guid 000102030405060708090a0b0c0d0e0f\nendlan\n"
			      "chassis_control \"sh %s\"\n"
			      "user 2 true \"lab\" \"" PASSWORD "\" admin 10 md5\n",
			      bmc_port, chassis);
	const char *const argv[] = { "ipmi_sim", "-n",		"-c", test_write("lan.conf", lan), "-f", commands,
				     "-s",	 test_path(""), NULL };

	simulator = process_start(argv, -1, STDOUT_FILENO, STDERR_FILENO, &err);
	assert_ok(simulator, &err);
	await(is_listening());
	return 0;
}

static int stop_bmc(void **state)
{
	process_close(simulator);
	return 0;
}

static struct conf_section *board(unsigned port, const char *password, const char *keys)
{
	test_write("power", "0\n");
	test_write("requests", "");
	return section_parse("power.host=127.0.0.1\npower.port=%u\npower.user=lab\npower.password-file=%s\n"
			     "power.timeout=2m\n%s",
			     port, test_write("password", password), keys);
}

static void a_chassis_is_switched_and_reset(void **state)
{
	static const char *const keys[] = { "power.cipher-suite=3", "power.interface=lan\npower.privilege=operator" };

	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		SWITCH sw = switch_open("ipmi", board(bmc_port, "\xef\xbb\xbf" PASSWORD "\r\n", keys[i]));

		switch_set(&sw, false);
		switch_set(&sw, true);
		assert_int_equal(switch_state(&sw), POWER_ON);
		assert_ok(power_reset(sw.power, &sw.err), &sw.err);
		switch_set(&sw, false);
		assert_string_equal(test_read(test_path("requests")), "power 1\nreset 1\npower 0\n");
	}
}

static void a_bad_password_is_a_failure(void **state)
{
	SWITCH sw = switch_open("ipmi", board(bmc_port, "hunter2", "power.cipher-suite=3"));

	assert_contains(switch_set_error(&sw, true), "127.0.0.1: ipmitool exited with status 1");
	assert_null(strstr(sw.err.text, "hunter2"));
	test_write("password", "123456789012345678901");
	assert_contains(switch_set_error(&sw, true), "allows 20 bytes at most");
	assert_string_equal(test_read(test_path("requests")), "");
}

/* The arguments and environment of each process whose arguments hold mark, with blanks for NULs. */
static void add_process_list(struct buf *out, const char *mark)
{
	glob_t found;

	assert_int_equal(glob("/proc/[0-9]*", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		SCOPED(freep) char *arguments = xasprintf("%s/cmdline", found.gl_pathv[i]);
		SCOPED(freep) char *environment = xasprintf("%s/environ", found.gl_pathv[i]);
		SCOPED(buf_free) struct buf text = { 0 };
		struct error gone;

		if (!file_read(arguments, 1 << 24, &text, &gone) ||
		    !memmem(buf_str(&text), text.len, mark, strlen(mark)) ||
		    !file_read(environment, 1 << 24, &text, &gone))
			continue;
		for (size_t j = 0; j < text.len; j++)
			buf_putc(out, text.data[j] ? text.data[j] : ' ');
	}
	globfree(&found);
}

static void a_waiting_ipmitool_shows_no_password_and_can_be_stopped(void **state)
{
	unsigned port;
	SCOPED(buf_free) struct buf list = { 0 };
	SCOPED(freep) char *own_file = xasprintf("/proc/%d/fd/", getpid());
	SCOPED(closep) int silent = bind_udp(&port);
	SWITCH sw = switch_open("ipmi", board(port, PASSWORD, ""));
	struct switching *job = switching_start(&sw, true);

	assert_int_equal(poll(&(struct pollfd){ silent, POLLIN, 0 }, 1, PATIENCE_MS), 1);
	add_process_list(&list, own_file);
	switching_interrupt(job);
	assert_non_null(strstr(buf_str(&list), "-U lab"));
	assert_null(strstr(buf_str(&list), PASSWORD));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chassis_is_switched_and_reset),
		cmocka_unit_test(a_bad_password_is_a_failure),
		cmocka_unit_test(a_waiting_ipmitool_shows_no_password_and_can_be_stopped),
	};

	return cmocka_run_group_tests(tests, start_bmc, stop_bmc);
}
