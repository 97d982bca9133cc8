/*
 * Pseudo-calls: steps that descriptions cannot spell as one system call. Each returns a result or
 * minus an error number. Pointers come from the program, so the caller must survive a fault.
 */
#ifndef EXECUTOR_RUNTIME_PSEUDO_H
#define EXECUTOR_RUNTIME_PSEUDO_H

/*
 * (path, id, flags) opens path with each '#' replaced by a decimal digit of id, lowest first.
 * (0xc or 0xb, major, minor) opens that character or block device for reading and writing.
 */
long syz_open_dev(const long *args);
/* (pid, file) opens a file in a task's /proc folder, writable if it can. 0 is the process, -1 the thread. */
long syz_open_procfs(const long *args);
/* (master, flags) opens the other end of a pseudo-terminal. */
long syz_open_pts(const long *args);

#endif
