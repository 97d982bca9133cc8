/* Console bytes need not be text, so the API carries them as two hexadecimal digits each. */
#ifndef WEB_HEX_H
#define WEB_HEX_H

#include "daemon/board.h"

json_t *hex_encode(const void *data, size_t len);
/* Appends the bytes. False if hex is not a string of whole bytes. */
MUST_CHECK bool hex_decode(const json_t *hex, struct buf *out);
/* As docs/api.md gives console output. */
json_t *hex_describe_piece(const struct console_piece *piece);

#endif
