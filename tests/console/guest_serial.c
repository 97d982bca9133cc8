/* console = serial in the lab-host guest, where a null-modem cable joins a 16550 UART to a USB adapter. */
#include "base/clock.h"
#include "base/lookup.h"
#include "base/process.h"
#include "tests/console/fixture.h"
#include "tests/support/lab_host.h"

#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>

#define UART "/dev/ttyS1"
#define BY_PATH "/dev/serial/by-path/"
#define BY_ID "/dev/serial/by-id/"
#define ADAPTER BY_PATH "socket1"

/* On the real host: what QEMU's UARTs did since the last request, which the guest cannot see. */
static void read_trace(const char *request, struct buf *reply)
{
	static size_t seen;
	SCOPED(freep) char *trace = xstrdup(test_read(test_path("trace")) + seen);

	seen += strlen(trace);
	for (char *rest = trace, *line; (line = strsep(&rest, "\n"));) {
		const char *found = strstr(line, request);

		if (found)
			buf_printf(reply, "%s;", found + strlen(request));
	}
}

static const char *traced(const char *prefix)
{
	return lab_host_ask("%s", prefix);
}

static void set_trace(const char *event, bool on)
{
	SCOPED(freep) char *arguments = xasprintf("{\"name\": \"%s\", \"enable\": %s}", event, on ? "true" : "false");

	lab_host_qmp("trace-event-set-state", arguments);
}

/* The guest has no udev, so the test makes its links. */
static void plug(unsigned socket, const char *chardev, const char *serial_number, const char *tty)
{
	SCOPED(freep)
	char *arguments = xasprintf("{\"driver\": \"usb-serial\", \"id\": \"socket%u\", \"port\": \"%u\", "
				    "\"chardev\": \"%s\", \"serial\": \"%s\", \"always-plugged\": true}",
				    socket, socket, chardev, serial_number);

	lab_host_qmp("device_add", arguments);
	lab_host_shell("until [ -e /dev/%1$s ]; do sleep 0.1; done; mkdir -p " BY_PATH " " BY_ID "; "
		       "ln -sf ../../%1$s " BY_PATH "socket%2$u; ln -sf ../../%1$s " BY_ID "usb-%3$s",
		       tty, socket, serial_number);
}

static struct console *other;

static int close_both(void **state)
{
	console_close(other);
	other = NULL;
	return clean_up(state);
}

static struct console *open_port(const char *path, const char *more_keys)
{
	return new_console(&console_serial_ops, section_parse("console.port=%s\n%s", path, more_keys), basename(path));
}

static void open_uart(const char *more_keys)
{
	close_console();
	con = open_port(UART, more_keys);
}

static void expect_passage(struct console *from, struct console *to)
{
	uint64_t position = console_position(to);
	struct error err;

	assert_ok(console_write(from, every_byte(), EVERY_BYTE_LEN, &err), &err);
	expect_exactly(to, &position, every_byte(), EVERY_BYTE_LEN);
}

static void every_byte_passes_before_and_after_an_unplug(void **state)
{
	struct error err;

	other = open_port(UART, "");
	con = open_port(ADAPTER, "");
	expect_away(ADAPTER ": No such file");
	plug(1, "usb-end", "A1", "ttyUSB0");
	expect_back();
	expect_passage(other, con);
	expect_passage(con, other);

	lab_host_qmp("device_del", "{\"id\": \"socket1\"}");
	expect_away(ADAPTER ": No such file");
	assert_false(console_write(con, "x", 1, &err));
	lab_host_shell("rm " ADAPTER);
	/* Another adapter takes its number meanwhile. */
	plug(2, "spare2", "B2", "ttyUSB0");
	plug(1, "usb-end", "A1", "ttyUSB1");
	expect_back();
	expect_passage(other, con);
	expect_passage(con, other);
	close_console();
	lab_host_shell("tr -d '\\0' <%s | grep -q '" ADAPTER ": the adapter was unplugged]'",
		       test_path("socket1/console.log"));
}

static void the_line_is_set_as_asked(void **state)
{
	static const struct {
		const char *keys, *line;
		tcflag_t control, input;
	} cases[] = {
		{ "console.baud=19200\nconsole.flow=rts-cts", "19200 parity='N' data=8 stop=1;", CRTSCTS, 0 },
		{ "console.baud=57600\nconsole.flow=xon-xoff", "57600 parity='N' data=8 stop=1;", 0, IXON | IXOFF },
		{ "console.baud=28800", "28800 parity='N' data=8 stop=1;", 0, 0 },
		{ "", "115200 parity='N' data=8 stop=1;", 0, 0 },
	};
	struct termios mode;

	lab_host_shell("stty -F " UART " 1200 cs7 parenb cstopb");
	set_trace("serial_update_parameters", true);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		open_uart(cases[i].keys);
		expect_back();
		const char *changes = traced("baudrate=");
		SCOPED(closep) int fd = open(UART, O_RDONLY | O_NOCTTY | O_NONBLOCK);

		assert_string_equal(changes + strlen(changes) - MIN(strlen(changes), strlen(cases[i].line)),
				    cases[i].line);
		assert_int_equal(tcgetattr(fd, &mode), 0);
		assert_int_equal(mode.c_cflag & CRTSCTS, cases[i].control);
		assert_int_equal(mode.c_iflag & (IXON | IXOFF | IXANY), cases[i].input);
	}
	set_trace("serial_update_parameters", false);
	open_uart("console.baud=3000000");
	expect_away("cannot run at 3000000 baud");
}

