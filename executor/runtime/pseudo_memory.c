/* Pseudo-calls that never enter the kernel. */
#include "executor/runtime/pseudo.h"

#include <string.h>

long syz_create_resource(const long *args)
{
	return args[0];
}

long syz_memcpy_off(const long *args)
{
	unsigned long to = (unsigned long)args[0] + args[1], from = (unsigned long)args[2] + args[3];

	memmove((void *)to, (const void *)from, (size_t)args[4]);
	return 0;
}
