#include "board-agents/ssh/shell.h"

#define MAX_OUTPUT_BYTES (64U << 20)

void shell_add_quoted(struct buf *command, const char *text)
{
	buf_putc(command, '\'');
	for (; *text; text++) {
		if (*text == '\'')
			buf_puts(command, "'\\''");
		else
			buf_putc(command, *text);
	}
	buf_putc(command, '\'');
}

void shell_add_variable(struct buf *command, const char *name, const char *value)
{
	buf_printf(command, "%s=", name);
	shell_add_quoted(command, value);
	buf_puts(command, "; ");
}

static bool wait_within_bounds(struct remote *remote, struct exec *channel, uint64_t deadline_ms, struct error *err)
{
	if (exec_output(channel)->len > MAX_OUTPUT_BYTES)
		return error_set(err, ERROR_KERNEL, "more than %u MB of output", MAX_OUTPUT_BYTES >> 20);
	return remote_wait(remote, deadline_ms, err);
}

static bool run_to_end(struct remote *remote, struct exec *channel, const char *input, size_t len, uint64_t deadline_ms,
		       struct error *err)
{
	for (size_t done = 0, sent = 0; done < len && !exec_has_ended(channel); done += sent) {
		if (!exec_write(channel, input + done, len - done, &sent, err))
			return false;
		if (!sent && !wait_within_bounds(remote, channel, deadline_ms, err))
			return false;
	}
	exec_end_input(channel);
	while (!exec_has_ended(channel))
		if (!wait_within_bounds(remote, channel, deadline_ms, err))
			return false;
	return true;
}

struct exec *shell_exchange(struct remote *remote, const char *command, const void *input, size_t len,
			    uint64_t deadline_ms, struct error *err)
{
	struct exec *channel = exec_start(remote, command, deadline_ms, err);

	if (channel && !run_to_end(remote, channel, input, len, deadline_ms, err)) {
		exec_close(channel);
		return NULL;
	}
	return channel;
}

bool shell_run(struct remote *remote, const char *command, struct buf *out, uint64_t deadline_ms, struct error *err)
{
	SCOPED(exec_closep) struct exec *channel = shell_exchange(remote, command, NULL, 0, deadline_ms, err);

	if (!channel)
		return false;
	if (out)
		buf_add(out, exec_output(channel)->data, exec_output(channel)->len);
	return exec_status(channel) == 0 || exec_failed(channel, err);
}

bool shell_feed(struct remote *remote, const char *command, const void *input, size_t len, uint64_t deadline_ms,
		struct error *err)
{
	SCOPED(exec_closep) struct exec *channel = shell_exchange(remote, command, input, len, deadline_ms, err);

	return channel && (exec_status(channel) == 0 || exec_failed(channel, err));
}

bool shell_upload(struct remote *remote, const char *path, const void *data, size_t len, mode_t mode,
		  uint64_t deadline_ms, struct error *err)
{
	SCOPED(buf_free) struct buf command = { 0 };

	/* A running program cannot be overwritten, but it can be removed. */
	shell_add_variable(&command, "f", path);
	buf_printf(&command,
		   "set -e; [ -d \"${f%%/*}/\" ] || mkdir -p \"${f%%/*}\"; [ ! -e \"$f\" ] || rm -f \"$f\"; "
		   "cat >\"$f\"; exec chmod %o \"$f\"",
		   (unsigned)mode);
	return shell_feed(remote, buf_str(&command), data, len, deadline_ms, err) ||
	       error_prefix(err, "upload %s", path);
}
