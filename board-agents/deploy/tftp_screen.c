#include "board-agents/deploy/tftp_screen.h"

#include "base/clock.h"
#include "base/text.h"
#include "power/pause.h"

#include <string.h>

#define STEP_MS 50
#define KEPT_BYTES 65536
#define QUOTED_BYTES 240
#define ESCAPE 0x1b

struct screen screen_at(const struct deploy_setup *setup, uint64_t cursor)
{
	return (struct screen){
		.setup = setup,
		.cursor = cursor,
		.deadline_ms = clock_ms() + conf_number(setup->conf, "deploy.timeout"),
		.heard_ms = clock_ms(),
	};
}

void screen_free(struct screen *screen)
{
	buf_free(&screen->text);
}

static void take_byte(struct screen *screen, unsigned char byte)
{
	struct buf *text = &screen->text;

	if (byte == ESCAPE) {
		screen->mode = SCREEN_ESCAPE;
	} else if (byte == '\n') {
		screen->mode = SCREEN_TEXT;
		buf_putc(text, byte);
	} else if (screen->mode == SCREEN_ESCAPE) {
		screen->mode = byte == '[' ? SCREEN_SEQUENCE : SCREEN_TEXT;
	} else if (screen->mode == SCREEN_SEQUENCE) {
		screen->mode = byte >= ' ' && byte < '@' ? SCREEN_SEQUENCE : SCREEN_TEXT;
	} else if (byte == '\b') {
		text->len -= text->len && text->data[text->len - 1] != '\n';
	} else if (byte >= ' ') {
		buf_putc(text, byte);
	}
}

bool screen_read(struct screen *screen, const char *awaited, struct error *err)
{
	SCOPED(buf_free) struct buf output = { 0 };

	if (!power_pause(screen->setup->stop_fd, 0, err))
		return false;
	if (clock_ms() >= screen->deadline_ms)
		return console_healthy(screen->setup->console, err) &&
		       screen_fail(screen, err, "deploy.timeout passed while waiting for %s", awaited);
	if (screen->text.len > 2 * KEPT_BYTES)
		buf_consume(&screen->text, screen->text.len - KEPT_BYTES);
	if (console_read(screen->setup->console, &screen->cursor, &output, STEP_MS))
		screen->heard_ms = clock_ms();
	for (size_t i = 0; i < output.len; i++)
		take_byte(screen, output.data[i]);
	return true;
}

const char *screen_find(struct screen *screen, const char *text)
{
	return strstr(buf_str(&screen->text), text);
}

/* One line, with " | " between the lines that have words. A progress bar has none. */
static void add_last_words(struct buf *out, const struct buf *text)
{
	SCOPED(freep) char *copy = xstrndup(text->len ? text->data : "", text->len);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		size_t len = strlen(line += strspn(line, " "));

		while (len && line[len - 1] == ' ')
			len--;
		if (strspn(line, "# ") >= len)
			continue;
		buf_puts(out, out->len ? " | " : "");
		text_add_printable(out, line, len, false);
	}
	if (out->len <= QUOTED_BYTES)
		return;
	size_t cut = out->len - QUOTED_BYTES;
	const char *next_line = strstr(buf_str(out) + cut, " | ");

	if (next_line && (size_t)(next_line - out->data) < cut + QUOTED_BYTES / 2)
		cut = next_line - out->data + strlen(" | ");
	while ((out->data[cut] & 0xc0) == 0x80)
		cut++;
	buf_consume(out, cut);
}

bool screen_fail(struct screen *screen, struct error *err, const char *format, ...)
{
	SCOPED(buf_free) struct buf cause = { 0 };
	SCOPED(buf_free) struct buf words = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&cause, format, args);
	va_end(args);
	add_last_words(&words, &screen->text);
	if (!words.len)
		return error_set(err, ERROR_LAB, "%s; the console is silent", buf_str(&cause));
	return error_set(err, ERROR_LAB, "%s; the console says \"%s\"", buf_str(&cause), buf_str(&words));
}
