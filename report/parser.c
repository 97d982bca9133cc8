/* Decides where reports start and end, and which lines are theirs. */
#include "base/buf.h"
#include "report/crash.h"
#include "report/line.h"

#include <string.h>
#include <sys/queue.h>

/* Reports that may be in progress, or waiting behind one that is. One more ends the oldest. */
#define MAX_PENDING 16
#define MAX_REPORT_BYTES (256 << 10)
/* A report ends once this many lines of the log have added no function to it. Memory dumps are long. */
#define MAX_IDLE_LINES 400
/* How far a lead-in may stand before its header, and a panic after the report that caused it. */
#define MAX_LEAD_IN_LINES 16
#define MAX_PANIC_DELAY_LINES 200

struct report {
	TAILQ_ENTRY(report) link;
	struct crash *crash; /* set once it has ended; the fields below are then stale */

	const struct rule *rule;
	struct buf text;
	size_t header_at;
	size_t useful_len;    /* of text, up to the last line that names a function */
	uint64_t useful_line; /* that line's number in the log */
	uint64_t caller;
	uint64_t guest_caller; /* the CPU that is adding its backtrace, or 0 */
	bool has_body;	       /* more than headers has come */
	bool has_stack;
	bool panicking;
	bool interrupted;
	bool damaged;
};

struct report_parser {
	struct matcher *matcher;
	struct line_reader lines;
	uint64_t line_number;

	/* In the order of their headers. A report moves to `finished` once all before it have ended. */
	TAILQ_HEAD(, report) pending, finished;
	size_t pending_count;
	uint64_t panic_expected_until; /* a line number */

	struct buf banner; /* of the kernel that runs now, if it was seen */
	struct buf lead_in;
	uint64_t lead_in_caller, lead_in_line;
};

static bool matches(struct report_parser *parser, const char *pattern, const struct line *line)
{
	return pattern && matcher_find(parser->matcher, pattern, line->text, NULL);
}

static void add_line(struct buf *text, const struct line *line)
{
	buf_add(text, line->text.at, line->text.len);
	buf_putc(text, '\n');
}

static void end_report(struct report_parser *parser, struct report *report)
{
	struct report_text source = {
		.rule = report->rule,
		.text = { report->text.data, report->text.len },
		.header_at = report->header_at,
		.damaged = report->damaged,
		.banner = { parser->banner.data, parser->banner.len },
		.interrupted = report->interrupted,
		.panicked = report->panicking,
		.mixed = !report->caller,
	};

	report->crash = crash_from_report(parser->matcher, &source);
	buf_free(&report->text);
	parser->panic_expected_until = MAX(parser->panic_expected_until, report->useful_line + MAX_PANIC_DELAY_LINES);
}

/* Ends a report that has no end marker, or did not get to it. What followed its last function was not its own. */
static void abandon_report(struct report_parser *parser, struct report *report)
{
	if (!report->rule->end && !report->panicking && report->useful_len)
		report->text.len = report->useful_len;
	end_report(parser, report);
}

static void release_ended(struct report_parser *parser)
{
	struct report *report;

	while ((report = TAILQ_FIRST(&parser->pending)) && report->crash) {
		TAILQ_REMOVE(&parser->pending, report, link);
		TAILQ_INSERT_TAIL(&parser->finished, report, link);
		parser->pending_count--;
	}
}

static bool is_last_line(struct report_parser *parser, const struct report *report, const struct line *line)
{
	if (report->rule->ends_with_stack && report->has_stack && matches(parser, rules_stack_bottom, line))
		return true;
	return matches(parser, report->rule->end, line) || matches(parser, rules_panic_end, line);
}

static void extend_report(struct report_parser *parser, struct report *report, const struct line *line)
{
	static const char names_function[] = "\\+0x|\\.[chS]:\\d|</TASK>";

	add_line(&report->text, line);
	if (matches(parser, names_function, line)) {
		report->useful_len = report->text.len;
		report->useful_line = parser->line_number;
	}
	report->has_stack = report->has_stack || matches(parser, rules_stack_start, line);
	if (report->text.len > MAX_REPORT_BYTES || is_last_line(parser, report, line))
		end_report(parser, report);
}

