#include "cli/output.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_write(const char *path, const void *data, size_t len, mode_t mode, struct error *err)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, mode);

	if (fd < 0)
		return error_errno(err, ERROR_INPUT, "cannot write %s", path);
	bool written = file_write_all(fd, data, len);

	return (close(fd) == 0 && written) || error_errno(err, ERROR_LAB, "cannot write %s", path);
}

bool output_replace(const char *path, const void *data, size_t len, mode_t mode, struct error *err)
{
	struct stat info;

	if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))
		return output_write(path, data, len, mode, err);
	return file_write(path, data, len, mode, err);
}
