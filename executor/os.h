/* Small services that every process of the executor uses. None touches errno unless it says so. */
#ifndef EXECUTOR_OS_H
#define EXECUTOR_OS_H

#include "base/util.h"
#include "executor/runtime/raw.h"

#include <stdatomic.h>

uint64_t os_now_us(void);
/* Sleeps while *word is value, for at most timeout_ms unless that is 0. It may return early. */
void os_wait(const _Atomic uint32_t *word, uint32_t value, unsigned timeout_ms);
/* Wakes one waiter, in any process. */
void os_wake(const _Atomic uint32_t *word);
/* Zeroed memory that children share, or NULL with errno set. */
void *os_map_shared(size_t size);
void os_close_fds(unsigned first, unsigned last);
/* Moves a descriptor to a given number. Takes a failed open's result, and returns false for it. */
bool os_move_fd(int from, int to);
/* Reads the start of a file as a string. On failure errno says why. */
bool os_read_text(const char *path, char *text, size_t size);

#endif
