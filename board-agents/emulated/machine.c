#include "board-agents/emulated/machine.h"

#include "base/lock.h"
#include "board-agents/emulated/kvm.h"
#include "board-agents/emulated/migration.h"
#include "board-agents/emulated/qemu.h"

#include <string.h>
#include <sys/socket.h>

/* QEMU's sockets close a moment before its exit status is known. */
#define EXIT_WAIT_MS 3000

enum { HOST_END, GUEST_END };

struct machine {
	const struct conf_section *conf;
	enum arch arch;
	int stop_fd;
	int serial[2]; /* we hold the guest's end too, so that the host's never hangs up */

	pthread_mutex_t lock;
	char *kernel, *initrd, *cmdline;
	char *tftp_dir, *boot_file, *mac;
	char *memory_file;  /* for the next start, or NULL */
	struct child *qemu; /* NULL while off */
	int line_fd;
	struct qmp qmp;
	unsigned ssh_port;
};

struct machine *machine_new(const struct conf_section *board, bool serial, int stop_fd, struct error *err)
{
	const char *arch = conf_text(board, "arch");
	struct machine machine = {
		.conf = board,
		.stop_fd = stop_fd,
		.serial = { -1, -1 },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.qmp.fd = -1,
		.line_fd = -1,
	};

	if (!arch_parse(arch ? arch : "", &machine.arch, err))
		return NULL;
	if (serial && socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, machine.serial) != 0) {
		error_format_errno(err, ERROR_LAB, "socketpair");
		return NULL;
	}
	return xmemdup(&machine, sizeof(machine));
}

static void unload(struct machine *machine)
{
	free(machine->kernel);
	free(machine->initrd);
	free(machine->cmdline);
}

static void stop_serving(struct machine *machine)
{
	free(machine->tftp_dir);
	free(machine->boot_file);
	free(machine->mac);
}

void machine_free(struct machine *machine)
{
	if (!machine)
		return;
	machine_stop(machine);
	unload(machine);
	stop_serving(machine);
	free(machine->memory_file);
	closep(&machine->line_fd);
	closep(&machine->serial[HOST_END]);
	closep(&machine->serial[GUEST_END]);
	free(machine);
}

enum arch machine_arch(const struct machine *machine)
{
	return machine->arch;
}

int machine_serial_fd(const struct machine *machine)
{
	return machine->serial[HOST_END];
}

int machine_line_fd(struct machine *machine)
{
	LOCKED(&machine->lock);
	return machine->line_fd;
}

void machine_load(struct machine *machine, const char *kernel, const char *initrd, const char *cmdline)
{
	LOCKED(&machine->lock);
	unload(machine);
	machine->kernel = xstrdup(kernel);
	machine->initrd = initrd ? xstrdup(initrd) : NULL;
	machine->cmdline = xstrdup(cmdline);
}

void machine_serve(struct machine *machine, const char *tftp_dir, const char *boot_file, const char *mac)
{
	if (!conf_bool(machine->conf, "qemu.tftp"))
		return;
	LOCKED(&machine->lock);
	stop_serving(machine);
	machine->tftp_dir = xstrdup(tftp_dir);
	machine->boot_file = boot_file ? xstrdup(boot_file) : NULL;
	machine->mac = mac ? xstrdup(mac) : NULL;
}

static void end_process(struct machine *machine)
{
	child_close(machine->qemu);
	qmp_close(&machine->qmp);
	machine->qemu = NULL;
	machine->ssh_port = 0;
}

/* After a command has failed. Where QEMU has died, err quotes its stderr. Returns false. */
static bool explain(struct machine *machine, struct error *err)
{
	struct error death;

	if (!child_running(machine->qemu, machine->qmp.hung_up ? EXIT_WAIT_MS : 0, &death))
		*err = death;
	return false;
}

