#include "executor/os.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

uint64_t os_now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void os_wait(const _Atomic uint32_t *word, uint32_t value, unsigned timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000000L };

	raw(SYS_futex, word, FUTEX_WAIT, value, timeout_ms ? &timeout : NULL);
}

void os_wake(const _Atomic uint32_t *word)
{
	raw(SYS_futex, word, FUTEX_WAKE, 1);
}

void *os_map_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

void os_close_fds(unsigned first, unsigned last)
{
	/* close_range() came with Linux 5.9. */
	if (raw(SYS_close_range, first, last) != -ENOSYS)
		return;
	for (unsigned fd = first; fd <= last; fd++)
		raw(SYS_close, fd);
}

bool os_move_fd(int from, int to)
{
	if (from < 0 || from == to)
		return from == to;

	long result = raw(SYS_dup3, from, to);
	raw(SYS_close, from);
	return result == to;
}

bool os_read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	ssize_t len = read(fd, text, size - 1);
	close(fd);
	text[MAX(len, 0)] = '\0';
	return len >= 0;
}
