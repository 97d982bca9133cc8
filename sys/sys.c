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
