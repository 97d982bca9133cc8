/* The rack: its boards' sockets and threads, and the one HTTP server that is all their switches. */
#include "tests/support/standin_board.h"

#include "tests/support/http.h"
#include "tests/support/test.h"

#include <civetweb.h>
#include <sys/socket.h>
#include <unistd.h>

const struct standin_note standin_note = { { sizeof(ELF_NOTE_GNU), 20, NT_GNU_BUILD_ID }, ELF_NOTE_GNU, "a stand-in" };

struct standins {
	struct standin *boards;
	unsigned count;
	struct mg_context *switches;
	unsigned switch_port;
};

/* civetweb's own helpers add a date, through gmtime(), which races between its threads. */
static int answer(struct mg_connection *connection, int status, const char *text)
{
	mg_printf(connection, "HTTP/1.1 %d %s\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s", status,
		  mg_get_response_code_text(connection, status), strlen(text), text);
	return status;
}

/* GET /BOARD/on, /BOARD/off and /BOARD/state all answer with the state. */
static int work_switch(struct mg_connection *connection, void *arg)
{
	struct standins *rack = arg;
	char *request;
	unsigned long index = strtoul(mg_get_request_info(connection)->local_uri + 1, &request, 10);

	if (index >= rack->count)
		return 0;
	struct standin *board = &rack->boards[index];

	if (board->faults[STANDIN_BROKEN_SWITCH])
		return answer(connection, 500, "the relay is stuck");
	if (strcmp(request, board->moves % 2 ? "/off" : "/on") == 0)
		board->moves++;
	return answer(connection, 200, board->moves % 2 ? "power=1" : "power=0");
}

static int listen_on_loopback(unsigned *port)
{
	int fd = test_hold_port(port);

	assert_int_equal(listen(fd, SOMAXCONN), 0);
	return fd;
}

static void start_board(struct standin *board)
{
	static const bool no = false;
	ssh_key key;

	board->console_fd = -1;
	board->ssh_listener = listen_on_loopback(&board->ssh_port);
	board->console_listener = listen_on_loopback(&board->console_port);
	board->bind = ssh_bind_new();
	assert_int_equal(ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, &key), SSH_OK);
	assert_int_equal(ssh_bind_options_set(board->bind, SSH_BIND_OPTIONS_IMPORT_KEY, key), SSH_OK);
	assert_int_equal(ssh_bind_options_set(board->bind, SSH_BIND_OPTIONS_PROCESS_CONFIG, &no), SSH_OK);
	assert_int_equal(pthread_create(&board->thread, NULL, standin_live, board), 0);
}

struct standins *standins_start(unsigned count)
{
	const char *options[] = { "listening_ports", "127.0.0.1:0", "num_threads", "4", NULL };
	struct standins *rack = xmalloc(sizeof(*rack));
	struct mg_server_port port;

	*rack = (struct standins){ .boards = xcalloc(count, sizeof(*rack->boards)), .count = count };
	for (unsigned i = 0; i < count; i++)
		start_board(&rack->boards[i]);
	mg_init_library(0);
	rack->switches = mg_start(NULL, NULL, options);
	assert_non_null(rack->switches);
	mg_set_request_handler(rack->switches, "/", work_switch, rack);
	assert_int_equal(mg_get_server_ports(rack->switches, 1, &port), 1);
	rack->switch_port = port.port;
	return rack;
}

void standins_stop(struct standins *rack)
{
	mg_stop(rack->switches);
	mg_exit_library();
	for (unsigned i = 0; i < rack->count; i++)
		rack->boards[i].stopping = true;
	for (struct standin *board = rack->boards; board < rack->boards + rack->count; board++) {
		pthread_join(board->thread, NULL);
		ssh_bind_free(board->bind);
		close(board->ssh_listener);
		close(board->console_listener);
	}
	free(rack->boards);
	free(rack);
}

void standins_add_sections(const struct standins *rack, struct buf *conf)
{
	buf_puts(conf, "[template standin]\narch = arm64\ntags = standin\ndeploy = none\n"
		       "power = http\npower.off-time = 0s\npower.on-pattern = power=1\npower.off-pattern = power=0\n"
		       "console = tcp\nconsole.host = 127.0.0.1\nssh.host = 127.0.0.1\nssh.host-key = per-boot\n");
	for (unsigned i = 0; i < rack->count; i++) {
		SCOPED(freep) char *url = xasprintf("http://127.0.0.1:%u/%u", rack->switch_port, i);

		buf_printf(conf,
			   "[board s%u]\ntemplate = standin\nssh.port = %u\nconsole.port = %u\n"
			   "power.on-url = %s/on\npower.off-url = %s/off\npower.status-url = %s/state\n",
			   i, rack->boards[i].ssh_port, rack->boards[i].console_port, url, url, url);
	}
}

void standins_pace(struct standins *rack, unsigned per_second)
{
	for (unsigned i = 0; i < rack->count; i++)
		rack->boards[i].per_second = per_second;
}

void standin_set_fault(struct standins *rack, unsigned board, enum standin_fault fault, bool on)
{
	rack->boards[board].faults[fault] = on;
}

void standin_crash_elsewhere(struct standins *rack, unsigned board, char letter)
{
	rack->boards[board].crash_letter = letter;
	standin_set_fault(rack, board, STANDIN_CRASH, true);
}

struct standin_counts standin_counts(struct standins *rack, unsigned board)
{
	struct standin *at = &rack->boards[board];

	return (struct standin_counts){ at->boots, at->executors, at->programs, at->puzzles };
}
