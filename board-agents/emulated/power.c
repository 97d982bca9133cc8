/* power = qemu: the board has power while its QEMU process exists. */
#include "board-agents/emulated/drivers.h"
#include "board-agents/emulated/machine.h"
#include "board-agents/emulated/qemu.h"

static void *qemu_open(const struct power_setup *setup, struct error *err)
{
	return setup->machine;
}

static bool qemu_set(void *machine, bool on, struct error *err)
{
	if (on)
		return machine_start(machine, err);
	machine_stop(machine);
	return true;
}

static bool qemu_get(void *machine, enum power_state *now, struct error *err)
{
	*now = machine_pid(machine) ? POWER_ON : POWER_OFF;
	return true;
}

/* A guest that has shut itself down stays paused after a reset. */
static bool qemu_reset(void *machine, struct error *err)
{
	return machine_qmp(machine, "system_reset", NULL, NULL, err) && machine_qmp(machine, "cont", NULL, NULL, err);
}

const struct power_ops power_qemu_ops = {
	.name = "qemu",
	.keys = qemu_keys,
	.needs_holder = true,
	.check = qemu_check,
	.open = qemu_open,
	.set = qemu_set,
	.get = qemu_get,
	.reset = qemu_reset,
};
