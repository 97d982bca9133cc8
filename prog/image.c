#include "prog/image.h"

#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

#define CHUNK_BYTES 65536

static const char base64_digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void image_compress(const void *data, size_t len, struct buf *out)
{
	uLongf room = compressBound(len);

	/* With that much room it fails only for want of memory. */
	if (compress((Bytef *)buf_reserve(out, room), &room, data, len) != Z_OK)
		abort();
	out->len += room;
}

bool image_expand(const void *data, size_t len, size_t most, struct buf *out)
{
	z_stream stream = { .next_in = data, .avail_in = len };
	int status = Z_OK;

	if (!len)
		return true;
	if (inflateInit(&stream) != Z_OK)
		abort();
	while (status == Z_OK && stream.total_out <= most) {
		stream.next_out = (Bytef *)buf_reserve(out, CHUNK_BYTES);
		stream.avail_out = CHUNK_BYTES;
		status = inflate(&stream, Z_NO_FLUSH);
		out->len += CHUNK_BYTES - stream.avail_out;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END && stream.total_out <= most;
}

void image_to_base64(const uint8_t *data, size_t len, struct buf *out)
{
	for (size_t at = 0; at < len; at += 3) {
		size_t count = MIN(len - at, 3);
		uint32_t group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)data[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			buf_putc(out, i <= count ? base64_digits[group >> (18 - 6 * i) & 63] : '=');
	}
}

bool image_from_base64(const char *text, size_t len, struct buf *out)
{
	uint32_t group = 0;
	unsigned bits = 0;

	while (len && text[len - 1] == '=')
		len--;
	for (size_t i = 0; i < len; i++) {
		const char *digit = memchr(base64_digits, text[i], sizeof(base64_digits) - 1);

		if (!digit)
			return false;
		group = group << 6 | (uint32_t)(digit - base64_digits);
		bits += 6;
		if (bits >= 8) {
			bits -= 8;
			buf_putc(out, (uint8_t)(group >> bits));
		}
	}
	return len % 4 != 1;
}
