#include "executor/boot.h"

#include "executor/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/reboot.h>
#include <unistd.h>

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
/* For the exit status to reach the host. */
#define KEXEC_DELAY_US 300000

const char *boot_id(void)
{
	static char id[BOOT_ID_LEN + 1];

	if (!id[0])
		os_read_text(BOOT_ID_PATH, id, sizeof(id));
	return id;
}

const char *boot_check(const char *board_boot_id, const char *host_boot_id)
{
	static char problem[160];
	const char *own = boot_id();

	if (!own[0])
		snprintf(problem, sizeof(problem), "cannot read %s: %s", BOOT_ID_PATH, strerror(errno));
	else if (strlen(host_boot_id) < BOOT_ID_LEN)
		return "refusing to run programs: the lab host did not give its own boot_id";
	else if (!strncmp(own, host_boot_id, BOOT_ID_LEN))
		return "refusing to run programs: this machine is the lab host";
	else if (strncmp(own, board_boot_id, BOOT_ID_LEN) != 0)
		snprintf(problem, sizeof(problem),
			 "refusing to run programs: this is boot %s, not the one that was proved", own);
	else
		return geteuid() ? "the executor needs root to build its sandbox" : NULL;
	return problem;
}

static const char *load_kernel(const char *kernel, const char *initrd, const char *cmdline)
{
	int kernel_fd = open(kernel, O_RDONLY | O_CLOEXEC), initrd_fd = open(initrd, O_RDONLY | O_CLOEXEC);
	long result = raw(SYS_kexec_file_load, kernel_fd, initrd_fd, strlen(cmdline) + 1, cmdline, 0);

	raw(SYS_close, kernel_fd);
	raw(SYS_close, initrd_fd);
	if (result == -ENOSYS)
		return "the kernel has no CONFIG_KEXEC_FILE";
	return result ? strerror((int)-result) : NULL;
}

int boot_kexec(char **words)
{
	const char *problem = boot_check(words[0], words[1]);

	if (!problem)
		problem = load_kernel(words[2], words[3], words[4]);
	pid_t child = problem ? -1 : fork();

	if (child < 0) {
		fprintf(stderr, "%s\n", problem ? problem : strerror(errno));
		return EXIT_FAILURE;
	}
	if (child == 0) {
		setsid();
		os_close_fds(STDIN_FILENO, STDERR_FILENO);
		usleep(KEXEC_DELAY_US);
		reboot(RB_KEXEC);
	}
	return EXIT_SUCCESS;
}
