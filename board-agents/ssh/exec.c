#include "board-agents/ssh/exec.h"

#include "base/text.h"

#include <ctype.h>
#include <libssh/callbacks.h>
#include <string.h>

#define KEPT_ERROR_BYTES 16384
#define QUOTED_ERROR_BYTES 200
#define MAX_SIGNAL_NAME_BYTES 16

struct exec {
	struct remote *remote;
	ssh_channel ssh;
	struct ssh_channel_callbacks_struct callbacks;
	struct buf output, errors, signal;
	int status;
	bool closed;
};

static int on_data(ssh_session session, ssh_channel ssh, void *data, uint32_t len, int is_stderr, void *arg)
{
	struct exec *channel = arg;

	buf_add(is_stderr ? &channel->errors : &channel->output, data, len);
	if (channel->errors.len > KEPT_ERROR_BYTES)
		buf_consume(&channel->errors, channel->errors.len - KEPT_ERROR_BYTES);
	return (int)len;
}

static void on_status(ssh_session session, ssh_channel ssh, int status, void *arg)
{
	((struct exec *)arg)->status = status;
}

static void on_signal(ssh_session session, ssh_channel ssh, const char *name, int core, const char *message,
		      const char *language, void *arg)
{
	struct exec *channel = arg;

	channel->signal.len = 0;
	text_add_printable(&channel->signal, name, strnlen(name, MAX_SIGNAL_NAME_BYTES), false);
}

static void on_close(ssh_session session, ssh_channel ssh, void *arg)
{
	((struct exec *)arg)->closed = true;
}

static bool execute(struct exec *channel, const char *command, uint64_t deadline_ms, struct error *err)
{
	int status;

	while ((status = ssh_channel_open_session(channel->ssh)) == SSH_AGAIN)
		if (!remote_wait(channel->remote, deadline_ms, err))
			return false;
	if (status != SSH_OK)
		return remote_failed(channel->remote, err);
	while ((status = ssh_channel_request_exec(channel->ssh, command)) == SSH_AGAIN)
		if (!remote_wait(channel->remote, deadline_ms, err))
			return false;
	return status == SSH_OK || remote_failed(channel->remote, err);
}

struct exec *exec_start(struct remote *remote, const char *command, uint64_t deadline_ms, struct error *err)
{
	if (!remote_settle(remote, deadline_ms, err))
		return NULL;
	ssh_channel ssh = remote_is_connected(remote) ? ssh_channel_new(remote_session(remote)) : NULL;

	if (!ssh) {
		remote_failed(remote, err);
		return NULL;
	}
	struct exec *channel = xmalloc(sizeof(*channel));

	*channel = (struct exec){ .remote = remote, .ssh = ssh, .status = -1 };
	channel->callbacks = (struct ssh_channel_callbacks_struct){
		.size = sizeof(channel->callbacks),
		.userdata = channel,
		.channel_data_function = on_data,
		.channel_exit_status_function = on_status,
		.channel_exit_signal_function = on_signal,
		.channel_close_function = on_close,
	};
	if (ssh_set_channel_callbacks(ssh, &channel->callbacks) != SSH_OK)
		abort();
	if (execute(channel, command, deadline_ms, err))
		return channel;
	exec_close(channel);
	return NULL;
}

void exec_close(struct exec *channel)
{
	if (!channel)
		return;
	/* libssh keeps its half until the board has closed the channel too. */
	ssh_remove_channel_callbacks(channel->ssh, &channel->callbacks);
	if (ssh_channel_is_open(channel->ssh) && !channel->closed)
		remote_abandon(channel->remote, channel->ssh);
	ssh_channel_free(channel->ssh);
	buf_free(&channel->output);
	buf_free(&channel->errors);
	buf_free(&channel->signal);
	free(channel);
}

bool exec_write(struct exec *channel, const void *data, size_t len, size_t *sent, struct error *err)
{
	uint32_t room = MIN(len, ssh_channel_window_size(channel->ssh));

	*sent = 0;
	if (!room || channel->closed)
		return true;
	int wrote = ssh_channel_write(channel->ssh, data, room);

	if (wrote == SSH_ERROR && !channel->closed)
		return remote_failed(channel->remote, err);
	*sent = MAX(wrote, 0);
	return true;
}

void exec_end_input(struct exec *channel)
{
	/* A failure shows in the next poll. */
	if (!channel->closed)
		ssh_channel_send_eof(channel->ssh);
}

struct buf *exec_output(struct exec *channel)
{
	return &channel->output;
}

const struct buf *exec_errors(const struct exec *channel)
{
	return &channel->errors;
}

bool exec_has_ended(const struct exec *channel)
{
	return channel->closed;
}

int exec_status(const struct exec *channel)
{
	return channel->status;
}

bool exec_failed(const struct exec *channel, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };
	size_t end = channel->errors.len;

	if (channel->signal.len)
		buf_printf(&text, "killed by SIG%.*s", (int)channel->signal.len, channel->signal.data);
	else if (channel->status >= 0)
		buf_printf(&text, "exit status %d", channel->status);
	else
		buf_puts(&text, "ended without an exit status");
	while (end && isspace((unsigned char)channel->errors.data[end - 1]))
		end--;
	if (end) {
		size_t len = MIN(end, QUOTED_ERROR_BYTES);

		buf_puts(&text, ": ");
		text_add_printable(&text, channel->errors.data + end - len, len, false);
	}
	return error_set(err, ERROR_KERNEL, "%s", buf_str(&text));
}