static void start_report(struct report_parser *parser, const struct rule *rule, const struct line *line)
{
	struct report *report = xcalloc(1, sizeof(*report));

	if (parser->pending_count == MAX_PENDING) {
		release_ended(parser);
		if (parser->pending_count == MAX_PENDING)
			abandon_report(parser, TAILQ_FIRST(&parser->pending));
		release_ended(parser);
	}
	TAILQ_INSERT_TAIL(&parser->pending, report, link);
	parser->pending_count++;
	report->rule = rule;
	report->caller = line->caller;
	report->useful_line = parser->line_number;
	if (parser->lead_in.len && parser->lead_in_caller == line->caller) {
		buf_add(&report->text, parser->lead_in.data, parser->lead_in.len);
		report->header_at = report->text.len;
		parser->lead_in.len = 0;
	}
	add_line(&report->text, line);
	if (rule->one_line)
		end_report(parser, report);
}

/* The report in progress that a line belongs to. One whose header had no caller ID takes what no other claims. */
static struct report *find_owner(struct report_parser *parser, const struct line *line)
{
	struct report *report, *fallback = NULL;

	TAILQ_FOREACH(report, &parser->pending, link) {
		if (report->crash)
			continue;
		if (report->caller == line->caller || (line->caller && report->guest_caller == line->caller))
			return report;
		if (report->rule->all_cpus && matches(parser, rules_cpu_backtrace, line)) {
			report->guest_caller = line->caller;
			return report;
		}
		if (!report->caller)
			fallback = report;
	}
	return fallback;
}

/* Programs get their strings into the log, and the kernel puts quotes around them. */
static bool is_quoted(const struct line *line, struct span header)
{
	for (const char *at = line->text.at; at < header.at; at++)
		if (*at == '\'' || *at == '"' || *at == '`')
			return true;
	return false;
}

static const struct rule *find_rule(struct report_parser *parser, const struct line *line)
{
	struct match match;

	for (size_t i = 0; i < report_rule_count; i++)
		if (matcher_find(parser->matcher, report_rules[i].header, line->text, &match))
			return is_quoted(line, match.group[0]) ? NULL : &report_rules[i];
	return NULL;
}

/* A symbolizer repeats a header once for each function that was inlined there. */
static bool follows_inlined_header(const struct report *report)
{
	struct span text = { report->text.data + report->header_at, report->text.len - report->header_at - 1 };
	const char *newline = memrchr(text.at, '\n', text.len);

	return !report->has_body &&
	       span_contains(newline ? span_after(text, (struct span){ newline, 1 }) : text, "[inline]");
}

static bool continues_report(struct report_parser *parser, const struct report *report, const struct line *line)
{
	return follows_inlined_header(report) || matches(parser, report->rule->absorbs, line) ||
	       (!report->has_stack && matches(parser, report->rule->restated, line));
}

static bool any_in_progress(const struct report_parser *parser)
{
	const struct report *report;

	TAILQ_FOREACH(report, &parser->pending, link)
		if (!report->crash)
			return true;
	return false;
}

/* The next report's lead-in is not part of this one. */
static void drop_lead_in(struct report *report, const struct buf *lead_in)
{
	struct buf *text = &report->text;

	if (!lead_in->len || text->len - report->header_at <= lead_in->len ||
	    memcmp(text->data + text->len - lead_in->len, lead_in->data, lead_in->len) != 0)
		return;
	text->len -= lead_in->len;
	report->useful_len = MIN(report->useful_len, text->len);
}

static void take_header(struct report_parser *parser, const struct rule *rule, const struct line *line)
{
	struct report *owner = find_owner(parser, line);
	bool caused = matches(parser, rules_caused_panic, line);

	if (owner && (caused || continues_report(parser, owner, line))) {
		owner->panicking |= caused;
		extend_report(parser, owner, line);
		return;
	}
	if (caused && (any_in_progress(parser) || parser->line_number < parser->panic_expected_until))
		return;
	if (owner && !rule->one_line) {
		owner->interrupted = true;
		drop_lead_in(owner, &parser->lead_in);
		abandon_report(parser, owner);
	}
	start_report(parser, rule, line);
}

