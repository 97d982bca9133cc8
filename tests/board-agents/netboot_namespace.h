/* A private network namespace for tests that run dnsmasq. It has the bridge lab0, at 192.0.2.1/24, with the port tap0.
 */
#ifndef TESTS_BOARD_AGENTS_NETBOOT_NAMESPACE_H
#define TESTS_BOARD_AGENTS_NETBOOT_NAMESPACE_H

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#define PATIENCE_MS 60000

static inline void shell(const char *script)
{
	SCOPED(freep) char *whole = xasprintf("PATH=$PATH:/usr/sbin:/sbin; set -e; %s", script);
	struct outcome outcome = test_run(NULL, (const char *const[]){ "sh", "-c", whole, NULL });

	if (outcome.status != 0)
		test_fail("%s: %s", script, outcome.err);
}

static inline void write_proc(const char *path, const char *text)
{
	SCOPED(closep) int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || !file_write_all(fd, text, strlen(text)))
		test_fail("cannot write %s", path);
}

static inline int enter_namespace(void **state)
{
	SCOPED(freep) char *users = xasprintf("0 %u 1", geteuid());
	SCOPED(freep) char *groups = xasprintf("0 %u 1", getegid());

	if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
		test_fail("cannot make a private network namespace: %m");
	write_proc("/proc/self/setgroups", "deny");
	write_proc("/proc/self/uid_map", users);
	write_proc("/proc/self/gid_map", groups);
	shell("ip link set lo up; ip link add lab0 type bridge forward_delay 0; ip address add 192.0.2.1/24 dev lab0; "
	      "ip tuntap add tap0 mode tap; ip link set tap0 master lab0 up; ip link set lab0 up");
	return 0;
}

static inline void await_log(const char *log, const char *text)
{
	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; !strstr(test_read(test_path(log)), text);) {
		if (clock_ms() >= deadline_ms)
			test_fail("no \"%s\" in:\n%s", text, test_read(test_path(log)));
		clock_sleep_ms(50);
	}
}

static inline struct process *start_logged(const char *log, const char *const *argv)
{
	SCOPED(closep) int fd = open(test_write(log, ""), O_WRONLY | O_APPEND | O_CLOEXEC);
	struct error err;
	struct process *process = process_start(argv, -1, fd, fd, &err);

	assert_ok(process, &err);
	await_log(log, "DHCP, ");
	return process;
}

/* --no-daemon also keeps it from changing to a user that the namespace does not have. */
#define DNSMASQ "/usr/sbin/dnsmasq", "--no-daemon", "--leasefile-ro", "--log-dhcp", "--no-ping"

/* Runs dnsmasq with what labfuzz prints for a lab.conf, logging to "dnsmasq.log". Without a range it is a proxy. */
static inline struct process *start_dnsmasq(const char *lab, const char *range)
{
	struct outcome printed = run_labfuzz(NULL, "board", "dnsmasq", "-c", test_write("lab.conf", lab), "--interface",
					     "lab0", range ? "--range" : NULL, range);

	if (printed.status != 0)
		test_fail("%s", printed.err);
	SCOPED(freep) char *option = xasprintf("--conf-file=%s", test_write("dnsmasq.conf", printed.out));

	return start_logged("dnsmasq.log", (const char *const[]){ DNSMASQ, option, NULL });
}

#endif
