#include "report/line.h"

#include <string.h>

#define ESCAPE '\033'

/* What may stand before a message that has no printk timestamp. */
static const char prefix_pattern[] =
	"\\A(?:"
	/* Mail quoting. KASAN's memory dump marks a row with > too. */
	"[ \\t]*>(?![0-9a-f]{8,16}: ) ?"
	/* The log level of dmesg -r and dmesg -x, and a record of /dev/kmsg or netconsole. */
	"|<\\d{1,3}>|kern *:[a-z]+ *: |\\d+,\\d+,\\d+,[-c+](?:,caller=([TC]\\d+))?[^;]{0,40};"
	/* dmesg -T, -H and -d, and terminals that put the time in brackets. */
	"|\\[[^]]{0,24}\\d:?\\d\\d:\\d\\d[^]]{0,32}\\] ?|\\[\\w+ ?\\d+ \\d\\d:\\d\\d\\] ?|\\[[ +<]*\\d+\\.\\d+[ \\d.<>]*\\] ?"
	/* A bare date and time, from syslog, the journal or a terminal. */
	"|(?:\\p{L}{3} )?(?:\\p{L}{3} +\\d+ |\\d{4}[-/.]?\\d\\d[-/.]?\\d\\d[T _]|\\d\\d[-/.]\\d\\d(?:[-/.]\\d{2,4})? )?"
	"\\d\\d:\\d\\d:\\d\\d(?:[.,:]\\d+)?(?:Z|[-+]\\d\\d:?\\d\\d| [A-Z]{3,4}(?= \\S+ kernel:))?(?: ->|:)?(?: |$)"
	"|\\d{10}\\.\\d+ "
	/* The host and tag of syslog and the journal. */
	"|(?:\\S+ )?(?:kern\\.\\w+ )?kernel:(?: |$)"
	")*(?:\\[ *([TC]\\d+)\\] ?)?";

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *at, const char *end)
{
	while (at < end && *at == ' ')
		at++;
	return at;
}

static const char *skip_digits(const char *at, const char *end)
{
	while (at < end && is_digit(*at))
		at++;
	return at;
}

/* name is "T123" or "C0". */
static uint64_t caller_id(struct span name)
{
	uint32_t number = 0;

	for (size_t i = 1; i < name.len; i++)
		number = number * 10 + (uint32_t)(name.at[i] - '0');
	return name.len ? (uint64_t)name.at[0] << 32 | number : 0;
}

/* Reads "[   12.345678][ T123] ", in which the caller is optional. Returns its end, or NULL. */
static const char *parse_stamp(const char *bracket, const char *end, uint64_t *caller)
{
	const char *seconds = skip_blanks(bracket + 1, end);
	const char *dot = skip_digits(seconds, end);

	if (dot == seconds || end - dot < 8 || *dot != '.' || skip_digits(dot + 1, end) != dot + 7 || dot[7] != ']')
		return NULL;
	const char *at = dot + 8;
	/* dmesg puts a blank between the two. */
	const char *open = at < end && *at == ' ' ? at + 1 : at;

	*caller = 0;
	if (open < end && *open == '[') {
		const char *name = skip_blanks(open + 1, end);
		const char *close = name < end && (*name == 'T' || *name == 'C') ? skip_digits(name + 1, end) : end;

		if (close < end && close > name + 1 && *close == ']') {
			*caller = caller_id((struct span){ name, (size_t)(close - name) });
			at = close + 1;
		}
	}
	return at < end && *at == ' ' ? at + 1 : at;
}

static bool find_stamp(struct span text, struct span *stamp, uint64_t *caller)
{
	const char *end = text.at + text.len;

	for (const char *at = text.at; (at = memchr(at, '[', end - at)); at++) {
		const char *stamp_end = parse_stamp(at, end, caller);

		if (stamp_end) {
			*stamp = (struct span){ at, (size_t)(stamp_end - at) };
			return true;
		}
	}
	return false;
}

/* journalctl -o short-monotonic puts "host kernel: " after the timestamp. */
static struct span skip_journal_tag(struct span text)
{
	static const char tag[] = " kernel:";
	const char *blank = memchr(text.at, ' ', text.len);

	if (!blank || blank == text.at || text.at + text.len - blank < (ptrdiff_t)strlen(tag) ||
	    memcmp(blank, tag, strlen(tag)) != 0)
		return text;
	text = span_after(text, (struct span){ blank, strlen(tag) });
	return span_after(text, (struct span){ text.at, text.len && *text.at == ' ' });
}

static void emit(struct line_reader *reader, struct span text, uint64_t caller)
{
	while (text.len && text.at[text.len - 1] == ' ')
		text.len--;
	reader->last_caller = caller;
	reader->on_line(reader->context, &(struct line){ .text = text, .caller = caller, .after_loss = reader->lost });
	reader->lost = false;
}

