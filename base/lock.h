/* LOCKED(&mutex) holds the mutex until the end of the enclosing block. */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include "base/util.h"

#include <pthread.h>

static inline pthread_mutex_t *lock_acquire(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void lock_release(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define LOCKED(mutex) SCOPED(lock_release) __attribute__((unused)) pthread_mutex_t *const held_ = lock_acquire(mutex)

#endif
