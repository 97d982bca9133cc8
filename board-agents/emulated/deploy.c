/* deploy = qemu: QEMU loads the kernel itself, with no boot loader. */
#include "board-agents/emulated/drivers.h"
#include "board-agents/emulated/machine.h"
#include "board-agents/emulated/qemu.h"

#include <unistd.h>

static void *qemu_open(const struct deploy_setup *setup, struct error *err)
{
	return setup->machine;
}

static const char *qemu_cmdline(void *machine)
{
	return qemu_console_option(machine_arch(machine));
}

static bool qemu_stage(void *machine, const struct boot_files *files, struct error *err)
{
	if (files->arch != machine_arch(machine))
		return error_set(err, ERROR_INPUT, "%s is for %s, and the board is %s", files->kernel,
				 arch_names[files->arch], arch_names[machine_arch(machine)]);
	if (access(files->kernel, R_OK) != 0)
		return error_errno(err, ERROR_INPUT, "%s", files->kernel);
	if (files->initrd && access(files->initrd, R_OK) != 0)
		return error_errno(err, ERROR_INPUT, "%s", files->initrd);
	machine_load(machine, files->kernel, files->initrd, files->cmdline);
	return true;
}

const struct deploy_ops deploy_qemu_ops = {
	.name = "qemu",
	.open = qemu_open,
	.cmdline = qemu_cmdline,
	.stage = qemu_stage,
};
