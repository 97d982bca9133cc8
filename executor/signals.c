#include "executor/signals.h"

#include "executor/os.h"
#include "executor/wire.h"

/* A timer with a tiny period would otherwise keep its thread in the handler until the deadline. */
#define MAX_DELIVERIES 32
#define FAULTS \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP))

/* As the kernel takes it. */
struct action {
	uintptr_t handler, flags, restorer;
	uint64_t mask;
};

/* A handler has no other way to its state. */
static struct {
	struct action action;
	sigjmp_buf *(*find_recovery)(void);
	_Atomic unsigned deliveries;
	_Atomic uint64_t silenced;
} handling;

static void set_action(int signal, const struct action *action)
{
	raw(SYS_rt_sigaction, signal, action, NULL, sizeof(action->mask));
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	if (FAULTS & SIGNAL_BIT(signal) && info->si_code > 0) {
		sigjmp_buf *recovery = handling.find_recovery();

		if (recovery)
			siglongjmp(*recovery, 1);
		raw(SYS_exit_group, 128 + signal);
	}
	if (signal != SIGNAL_INTERRUPT && ++handling.deliveries > MAX_DELIVERIES) {
		handling.silenced |= SIGNAL_BIT(signal);
		set_action(signal, &(struct action){ .handler = (uintptr_t)SIG_IGN });
	}
}

void signals_install(sigjmp_buf *(*find_recovery)(void))
{
	/* libc supplies the code that returns from a handler, but refuses SIGNAL_INTERRUPT. */
	sigaction(SIGUSR1, &(struct sigaction){ .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO }, NULL);
	raw(SYS_rt_sigaction, SIGUSR1, NULL, &handling.action, sizeof(handling.action.mask));
	handling.find_recovery = find_recovery;
	signals_restore_handlers(UINT64_MAX);
	signals_restore_thread();
}

void signals_restore_handlers(uint64_t signals)
{
	handling.deliveries = 0;
	for (signals |= atomic_exchange(&handling.silenced, 0); signals; signals &= signals - 1) {
		int signal = __builtin_ctzll(signals) + 1;
		struct action action = handling.action;

		if (FAULTS & SIGNAL_BIT(signal))
			action.flags |= SA_NODEFER;
		/* By default it is dropped, which spares the worker an interruption for each disposable child. */
		if (signal == SIGCHLD)
			action.handler = (uintptr_t)SIG_DFL;
		set_action(signal, &action);
	}
}

void signals_restore_thread(void)
{
	const uint64_t all = UINT64_MAX, none = 0;
	unsigned left = 256;

	/* A timer may raise them as fast as they are taken. */
	while (left-- && raw(SYS_rt_sigtimedwait, &all, NULL, &(struct timespec){ 0 }, sizeof(all)) > 0)
		;
	raw(SYS_sigaltstack, &(stack_t){ .ss_flags = SS_DISABLE });
	raw(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof(none));
}

static bool is_data(long address, size_t len)
{
	return (uint64_t)address - WIRE_DATA_BASE <= WIRE_DATA_SIZE - len;
}

static void clear_reserved(long mask)
{
	if (is_data(mask, sizeof(uint64_t)))
		*(uint64_t *)mask &= ~SIGNALS_RESERVED;
}

void signals_guard_call(uint64_t number, const long *args)
{
	switch (number) {
	case SYS_rt_sigsuspend:
		clear_reserved(args[0]);
		break;
	case SYS_rt_sigprocmask:
		clear_reserved(args[1]);
		break;
	case SYS_rt_sigaction:
		clear_reserved(args[1] + (long)offsetof(struct action, mask));
		break;
	case SYS_ppoll:
		clear_reserved(args[3]);
		break;
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
	case SYS_io_uring_enter:
		clear_reserved(args[4]);
		break;
	case SYS_pselect6:
	case SYS_io_pgetevents:
		if (is_data(args[5], sizeof(long)))
			clear_reserved(*(const long *)args[5]);
		break;
	default:
		break;
	}
}