static void take_other(struct report_parser *parser, const struct line *line, bool triggered)
{
	bool leading = parser->lead_in.len && parser->lead_in_caller == line->caller;

	if (!leading && triggered && matches(parser, rules_lead_in, line)) {
		parser->lead_in.len = 0;
		parser->lead_in_caller = line->caller;
		parser->lead_in_line = parser->line_number;
		leading = true;
	}
	if (leading)
		add_line(&parser->lead_in, line);
	struct report *owner = find_owner(parser, line);

	if (owner) {
		owner->has_body = true;
		extend_report(parser, owner, line);
	}
}

static void take_reset(struct report_parser *parser, const struct line *line)
{
	struct report *report;

	TAILQ_FOREACH(report, &parser->pending, link) {
		if (report->crash)
			continue;
		report->damaged |= report->rule->end && !report->panicking;
		abandon_report(parser, report);
	}
	parser->panic_expected_until = 0;
	parser->banner.len = 0;
	if (span_contains(line->text, "Linux version "))
		buf_add(&parser->banner, line->text.at, line->text.len);
	parser->lead_in.len = 0;
}

static void take_line(void *context, const struct line *line)
{
	struct report_parser *parser = context;
	bool triggered = matches(parser, rules_trigger, line);
	struct report *report;

	parser->line_number++;
	if (parser->line_number - parser->lead_in_line > MAX_LEAD_IN_LINES)
		parser->lead_in.len = 0;
	TAILQ_FOREACH(report, &parser->pending, link) {
		report->damaged |= line->after_loss;
		if (!report->crash && parser->line_number - report->useful_line > MAX_IDLE_LINES)
			abandon_report(parser, report);
	}
	const struct rule *rule = triggered ? find_rule(parser, line) : NULL;

	if (rule)
		take_header(parser, rule, line);
	else if (triggered && matches(parser, rules_boot_banner, line))
		take_reset(parser, line);
	else
		take_other(parser, line, triggered);
	release_ended(parser);
}

struct report_parser *report_parser_new(void)
{
	struct report_parser *parser = xcalloc(1, sizeof(*parser));

	parser->matcher = matcher_new();
	parser->lines = (struct line_reader){ .matcher = parser->matcher, .on_line = take_line, .context = parser };
	TAILQ_INIT(&parser->pending);
	TAILQ_INIT(&parser->finished);
	return parser;
}

void report_parser_free(struct report_parser *parser)
{
	if (!parser)
		return;
	TAILQ_CONCAT(&parser->finished, &parser->pending, link);
	for (struct report *report = TAILQ_FIRST(&parser->finished), *next; report; report = next) {
		next = TAILQ_NEXT(report, link);
		crash_free(report->crash);
		buf_free(&report->text);
		free(report);
	}
	buf_free(&parser->banner);
	buf_free(&parser->lead_in);
	matcher_free(parser->matcher);
	free(parser);
}

void report_parser_feed(struct report_parser *parser, const char *data, size_t len)
{
	line_reader_feed(&parser->lines, data, len);
}

bool report_parser_busy(const struct report_parser *parser)
{
	return any_in_progress(parser);
}

void report_parser_flush(struct report_parser *parser)
{
	struct report *report;

	line_reader_flush(&parser->lines);
	TAILQ_FOREACH(report, &parser->pending, link)
		if (!report->crash)
			abandon_report(parser, report);
	release_ended(parser);
}

struct crash *report_parser_take(struct report_parser *parser)
{
	struct report *report = TAILQ_FIRST(&parser->finished);

	if (!report)
		return NULL;
	struct crash *crash = report->crash;

	TAILQ_REMOVE(&parser->finished, report, link);
	free(report);
	return crash;
}
