/* Signals in a process that runs programs: none that can be caught ends it, and a fault ends only a step. */
#ifndef EXECUTOR_SIGNALS_H
#define EXECUTOR_SIGNALS_H

#include "base/util.h"

#include <setjmp.h>
#include <signal.h>

/* Ends a call that sleeps. libc keeps this number for itself, so no ordinary software depends on it. */
#define SIGNAL_INTERRUPT 32
#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))
/* Programs cannot block these, and get a disposable process to handle them. */
#define SIGNALS_RESERVED (SIGNAL_BIT(SIGNAL_INTERRUPT) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS))

static inline bool signals_is_reserved(int signal)
{
	return signal >= 1 && signal <= 64 && SIGNALS_RESERVED & SIGNAL_BIT(signal);
}

/* After a fault the thread jumps to what find_recovery() returns. If that is NULL, the process exits. */
void signals_install(sigjmp_buf *(*find_recovery)(void));
/* Puts back the handlers of these signals, and of any that were silenced for coming too often. */
void signals_restore_handlers(uint64_t signals);
/* Drops the calling thread's pending signals, its mask and its signal stack. */
void signals_restore_thread(void);
/* Takes the reserved signals out of any mask among a call's arguments. It may fault. */
void signals_guard_call(uint64_t number, const long *args);

#endif
