#include "web/hex.h"

#include "base/rng.h"
#include "daemon/json.h"

#include <pthread.h>
#include <string.h>

json_t *hex_encode(const void *data, size_t len)
{
	static const char digits[] = "0123456789abcdef";
	SCOPED(buf_free) struct buf text = { 0 };
	const uint8_t *bytes = data;

	for (size_t i = 0; i < len; i++) {
		buf_putc(&text, digits[bytes[i] >> 4]);
		buf_putc(&text, digits[bytes[i] & 15]);
	}
	return json_string(buf_str(&text));
}

bool hex_decode(const json_t *hex, struct buf *out)
{
	const char *text = json_string_value(hex);
	size_t len = json_string_length(hex);

	if (!text || len % 2 || strspn(text, "0123456789abcdefABCDEF") != len)
		return false;
	for (size_t i = 0; i < len; i += 2)
		buf_putc(out, (int)strtol((const char[]){ text[i], text[i + 1], '\0' }, NULL, 16));
	return true;
}

static char epoch[17];

static void draw_epoch(void)
{
	rng_system_hex(epoch, sizeof(epoch));
}

json_t *hex_describe_piece(const struct console_piece *piece)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, draw_epoch);
	return json_pack("{s:I, s:I, s:o, s:o, s:s}", "from", (json_int_t)piece->from, "next", (json_int_t)piece->next,
			 "hex", hex_encode(piece->data.data, piece->data.len), "trouble",
			 json_text(piece->trouble.text), "epoch", epoch);
}
