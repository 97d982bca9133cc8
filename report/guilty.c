#include "report/guilty.h"

#include <string.h>

#define MAX_CANDIDATES (RULE_MAX_SITES + STACK_MAX_FRAMES)

static const struct span none = { "", 0 };

static bool is_helper(struct matcher *matcher, const struct rule *rule, struct span function)
{
	return matcher_find(matcher, frames_helper, function, NULL) ||
	       (rule->skip && matcher_find(matcher, rule->skip, function, NULL));
}

static struct span alias_of(struct matcher *matcher, struct span function)
{
	for (const struct frame_alias *alias = frames_aliases; alias->pattern; alias++)
		if (matcher_find(matcher, alias->pattern, function, NULL))
			return (struct span){ alias->name, strlen(alias->name) };
	return none;
}

static struct span pick(struct matcher *matcher, const struct rule *rule, const struct span *candidates, size_t count)
{
	struct span first = none, callee = none;

	for (size_t i = 0; i < count; i++) {
		struct span alias = strcmp(rule->kind, "HANG") == 0 ? alias_of(matcher, candidates[i]) : none;

		if (alias.len)
			return alias;
		if (is_helper(matcher, rule, candidates[i]))
			continue;
		if (rule->pick == PICK_FIRST)
			return candidates[i];
		if (matcher_find(matcher, frames_dispatcher, candidates[i], NULL))
			return callee.len ? callee : candidates[i];
		callee = candidates[i];
		if (!first.len)
			first = callee;
	}
	return rule->pick == PICK_DISPATCHED_OR_FIRST ? first : none;
}

static size_t find_candidates(struct matcher *matcher, const struct rule *rule, struct span report,
			      const struct stack *stack, struct span *candidates)
{
	/* Past the stack's start, a site would belong to another dump. */
	struct span head = { report.at, rule->stack ? report.len : (size_t)(stack->text.at - report.at) };
	struct match match;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(rule->sites) && rule->sites[i]; i++)
		if (matcher_find(matcher, rule->sites[i], head, &match))
			candidates[count++] = match.group[1];
	for (size_t i = 0; i < stack->count; i++)
		candidates[count++] = stack->functions[i];
	return count;
}

static struct span shown_name(struct matcher *matcher, struct span function)
{
	struct match match;

	return matcher_find(matcher, frames_shown_name, function, &match) ? match.group[1] : none;
}

struct span guilty_function(struct matcher *matcher, const struct rule *rule, struct span report,
			    const struct stack *stack)
{
	struct span candidates[MAX_CANDIDATES];
	size_t count = find_candidates(matcher, rule, report, stack, candidates);

	return shown_name(matcher, pick(matcher, rule, candidates, count));
}

void guilty_frames(struct matcher *matcher, const struct rule *rule, struct span report, const struct stack *stack,
		   struct strings *frames)
{
	struct span candidates[MAX_CANDIDATES];
	size_t count = find_candidates(matcher, rule, report, stack, candidates);

	for (size_t i = 0; i < count && frames->count < CRASH_MAX_FRAMES; i++) {
		if (is_helper(matcher, rule, candidates[i]) || matcher_find(matcher, frames_entry, candidates[i], NULL))
			continue;
		struct span shown = shown_name(matcher, candidates[i]);
		char *name = xstrndup(shown.at, shown.len);

		if (strings_contain(frames, name))
			free(name);
		else
			PUSH(frames->at, frames->count, name);
	}
}

/* Drops what precedes the top of the source tree, which is where the kernel was built. */
static struct span path_in_tree(struct matcher *matcher, struct span path)
{
	static const char build_folder[] =
		"\\A(?:(?:\\.\\.?/)+|/(?:[^/]+/)*?(?=(?:arch|block|crypto|drivers|fs|include|init|io_uring|ipc|kernel|mm|net|"
		"rust|security|sound|virt)/|lib/[^/]+$))";
	struct match match;

	return matcher_find(matcher, build_folder, path, &match) ? span_after(path, match.group[0]) : path;
}

static size_t folder_len(struct span path)
{
	const char *slash = memrchr(path.at, '/', path.len);

	return slash ? (size_t)(slash - path.at) + 1 : 0;
}

/* Whether file lies in a folder below that of other. */
static bool lies_below(struct span file, struct span other)
{
	size_t len = folder_len(other);

	return len && folder_len(file) > len && memcmp(file.at, other.at, len) == 0;
}

char *guilty_file(struct matcher *matcher, const struct rule *rule, struct span report, const struct stack *stack)
{
	static const char source_line[] = "(?<![^\\s(])" SOURCE_LINE;
	/* These name the last code that touched a lock or an interrupt flag, which is seldom the bug. */
	static const char history[] = "irqs last |^ *#\\d+: ";
	static const char bare_module_frame[] = "^(?: *|RIP: \\w+:|pc : )[\\w.]+" OFFSET " \\[\\w[\\w ]*\\]$";
	const char *start = rule->pick == PICK_DISPATCHED && rule->stack ? stack->text.at : report.at;
	struct span rest = { start, (size_t)(stack->text.at + stack->text.len - start) };
	struct span line, first = none, guilty = none;
	struct match match;

	while (span_take_line(&rest, &line)) {
		/* The files further out only called the module, whose own are unknown. */
		if (!guilty.len && matcher_find(matcher, bare_module_frame, line, NULL))
			return NULL;
		if (!span_contains(line, ".") || !matcher_find(matcher, source_line, line, &match) ||
		    matcher_find(matcher, history, line, NULL))
			continue;
		struct span file = path_in_tree(matcher, match.group[1]);

		/* A helper named by the header alone says nothing: its callers' files are not in the log. */
		if (!first.len && line.at != report.at)
			first = file;
		if (matcher_find(matcher, frames_helper_file, file, NULL))
			continue;
		/* A subsystem's core is better tested than the driver or file system that called it. */
		if (!guilty.len || lies_below(file, guilty))
			guilty = file;
	}
	if (!guilty.len)
		guilty = first;
	return guilty.len ? xstrndup(guilty.at, guilty.len) : NULL;
}
