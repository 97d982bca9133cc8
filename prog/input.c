#include "prog/input.h"

#include "prog/tree.h"

#include <pthread.h>
#include <string.h>

static struct sys *descriptions[ARCH_COUNT];

/* No system call has this number. */
static void compile_all(void)
{
	struct error err;

	for (enum arch arch = 0; arch < ARCH_COUNT; arch++)
		if (!(descriptions[arch] =
			      sys_compile("harness", "harness(data ptr[in, array[int8]], size len[data])\n",
					  "arches = amd64, arm64\n__NR_harness = 65535\n", arch, &err)))
			abort();
}

const struct sys *input_sys(enum arch arch)
{
	static pthread_once_t compiled = PTHREAD_ONCE_INIT;

	pthread_once(&compiled, compile_all);
	return descriptions[arch];
}

bool input_is_call(const struct syscall *call)
{
	return call->number == UINT16_MAX;
}

struct prog *input_prog(enum arch arch, const void *data, size_t len)
{
	struct prog *prog = prog_new(input_sys(arch));
	struct call *call = call_new(prog, prog->sys->calls);

	if (!arg_make_items(prog, call->args, 1, 0) || !arg_resize_buffer(prog, call->args->items, len))
		abort();
	if (len)
		memcpy(call->args->items->data, data, len);
	call_settle(prog, call);
	prog_insert_call(prog, 0, call);
	return prog;
}

struct bytes input_bytes(const struct prog *prog)
{
	const struct arg *pointer = prog->ncalls ? prog->calls[prog->ncalls - 1]->args : NULL;

	if (!pointer || !arg_has_pointee(pointer) || arg_is_squashed(pointer) || !pointer->items->data)
		return (struct bytes){ (const uint8_t *)"", 0 };
	return (struct bytes){ pointer->items->data, pointer->items->len };
}
