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
	struct span first = none, callee = none, outermost = none;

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
		if (!matcher_find(matcher, frames_entry, callee, NULL))
			outermost = callee;
		if (!first.len)
			first = callee;
	}
	if (rule->pick == PICK_DISPATCHED_OR_FIRST)
		return first;
	/* A whole stack that nothing dispatched began with a fault or an interrupt. */
	return count && matcher_find(matcher, frames_entry, candidates[count - 1], NULL) ? outermost : none;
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

		strings_adopt(frames, xstrndup(shown.at, shown.len));
	}
}

struct span guilty_inlined(struct matcher *matcher, const struct rule *rule, struct span report, struct span function)
{
	static const char inlined_line[] = "([A-Za-z_]\\w*) " SOURCE_LINE " \\[inline\\]";
	struct span innermost = none;
	struct match match;

	if (rule->pick != PICK_FIRST || function.at < report.at || function.at >= report.at + report.len)
		return none;
	/* The lines above the function's own name what was inlined into it, the outermost last. */
	for (const char *end = memrchr(report.at, '\n', function.at - report.at); end;) {
		const char *newline = memrchr(report.at, '\n', end - report.at),
			   *start = newline ? newline + 1 : report.at;

		if (!matcher_find(matcher, inlined_line, (struct span){ start, (size_t)(end - start) }, &match))
			break;
		if (!is_helper(matcher, rule, match.group[1]) &&
		    !matcher_find(matcher, frames_helper_file, match.group[2], NULL))
			innermost = match.group[1];
		end = newline;
	}
	return shown_name(matcher, innermost);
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

/* A stall's report shows other tasks and the interrupt that noticed it before it comes to the code that stalls. */
static const char *search_start(struct matcher *matcher, const struct rule *rule, struct span report,
				const struct stack *stack)
{
	struct match match;

	if (rule->pick != PICK_DISPATCHED || !rule->stack)
		return report.at;
	if (stack->count)
		return stack->text.at;
	return matcher_find(matcher, rules_cpu_backtrace, report, &match) ? match.group[0].at : report.at;
}

char *guilty_file(struct matcher *matcher, const struct rule *rule, struct span report, const struct stack *stack)
{
	static const char source_line[] = "(?<![^\\s(])" SOURCE_LINE;
	/* These name the last code that touched a lock or an interrupt flag, which is seldom the bug, or are the
	 * unwinder's guesses. */
	static const char history[] = "irqs last |^ *#\\d+: |^[^?]{0,24}\\? ";
	static const char bare_module_frame[] = "^(?: *|RIP: \\w+:|pc : )[\\w.]+" OFFSET " \\[\\w[\\w ]*\\]$";
	const char *start = search_start(matcher, rule, report, stack);
	struct span rest = { start, (size_t)(report.at + report.len - start) };
	struct span line, first = none, guilty = none;
	struct match match;

	while (span_take_line(&rest, &line)) {
		/* Later stacks, such as the one that allocated an object, count only if the first has just helpers. */
		if (guilty.len && line.at >= stack->text.at + stack->text.len)
			break;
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
