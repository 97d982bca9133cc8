#include "report/crash.h"

#include "base/text.h"
#include "report/guilty.h"

#include <string.h>

/* Of the kernel's free text, such as the reason for a panic. */
#define MAX_QUOTED_BYTES 120
/* A stack with this many frames has got past the code that prints it. */
#define MIN_TELLING_FRAMES 8
#define BUILD_ID_DIGITS 40

/* What fills the gaps in a rule's title. */
struct title_parts {
	struct match header, body;
	struct span function;
};

static char *printable_copy(struct span text, bool keep_lines)
{
	struct buf copy = { 0 };
	size_t plain = 0;

	/* Nearly always all of it. */
	while (plain < text.len &&
	       ((text.at[plain] >= ' ' && text.at[plain] <= '~') || (keep_lines && text.at[plain] == '\n')))
		plain++;
	buf_add(&copy, text.at, plain);
	if (plain < text.len)
		text_add_printable(&copy, text.at + plain, text.len - plain, keep_lines);
	return buf_take(&copy);
}

/* Titles group crashes, so whatever differs from one crash to the next stays out. */
static void add_blanked(struct matcher *matcher, struct buf *title, struct span text)
{
	static const char varying[] =
		"(\\b0x[0-9a-f]+\\b|\\b[0-9a-f]{8,}\\b)|((?<![\\w.])\\d+\\b|(?<=[a-z])\\d{6,}\\b)|" OFFSET
		"|\\.(?:isra|constprop|part|cold|llvm)\\b[.\\d]*(?<!\\.)";
	struct match match;

	while (matcher_find(matcher, varying, text, &match)) {
		buf_add(title, text.at, match.group[0].at - text.at);
		buf_puts(title, match.group[1].len ? "ADDR" : match.group[2].len ? "NUM" : "");
		text = span_after(text, match.group[0]);
	}
	buf_add(title, text.at, text.len);
}

static void add_quoted(struct matcher *matcher, struct buf *title, struct span text)
{
	size_t limit = title->len + MAX_QUOTED_BYTES;

	add_blanked(matcher, title, text);
	title->len = MIN(title->len, limit);
}

static char *format_title(struct matcher *matcher, const char *format, const struct title_parts *parts)
{
	SCOPED(buf_free) struct buf title = { 0 };

	for (const char *at = format; *at; at++) {
		if (*at != '{') {
			buf_putc(&title, *at);
			continue;
		}
		if (text_starts_with(at, "{body}"))
			add_quoted(matcher, &title, parts->body.group[1]);
		else if (!text_starts_with(at, "{frame}"))
			add_quoted(matcher, &title, parts->header.group[at[1] - '0']);
		else if (parts->function.len)
			add_quoted(matcher, &title, parts->function);
		else
			buf_puts(&title, "corrupted");
		at += strcspn(at, "}");
	}
	return printable_copy((struct span){ title.data, title.len }, false);
}

static void add_alt_title(struct matcher *matcher, const char *format, const struct title_parts *parts,
			  struct crash *crash)
{
	if (!format || !parts->function.len)
		return;
	char *title = format_title(matcher, format, parts);

	if (strcmp(title, crash->title) == 0)
		free(title);
	else
		strings_adopt(&crash->alt_titles, title);
}

static void add_alt_titles(struct matcher *matcher, const struct rule *rule, struct span report,
			   struct title_parts parts, struct crash *crash)
{
	add_alt_title(matcher, rule->alt_title, &parts, crash);
	/* What one architecture's compiler inlines, another's may not. */
	parts.function = guilty_inlined(matcher, rule, report, parts.function);
	add_alt_title(matcher, rule->title, &parts, crash);
	add_alt_title(matcher, rule->alt_title, &parts, crash);
}

/* The first rule from `rule` on that fits the whole report. Failing that, `rule` itself, and false. */
static bool choose_rule(struct matcher *matcher, struct span report, const struct rule **rule,
			struct title_parts *parts)
{
	struct span rest = report, header = report;

	span_take_line(&rest, &header);
	for (const struct rule *next = *rule; next < report_rules + report_rule_count; next++) {
		if (matcher_find(matcher, next->header, header, &parts->header) &&
		    (!next->body || matcher_find(matcher, next->body, report, &parts->body))) {
			*rule = next;
			return true;
		}
	}
	return false;
}

