/* One KCOV trace buffer. It serves one thread at a time, and is free again when that thread exits. */
#ifndef EXECUTOR_KCOV_H
#define EXECUTOR_KCOV_H

#include "base/util.h"

#define KCOV_PATH "/sys/kernel/debug/kcov"
#define KCOV_WORDS (64U << 10)
#define KCOV_BYTES (KCOV_WORDS * sizeof(uint64_t))
/* For a harness. A batch of inputs stops when half is full; each page makes a new harness dearer. */
#define KCOV_BATCH_WORDS (4 * KCOV_WORDS)
/* For one that starts for each input, whose trace begins with that start. */
#define KCOV_PROCESS_WORDS (1U << 20)

struct kcov {
	int fd;
	size_t words;
	uint64_t *area; /* a count, then that many PCs, or comparisons of four words */
};

/* Both set errno on failure. Old kernels let a buffer be mapped only once, so children inherit it. */
bool kcov_open(struct kcov *kcov, size_t words);
bool kcov_enable(const struct kcov *kcov, bool comparisons);
bool kcov_has_comparisons(void);
/* Stops tracing the calling thread, and frees the buffer. */
void kcov_close(struct kcov *kcov);

static inline void kcov_reset(const struct kcov *kcov)
{
	__atomic_store_n(kcov->area, 0, __ATOMIC_RELAXED);
}

static inline size_t kcov_count(const struct kcov *kcov)
{
	uint64_t count = __atomic_load_n(kcov->area, __ATOMIC_RELAXED);

	return MIN(count, kcov->words - 1);
}

#endif
