/*
 * The pseudo-calls, in the order of their numbers. Each is a function of that name in runtime/, and
 * has a rule in pseudo_rules.c. The host includes this through wire.h.
 */
#ifndef EXECUTOR_PSEUDO_CALLS_H
#define EXECUTOR_PSEUDO_CALLS_H

#define WIRE_PSEUDO_CALLS(X) X(syz_open_dev) X(syz_open_procfs) X(syz_open_pts)

#endif
