/* Time. Deadlines and durations use the monotonic clock; only dates use the wall clock. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include "base/util.h"

#include <pthread.h>

uint64_t clock_ms(void);
uint64_t clock_us(void);
/* Seconds since 1970. */
int64_t clock_date(void);
void clock_sleep_ms(uint64_t ms);
/* The time left until a clock_ms() deadline, as poll() takes it. */
int clock_left_ms(uint64_t deadline_ms);

void clock_cond_init(pthread_cond_t *cond);
/* Waits on a condition made by clock_cond_init(). Returns false once the deadline has passed. */
bool clock_cond_wait(pthread_cond_t *cond, pthread_mutex_t *lock, uint64_t deadline_ms);

#endif
