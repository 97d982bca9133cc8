#include "board-agents/emulated/machine.h"

#include "base/lock.h"
#include "board-agents/emulated/instance.h"
#include "board-agents/emulated/kvm.h"
#include "board-agents/emulated/migration.h"

#include <string.h>
#include <sys/socket.h>

enum { HOST_END, GUEST_END };

struct machine {
	const struct conf_section *conf;
	enum arch arch;
	int stop_fd;
	int serial[2]; /* we hold the guest's end too, so that the host's never hangs up */

	pthread_mutex_t lock;
	char *kernel, *initrd, *cmdline;
	char *tftp_dir, *boot_file, *mac;
	char *memory_file; /* for the next start, or NULL */
	struct instance on, spare;
	bool spare_rests;
};

struct machine *machine_new(const struct conf_section *board, bool serial, int stop_fd, struct error *err)
{
	const char *arch = conf_text(board, "arch");
	struct machine machine = {
		.conf = board,
		.stop_fd = stop_fd,
		.serial = { -1, -1 },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.on = INSTANCE_NONE,
		.spare = INSTANCE_NONE,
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
	instance_free(&machine->on);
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
	return machine->on.line_fd;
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

static void end_processes(struct machine *machine)
{
	instance_end(&machine->on);
	instance_free(&machine->spare);
}

/* A board that is off hears nothing of what is typed at it. */
static void drop_typed_input(const struct machine *machine)
{
	char typed[4096];

	while (machine->serial[GUEST_END] >= 0 &&
	       recv(machine->serial[GUEST_END], typed, sizeof(typed), MSG_DONTWAIT) > 0)
		;
}

static bool start_process(struct machine *machine, struct instance *instance, const char *memory_file, bool incoming,
			  struct error *err)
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
		.memory_file = memory_file,
		.counts_instructions = qemu_counts_instructions(machine->conf),
		.incoming = incoming,
	};

	if (!kvm_choose(conf_number(machine->conf, "qemu.accel"), &launch, machine->stop_fd, err))
		return false;
	drop_typed_input(machine);
	return instance_start(instance, launch, machine->stop_fd, err);
}

bool machine_start(struct machine *machine, struct error *err)
{
	LOCKED(&machine->lock);
	if (machine->on.qemu && child_running(machine->on.qemu, 0, err))
		return true;
	SCOPED(freep) char *memory_file = machine->memory_file;

	machine->memory_file = NULL;
	end_processes(machine);
	if (start_process(machine, &machine->on, memory_file, false, err))
		return true;
	end_processes(machine);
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
	if (!machine->on.qemu)
		return error_set(err, ERROR_LAB, "the board is off");
	bool saved = migration_save(&machine->on.qmp, devices_file, err) || instance_explain(&machine->on, err);

	end_processes(machine);
	return saved;
}

static bool start_saved(struct machine *machine, struct instance *instance, const char *memory_file,
			const char *devices_file, struct error *err)
{
	if (start_process(machine, instance, memory_file, true, err) &&
	    (migration_load(&instance->qmp, devices_file, err) || instance_explain(instance, err)))
		return true;
	instance_end(instance);
	return false;
}

bool machine_restore(struct machine *machine, const char *memory_file, const char *devices_file, struct error *err)
{
	LOCKED(&machine->lock);
	end_processes(machine);
	return start_saved(machine, &machine->on, memory_file, devices_file, err);
}

int machine_start_spare(struct machine *machine, const char *memory_file, const char *devices_file, struct error *err)
{
	LOCKED(&machine->lock);
	machine->spare_rests = false;
	return start_saved(machine, &machine->spare, memory_file, devices_file, err) ? machine->spare.line_fd : -1;
}

bool machine_has_spare(struct machine *machine)
{
	LOCKED(&machine->lock);
	return machine->spare.qemu;
}

void machine_rest_spare(struct machine *machine)
{
	struct error err;

	LOCKED(&machine->lock);
	if (machine->spare_rests || !instance_has_spoken(&machine->spare))
		return;
	json_auto_t *stopped = instance_execute(&machine->spare, "stop", NULL, &err);

	machine->spare_rests = stopped != NULL;
	if (!stopped)
		instance_free(&machine->spare);
}

bool machine_take_spare(struct machine *machine, struct error *err)
{
	LOCKED(&machine->lock);
	instance_free(&machine->on);
	machine->on = machine->spare;
	machine->spare = INSTANCE_NONE;
	json_auto_t *running = instance_execute(&machine->on, "cont", NULL, err);

	if (!running)
		instance_end(&machine->on);
	return running != NULL;
}

void machine_drop_spare(struct machine *machine)
{
	LOCKED(&machine->lock);
	instance_free(&machine->spare);
}

void machine_stop(struct machine *machine)
{
	LOCKED(&machine->lock);
	end_processes(machine);
}

bool machine_healthy(struct machine *machine, struct error *err)
{
	LOCKED(&machine->lock);
	if (!machine->on.qemu)
		return true;
	if (!child_running(machine->on.qemu, 0, err))
		return false;
	/* QEMU answers nothing while it waits for room on the line. */
	if (instance_has_spoken(&machine->on))
		return true;
	json_auto_t *result = instance_execute(&machine->on, "query-status", NULL, err);
	const char *status = json_string_value(json_object_get(result, "status"));

	if (status && (strcmp(status, "internal-error") == 0 || strcmp(status, "io-error") == 0))
		return error_set(err, ERROR_LAB, "QEMU stopped the guest with an %s", status);
	return result != NULL;
}

pid_t machine_pid(struct machine *machine)
{
	struct error death;

	LOCKED(&machine->lock);
	return machine->on.qemu && child_running(machine->on.qemu, 0, &death) ? child_id(machine->on.qemu) : 0;
}

unsigned machine_ssh_port(struct machine *machine)
{
	LOCKED(&machine->lock);
	return machine->on.ssh_port;
}

bool machine_qmp(struct machine *machine, const char *command, const char *arguments, struct buf *result,
		 struct error *err)
{
	LOCKED(&machine->lock);
	json_auto_t *value = instance_execute(&machine->on, command, arguments, err);
	SCOPED(freep) char *text = value && result ? json_dumps(value, JSON_ENCODE_ANY) : NULL;

	if (text)
		buf_puts(result, text);
	return value != NULL;
}
