/* Making processes and taking hold of them. */
#include "executor/runtime/pseudo.h"
#include "executor/runtime/raw.h"

#include <errno.h>

long syz_clone(const long *args)
{
	long flags = args[0], parent_tid = args[3], child_tid = args[4], tls = args[5];
	long stack_top = (long)(((unsigned long)args[1] + (unsigned long)args[2]) & ~15UL);

#if defined(__x86_64__)
	return raw_spawn(SYS_clone, flags, stack_top, parent_tid, child_tid, tls, 0);
#else
	return raw_spawn(SYS_clone, flags, stack_top, parent_tid, tls, child_tid, 0);
#endif
}

long syz_clone3(const long *args)
{
	return raw_spawn(SYS_clone3, args[0], args[1], 0, 0, 0, 0);
}

long syz_pidfd_open(const long *args)
{
	/* The first process keeps the sandbox, and pidfd_getfd() would hand out its descriptors. */
	return (int)args[0] == 1 ? -EPERM : raw(SYS_pidfd_open, args[0], args[1]);
}
