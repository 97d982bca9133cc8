/* The list that lab.conf chooses from. */
#include "board-agents/deploy/deploy.h"

extern const struct deploy_ops deploy_uboot_tftp_ops, deploy_pxe_ops, deploy_ipxe_ops, deploy_rpi_netboot_ops,
	deploy_fastboot_ops, deploy_dfu_ops, deploy_kexec_ops, deploy_ssh_install_ops;

/* The board boots whatever it has. The proof of boot shows whether that is the right kernel. */
static const struct deploy_ops deploy_none_ops = { .name = "none" };

const struct deploy_ops *const deploy_methods[] = {
	&deploy_command_ops,
	&deploy_none_ops,
#if __has_include("board-agents/deploy/uboot_tftp.c")
	&deploy_uboot_tftp_ops,
#endif
#if __has_include("board-agents/deploy/pxe.c")
	&deploy_pxe_ops,
#endif
#if __has_include("board-agents/deploy/ipxe.c")
	&deploy_ipxe_ops,
#endif
#if __has_include("board-agents/deploy/rpi_netboot.c")
	&deploy_rpi_netboot_ops,
#endif
#if __has_include("board-agents/deploy/fastboot.c")
	&deploy_fastboot_ops,
#endif
#if __has_include("board-agents/deploy/dfu.c")
	&deploy_dfu_ops,
#endif
#if __has_include("board-agents/deploy/kexec.c")
	&deploy_kexec_ops,
#endif
#if __has_include("board-agents/deploy/ssh_install.c")
	&deploy_ssh_install_ops,
#endif
	NULL,
};
