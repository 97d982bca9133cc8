#include "prog/c_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define MAX_COMMENT_BYTES 1000
#define STRING_COLUMNS 88

static bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f;
}

static void put_comment_line(struct buf *out, const char *text, size_t whole_len)
{
	size_t len = MIN(whole_len, MAX_COMMENT_BYTES);

	while (len && text[len - 1] == ' ')
		len--;
	buf_puts(out, len ? "// " : "//");
	for (size_t i = 0; i < len; i++) {
		/* A backslash at the end would join the next line to the comment, and a trigraph can be one. */
		bool joins = (text[i] == '\\' && i + 1 == len) || (text[i] == '?' && i && text[i - 1] == '?');

		if (is_plain(text[i]) && !joins)
			buf_putc(out, text[i]);
		else
			buf_printf(out, "\\x%02x", (uint8_t)text[i]);
	}
	buf_puts(out, whole_len > MAX_COMMENT_BYTES ? "...\n" : "\n");
}

void c_put_comment(struct buf *out, const char *indent, const char *text, size_t len)
{
	for (size_t at = 0; at < len;) {
		const char *end = memchr(text + at, '\n', len - at);
		size_t line_len = end ? (size_t)(end - text) - at : len - at;

		buf_puts(out, indent);
		put_comment_line(out, text + at, line_len);
		at += line_len + 1;
	}
}

void c_put_name(struct buf *out, const char *name)
{
	for (; *name; name++)
		buf_putc(out, is_plain(*name) && isalnum((uint8_t)*name) ? *name : '_');
}

static bool reads_as_text(const uint8_t *bytes, size_t len)
{
	size_t plain = 0, other = 0;

	for (size_t i = 0; i < len; i++) {
		if (is_plain(bytes[i]) || bytes[i] == '\n' || bytes[i] == '\t')
			plain++;
		else if (bytes[i])
			other++;
	}
	return plain > 4 * other;
}

static void put_text_byte(struct buf *out, const uint8_t *bytes, size_t len, size_t i)
{
	uint8_t byte = bytes[i];

	if (byte == '\n' || byte == '\t')
		buf_puts(out, byte == '\n' ? "\\n" : "\\t");
	else if (byte == '"' || byte == '\\' || (byte == '?' && i && bytes[i - 1] == '?'))
		buf_printf(out, "\\%c", byte);
	else if (is_plain(byte))
		buf_putc(out, byte);
	else /* An octal escape ends after three digits; a hexadecimal one would swallow letters. */
		buf_printf(out, i + 1 < len && isdigit(bytes[i + 1]) ? "\\%03o" : "\\%o", byte);
}

void c_put_string(struct buf *out, const char *indent, const void *data, size_t len)
{
	const uint8_t *bytes = data;
	bool is_text = reads_as_text(bytes, len);
	size_t line_start = out->len;

	buf_putc(out, '"');
	for (size_t i = 0; i < len; i++) {
		if (out->len - line_start >= STRING_COLUMNS) {
			buf_printf(out, "\"\n%s", indent);
			line_start = out->len;
			buf_putc(out, '"');
		}
		if (is_text)
			put_text_byte(out, bytes, len, i);
		else
			buf_printf(out, "\\x%02x", bytes[i]);
	}
	buf_putc(out, '"');
}

void c_put_number(struct buf *out, uint64_t value)
{
	if (value < 10 || 0 - value < 4096)
		buf_printf(out, "%" PRId64, (int64_t)value);
	else
		buf_printf(out, "%#" PRIx64, value);
}
