#include "cli/screen.h"

#include "base/text.h"

#include <string.h>

#define ESC '\033'
/* The last bytes of the control sequences that move the cursor, erase, scroll or set colours (ECMA-48). */
#define DRAWING_FINALS "@ABCDEFGHJKLMPSTXdfmrsu"

void screen_flush(struct screen *screen, struct buf *out)
{
	text_add_printable(out, screen->pending, screen->npending, false);
	screen->npending = 0;
}

static size_t character_len(uint8_t lead)
{
	return lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 1;
}

static bool continues(const struct screen *screen, uint8_t byte)
{
	if (screen->npending == sizeof(screen->pending))
		return false;
	if (screen->pending[0] != ESC)
		return (byte & 0xc0) == 0x80;
	return screen->npending == 1 ? byte == '[' : byte >= ' ' && byte <= '~';
}

static void end_sequence(struct screen *screen, struct buf *out)
{
	bool draws = strchr(DRAWING_FINALS, screen->pending[screen->npending - 1]);

	for (size_t i = 2; i + 1 < screen->npending; i++)
		draws &= strchr("0123456789;:", screen->pending[i]) != NULL;
	if (draws)
		buf_add(out, screen->pending, screen->npending);
	screen->npending = 0;
}

static void add_byte(struct screen *screen, uint8_t byte, struct buf *out)
{
	if (screen->npending && !continues(screen, byte))
		screen_flush(screen, out);
	if (byte && strchr("\a\b\t\n\r", byte)) {
		buf_putc(out, byte);
		return;
	}
	screen->pending[screen->npending++] = (char)byte;
	if (screen->pending[0] != ESC && screen->npending == character_len(screen->pending[0]))
		screen_flush(screen, out);
	else if (screen->pending[0] == ESC && screen->npending > 2 && byte >= '@')
		end_sequence(screen, out);
}

void screen_add(struct screen *screen, const char *data, size_t len, struct buf *out)
{
	for (size_t i = 0; i < len; i++)
		add_byte(screen, data[i], out);
}
