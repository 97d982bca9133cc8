/* The routes for a board's console. A read never waits, so that viewers cannot use up the server's threads. */
#include "web/api_call.h"

#include "web/hex.h"

static void read_console(const struct api_call *call, struct api_reply *reply)
{
	struct console_piece piece = { 0 };
	struct error err;
	bool ok = board_console_read(call->board, (uint64_t)api_number(call, "from", -1), &piece, &err);

	api_send(call, reply, 200, ok ? hex_describe_piece(&piece) : NULL, &err);
	buf_free(&piece.data);
}

static void read_log(const struct api_call *call, struct api_reply *reply)
{
	struct error err;

	api_send_body(call, reply, API_TEXT_TYPE, board_console_log(call->board, &reply->body, &err), &err);
}

/* On the lab host itself, `board console` may also type at a board that nothing is using. */
static bool check_held(const struct api_call *call, struct error *err)
{
	return call->request->caller.is_local || board_is_held(call->board) ||
	       error_set(err, ERROR_LAB, "board %s is not held; hold it first", board_name(call->board));
}

static json_t *type_as_asked(const struct api_call *call, const json_t *body, struct error *err)
{
	const json_t *hex = json_object_get(body, "hex");
	SCOPED(buf_free) struct buf keys = { 0 };
	bool send_break;

	if (hex && (!hex_decode(hex, &keys) || keys.len > API_MAX_TYPED_BYTES))
		error_format(err, ERROR_INPUT, "'hex' must be up to %d bytes, as two hexadecimal digits each",
			     API_MAX_TYPED_BYTES);
	else if (api_body_switch(body, "break", &send_break, err) && check_held(call, err) &&
		 board_console_type(call->board, send_break, &keys, err))
		return json_pack("{s:I}", "sent", (json_int_t)keys.len);
	return NULL;
}

static void type(const struct api_call *call, struct api_reply *reply)
{
	struct error err;
	json_auto_t *body = api_read_body(call, (const char *const[]){ "hex", "break", NULL }, &err);

	api_send(call, reply, 200, body ? type_as_asked(call, body, &err) : NULL, &err);
}

const struct api_route api_console_routes[] = {
	{ "GET", "/api/v1/boards/{name}/console", read_console, QUERY(ANY_NUMBER("from")) },
	{ "GET", "/api/v1/boards/{name}/console/log", .handle = read_log },
	{ "POST", "/api/v1/boards/{name}/console/input", type, .is_typing = true },
	{ 0 },
};