static char *find_task(struct matcher *matcher, struct span report)
{
	struct match match;

	for (const char *const *pattern = rules_task; *pattern; pattern++)
		if (matcher_find(matcher, *pattern, report, &match))
			return printable_copy(match.group[1], false);
	return NULL;
}

static char *find_syscall(struct matcher *matcher, const struct stack *stack)
{
	struct match match;

	/* From the outside in: one call may be built on another's code. */
	for (size_t i = stack->count; i-- > 0;)
		if (matcher_find(matcher, frames_syscall, stack->functions[i], &match))
			return printable_copy(match.group[1], false);
	return NULL;
}

/* Whether another task's dump ran through the report before its stack had ended. */
static bool is_interleaved(struct matcher *matcher, struct span report, const struct stack *stack)
{
	struct span head = { report.at, (size_t)(stack->text.at + stack->text.len - report.at) };

	return matcher_find(matcher, rules_foreign_dump, head, NULL);
}

/* Whether the next report began in the middle of this one's stack, which then has no bottom. */
static bool is_cut_short(struct matcher *matcher, const struct rule *rule, const struct stack *stack)
{
	if (rule->stackless)
		return false;
	for (size_t i = 0; i < stack->count; i++)
		if (matcher_find(matcher, frames_entry, stack->functions[i], NULL) ||
		    matcher_find(matcher, frames_dispatcher, stack->functions[i], NULL))
			return false;
	return stack->count < MIN_TELLING_FRAMES;
}

static bool is_whole(struct matcher *matcher, const struct rule *rule, struct span report, const struct stack *stack)
{
	return !rule->fragment && (rule->stackless || stack->count) &&
	       (!rule->needs || matcher_find(matcher, rule->needs, report, NULL));
}

struct crash *crash_from_report(struct matcher *matcher, const struct report_text *source)
{
	struct span report = span_after(source->text, (struct span){ source->text.at, source->header_at });
	struct crash *crash = xcalloc(1, sizeof(*crash));
	const struct rule *rule = source->rule;
	struct title_parts parts = { 0 };
	struct stack stack;
	bool fits = choose_rule(matcher, report, &rule, &parts);

	stack_read(matcher, report, rule->stack, &stack);
	parts.function = guilty_function(matcher, rule, report, &stack);
	crash->title = format_title(matcher, rule->title, &parts);
	crash->kind = rule->kind;
	add_alt_titles(matcher, rule, report, parts, crash);
	guilty_frames(matcher, rule, report, &stack, &crash->frames);
	crash->survived = rule->survivable && !source->panicked;
	crash->rearm = crash->survived ? rule->rearm : REARM_BOOT;
	crash->harmless =
		rule->survivable && rule->rearm != REARM_BOOT && !matcher_find(matcher, rules_damage, report, NULL);
	crash->corrupted = source->damaged || !fits || !is_whole(matcher, rule, report, &stack) ||
			   (!parts.function.len && strstr(rule->title, "{frame}")) ||
			   (source->interrupted && is_cut_short(matcher, rule, &stack)) ||
			   (source->mixed && is_interleaved(matcher, report, &stack));
	crash->guilty_file = guilty_file(matcher, rule, report, &stack);
	crash->task = find_task(matcher, report);
	crash->syscall = find_syscall(matcher, &stack);
	crash->text = printable_copy(source->text, true);
	crash->banner = source->banner.len ? printable_copy(source->banner, false) : NULL;
	return crash;
}

void crash_free(struct crash *crash)
{
	if (!crash)
		return;
	free(crash->title);
	free(crash->guilty_file);
	free(crash->task);
	free(crash->syscall);
	free(crash->text);
	free(crash->banner);
	strings_free(&crash->alt_titles);
	strings_free(&crash->frames);
	strings_free(&crash->maintainers);
	strings_free(&crash->lists);
	strings_free(&crash->missing_modules);
	free(crash);
}

bool crash_names_module(const struct crash *crash, const char *module)
{
	SCOPED(freep) char *tag = xasprintf(" [%s", module);

	for (const char *at = crash->text; (at = strstr(at, tag));) {
		at += strlen(tag);
		/* With CONFIG_STACKTRACE_BUILD_ID, the module's build ID follows its name. */
		if (*at == ']' || (*at == ' ' && strspn(at + 1, "0123456789abcdef") == BUILD_ID_DIGITS))
			return true;
	}
	return false;
}
