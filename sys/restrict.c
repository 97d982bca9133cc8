/* Which calls can get the resources that they need, and why the others cannot. */
#include "sys/sys.h"

/* The first input that is not made, or NULL. */
static const struct resource *missing_input(const struct syscall *call, const bool *made)
{
	for (size_t i = 0; i < call->ninputs; i++)
		if (!made[call->inputs[i]->id])
			return call->inputs[i];
	return NULL;
}

static bool can_make(const struct resource *resource, const bool *enabled, const bool *made)
{
	for (size_t i = 0; i < resource->nmakers; i++)
		if (enabled[resource->makers[i]->id] && !missing_input(resource->makers[i], made))
			return true;
	return false;
}

/* Starts from nothing, so that calls which only feed each other, as dup does itself, make nothing. */
static bool *find_made(const struct sys *sys, const bool *enabled)
{
	bool *made = xcalloc(sys->nresources + 1, sizeof(*made));

	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = 0; i < sys->nresources; i++)
			if (!made[i] && can_make(&sys->resources[i], enabled, made))
				grew = made[i] = true;
	}
	return made;
}

void sys_restrict(const struct sys *sys, bool *enabled)
{
	for (size_t i = 0; i < sys->ncalls; i++)
		enabled[i] = enabled[i] && !sys->calls[i].unrunnable;
	SCOPED(freep) bool *made = find_made(sys, enabled);

	for (size_t i = 0; i < sys->ncalls; i++)
		enabled[i] = enabled[i] && !missing_input(&sys->calls[i], made);
}

/* What a resource that is not made waits for in the end: a call that is off, or a resource that nothing makes. */
struct cause {
	const struct syscall *call;
	const struct resource *orphan;
};

static struct cause cause_among_makers(const struct resource *resource, const bool *enabled, const bool *made,
				       const struct cause *causes)
{
	if (!resource->nmakers)
		return (struct cause){ .orphan = resource };
	for (size_t i = 0; i < resource->nmakers; i++)
		if (!enabled[resource->makers[i]->id] && !missing_input(resource->makers[i], made))
			return (struct cause){ .call = resource->makers[i] };
	for (size_t i = 0; i < resource->nmakers; i++) {
		const struct resource *input = missing_input(resource->makers[i], made);

		if (causes[input->id].call || causes[input->id].orphan)
			return causes[input->id];
	}
	return (struct cause){ 0 };
}

/* Resources whose makers only feed each other are left without a cause. */
static struct cause *find_causes(const struct sys *sys, const bool *enabled, const bool *made)
{
	struct cause *causes = xcalloc(sys->nresources + 1, sizeof(*causes));

	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = 0; i < sys->nresources; i++) {
			if (made[i] || causes[i].call || causes[i].orphan)
				continue;
			causes[i] = cause_among_makers(&sys->resources[i], enabled, made, causes);
			grew |= causes[i].call || causes[i].orphan;
		}
	}
	return causes;
}

static const char *explain(const struct resource *input, struct cause cause, const char **why_off, struct arena *arena)
{
	const char *start = "no runnable call makes the resource";

	if (cause.call)
		return arena_printf(arena, "%s %s, since %s is off: %s", start, input->name, cause.call->name,
				    why_off[cause.call->id]);
	if (cause.orphan && cause.orphan != input)
		return arena_printf(arena, "%s %s, since no call makes %s", start, input->name, cause.orphan->name);
	return arena_printf(arena, "%s %s", start, input->name);
}

void sys_restrict_why(const struct sys *sys, const char **why_off, struct arena *arena)
{
	SCOPED(freep) bool *enabled = xcalloc(sys->ncalls + 1, sizeof(*enabled));
	SCOPED(freep) const char **reasons = xcalloc(sys->nresources + 1, sizeof(*reasons));

	for (size_t i = 0; i < sys->ncalls; i++) {
		if (!why_off[i])
			why_off[i] = sys->calls[i].unrunnable;
		enabled[i] = !why_off[i];
	}
	SCOPED(freep) bool *made = find_made(sys, enabled);
	SCOPED(freep) struct cause *causes = find_causes(sys, enabled, made);

	for (size_t i = 0; i < sys->ncalls; i++) {
		const struct resource *input = enabled[i] ? missing_input(&sys->calls[i], made) : NULL;

		if (input && !reasons[input->id])
			reasons[input->id] = explain(input, causes[input->id], why_off, arena);
		if (input)
			why_off[i] = reasons[input->id];
	}
}
