/* Where a traced process was when it got a signal. */
#ifndef EXECUTOR_HARNESS_FAULT_H
#define EXECUTOR_HARNESS_FAULT_H

#include "base/util.h"

#include <sys/types.h>

/* Whether the signal is one of a crash. */
bool fault_is_fatal(int signal);
/*
 * For a process that has stopped with such a signal: gives the address that it names, and the offset in the program's
 * file of the faulting instruction or, in a library, of the nearest caller on the stack. Each is 0 if unknown.
 */
void fault_locate(pid_t pid, const char *program, uint64_t *address, uint64_t *offset);

#endif
