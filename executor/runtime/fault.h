/* Makes one allocation or copy of a call fail, through the kernel's fault injection. */
#ifndef EXECUTOR_RUNTIME_FAULT_H
#define EXECUTOR_RUNTIME_FAULT_H

#include <stdbool.h>

/* As root, with debugfs mounted: lets every kind of allocation fail. False if the kernel cannot inject faults. */
bool fault_prepare(void);
/* The calling thread's nth chance to fail from now on, counted from 1, does. Returns what fault_disarm() takes. */
int fault_arm(unsigned nth);
/* Right after the call, on the same thread. Returns whether the fault was injected. */
bool fault_disarm(int fd);

#endif
