/* The routes for a board's console. A read never waits, so that viewers cannot use up the server's threads. */
#include "web/api_call.h"

#include "daemon/json.h"
#include "web/hex.h"

#include <civetweb.h>
#include <string.h>

#define MAX_POSITION_DIGITS 18
#define NO_SUCH_VARIABLE (-1)

static bool read_position(const char *query, uint64_t *from, struct error *err)
{
	char text[MAX_POSITION_DIGITS + 1];
	int len = query ? mg_get_var(query, strlen(query), "from", text, sizeof(text)) : NO_SUCH_VARIABLE;

	*from = BOARD_CONSOLE_END;
	if (len == NO_SUCH_VARIABLE)
		return true;
	if (len <= 0 || strspn(text, "0123456789") != (size_t)len)
		return error_set(err, ERROR_INPUT, "'from' must be a position, such as the 'next' of an earlier reply");
	*from = strtoull(text, NULL, 10);
	return true;
}

void api_read_console(const struct api_call *call, struct api_reply *reply)
{
	struct console_piece piece = { 0 };
	json_t *json = NULL;
	struct error err;
	uint64_t from;

	if (read_position(call->request->query, &from, &err) && board_console_read(call->board, from, &piece, &err))
		json = json_pack("{s:I, s:I, s:o, s:o}", "from", (json_int_t)piece.from, "next", (json_int_t)piece.next,
				 "hex", hex_encode(piece.data.data, piece.data.len), "trouble",
				 json_text(piece.trouble.text));
	buf_free(&piece.data);
	api_send(call, reply, 200, json, &err);
}

static json_t *type_as_asked(struct board *board, const json_t *body, struct error *err)
{
	const json_t *hex = json_object_get(body, "hex"), *send_break = json_object_get(body, "break");
	SCOPED(buf_free) struct buf keys = { 0 };

	if (hex && (!hex_decode(hex, &keys) || keys.len > API_MAX_TYPED_BYTES))
		error_format(err, ERROR_INPUT, "'hex' must be up to %d bytes, as two hexadecimal digits each",
			     API_MAX_TYPED_BYTES);
	else if (send_break && !json_is_boolean(send_break))
		error_format(err, ERROR_INPUT, "'break' must be true or false");
	else if (board_console_type(board, json_is_true(send_break), &keys, err))
		return json_pack("{s:I}", "sent", (json_int_t)keys.len);
	return NULL;
}

void api_type(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_auto_t *body = api_read_body(call, (const char *const[]){ "hex", "break", NULL }, &err);

	api_send(call, reply, 200, body ? type_as_asked(call->board, body, &err) : NULL, &err);
}