static bool tells_of_loss(struct span text)
{
	return text.len && memchr(text.at, '*', text.len) && span_contains(text, " printk messages dropped");
}

static void emit_unstamped(struct line_reader *reader, struct span text)
{
	struct match prefix;
	uint64_t caller = 0;

	if (tells_of_loss(text)) {
		reader->lost = true;
		return;
	}
	if (matcher_find(reader->matcher, prefix_pattern, text, &prefix)) {
		caller = caller_id(prefix.group[1].len ? prefix.group[1] : prefix.group[2]);
		text = span_after(text, prefix.group[0]);
	}
	/* dmesg and the journal indent the later lines of a message in place of a prefix. */
	if (!caller && (!text.len || *text.at == ' '))
		caller = reader->last_caller;
	emit(reader, text, caller);
}

/* A message that lacks its newline has the next one glued on, so every timestamp starts a line. */
static void emit_messages(struct line_reader *reader, struct span text)
{
	struct span stamp;
	uint64_t caller, next_caller;

	if (!find_stamp(text, &stamp, &caller)) {
		emit_unstamped(reader, text);
		return;
	}
	reader->lost |= tells_of_loss((struct span){ text.at, (size_t)(stamp.at - text.at) });
	for (text = span_after(text, stamp); find_stamp(text, &stamp, &next_caller); text = span_after(text, stamp)) {
		struct span before = skip_journal_tag((struct span){ text.at, (size_t)(stamp.at - text.at) });

		if (before.len)
			emit(reader, before, caller);
		caller = next_caller;
	}
	emit(reader, skip_journal_tag(text), caller);
}

/* The length of the ECMA-48 sequence that starts with the escape character at text[0]. */
static size_t escape_len(const char *text, size_t len)
{
	size_t i = 1;

	if (i < len && text[i] == '[') {
		for (i++; i < len && text[i] >= ' ' && text[i] <= '?';)
			i++;
	} else if (i < len && text[i] == ']') {
		while (i < len && text[i] != '\a' && !(text[i - 1] == ESCAPE && text[i] == '\\'))
			i++;
	} else {
		while (i < len && text[i] >= ' ' && text[i] <= '/')
			i++;
	}
	return MIN(i + 1, len);
}

static bool is_control(char c)
{
	return (uint8_t)c < ' ' && c != '\t';
}

/* Browsers and mail programs turn blanks into U+00A0. */
static bool is_no_break_space(const char *text, size_t len)
{
	return len >= 2 && text[0] == '\xc2' && text[1] == '\xa0';
}

/* Removes colour codes and control characters, in place. Returns the new length. */
static size_t scrub(char *text, size_t len)
{
	size_t kept = 0;

	while (kept < len && (signed char)text[kept] >= ' ')
		kept++;
	for (size_t i = kept; i < len;) {
		if (text[i] == ESCAPE) {
			i += escape_len(text + i, len - i);
		} else if (is_no_break_space(text + i, len - i)) {
			text[kept++] = ' ';
			i += 2;
		} else if (is_control(text[i])) {
			i++;
		} else {
			text[kept++] = text[i++];
		}
	}
	return kept;
}

static void end_line(struct line_reader *reader)
{
	size_t len = scrub(reader->pending, reader->pending_len);

	reader->pending_len = 0;
	emit_messages(reader, (struct span){ reader->pending, len });
}

static void keep(struct line_reader *reader, const char *data, size_t len)
{
	size_t taken = MIN(len, LINE_MAX_BYTES);
	size_t old = MIN(reader->pending_len, LINE_MAX_BYTES - taken);

	if (old < reader->pending_len)
		memmove(reader->pending, reader->pending + reader->pending_len - old, old);
	memcpy(reader->pending + old, data + len - taken, taken);
	reader->pending_len = old + taken;
}

/* A line ends at LF, CR, CR LF, CR CR LF or LF CR. */
void line_reader_feed(struct line_reader *reader, const char *data, size_t len)
{
	struct span rest = { data, len }, part;

	while (span_take_line(&rest, &part)) {
		const char *at = part.at, *end = part.at + part.len;

		for (const char *cr; (cr = memchr(at, '\r', end - at)); at = cr + 1) {
			keep(reader, at, cr - at);
			if (reader->pending_len) {
				end_line(reader);
				reader->ended_by_cr = true;
			}
		}
		keep(reader, at, end - at);
		if (end == data + len)
			break;
		if (reader->pending_len || !reader->ended_by_cr)
			end_line(reader);
		reader->ended_by_cr = false;
	}
}

void line_reader_flush(struct line_reader *reader)
{
	if (!reader->pending_len)
		return;
	end_line(reader);
	/* If its newline does come, it is not an empty line. */
	reader->ended_by_cr = true;
}
