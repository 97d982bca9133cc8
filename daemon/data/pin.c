#include "daemon/data/pin.h"

#include <fcntl.h>

/* The lock is on the folder itself, which needs no right to write. */
static int open_dir(const char *state_dir)
{
	return open(state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int data_pin(const char *state_dir, struct error *err)
{
	int fd = open_dir(state_dir);

	if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK }) == 0)
		return fd;
	error_format_errno(err, ERROR_LAB, "cannot lock the state directory %s", state_dir);
	closep(&fd);
	return -1;
}

bool data_is_pinned(const char *state_dir)
{
	SCOPED(closep) int fd = open_dir(state_dir);
	struct flock lock = { .l_type = F_WRLCK };

	return fd < 0 || fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}
