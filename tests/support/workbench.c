#include "tests/support/workbench.h"

#include "base/file.h"
#include "board-agents/agent.h"
#include "board-agents/emulated/machine.h"
#include "board-agents/emulated/qemu.h"
#include "tests/support/guest.h"
#include "tests/support/section.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#define TICK_MS 20
#define MAX_FILE_BYTES 65536

struct adapter {
	const char *link;
	int master, slave; /* -1 while it is unplugged */
};

static struct {
	const char *request, *reading, *staged; /* files */
	unsigned ssh_port;
	int port_holder;
	struct conf_section *qemu;
	pthread_t thread;
	_Atomic enum workbench_fault fault;
	const char *_Atomic forced_kernel;
	atomic_bool closing;

	/* The thread's. */
	struct machine *machine;
	struct adapter adapters[2];
} bench;

/* cmocka's failures belong to the main thread. */
static void require(bool ok, const char *what)
{
	if (ok)
		return;
	fprintf(stderr, "the workbench broke: %s\n", what);
	abort();
}

static void plug(struct adapter *adapter)
{
	char path[64];
	struct termios mode = { 0 };

	if (adapter->master >= 0)
		return;
	adapter->master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	require(unlockpt(adapter->master) == 0 && ptsname_r(adapter->master, path, sizeof(path)) == 0, "no pty");
	adapter->slave = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
	require(tcgetattr(adapter->slave, &mode) == 0, path);
	cfmakeraw(&mode);
	require(tcsetattr(adapter->slave, TCSANOW, &mode) == 0 && symlink(path, adapter->link) == 0, adapter->link);
}

static void unplug(struct adapter *adapter)
{
	unlink(adapter->link);
	closep(&adapter->master);
	closep(&adapter->slave);
	adapter->master = adapter->slave = -1;
}

static void start_board(void)
{
	SCOPED(buf_free) struct buf staged = { 0 };
	struct error err;

	require(file_read(bench.staged, MAX_FILE_BYTES, &staged, &err), err.text);
	char *rest = buf_str(&staged);
	const char *kernel = strsep(&rest, "\n"), *initrd = strsep(&rest, "\n"), *cmdline = strsep(&rest, "\n");
	const char *forced = bench.forced_kernel;
	SCOPED(freep)
	char *forward = xasprintf("{\"command-line\": \"hostfwd_add tcp:127.0.0.1:%u-:22\"}", bench.ssh_port);

	machine_load(bench.machine, forced ? forced : kernel, initrd, cmdline);
	require(machine_start(bench.machine, &err) &&
			machine_qmp(bench.machine, "human-monitor-command", forward, NULL, &err),
		err.text);
}

static void show_reading(const char *state)
{
	struct error err;

	require(file_write(bench.reading, state, strlen(state), 0600, &err), err.text);
}

/* The command that made the request waits for the file to go. */
static void serve_relay(enum workbench_fault fault)
{
	SCOPED(buf_free) struct buf request = { 0 };
	struct error err;

	if (!file_read(bench.request, MAX_FILE_BYTES, &request, &err))
		return;
	bool on = strcmp(buf_str(&request), "on\n") == 0;

	if (on && fault != WORKBENCH_BOARD_DEAD && !machine_pid(bench.machine))
		start_board();
	if (!on && fault != WORKBENCH_RELAY_WELDED)
		machine_stop(bench.machine);
	show_reading(buf_str(&request));
	unlink(bench.request);
}

/* As on a wire, what the other end has no room for is lost. */
static void pass_on(int from, int to)
{
	char data[4096];
	ssize_t got = read(from, data, sizeof(data));

	if (got > 0 && to >= 0 && write(to, data, got) != got)
		fprintf(stderr, "the workbench dropped console bytes\n");
}

static void pull_network_cable(void)
{
	struct error err;

	require(machine_qmp(bench.machine, "set_link", "{\"name\": \"net\", \"up\": false}", NULL, &err), err.text);
}

