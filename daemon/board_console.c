/* A board's console, shared between its agent and any number of people. */
#include "daemon/board_state.h"

#include "base/lock.h"
#include "daemon/disk.h"

#include <fcntl.h>

/* A viewer that is far behind catches up in pieces. */
#define MAX_PIECE_BYTES (256 << 10)
#define MAX_LOG_BYTES (4 << 20)

/* After success, call board_leave(). */
static struct console *visit(struct board *board, struct error *err)
{
	if (!board_enter(board, err))
		return NULL;
	struct console *con = board_console(board, err);

	if (!con)
		board_leave(board);
	return con;
}

static uint64_t console_base(struct board *board)
{
	LOCKED(&board->lock);
	return board->console_base;
}

bool board_console_read(struct board *board, uint64_t from, struct console_piece *piece, struct error *err)
{
	struct console *con = visit(board, err);

	if (!con)
		return false;
	uint64_t base = console_base(board);
	uint64_t cursor = MIN(from - MIN(from, base), console_position(con));
	size_t len = console_read(con, &cursor, &piece->data, 0);

	piece->from = base + cursor - len;
	piece->data.len = MIN(len, MAX_PIECE_BYTES);
	piece->next = piece->from + piece->data.len;
	if (console_healthy(con, &piece->trouble))
		piece->trouble.text[0] = '\0';
	board_leave(board);
	return true;
}

bool board_console_log(const struct board *board, struct buf *out, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/boards/%s/console.log", board->state_dir, board->name);
	SCOPED(closep) int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, ERROR_INPUT, "board %s has no console log", board->name);
	disk_read_printable_tail(fd, MAX_LOG_BYTES, out);
	return true;
}

static bool check_may_type(struct board *board, struct error *err)
{
	LOCKED(&board->lock);
	return board_check_lent(board, err);
}

bool board_console_type(struct board *board, bool send_break, const struct buf *keys, struct error *err)
{
	struct console *con = check_may_type(board, err) ? visit(board, err) : NULL;

	if (!con)
		return false;
	bool sent = (!send_break || console_break(con, err)) &&
		    (!keys->len || console_write(con, keys->data, keys->len, err));

	board_leave(board);
	return sent || error_prefix(err, "board %s: console", board->name);
}
