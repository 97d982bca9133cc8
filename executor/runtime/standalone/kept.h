/* Descriptors that pseudo-calls use, kept where programs cannot have any. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_KEPT_H
#define EXECUTOR_RUNTIME_STANDALONE_KEPT_H

#include <fcntl.h>
#include <unistd.h>

/* Moves a descriptor out of the programs' way. */
static int keep_descriptor(int fd)
{
	int kept = fd < 0 ? -1 : fcntl(fd, F_DUPFD, 112);

	close(fd);
	return kept;
}

#endif
