/* Compressed images: zlib streams, which the text form writes in base64. Only prog/ includes this. */
#ifndef PROG_IMAGE_H
#define PROG_IMAGE_H

#include "base/buf.h"

/* Each appends to out. */
void image_compress(const void *data, size_t len, struct buf *out);
/* False where the stream is damaged, or holds more than `most` bytes. No bytes stand for an empty image. */
MUST_CHECK bool image_expand(const void *data, size_t len, size_t most, struct buf *out);
void image_to_base64(const uint8_t *data, size_t len, struct buf *out);
MUST_CHECK bool image_from_base64(const char *text, size_t len, struct buf *out);

#endif
