/* console = command: a program whose standard input and output are the board's console. */
#include "console/child.h"
#include "console/driver.h"

#include <fcntl.h>
#include <sys/ioctl.h>

/* Its terminal closes a moment before its exit status is known. */
#define EXIT_WAIT_MS 500

static const struct conf_key keys[] = {
	{ .name = "console.command", .type = CONF_COMMAND, .required = true },
	{ 0 },
};

struct command {
	struct child *child;
	int master_fd;
};

static void command_close(void *state)
{
	struct command *command = state;

	child_close(command->child);
	closep(&command->master_fd);
	free(command);
}

/* It gets a terminal, because console clients insist on one and stdio holds output back from a pipe. */
static void *command_open(const struct console_setup *setup, struct error *err)
{
	struct command *command = xcalloc(1, sizeof(*command));
	int master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	bool unlocked = master >= 0 && unlockpt(master) == 0;
	SCOPED(closep) int terminal = unlocked ? ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;

	command->master_fd = master;
	if (terminal >= 0 && console_make_raw(terminal))
		command->child = child_start(conf_words(setup->conf, "console.command"), terminal, terminal, -1, err);
	else
		error_format_errno(err, ERROR_LAB, "cannot make a terminal for console.command");
	if (command->child)
		return command;
	command_close(command);
	return NULL;
}

static int command_fd(void *state)
{
	return ((struct command *)state)->master_fd;
}

static void command_explain(void *state, struct error *err)
{
	struct command *command = state;

	if (child_running(command->child, EXIT_WAIT_MS, err))
		error_format(err, ERROR_LAB, "console.command closed its terminal");
}

const struct console_ops console_command_ops = {
	.name = "command",
	.keys = keys,
	.open = command_open,
	.fd = command_fd,
	.explain = command_explain,
	.close = command_close,
};
