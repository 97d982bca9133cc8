/* System calls that leave errno alone: the threads that run a program share one copy of it. */
#ifndef EXECUTOR_RUNTIME_RAW_H
#define EXECUTOR_RUNTIME_RAW_H

#include <stdbool.h>
#include <sys/syscall.h>

/* Takes up to six arguments, and returns the result or minus the error number. */
#define raw(...) raw_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define raw_padded(number, a, b, c, d, e, f, ...) \
	raw_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool raw_failed(long result)
{
	return (unsigned long)result >= (unsigned long)-4095;
}

/*
 * raw_spawn() is for fork and clone. The new task exits before it touches a stack, since it may
 * have been given its parent's or none.
 */
#if defined(__x86_64__)

#define RAW_CALL(afterwards) \
	register long r10 __asm__("r10") = d; \
	register long r8 __asm__("r8") = e; \
	register long r9 __asm__("r9") = f; \
	__asm__ volatile(RAW_TRAP afterwards \
			 : "+a"(number) \
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9), [exit] "i"(SYS_exit) \
			 : "rcx", "r11", "memory", "cc"); \
	return number
#define RAW_TRAP "syscall\n"
#define RAW_CHILD_EXITS "test %%rax, %%rax\n jnz 1f\n mov %[exit], %%eax\n xor %%edi, %%edi\n syscall\n 1:"

#elif defined(__aarch64__)

#define RAW_CALL(afterwards) \
	register long x8 __asm__("x8") = number; \
	register long x0 __asm__("x0") = a; \
	register long x1 __asm__("x1") = b; \
	register long x2 __asm__("x2") = c; \
	register long x3 __asm__("x3") = d; \
	register long x4 __asm__("x4") = e; \
	register long x5 __asm__("x5") = f; \
	__asm__ volatile(RAW_TRAP afterwards \
			 : "+r"(x0) \
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), [exit] "i"(SYS_exit) \
			 : "memory", "cc"); \
	return x0
#define RAW_TRAP "svc 0\n"
#define RAW_CHILD_EXITS "cbnz x0, 1f\n mov x8, %[exit]\n svc 0\n 1:"

#else
#error "the executor runs on x86_64 and arm64"
#endif

static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	RAW_CALL("");
}

static inline long raw_spawn(long number, long a, long b, long c, long d, long e, long f)
{
	RAW_CALL(RAW_CHILD_EXITS);
}

#endif
