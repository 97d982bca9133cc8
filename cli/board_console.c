/* labfuzz board console */
#include "cli/board.h"

#include "base/clock.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/screen.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/fields.h"
#include "web/hex.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define ESCAPE_KEY 0x1d /* Ctrl-] */
#define KEY_HELP "Ctrl-] then: q quits, b sends BREAK, Ctrl-] sends itself"
#define BUSY_POLL_MS 20
#define QUIET_POLL_MS 200
/* A reload that restarts the board takes its console away for a moment. */
#define OUTAGE_MS 15000
#define DEFAULT_LINGER_MS 2000
/* Small enough to be sent at any console.char-delay before a request times out. */
#define CHUNK_BYTES 32

struct session {
	struct board_access access;
	bool interactive, raw, reading, escaped;
	uint64_t linger_ms;
	uint64_t end_ms; /* UINT64_MAX until the end is known */
	json_int_t cursor;
	uint64_t heard_ms;
	unsigned poll_ms;
	struct error trouble; /* the last one that was told */
	struct screen screen;
};

/* In raw mode a newline does not return the carriage. */
static void tell(const struct session *session, const char *text)
{
	json_auto_t *note = json_pack("{s:s}", "text", text);
	SCOPED(buf_free) struct buf line = { 0 };

	view_format(&line, session->interactive ? "\r\n[labfuzz: {text}]\r\n" : "[labfuzz: {text}]\n", note);
	fputs(buf_str(&line), stderr);
}

static void tell_trouble(struct session *session, const char *text)
{
	if (strcmp(text, session->trouble.text) == 0)
		return;
	tell(session, text[0] ? text : "the console is back");
	error_format(&session->trouble, ERROR_LAB, "%s", text);
}

static bool write_out(const struct buf *data, struct error *err)
{
	return file_write_all(STDOUT_FILENO, data->data, data->len) ||
	       error_errno(err, ERROR_LAB, "cannot write the output");
}

static bool show_piece(struct session *session, const json_t *piece, struct error *err)
{
	json_int_t from = json_integer_value(json_object_get(piece, "from"));
	SCOPED(buf_free) struct buf bytes = { 0 };
	SCOPED(buf_free) struct buf shown = { 0 };

	if (!hex_decode(json_object_get(piece, "hex"), &bytes))
		return error_set(err, ERROR_LAB, "the daemon's reply holds no console output");
	tell_trouble(session, field_text(piece, "trouble"));
	if (from > session->cursor)
		tell(session, "some output was skipped here; the board's console log has it");
	session->cursor = json_integer_value(json_object_get(piece, "next"));
	session->heard_ms = clock_ms();
	session->poll_ms = bytes.len ? BUSY_POLL_MS : MIN(session->poll_ms + BUSY_POLL_MS / 2, QUIET_POLL_MS);
	if (!session->raw)
		screen_add(&session->screen, bytes.data, bytes.len, &shown);
	return write_out(session->raw ? &bytes : &shown, err);
}

static bool show_output(struct session *session, struct error *err)
{
	SCOPED(freep) char *route = xasprintf("/console?from=%" JSON_INTEGER_FORMAT, session->cursor);
	json_auto_t *piece = board_get(&session->access, route, err);

	if (piece)
		return show_piece(session, piece, err);
	if (err->kind != ERROR_LAB || clock_ms() - session->heard_ms > OUTAGE_MS)
		return false;
	tell_trouble(session, err->text);
	session->poll_ms = QUIET_POLL_MS;
	return true;
}

/* A person at a terminal is told of a refusal and may go on watching. A script must not go on. */
static bool send_keys(struct session *session, bool send_break, struct buf *keys, struct error *err)
{
	if (!send_break && !keys->len)
		return true;
	json_t *body = json_pack("{s:b, s:o}", "break", send_break, "hex", hex_encode(keys->data, keys->len));
	json_auto_t *reply = board_post(&session->access, "/console/input", body, err);

	keys->len = 0;
	session->poll_ms = BUSY_POLL_MS;
	if (!reply && session->interactive)
		tell(session, err->text);
	return reply || session->interactive;
}

static bool obey_escape(struct session *session, char key, struct buf *keys, struct error *err)
{
	if (key == ESCAPE_KEY)
		buf_putc(keys, key);
	else if (key == 'q' || key == '.')
		session->end_ms = 0;
	else if (key == 'b')
		return send_keys(session, false, keys, err) && send_keys(session, true, keys, err);
	else
		tell(session, KEY_HELP);
	return true;
}

