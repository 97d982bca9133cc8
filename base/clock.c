#include "base/clock.h"

#include <errno.h>
#include <limits.h>
#include <time.h>

static struct timespec from_ms(uint64_t ms)
{
	return (struct timespec){ .tv_sec = (time_t)(ms / 1000), .tv_nsec = (long)(ms % 1000) * 1000000 };
}

uint64_t clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

uint64_t clock_ms(void)
{
	return clock_us() / 1000;
}

int64_t clock_date(void)
{
	return time(NULL);
}

void clock_sleep_ms(uint64_t ms)
{
	struct timespec left = from_ms(ms);

	while (nanosleep(&left, &left) != 0 && errno == EINTR)
		;
}

int clock_left_ms(uint64_t deadline_ms)
{
	uint64_t now = clock_ms();

	return deadline_ms <= now ? 0 : (int)MIN(deadline_ms - now, INT_MAX);
}

void clock_cond_init(pthread_cond_t *cond)
{
	pthread_condattr_t attr;

	pthread_condattr_init(&attr);
	pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
	pthread_cond_init(cond, &attr);
	pthread_condattr_destroy(&attr);
}

bool clock_cond_wait(pthread_cond_t *cond, pthread_mutex_t *lock, uint64_t deadline_ms)
{
	struct timespec deadline = from_ms(deadline_ms);

	return pthread_cond_timedwait(cond, lock, &deadline) != ETIMEDOUT;
}
