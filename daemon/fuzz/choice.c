#include "daemon/fuzz/choice.h"

#include "base/log.h"

#include <fnmatch.h>

static void mark(const struct sys *sys, const char *key, const char *const *patterns, bool *marks)
{
	for (; *patterns; patterns++) {
		bool matched = false;

		for (size_t i = 0; i < sys->ncalls; i++)
			if (fnmatch(*patterns, sys->calls[i].name, 0) == 0)
				marks[i] = matched = true;
		if (!matched)
			log_warn("no %s call matches the %s pattern %s", arch_names[sys->arch], key, *patterns);
	}
}

/* The makers of the very kind where there are any: thousands of calls make some kind of descriptor. */
static bool add_makers(const struct resource *resource, const bool *barred, bool *enabled)
{
	bool added = false;

	for (size_t i = 0; i < resource->nmakers; i++)
		if (enabled[resource->makers[i]->id] && !resource->makers[i]->ninputs)
			return false;
	for (int exact = 1, found = 0; exact >= 0 && !found; exact--) {
		for (size_t i = 0; i < resource->nmakers; i++) {
			const struct syscall *maker = resource->makers[i];
			bool fits = !exact;

			for (size_t j = 0; j < maker->noutputs; j++)
				fits |= maker->outputs[j] == resource;
			if (!fits || barred[maker->id] || maker->unrunnable)
				continue;
			added |= !enabled[maker->id];
			enabled[maker->id] = true;
			found++;
		}
	}
	return added;
}

bool *choice_of_calls(const struct sys *sys, const char *const *enable, const char *const *disable, struct error *err)
{
	SCOPED(freep) bool *barred = xcalloc(sys->ncalls, sizeof(bool));
	bool *enabled = xcalloc(sys->ncalls, sizeof(bool));

	mark(sys, "enable", enable, enabled);
	mark(sys, "disable", disable, barred);
	for (size_t i = 0; i < sys->ncalls; i++)
		enabled[i] = (enabled[i] || !enable[0]) && !barred[i];
	for (bool grown = enable[0]; grown;) {
		grown = false;
		for (size_t i = 0; i < sys->ncalls; i++)
			for (size_t j = 0; enabled[i] && j < sys->calls[i].ninputs; j++)
				grown |= add_makers(sys->calls[i].inputs[j], barred, enabled);
	}
	sys_restrict(sys, enabled);
	for (size_t i = 0; i < sys->ncalls; i++)
		if (enabled[i])
			return enabled;
	free(enabled);
	error_format(err, ERROR_INPUT, "no call is left to fuzz");
	return NULL;
}
