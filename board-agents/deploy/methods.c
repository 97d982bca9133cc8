/* The list that lab.conf chooses from. */
#include "board-agents/deploy/deploy.h"

extern const struct deploy_ops deploy_uboot_tftp_ops, deploy_pxe_ops, deploy_ipxe_ops, deploy_rpi_netboot_ops,
	deploy_fastboot_ops, deploy_dfu_ops, deploy_kexec_ops, deploy_ssh_install_ops;

/* The board boots whatever it has. The proof of boot shows whether that is the right kernel. */
static const struct deploy_ops deploy_none_ops = { .name = "none" };

const struct deploy_ops *const deploy_methods[] = {
	&deploy_command_ops,
	&deploy_none_ops,
	&deploy_uboot_tftp_ops,
	&deploy_pxe_ops,
	&deploy_ipxe_ops,
	&deploy_rpi_netboot_ops,
	&deploy_fastboot_ops,
	&deploy_dfu_ops,
	&deploy_kexec_ops,
	&deploy_ssh_install_ops,
	NULL,
};
