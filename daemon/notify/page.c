#include "daemon/notify/page.h"

#include "base/conf.h"
#include "base/text.h"
#include "base/utf8.h"

/* A subject has a title and a name, and must fit a line of 998 bytes. */
#define MAX_TEXT_BYTES 600

/*
 * A code span turns Markdown and Slack's formatting off. Slack still reads <...>, &...; and URLs inside one, and
 * the services share no way to escape those, so they are spelled as control characters are.
 */
static void add_code_span(struct buf *out, const char *text)
{
	buf_putc(out, '`');
	for (const char *at = text; *at; at++) {
		if (strchr("`<>&@", *at) || text_starts_with(at, "://"))
			buf_printf(out, "\\x%02x", *at);
		else
			buf_putc(out, *at);
	}
	buf_putc(out, '`');
}

static void add_text(const struct page *page, const char *text)
{
	SCOPED(buf_free) struct buf line = { 0 };

	text_add_printable(&line, text, strlen(text), false);
	if (line.len > MAX_TEXT_BYTES) {
		line.len = utf8_fit(buf_str(&line), MAX_TEXT_BYTES);
		buf_puts(&line, "...");
	}
	if (page->chat)
		add_code_span(page->out, buf_str(&line));
	else
		buf_puts(page->out, buf_str(&line));
}

static void add_value(const struct page *page, const json_t *value, bool is_duration)
{
	if (json_is_number(value) && is_duration)
		conf_add_duration(page->out, (uint64_t)MAX(json_number_value(value), 0) * 1000);
	else if (json_is_number(value))
		buf_printf(page->out, "%.0f", json_number_value(value));
	else if (json_string_length(value))
		add_text(page, json_string_value(value));
	else
		buf_putc(page->out, '-');
}

void page_add(const struct page *page, const char *format, const json_t *object)
{
	for (const char *at = format; *at; at++) {
		if (*at != '{') {
			buf_putc(page->out, *at);
			continue;
		}
		const char *key = at + 1 + (at[1] == '~');
		size_t len = strcspn(key, "}");

		add_value(page, json_object_getn(object, key, len), at[1] == '~');
		at = key + len;
	}
}

void page_add_block(const struct page *page, const char *text)
{
	while (*text) {
		size_t len = strcspn(text, "\n");

		buf_puts(page->out, "    ");
		text_add_printable(page->out, text, len, true);
		buf_putc(page->out, '\n');
		text += len + (text[len] != '\0');
	}
}