/* Bit 6 of the line control register holds the line low. */
static void a_break_reaches_the_uart(void **state)
{
	struct error err;

	open_uart("");
	set_trace("serial_write", true);
	assert_ok(console_break(con, &err), &err);
	set_trace("serial_write", false);
	assert_string_equal(traced("addr 0x03 val "), "0x53;0x13;");
}

static void whoever_holds_the_port_is_named(void **state)
{
	int fd = open(UART, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC), exclusive = 0;
	struct error err;
	struct process *holder = process_start((const char *const[]){ "sleep", "3600", NULL }, fd, -1, -1, &err);

	assert_ok(holder, &err);
	close(fd);
	SCOPED(freep) char *cause = xasprintf(UART ": in use by sleep (process %d)", process_id(holder));

	open_uart("");
	expect_away(cause);
	lab_host_shell("mkdir -p /run/lock; printf '%%10d\\n' 1 >/run/lock/LCK..ttyS1");
	/* In this order, or an attempt that is under way could miss both the lock file and the holder. */
	expect_away("in use by init (process 1)");
	process_close(holder);
	/* The lock file of a process that has gone. */
	lab_host_shell("echo $$ >/run/lock/LCK..ttyS1");
	expect_back();

	other = open_port(UART, "console.baud=9600");
	assert_false(console_healthy(other, &err));
	assert_contains(err.text, "lab.conf names the port twice");
	assert_string_equal(lab_host_shell("stty -F " UART " speed"), "115200\n");
	fd = open(UART, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	assert_int_equal(ioctl(fd, TIOCGEXCL, &exclusive), 0);
	close(fd);
	assert_true(exclusive);
}

static void discovery_gives_stable_names_and_warns_of_twins(void **state)
{
	SCOPED(buf_free) struct buf found = { 0 };
	struct error err;

	plug(3, "spare3", "B2", "ttyUSB2");
	assert_ok(console_serial_ops.discover(&found, &err), &err);
	assert_contains(buf_str(&found),
			"# " UART ": a port of this host\nconsole      = serial\nconsole.port = " UART "\n");
	assert_null(strstr(buf_str(&found), "ttyS2"));
	assert_contains(buf_str(&found), "# /dev/ttyUSB1: USB 0403:6001 QEMU USB SERIAL, serial number A1\n"
					 "console      = serial\nconsole.port = " BY_ID "usb-A1\n");
	assert_contains(buf_str(&found), "serial number B2\n# Warning: /dev/ttyUSB2 has the same serial number");
	assert_contains(buf_str(&found), "serial number B2\n# Warning: /dev/ttyUSB0 has the same serial number");
	assert_contains(buf_str(&found), "console.port = " BY_PATH "socket2\n");
	assert_contains(buf_str(&found), "console.port = " BY_PATH "socket3\n");
	assert_null(strstr(buf_str(&found), "usb-B2"));
}

/* It is here because only a guest's resolver is the test's to point elsewhere. */
static void a_mute_name_server_holds_nothing_up(void **state)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(53),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	SCOPED(closep) int server = socket(AF_INET, SOCK_DGRAM, 0);
	SCOPED(closep) int stop_fd = eventfd(1, 0);
	const struct interrupt stop = { interrupt_unless_readable, &stop_fd };
	struct error err;

	assert_int_equal(bind(server, (struct sockaddr *)&address, sizeof(address)), 0);
	lab_host_shell("printf 'nameserver 127.0.0.1\\noptions timeout:30 attempts:5\\n' >/etc/resolv.conf");
	assert_null(lookup_host("terminals.lab.example", 7000, clock_ms() + 100, &(struct interrupt){ 0 }, &err));
	assert_string_equal(err.text, "the name server does not answer");
	await_input(server);
	assert_null(lookup_host("terminals.lab.example", 7000, UINT64_MAX, &stop, &err));
	assert_string_equal(err.text, "interrupted");
}

static int run_lab_host(void)
{
#ifndef __x86_64__
	test_fail("this test needs an x86_64 host: the arm64 guest has no second UART");
#endif
	SCOPED(freep)
	char *wiring = xasprintf("-chardev 'socket,id=usb-end,path=%1$s,server=on,wait=off' "
				 "-chardev 'socket,id=uart-end,path=%1$s' -device isa-serial,index=1,chardev=uart-end "
				 "-device qemu-xhci -chardev null,id=spare2 -chardev null,id=spare3 -D '%2$s'",
				 test_path("cable"), test_write("trace", ""));

	return lab_host_run(&(struct lab_host_options){ .qemu_args = wiring, .answer = read_trace });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(every_byte_passes_before_and_after_an_unplug, close_both),
		/* With the adapters that the first test plugged in. */
		cmocka_unit_test(discovery_gives_stable_names_and_warns_of_twins),
		cmocka_unit_test_teardown(the_line_is_set_as_asked, close_both),
		cmocka_unit_test_teardown(a_break_reaches_the_uart, close_both),
		cmocka_unit_test_teardown(whoever_holds_the_port_is_named, close_both),
		cmocka_unit_test(a_mute_name_server_holds_nothing_up),
	};

	return lab_host_inside() ? cmocka_run_group_tests(tests, NULL, NULL) : run_lab_host();
}
