/* console = qemu: the machine's first UART. */
#include "board-agents/emulated/drivers.h"
#include "board-agents/emulated/machine.h"
#include "board-agents/emulated/qemu.h"

static void *qemu_open(const struct console_setup *setup, struct error *err)
{
	return setup->machine;
}

static int qemu_fd(void *machine)
{
	return machine_serial_fd(machine);
}

static bool qemu_break(void *machine, struct error *err)
{
	return machine_qmp(machine, "chardev-send-break", "{\"id\": \"" QEMU_SERIAL_ID "\"}", NULL, err);
}

const struct console_ops console_qemu_ops = {
	.name = "qemu",
	.open = qemu_open,
	.fd = qemu_fd,
	.send_break = qemu_break,
};
