/* Questions about compiled descriptions. */
#include "sys/sys.h"

#include <string.h>

struct call_key {
	const char *name;
	size_t len;
};

static int compare_to_call(const void *wanted, const void *element)
{
	const struct call_key *key = wanted;
	const char *name = ((const struct syscall *)element)->name;
	size_t len = strlen(name);
	int order = memcmp(key->name, name, MIN(key->len, len));

	return order ? order : (key->len > len) - (key->len < len);
}

const struct syscall *sys_find_call(const struct sys *sys, const char *name, size_t name_len)
{
	struct call_key key = { name, name_len };

	return bsearch(&key, sys->calls, sys->ncalls, sizeof(*sys->calls), compare_to_call);
}

bool resource_is_a(const struct resource *kind, const struct resource *ancestor)
{
	while (kind && kind != ancestor)
		kind = kind->parent;
	return kind != NULL;
}

static bool has_inputs(const struct syscall *call, const bool *made)
{
	for (size_t i = 0; i < call->ninputs; i++)
		if (!made[call->inputs[i]->id])
			return false;
	return true;
}

static bool can_make(const struct resource *resource, const bool *enabled, const bool *made)
{
	for (size_t i = 0; i < resource->nmakers; i++)
		if (enabled[resource->makers[i]->id] && has_inputs(resource->makers[i], made))
			return true;
	return false;
}

/* Starts from nothing, so that calls which only feed each other, as dup does itself, are cleared too. */
void sys_restrict(const struct sys *sys, bool *enabled)
{
	SCOPED(freep) bool *made = xcalloc(sys->nresources + 1, sizeof(*made));

	for (size_t i = 0; i < sys->ncalls; i++)
		enabled[i] = enabled[i] && !sys->calls[i].unrunnable;
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = 0; i < sys->nresources; i++)
			if (!made[i] && can_make(&sys->resources[i], enabled, made))
				grew = made[i] = true;
	}
	for (size_t i = 0; i < sys->ncalls; i++)
		enabled[i] = enabled[i] && has_inputs(&sys->calls[i], made);
}
