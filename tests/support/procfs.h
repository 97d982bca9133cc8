/* What /proc says of other processes. A failure fails the test. */
#ifndef TESTS_SUPPORT_PROCFS_H
#define TESTS_SUPPORT_PROCFS_H

#include <stddef.h>
#include <sys/types.h>

/* The number after a key of /proc/PID/status, such as "Threads:". */
double procfs_status(pid_t pid, const char *key);
size_t procfs_descriptors(pid_t pid);
double procfs_cpu_seconds(pid_t pid);
/* A child of that process with the text in its command line, or 0. */
pid_t procfs_find_child(pid_t parent, const char *text);

/* How many live processes have the text in their command line. */
size_t procfs_count_naming(const char *text);
/* Waits until there is none. */
void procfs_await_none_naming(const char *text);

#endif