static json_t *execute(struct machine *machine, const char *command, const char *arguments, struct error *err)
{
	if (!machine->qemu) {
		error_format(err, ERROR_LAB, "the board is off");
		return NULL;
	}
	json_t *result = qmp_execute(&machine->qmp, command, arguments, err);

	if (!result)
		explain(machine, err);
	return result;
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

static bool greet(struct machine *machine, struct error *err)
{
	json_auto_t *ready = execute(machine, "qmp_capabilities", NULL, err);

	if (!ready)
		return false;
	json_auto_t *table = execute(machine, "human-monitor-command", "{\"command-line\": \"info usernet\"}", err);

	if (!table)
		return false;
	machine->ssh_port = json_is_string(table) ? find_ssh_port(json_string_value(table)) : 0;
	return machine->ssh_port || error_set(err, ERROR_LAB, "QEMU does not list the forwarded SSH port");
}

/* A board that is off hears nothing of what is typed at it. */
static void drop_typed_input(const struct machine *machine)
{
	char typed[4096];

	while (machine->serial[GUEST_END] >= 0 &&
	       recv(machine->serial[GUEST_END], typed, sizeof(typed), MSG_DONTWAIT) > 0)
		;
}

static bool start_process(struct machine *machine, const char *memory_file, bool incoming, struct error *err)
{
	struct qemu_launch launch = {
		.arch = machine->arch,
		.memory_bytes = conf_number(machine->conf, "qemu.memory"),
		.cpus = conf_number(machine->conf, "qemu.cpus"),
		.network = true,
		.kernel = machine->kernel,
		.initrd = machine->initrd,
		.cmdline = machine->cmdline,
		.firmware = conf_text(machine->conf, "qemu.firmware"),
		.netboot = { machine->tftp_dir, machine->boot_file, machine->mac },
		.extra_args = conf_words(machine->conf, "qemu.args"),
		.serial_fd = machine->serial[GUEST_END],
	};
	int qmp[2], line[2] = { -1, -1 };

	if (!kvm_choose(conf_number(machine->conf, "qemu.accel"), &launch, machine->stop_fd, err))
		return false;
	closep(&machine->line_fd);
	bool has_line = memory_file && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) == 0;
	SCOPED(closep) int guest_line_fd = line[GUEST_END];

	machine->line_fd = line[HOST_END];
	if ((memory_file && !has_line) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, qmp) != 0)
		return error_errno(err, ERROR_LAB, "socketpair");
	launch.memory_file = memory_file;
	launch.counts_instructions = qemu_counts_instructions(machine->conf);
	launch.incoming = incoming;
	launch.line_fd = guest_line_fd;
	machine->qmp = (struct qmp){ .fd = qmp[HOST_END], .stop_fd = machine->stop_fd };
	launch.qmp_fd = qmp[GUEST_END];
	drop_typed_input(machine);
	machine->qemu = qemu_start(&launch, err);
	closep(&qmp[GUEST_END]);
	return machine->qemu && greet(machine, err);
}

bool machine_start(struct machine *machine, struct error *err)
{
	LOCKED(&machine->lock);
	if (machine->qemu && child_running(machine->qemu, 0, err))
		return true;
	SCOPED(freep) char *memory_file = machine->memory_file;

	machine->memory_file = NULL;
	end_process(machine);
	if (start_process(machine, memory_file, false, err))
		return true;
	end_process(machine);
	return false;
}

void machine_prepare_save(struct machine *machine, const char *memory_file)
{
	LOCKED(&machine->lock);
	free(machine->memory_file);
	machine->memory_file = memory_file ? xstrdup(memory_file) : NULL;
}

bool machine_save(struct machine *machine, const char *devices_file, struct error *err)
{
	LOCKED(&machine->lock);
	if (!machine->qemu)
		return error_set(err, ERROR_LAB, "the board is off");
	bool saved = migration_save(&machine->qmp, devices_file, err) || explain(machine, err);

	end_process(machine);
	return saved;
}

bool machine_restore(struct machine *machine, const char *memory_file, const char *devices_file, struct error *err)
{
	LOCKED(&machine->lock);
	end_process(machine);
	if (start_process(machine, memory_file, true, err) &&
	    (migration_load(&machine->qmp, devices_file, err) || explain(machine, err)))
		return true;
	end_process(machine);
	return false;
}

void machine_stop(struct machine *machine)
{
	LOCKED(&machine->lock);
	end_process(machine);
}

bool machine_healthy(struct machine *machine, struct error *err)
{
	LOCKED(&machine->lock);
	if (!machine->qemu)
		return true;
	if (!child_running(machine->qemu, 0, err))
		return false;
	/* QEMU answers nothing while it waits for room on the line. */
	if (machine->line_fd >= 0 && recv(machine->line_fd, &(char){ 0 }, 1, MSG_PEEK | MSG_DONTWAIT) > 0)
		return true;
	json_auto_t *result = execute(machine, "query-status", NULL, err);
	const char *status = json_string_value(json_object_get(result, "status"));

	if (status && (strcmp(status, "internal-error") == 0 || strcmp(status, "io-error") == 0))
		return error_set(err, ERROR_LAB, "QEMU stopped the guest with an %s", status);
	return result != NULL;
}

pid_t machine_pid(struct machine *machine)
{
	struct error death;

	LOCKED(&machine->lock);
	return machine->qemu && child_running(machine->qemu, 0, &death) ? child_id(machine->qemu) : 0;
}

unsigned machine_ssh_port(struct machine *machine)
{
	LOCKED(&machine->lock);
	return machine->ssh_port;
}

bool machine_qmp(struct machine *machine, const char *command, const char *arguments, struct buf *result,
		 struct error *err)
{
	LOCKED(&machine->lock);
	json_auto_t *value = execute(machine, command, arguments, err);
	SCOPED(freep) char *text = value && result ? json_dumps(value, JSON_ENCODE_ANY) : NULL;

	if (text)
		buf_puts(result, text);
	return value != NULL;
}
