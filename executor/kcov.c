#include "executor/kcov.h"

#include <fcntl.h>
#include <linux/kcov.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

bool kcov_open(struct kcov *kcov, size_t words)
{
	kcov->words = words;
	kcov->fd = open(KCOV_PATH, O_RDWR | O_CLOEXEC);
	if (kcov->fd < 0 || ioctl(kcov->fd, KCOV_INIT_TRACE, (unsigned long)words))
		return false;
	kcov->area = mmap(NULL, words * sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, kcov->fd, 0);
	return kcov->area != MAP_FAILED;
}

bool kcov_enable(const struct kcov *kcov, bool comparisons)
{
	return ioctl(kcov->fd, KCOV_ENABLE, (unsigned long)(comparisons ? KCOV_TRACE_CMP : KCOV_TRACE_PC)) == 0;
}

bool kcov_has_comparisons(void)
{
	struct kcov kcov;

	if (!kcov_open(&kcov, KCOV_WORDS))
		return false;
	bool enabled = kcov_enable(&kcov, true);
	kcov_close(&kcov);
	return enabled;
}

void kcov_close(struct kcov *kcov)
{
	ioctl(kcov->fd, KCOV_DISABLE, 0UL);
	munmap(kcov->area, kcov->words * sizeof(uint64_t));
	close(kcov->fd);
}