static void *run_bench(void *unused)
{
	while (!bench.closing) {
		enum workbench_fault fault = bench.fault, cut = WORKBENCH_POWER_CUT;
		enum workbench_fault unplugged = WORKBENCH_DEAF_AND_UNPLUGGED;

		if (atomic_compare_exchange_strong(&bench.fault, &cut, WORKBENCH_SOUND)) {
			show_reading("off");
			machine_stop(bench.machine);
		}
		if (atomic_compare_exchange_strong(&bench.fault, &unplugged, WORKBENCH_DEAF))
			pull_network_cable();
		if (fault == WORKBENCH_BOARD_DEAD)
			machine_stop(bench.machine);
		if (fault == WORKBENCH_ADAPTER_OUT)
			unplug(&bench.adapters[0]);
		else
			plug(&bench.adapters[0]);
		serve_relay(bench.fault);

		int board = machine_serial_fd(bench.machine);
		int host = bench.adapters[fault == WORKBENCH_CABLES_CROSSED].master;
		struct pollfd polls[] = { { board, .events = POLLIN }, { host, .events = POLLIN } };

		poll(polls, ARRAY_LEN(polls), TICK_MS);
		pass_on(board, host);
		pass_on(host, fault >= WORKBENCH_DEAF ? -1 : board);
	}
	return NULL;
}

/* A socket that is bound and does not listen keeps the port from others, and shares it with QEMU. */
static void hold_ssh_port(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t len = sizeof(address);
	int on = 1;

	bench.port_holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(bench.port_holder, (struct sockaddr *)&address, len), 0);
	assert_int_equal(setsockopt(bench.port_holder, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)), 0);
	assert_int_equal(getsockname(bench.port_holder, (struct sockaddr *)&address, &len), 0);
	bench.ssh_port = ntohs(address.sin_port);
}

void workbench_open(void)
{
	struct error err;

	bench.request = test_path("relay-request");
	bench.reading = test_write("relay-reading", "off");
	bench.staged = test_path("staged");
	bench.adapters[0] = (struct adapter){ test_path("adapter0"), -1, -1 };
	bench.adapters[1] = (struct adapter){ test_path("adapter1"), -1, -1 };
	plug(&bench.adapters[0]);
	plug(&bench.adapters[1]);
	hold_ssh_port();
	bench.qemu = guest_board_section("workbench", ARCH_ARM64, NULL);
	assert_ok(bench.machine = machine_new(bench.qemu, true, -1, &err), &err);
	assert_int_equal(pthread_create(&bench.thread, NULL, run_bench, NULL), 0);
}

void workbench_close(void)
{
	bench.closing = true;
	pthread_join(bench.thread, NULL);
	machine_free(bench.machine);
	conf_section_free(bench.qemu);
	unplug(&bench.adapters[0]);
	unplug(&bench.adapters[1]);
	closep(&bench.port_holder);
}

PRINTF_LIKE(3, 4) static void set(struct conf_section *board, const char *key, const char *format, ...)
{
	SCOPED(buf_free) struct buf value = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&value, format, args);
	va_end(args);
	conf_set(board, key, buf_str(&value), 1);
}

struct conf_section *workbench_section(bool neighbour, bool deploys, const char *const *keys)
{
	static const char request[] = "sh -c 'echo $1 >$0.new; mv $0.new $0; while [ -e $0 ]; do sleep 0.05; done'";
	struct conf_section *board = conf_section_new("board", neighbour ? "neighbour" : "victim", "test", 1);
	struct conf_problems *problems = conf_problems_new();

	set(board, "power", "command");
	set(board, "power.on", "%s %s on", request, bench.request);
	set(board, "power.off", "%s %s off", request, bench.request);
	set(board, "power.status", "cat %s", bench.reading);
	set(board, "power.off-time", "0s");
	set(board, "console", "pty");
	set(board, "console.port", "%s", bench.adapters[neighbour].link);
	set(board, "ssh.host", "127.0.0.1");
	set(board, "ssh.port", "%u", bench.ssh_port);
	set(board, "deploy", deploys ? "command" : "none");
	if (deploys) {
		set(board, "deploy.command", "sh -c 'printf \"%%s\\n\" \"$@\" >$0' %s {kernel} {initrd} {cmdline}",
		    bench.staged);
		set(board, "deploy.cmdline", "%s", qemu_console_option(ARCH_ARM64));
	}
	for (; keys && keys[0]; keys += 2)
		set(board, keys[0], "%s", keys[1]);
	agent_declare(board, problems);
	assert_string_equal(section_problems(board, problems), "");
	return board;
}

void workbench_set_fault(enum workbench_fault fault)
{
	bench.fault = fault;
}

void workbench_force_kernel(const char *path)
{
	bench.forced_kernel = path;
}