static bool take_input(struct session *session, struct error *err)
{
	SCOPED(buf_free) struct buf keys = { 0 };
	char input[CHUNK_BYTES];
	ssize_t got = read(STDIN_FILENO, input, sizeof(input));

	if (got < 0 && (errno == EINTR || errno == EAGAIN))
		return true;
	if (got < 0 && !session->interactive)
		return error_errno(err, ERROR_INPUT, "cannot read the input");
	if (got <= 0) {
		session->reading = false;
		session->end_ms = clock_ms() + (session->interactive ? 0 : session->linger_ms);
	}
	for (ssize_t i = 0; i < got && session->end_ms; i++) {
		bool escaped = session->escaped;

		session->escaped = session->interactive && !escaped && input[i] == ESCAPE_KEY;
		if (escaped && !obey_escape(session, input[i], &keys, err))
			return false;
		if (!escaped && !session->escaped)
			buf_putc(&keys, input[i]);
	}
	return send_keys(session, false, &keys, err);
}

static bool converse(struct session *session, struct error *err)
{
	SCOPED(buf_free) struct buf rest = { 0 };

	while (clock_ms() < session->end_ms && !signals_wait(0)) {
		struct pollfd input = { .fd = session->reading ? STDIN_FILENO : -1, .events = POLLIN };

		if (poll(&input, 1, (int)session->poll_ms) > 0 && !take_input(session, err))
			return false;
		if (!show_output(session, err))
			return false;
	}
	screen_flush(&session->screen, &rest);
	return write_out(&rest, err);
}

static bool converse_at_terminal(struct session *session, struct error *err)
{
	struct termios before, raw;

	if (tcgetattr(STDIN_FILENO, &before) != 0)
		return error_errno(err, ERROR_INPUT, "cannot read the terminal's settings");
	raw = before;
	cfmakeraw(&raw);
	if (tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) != 0)
		return error_errno(err, ERROR_INPUT, "cannot make the terminal raw");
	tell(session, KEY_HELP);

	bool ok = converse(session, err);

	tcsetattr(STDIN_FILENO, TCSADRAIN, &before);
	/* Whatever colour the board was in the middle of. */
	fputs(isatty(STDERR_FILENO) ? "\033[m\n" : "\n", stderr);
	return ok;
}

static bool attach(struct session *session, const struct cli_args *args, struct error *err)
{
	const char *linger = cli_value(args, "linger");
	uint64_t back_bytes = 0;

	if (linger && !conf_parse_duration(linger, &session->linger_ms, err))
		return error_prefix(err, "--linger");
	if (!cli_number(args, "back", 0, INT32_MAX, &back_bytes, err) ||
	    !board_access_open(&session->access, args, err))
		return false;
	json_auto_t *now = board_get(&session->access, "/console", err);
	json_int_t end = json_integer_value(json_object_get(now, "next"));

	/* In a lab of its own, everything has arrived since the command began. */
	session->cursor = session->access.service.lab ? 0 : end - MIN(end, (json_int_t)back_bytes);
	session->heard_ms = clock_ms();
	return now != NULL;
}

static enum exit_status run_console(const struct cli_args *args)
{
	struct session session = {
		.reading = !cli_switch(args, "watch"),
		.interactive = !cli_switch(args, "watch") && isatty(STDIN_FILENO),
		.raw = cli_switch(args, "raw"),
		.linger_ms = DEFAULT_LINGER_MS,
		.end_ms = UINT64_MAX,
	};
	struct error err;

	signals_block();
	bool ok = attach(&session, args, &err) &&
		  (session.interactive ? converse_at_terminal(&session, &err) : converse(&session, &err));

	return board_access_close(&session.access, ok ? EXIT_DONE : cli_fail(&err));
}

const struct command board_console_command = {
	.name = "board console",
	.operands = "NAME",
	.summary = "Watch a board's console and type at it; Ctrl-] q quits",
	.options = (const struct cli_option[]){ { "watch", NULL, "only show the output, until interrupted" },
						{ "back", "BYTES", "begin with that much earlier output" },
						{ "linger", "TIME",
						  "how long to show output after piped input ends (2s)" },
						{ "raw", NULL, "pass every byte of the output on unchanged" },
						CLIENT_OPTIONS,
						{ 0 } },
	.min_operands = 1,
	.max_operands = 1,
	.run = run_console,
};
