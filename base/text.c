#include "base/text.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>

/* Spellings are compared no further than this. */
#define MAX_COMPARED 128

static const char *utf16_encoding(const struct buf *text)
{
	const uint8_t *bytes = (const uint8_t *)text->data;

	if (text->len < 2)
		return NULL;
	if (bytes[0] == 0xff && bytes[1] == 0xfe)
		return "UTF-16LE";
	if (bytes[0] == 0xfe && bytes[1] == 0xff)
		return "UTF-16BE";
	/* Without a byte-order mark, two ASCII characters give it away. */
	if (text->len >= 4 && bytes[0] && !bytes[1] && bytes[2] && !bytes[3])
		return "UTF-16LE";
	if (text->len >= 4 && !bytes[0] && bytes[1] && !bytes[2] && bytes[3])
		return "UTF-16BE";
	return NULL;
}

static void convert_to_utf8(struct buf *text, const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	struct buf utf8 = { 0 };
	size_t in_left = text->len, out_left = 2 * text->len;
	char *in = text->data;

	if ((intptr_t)converter == -1)
		return;
	char *out = buf_reserve(&utf8, out_left);

	while (iconv(converter, &in, &in_left, &out, &out_left) == (size_t)-1 && in_left >= 2) {
		/* Half of a surrogate pair. */
		in += 2;
		in_left -= 2;
		*out++ = '?';
		out_left--;
	}
	iconv_close(converter);
	utf8.len = out - utf8.data;
	buf_free(text);
	*text = utf8;
}

void text_normalize(struct buf *text)
{
	const char *encoding = utf16_encoding(text);
	size_t start = 0, kept = 0;

	if (encoding)
		convert_to_utf8(text, encoding);
	while (text->len - start >= 3 && memcmp(text->data + start, "\xef\xbb\xbf", 3) == 0)
		start += 3;
	for (size_t i = start; i < text->len; i++) {
		if (text->data[i] != '\r') {
			text->data[kept++] = text->data[i];
			continue;
		}
		/* CR CR LF is what a CRLF file becomes when it is converted twice. */
		size_t end = i;

		while (end < text->len && text->data[end] == '\r')
			end++;
		size_t lines = end < text->len && text->data[end] == '\n' ? 0 : end - i;

		memset(text->data + kept, '\n', lines);
		kept += lines;
		i = end - 1;
	}
	text->len = kept;
}

/* The length of the printable character that starts at bytes, or 0. */
static size_t printable_len(const uint8_t *bytes, size_t left)
{
	static const uint32_t smallest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };

	if (bytes[0] < 0x80)
		return bytes[0] >= ' ' && bytes[0] != 0x7f;
	size_t len = bytes[0] >= 0xf8 ? 0 : bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : bytes[0] >= 0xc0 ? 2 : 0;

	if (!len || len > left)
		return 0;
	uint32_t code = bytes[0] & (0x7f >> len);

	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	return code < smallest[len] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : len;
}

void text_add_printable(struct buf *out, const char *text, size_t len, bool keep_lines)
{
	for (size_t i = 0; i < len;) {
		size_t width = printable_len((const uint8_t *)text + i, len - i);

		if (width)
			buf_add(out, text + i, width);
		else if (keep_lines && (text[i] == '\n' || text[i] == '\t'))
			buf_putc(out, text[i]);
		else
			buf_printf(out, "\\x%02x", (uint8_t)text[i]);
		i += MAX(width, 1);
	}
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

unsigned text_distance(const char *a, const char *b)
{
	size_t a_len = strnlen(a, MAX_COMPARED), b_len = strnlen(b, MAX_COMPARED);
	unsigned rows[3][MAX_COMPARED + 1] = { 0 };

	for (size_t j = 0; j <= b_len; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_len; i++) {
		unsigned *row = rows[i % 3];
		const unsigned *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_len; j++) {
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_len % 3][b_len];
}

void spelling_offer(struct spelling *spelling, const char *candidate)
{
	unsigned distance = text_distance(spelling->word, candidate);

	if (!spelling->best || distance < spelling->distance) {
		spelling->best = candidate;
		spelling->distance = distance;
	}
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *text_below(const char *folder, const char *path)
{
	size_t len = strlen(folder);

	return len && text_starts_with(path, folder) && path[len] == '/' ? path + len + 1 : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t len = strlen(text), suffix_len = strlen(suffix);

	return len >= suffix_len && strcmp(text + len - suffix_len, suffix) == 0;
}

void text_add_printable_tail(struct buf *out, const char *text, size_t len, size_t max_bytes, bool keep_lines)
{
	SCOPED(buf_free) struct buf plain = { 0 };

	for (size_t i = len - MIN(len, max_bytes); i < len; i++)
		if (text[i] != '\r')
			buf_putc(&plain, text[i]);
	text_add_printable(out, buf_str(&plain), plain.len, keep_lines);
}
