#include "board-agents/emulated/instance.h"

#include "board-agents/emulated/machine.h"

#include <string.h>
#include <sys/socket.h>

/* QEMU's sockets close a moment before its exit status is known. */
#define EXIT_WAIT_MS 3000

enum { HOST_END, GUEST_END };

void instance_end(struct instance *instance)
{
	child_close(instance->qemu);
	qmp_close(&instance->qmp);
	instance->qemu = NULL;
	instance->ssh_port = 0;
}

void instance_free(struct instance *instance)
{
	instance_end(instance);
	closep(&instance->line_fd);
	*instance = INSTANCE_NONE;
}

bool instance_explain(struct instance *instance, struct error *err)
{
	struct error death;

	if (!child_running(instance->qemu, instance->qmp.hung_up ? EXIT_WAIT_MS : 0, &death))
		*err = death;
	return false;
}

json_t *instance_execute(struct instance *instance, const char *command, const char *arguments, struct error *err)
{
	if (!instance->qemu) {
		error_format(err, ERROR_LAB, "the board is off");
		return NULL;
	}
	json_t *result = qmp_execute(&instance->qmp, command, arguments, err);

	if (!result)
		instance_explain(instance, err);
	return result;
}

bool instance_has_spoken(const struct instance *instance)
{
	return instance->line_fd >= 0 && recv(instance->line_fd, &(char){ 0 }, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

/* Only the human monitor tells, in rows of "TCP[HOST_FORWARD] fd host-address host-port guest-address guest-port". */
static unsigned find_ssh_port(const char *table)
{
	for (const char *row = table; (row = strstr(row, "TCP[HOST_FORWARD]")); row++) {
		SCOPED(freep) char *line = xstrndup(row, strcspn(row, "\r\n"));
		char *rest = NULL, *columns[6];

		for (size_t i = 0; i < ARRAY_LEN(columns); i++)
			columns[i] = strtok_r(i ? NULL : line, " ", &rest);
		if (columns[5] && strcmp(columns[2], MACHINE_SSH_HOST) == 0 && strcmp(columns[5], "22") == 0)
			return strtoul(columns[3], NULL, 10);
	}
	return 0;
}

static bool greet(struct instance *instance, struct error *err)
{
	json_auto_t *ready = instance_execute(instance, "qmp_capabilities", NULL, err);

	if (!ready)
		return false;
	json_auto_t *table =
		instance_execute(instance, "human-monitor-command", "{\"command-line\": \"info usernet\"}", err);

	if (!table)
		return false;
	instance->ssh_port = json_is_string(table) ? find_ssh_port(json_string_value(table)) : 0;
	return instance->ssh_port || error_set(err, ERROR_LAB, "QEMU does not list the forwarded SSH port");
}

bool instance_start(struct instance *instance, struct qemu_launch launch, int stop_fd, struct error *err)
{
	int qmp[2], line[2] = { -1, -1 };

	instance_free(instance);
	bool has_line = launch.memory_file && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) == 0;
	SCOPED(closep) int guest_line_fd = line[GUEST_END];

	instance->line_fd = line[HOST_END];
	if ((launch.memory_file && !has_line) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, qmp) != 0)
		return error_errno(err, ERROR_LAB, "socketpair");
	launch.line_fd = guest_line_fd;
	launch.qmp_fd = qmp[GUEST_END];
	instance->qmp = (struct qmp){ .fd = qmp[HOST_END], .stop_fd = stop_fd };
	instance->qemu = qemu_start(&launch, err);
	closep(&qmp[GUEST_END]);
	return instance->qemu && greet(instance, err);
}
