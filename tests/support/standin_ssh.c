/* A stand-in's SSH server. It lets any key in, and answers the agent's commands from their text alone. */
#include "tests/support/standin_board.h"

#include "base/clock.h"
#include "base/text.h"
#include "board-agents/dut.h"
#include "board-agents/pulse.h"

#include <libssh/callbacks.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/queue.h>

#define READ_BOOT_ID "exec cat /proc/sys/kernel/random/boot_id"
#define LOG "echo '<0>"
#define NOT_FOUND 127

struct channel {
	LIST_ENTRY(channel) link;
	struct standin *board;
	ssh_channel ssh;
	struct ssh_channel_callbacks_struct callbacks;
	struct buf input, output;
	struct standin_executor *executor; /* or NULL */
	bool started, reads_input;
	int status;
};

struct standin_ssh {
	struct standin *board;
	ssh_session session;
	ssh_event event;
	struct ssh_server_callbacks_struct callbacks;
	LIST_HEAD(, channel) channels;
};

/* False for a command that a stand-in does not know. */
static bool answer(struct channel *channel, const char *command)
{
	struct standin *board = channel->board;

	if (text_starts_with(command, READ_BOOT_ID)) {
		buf_printf(&channel->output, "%s\n", board->boot_id);
		if (text_ends_with(command, " /sys/kernel/notes"))
			buf_add(&channel->output, &standin_note, sizeof(standin_note));
	} else if (text_starts_with(command, LOG) && text_ends_with(command, "' >/dev/kmsg")) {
		command += strlen(LOG);
		buf_printf(&board->console, "[    1.000000] %.*s\r\n", (int)strcspn(command, "'"), command);
	} else if (strstr(command, "while " LOG PULSE_TICK)) {
		board->pulse_ms = clock_ms();
	} else if (text_starts_with(command, "exec '") && text_ends_with(command, "/" DUT_EXECUTOR "'")) {
		channel->executor = standin_executor_new(board);
		channel->reads_input = true;
	} else if (strstr(command, "cat >\"$f\"")) {
		channel->reads_input = true;
	} else {
		/* It has no options to set, no pstore and an empty command line. */
		return strstr(command, "cd /proc/sys;") || strstr(command, "/sys/module/pstore/") ||
		       strstr(command, "</proc/cmdline");
	}
	return true;
}

static int on_exec(ssh_session session, ssh_channel ssh, const char *command, void *arg)
{
	struct channel *channel = arg;

	channel->started = true;
	if (!answer(channel, command)) {
		channel->status = NOT_FOUND;
		channel->board->puzzles++;
	}
	return 0;
}

static int on_data(ssh_session session, ssh_channel ssh, void *data, uint32_t len, int is_stderr, void *arg)
{
	struct channel *channel = arg;

	if (channel->executor)
		buf_add(&channel->input, data, len);
	return (int)len;
}

static void on_eof(ssh_session session, ssh_channel ssh, void *arg)
{
	((struct channel *)arg)->reads_input = false;
}

static ssh_channel on_open(ssh_session session, void *arg)
{
	struct standin_ssh *ssh = arg;
	struct channel *channel = xmalloc(sizeof(*channel));

	*channel = (struct channel){ .board = ssh->board, .ssh = ssh_channel_new(session) };
	channel->callbacks = (struct ssh_channel_callbacks_struct){
		.size = sizeof(channel->callbacks),
		.userdata = channel,
		.channel_exec_request_function = on_exec,
		.channel_data_function = on_data,
		.channel_eof_function = on_eof,
	};
	if (ssh_set_channel_callbacks(channel->ssh, &channel->callbacks) != SSH_OK)
		abort();
	LIST_INSERT_HEAD(&ssh->channels, channel, link);
	return channel->ssh;
}

static int on_key(ssh_session session, const char *user, struct ssh_key_struct *key, char state, void *arg)
{
	return state == SSH_PUBLICKEY_STATE_NONE || state == SSH_PUBLICKEY_STATE_VALID ? SSH_AUTH_SUCCESS
										       : SSH_AUTH_DENIED;
}

static void free_channel(struct channel *channel)
{
	LIST_REMOVE(channel, link);
	ssh_remove_channel_callbacks(channel->ssh, &channel->callbacks);
	ssh_channel_free(channel->ssh);
	standin_executor_free(channel->executor);
	buf_free(&channel->input);
	buf_free(&channel->output);
	free(channel);
}

/* False once the channel has ended. */
static bool serve_channel(struct channel *channel)
{
	if (ssh_channel_is_closed(channel->ssh))
		return false;
	if (channel->executor && !channel->status &&
	    !standin_executor_step(channel->executor, &channel->input, &channel->output)) {
		channel->board->puzzles++;
		channel->status = 1;
		channel->reads_input = false;
	}
	uint32_t room = MIN(channel->output.len, ssh_channel_window_size(channel->ssh));
	int sent = room ? ssh_channel_write(channel->ssh, channel->output.data, room) : 0;

	if (sent > 0)
		buf_consume(&channel->output, sent);
	if (!channel->started || channel->reads_input || channel->output.len)
		return true;
	ssh_channel_request_send_exit_status(channel->ssh, channel->status);
	return false;
}

bool standin_ssh_serve(struct standin_ssh *ssh, int timeout_ms)
{
	ssh_event_dopoll(ssh->event, timeout_ms);
	for (struct channel *channel = LIST_FIRST(&ssh->channels), *next; channel; channel = next) {
		next = LIST_NEXT(channel, link);
		if (!serve_channel(channel))
			free_channel(channel);
	}
	return ssh_is_connected(ssh->session) && !(ssh_get_status(ssh->session) & (SSH_CLOSED | SSH_CLOSED_ERROR));
}

struct standin_ssh *standin_ssh_accept(struct standin *board, int fd)
{
	struct standin_ssh *ssh = xmalloc(sizeof(*ssh));
	const int on = 1;

	*ssh = (struct standin_ssh){ .board = board, .session = ssh_new(), .event = ssh_event_new() };
	ssh->callbacks = (struct ssh_server_callbacks_struct){
		.size = sizeof(ssh->callbacks),
		.userdata = ssh,
		.auth_pubkey_function = on_key,
		.channel_open_request_session_function = on_open,
	};
	if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) != 0 ||
	    ssh_set_server_callbacks(ssh->session, &ssh->callbacks) != SSH_OK ||
	    ssh_bind_accept_fd(board->bind, ssh->session, fd) != SSH_OK)
		abort();
	if (ssh_handle_key_exchange(ssh->session) != SSH_OK ||
	    ssh_event_add_session(ssh->event, ssh->session) != SSH_OK) {
		standin_ssh_close(ssh);
		return NULL;
	}
	ssh_set_blocking(ssh->session, 0);
	return ssh;
}

void standin_ssh_close(struct standin_ssh *ssh)
{
	if (!ssh)
		return;
	/* First, so that the host sees the connection go, and not its commands end. */
	shutdown(ssh_get_fd(ssh->session), SHUT_RDWR);
	while (!LIST_EMPTY(&ssh->channels))
		free_channel(LIST_FIRST(&ssh->channels));
	ssh_event_remove_session(ssh->event, ssh->session);
	ssh_event_free(ssh->event);
	ssh_free(ssh->session);
	free(ssh);
}
