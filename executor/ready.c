/* The READY frame: what the host is told of this board and its sandbox. */
#include "executor/supervisor.h"
#include "executor/survey.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
static const struct {
	const char *name, *consequence;
} fences[FENCE_COUNT] = {
	[FENCE_USER] = { "user namespace", "programs run as a plain user, with rights over their network alone" },
	[FENCE_PID] = { "PID namespace", "calls that signal, trace or make processes are disabled" },
	[FENCE_NET] = { "network namespace", "calls that make sockets are disabled" },
	[FENCE_IPC] = { "IPC namespace", "System V IPC and message queues are disabled" },
	[FENCE_UTS] = { "UTS namespace", "calls that name the host are disabled" },
	[FENCE_MEMORY] = { "memory cgroup", "calls that hold memory outside a process's limit are disabled" },
	[FENCE_TASKS] = { "pids cgroup", "calls that make processes are disabled" },
	[FENCE_FILTER] = { "seccomp filter", "only the executor checks what root mounts and attaches" },
};
/* clang-format on */

static void put_missing_fences(struct link *link, const struct sandbox *box)
{
	char text[WIRE_MAX_TEXT_BYTES];

	link_put(link, __builtin_popcount(sandbox_lacking_fences(box)));
	for (unsigned fence = 0; fence < FENCE_COUNT; fence++) {
		bool unlocked = fence == FENCE_USER && box->mode == SANDBOX_ROOT;

		if (!box->lacks[fence])
			continue;
		snprintf(text, sizeof(text), "no %s: %s (%s)", fences[fence].name,
			 unlocked ? "root's mounts cannot be locked, so calls that mount are disabled"
				  : fences[fence].consequence,
			 strerror(box->lacks[fence]));
		link_put_text(link, text);
	}
}

/* Returns false if the call can be used. */
static bool explain(const struct supervisor *self, uint64_t number, char reason[SURVEY_REASON_BYTES])
{
	const struct survey *survey = self->setup.survey;
	unsigned lacking =
		calls_fences(number, self->setup.sandbox.mode) & sandbox_lacking_fences(&self->setup.sandbox);
	size_t pseudo = number - WIRE_PSEUDO_BASE;

	reason[0] = '\0';
	if (lacking)
		snprintf(reason, SURVEY_REASON_BYTES, "the sandbox has no %s", fences[__builtin_ctz(lacking)].name);
	else if (number < WIRE_PSEUDO_BASE && survey->missing[number])
		snprintf(reason, SURVEY_REASON_BYTES, "the kernel was built without it");
	else if (pseudo < PSEUDO_COUNT && pseudo_rules[pseudo].weakest > self->setup.mode)
		snprintf(reason, SURVEY_REASON_BYTES, "it needs sandbox = %s",
			 wire_sandbox_name(pseudo_rules[pseudo].weakest));
	else if (pseudo < PSEUDO_COUNT)
		memcpy(reason, survey->reasons[pseudo], SURVEY_REASON_BYTES);
	return reason[0];
}

static uint64_t nth_call(unsigned n)
{
	return n < CALL_NUMBERS ? n : WIRE_PSEUDO_BASE + n - CALL_NUMBERS;
}

static void put_disabled_calls(struct supervisor *self)
{
	char reason[SURVEY_REASON_BYTES];
	unsigned count = 0;

	for (unsigned n = 0; n < CALL_NUMBERS + PSEUDO_COUNT; n++)
		count += explain(self, nth_call(n), reason);
	link_put(&self->link, count);
	for (unsigned n = 0; n < CALL_NUMBERS + PSEUDO_COUNT; n++) {
		if (explain(self, nth_call(n), reason)) {
			link_put(&self->link, nth_call(n));
			link_put_text(&self->link, reason);
		}
	}
}

static void put_globs(struct link *link, const struct survey *survey)
{
	unsigned count = 0;

	while (survey->globs[count])
		count++;
	link_put(link, count);
	for (const struct survey_matches *matches = survey->matches; matches < survey->matches + count; matches++) {
		const char *path = survey->paths + matches->offset;

		link_put(link, matches->truncated);
		link_put(link, matches->count);
		for (uint32_t i = 0; i < matches->count; i++, path += strlen(path) + 1)
			link_put_text(link, path);
	}
}

void ready_send(struct supervisor *self)
{
	struct link *link = &self->link;

	if (!self->setup.survey->complete)
		link_fatal(link, "the process that probes the sandbox died");
	link_begin(link, WIRE_READY);
	link_put(link, self->setup.cpus);
	link_put(link, self->setup.workers);
	link_put(link, self->setup.mode);
	/* A harness may have comparisons of its own. */
	link_put(link, self->setup.features | (self->setup.harness ? WIRE_HAS_COMPARISONS : 0));
	put_missing_fences(link, &self->setup.sandbox);
	put_disabled_calls(self);
	put_globs(link, self->setup.survey);
	link_end(link);
	link_flush(link);
}
