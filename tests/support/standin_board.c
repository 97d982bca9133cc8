/* A stand-in's thread: it boots and dies with its switch, keeps its console, and takes one SSH connection at a time. */
#include "tests/support/standin_board.h"

#include "base/clock.h"
#include "base/rng.h"
#include "board-agents/pulse.h"
#include "executor/wire.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#define TICK_MS 25
#define FLOOD_BYTES (128U << 10)

static void hang_up(struct standin *board)
{
	standin_ssh_close(board->ssh);
	board->ssh = NULL;
}

static void close_console(struct standin *board)
{
	closep(&board->console_fd);
	board->console_fd = -1;
}

static void follow_switch(struct standin *board)
{
	unsigned moves = board->moves;

	if (moves == board->moves_seen)
		return;
	board->moves_seen = moves;
	hang_up(board);
	board->console.len = board->pulse_ms = 0;
	board->alive = moves % 2;
	if (!board->alive)
		return;
	snprintf(board->boot_id, sizeof(board->boot_id), "00000000-0000-4000-8000-%012" PRIx64,
		 rng_system_seed() >> 16);
	buf_puts(&board->console, "[    0.000000] Linux version 6.12.0-standin\r\n");
	board->boots++;
}

static void crash(struct standin *board)
{
	const char letter[] = { atomic_exchange(&board->crash_letter, 0), '\0' };

	buf_printf(&board->console,
		   "[    9.000000] ------------[ cut here ]------------\r\n"
		   "[    9.000000] WARNING: CPU: 0 PID: 50 at drivers/standin.c:7 standin_fault%s+0x34/0x50\r\n"
		   "[    9.000000] CPU: 0 UID: 0 PID: 50 Comm: " WIRE_TASK_PREFIX "%" PRIu64
		   " Not tainted 6.12.0 #1\r\n"
		   "[    9.000000] pc : standin_fault%s+0x34/0x50\r\n"
		   "[    9.000000] Call trace:\r\n"
		   "[    9.000000]  standin_fault%s+0x34/0x50\r\n"
		   "[    9.000000]  invoke_syscall+0x6c/0x258\r\n"
		   "[    9.000000]  el0t_64_sync+0x190/0x194\r\n"
		   "[    9.000000] Kernel panic - not syncing: kernel: panic_on_warn set ...\r\n"
		   "[    9.000000] ---[ end Kernel panic - not syncing: kernel: panic_on_warn set ... ]---\r\n",
		   letter, board->last_seq, letter, letter);
	board->alive = false;
}

static void suffer_faults(struct standin *board)
{
	if (board->faults[STANDIN_NO_NETWORK] ||
	    (board->last_seq && atomic_exchange(&board->faults[STANDIN_DROP], false)))
		hang_up(board);
	if (board->last_seq && atomic_exchange(&board->faults[STANDIN_POWER_CUT], false))
		board->moves++;
	while (board->faults[STANDIN_FLOOD] && board->console.len < FLOOD_BYTES)
		buf_puts(&board->console, "[    9.000000] standin 0-0050: spurious interrupt, status 0x00000000\r\n");
	if (board->last_seq && atomic_exchange(&board->faults[STANDIN_CRASH], false))
		crash(board);
}

/* A live board echoes what is typed, as a terminal does. */
static void read_console(struct standin *board)
{
	char typed[BUFSIZ];
	ssize_t got = recv(board->console_fd, typed, sizeof(typed), 0);

	if (got > 0 && board->alive)
		buf_add(&board->console, typed, got);
	if (got == 0 || (got < 0 && errno != EAGAIN))
		close_console(board);
}

/* The agent asks for this where the echo came too late for it. */
static void pulse(struct standin *board)
{
	if (!board->alive || !board->pulse_ms || clock_ms() < board->pulse_ms)
		return;
	board->pulse_ms = clock_ms() + PULSE_TICK_SECONDS * 1000;
	buf_puts(&board->console, "[    1.000000] " PULSE_TICK "\r\n");
}

static void write_console(struct standin *board)
{
	ssize_t sent = send(board->console_fd, board->console.data, board->console.len, MSG_NOSIGNAL);

	if (sent > 0)
		buf_consume(&board->console, sent);
}

static void take_connection(struct standin *board)
{
	int fd = accept4(board->ssh_listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd < 0 || !board->alive || board->faults[STANDIN_NO_NETWORK]) {
		closep(&fd);
		return;
	}
	hang_up(board);
	board->ssh = standin_ssh_accept(board, fd);
}

static void tick(struct standin *board)
{
	enum { SSH, CONSOLE, TYPING };
	struct pollfd polls[] = { [SSH] = { board->ssh_listener, .events = POLLIN },
				  [CONSOLE] = { board->console_fd < 0 ? board->console_listener : -1,
						.events = POLLIN },
				  [TYPING] = { board->console_fd, .events = POLLIN } };

	poll(polls, ARRAY_LEN(polls), board->alive && board->ssh ? 0 : TICK_MS);
	/* After the poll, so that a connection meets the boot that it was made for. */
	follow_switch(board);
	if (polls[SSH].revents)
		take_connection(board);
	if (polls[CONSOLE].revents)
		board->console_fd = accept4(board->console_listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (polls[TYPING].revents)
		read_console(board);
	if (board->faults[STANDIN_NO_CONSOLE]) {
		close_console(board);
		board->console.len = 0;
	}
	pulse(board);
	if (board->alive)
		suffer_faults(board);
	if (board->alive && board->ssh && !standin_ssh_serve(board->ssh, TICK_MS))
		hang_up(board);
	if (board->console_fd >= 0 && board->console.len)
		write_console(board);
}

void *standin_live(void *arg)
{
	struct standin *board = arg;

	while (!board->stopping) {
		if (board->faults[STANDIN_STALL])
			clock_sleep_ms(TICK_MS);
		else
			tick(board);
	}
	hang_up(board);
	close_console(board);
	buf_free(&board->console);
	return NULL;
}
