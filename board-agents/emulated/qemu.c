/* QEMU's command line. */
#include "board-agents/emulated/qemu.h"

#include "base/arena.h"
#include "base/text.h"
#include "board-agents/emulated/machine.h"
#include "executor/wire.h"

#include <inttypes.h>
#include <string.h>

/* U-Boot 2023.01 takes a virtio NIC's first byte for all six, and Linux must come up with the same address. */
#define NETBOOT_MAC "52:52:52:52:52:52"

/*
 * Under emulation, x86's default machine spends half a minute in ACPI, and arm64's "max" CPU
 * makes kexec_file_load oops. RDRAND lets the SSH server start without waiting for entropy.
 */
static const struct model {
	const char *program, *machine, *kvm_machine, *emulated_cpu, *console_option;
} models[ARCH_COUNT] = {
	[ARCH_X86_64] = { "qemu-system-x86_64", "q35", "q35", "qemu64,+rdrand", "console=ttyS0" },
	[ARCH_ARM64] = { "qemu-system-aarch64", "virt", "virt,gic-version=host", "cortex-a53", "console=ttyAMA0" },
};

const char *qemu_console_option(enum arch arch)
{
	return models[arch].console_option;
}

struct command {
	const char **argv;
	size_t argc;
};

static void add(struct command *command, const char *word)
{
	PUSH(command->argv, command->argc, word);
}

static void add_option(struct command *command, const char *name, const char *value)
{
	if (!value)
		return;
	add(command, name);
	add(command, value);
}

/* Inside a list of properties, a comma is written twice. */
static void add_property(struct buf *list, const char *name, const char *value)
{
	if (!value)
		return;
	buf_printf(list, ",%s=", name);
	for (; *value; value++) {
		buf_putc(list, *value);
		if (*value == ',')
			buf_putc(list, ',');
	}
}

const char *qemu_direct_kernel(const struct qemu_launch *launch)
{
	const char *kernel = launch->kernel;

	for (const char *const *word = launch->extra_args; word && word[0] && word[1]; word++)
		if (strcmp(word[0] + text_starts_with(word[0], "--"), "-kernel") == 0)
			kernel = word[1];
	return kernel;
}

static void add_network(struct command *command, const struct qemu_launch *launch, struct arena *text)
{
	const struct qemu_netboot *netboot = &launch->netboot;
	SCOPED(buf_free) struct buf netdev = { 0 };
	SCOPED(buf_free) struct buf device = { 0 };

	/* With port 0 the kernel picks one as QEMU binds it, so two labs cannot race for a port. */
	buf_puts(&netdev, "user,id=" QEMU_NETDEV_ID ",restrict=on,hostfwd=tcp:" MACHINE_SSH_HOST ":0-:22");
	buf_puts(&device, "virtio-net-pci,netdev=" QEMU_NETDEV_ID);
	if (launch->memory_file) {
		add_option(command, "-chardev", arena_printf(text, "socket,id=line,fd=%d", PROCESS_EXTRA_FD));
		buf_printf(&netdev, ",guestfwd=tcp:%s:%d-chardev:line", WIRE_LINE_ADDRESS, WIRE_LINE_PORT);
	}
	if (netboot->tftp_dir) {
		add_property(&netdev, "tftp", netboot->tftp_dir);
		add_property(&netdev, "bootfile", netboot->boot_file);
		add_property(&device, "mac", netboot->mac ? netboot->mac : NETBOOT_MAC);
		add_property(&device, "bootindex", "1");
	}
	/* A boot ROM is of use only where firmware has to find the kernel. */
	if (qemu_direct_kernel(launch))
		add_property(&device, "romfile", "");
	add_option(command, "-netdev", arena_strdup(text, buf_str(&netdev)));
	add_option(command, "-device", arena_strdup(text, buf_str(&device)));
}

/* A restored machine maps the file privately, so it reads only the pages that it touches, and shares them. */
static void add_memory_file(struct command *command, const struct qemu_launch *launch, struct arena *text)
{
	SCOPED(buf_free) struct buf object = { 0 };

	buf_printf(&object, "memory-backend-file,id=ram,size=%" PRIu64 "M,share=%s", launch->memory_bytes >> 20,
		   launch->incoming ? "off" : "on");
	add_property(&object, "mem-path", launch->memory_file);
	add_option(command, "-object", arena_strdup(text, buf_str(&object)));
	add_option(command, "-M", "memory-backend=ram");
	add_option(command, "-incoming", launch->incoming ? "defer" : NULL);
	/* At 8 ns for each, the guest's clock keeps up with the host's, and so do the executor's heartbeats. */
	add_option(command, "-icount", launch->counts_instructions && !launch->kvm ? "shift=3" : NULL);
}

/*
 * The sockets arrive as standard input and output, so no path can be too long for a socket address.
 * In a path that is a whole argument, QEMU gives commas no meaning.
 */
struct child *qemu_start(const struct qemu_launch *launch, struct error *err)
{
	const struct model *model = &models[launch->arch];
	SCOPED(arena_free) struct arena text = { 0 };
	struct command command = { 0 };

	add(&command, model->program);
	add(&command, "-nodefaults");
	add(&command, "-no-user-config");
	/* A board that halts itself is still plugged in. So QEMU's exit is never the guest's doing. */
	add(&command, "-no-shutdown");
	add_option(&command, "-display", "none");
	add_option(&command, "-M", launch->kvm ? model->kvm_machine : model->machine);
	add_option(&command, "-accel", launch->kvm ? "kvm" : "tcg");
	add_option(&command, "-cpu", launch->kvm ? "host" : model->emulated_cpu);
	add_option(&command, "-smp", arena_printf(&text, "%u", launch->cpus));
	add_option(&command, "-m", arena_printf(&text, "%" PRIu64 "M", launch->memory_bytes >> 20));
	if (launch->memory_file)
		add_memory_file(&command, launch, &text);
	if (launch->serial_fd >= 0) {
		add_option(&command, "-chardev", "socket,id=" QEMU_SERIAL_ID ",fd=0");
		add_option(&command, "-serial", "chardev:" QEMU_SERIAL_ID);
	}
	if (launch->qmp_fd >= 0) {
		add_option(&command, "-chardev", "socket,id=qmp,fd=1");
		add_option(&command, "-mon", "chardev=qmp,mode=control");
	}
	if (launch->network)
		add_network(&command, launch, &text);
	/* This sends the screen of SeaBIOS, and so of iPXE and PXELINUX, to the UART. */
	if (!qemu_direct_kernel(launch))
		add_option(&command, "-M", "graphics=off");
	if (launch->firmware) {
		SCOPED(buf_free) struct buf property = { 0 };

		add_property(&property, "firmware", launch->firmware);
		add_option(&command, "-M", arena_strdup(&text, buf_str(&property) + 1));
	}
	add_option(&command, "-kernel", launch->kernel);
	add_option(&command, "-initrd", launch->initrd);
	add_option(&command, "-append", launch->cmdline);
	for (const char *const *word = launch->extra_args; word && *word; word++)
		add(&command, *word);
	add(&command, NULL);

	struct child *child = child_start(command.argv, launch->serial_fd, launch->qmp_fd,
					  launch->memory_file ? launch->line_fd : -1, err);

	free(command.argv);
	return child;
}
