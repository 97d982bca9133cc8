/*
 * Runs a test program's cmocka group inside a demo guest that plays the lab host, where it may use
 * simulated GPIO chips, serial ports and USB devices. The program starts on the real host, boots the
 * guest with a copy of itself, passes the copy's output through and ends with its exit status:
 *
 *	int main(void)
 *	{
 *		const struct CMUnitTest tests[] = { ... };
 *
 *		if (!lab_host_inside())
 *			return lab_host_run(&(struct lab_host_options){ .qemu_args = "-device qemu-xhci" });
 *		return cmocka_run_group_tests(tests, NULL, NULL);
 *	}
 *
 * The copy runs as root in /tmp, with busybox, /proc, /sys, /dev, debugfs and configfs. There is no udev
 * and no source tree, and only the loopback interface is up. Main thread only, on both sides.
 */
#ifndef TESTS_SUPPORT_LAB_HOST_H
#define TESTS_SUPPORT_LAB_HOST_H

#include "base/arch.h"
#include "tests/support/test.h"

#ifdef __aarch64__
#define LAB_HOST_ARCH ARCH_ARM64
#else
#define LAB_HOST_ARCH ARCH_X86_64
#endif

/* Each may be NULL. */
struct lab_host_options {
	const char *cmdline;   /* added to the kernel's command line */
	const char *qemu_args; /* as in lab.conf */
	/* Paths of programs to put in /usr/bin with their libraries, then NULL. run_labfuzz() finds labfuzz there. */
	const char *const *programs;
	/* Path here, absolute path in the guest, and so on, then NULL. */
	const char *const *files;
	/* Runs on the real host for each lab_host_ask(). The reply is one line of under 4000 bytes. */
	void (*answer)(const char *request, struct buf *reply);
};

bool lab_host_inside(void);

/* On the real host. Returns the status for main(). */
int lab_host_run(const struct lab_host_options *options);

/* The rest is for the guest. A failure fails the test, and results last until the program ends. */

/* Sends one line to the answer function and returns its reply. */
const char *lab_host_ask(const char *format, ...) PRINTF_LIKE(1, 2);
/* Runs a QMP command on this guest's QEMU. arguments is a JSON object on one line, or NULL. Returns JSON. */
const char *lab_host_qmp(const char *command, const char *arguments);
/* The stdout of a shell command that must exit with 0. */
const char *lab_host_shell(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
