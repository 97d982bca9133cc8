/*
 * The pseudo-calls, in the order of their numbers. Each is a function of that name in runtime/, and
 * has a rule in pseudo_rules.c. The host includes this through wire.h.
 */
#ifndef EXECUTOR_PSEUDO_CALLS_H
#define EXECUTOR_PSEUDO_CALLS_H

/* clang-format off */
#define WIRE_PSEUDO_CALLS(X) \
	X(syz_open_dev) X(syz_open_procfs) X(syz_open_pts) \
	X(syz_clone) X(syz_clone3) X(syz_pidfd_open) \
	X(syz_create_resource) X(syz_memcpy_off) \
	X(syz_genetlink_get_family_id) X(syz_init_net_socket) \
	X(syz_emit_ethernet) X(syz_extract_tcp_res) \
	X(syz_io_uring_setup) X(syz_io_uring_submit) X(syz_io_uring_complete) \
	X(syz_mount_image) X(syz_read_part_table) X(syz_fuse_handle_req) \
	X(syz_usb_connect) X(syz_usb_control_io) X(syz_usb_ep_write) X(syz_usb_ep_read) X(syz_usb_disconnect)
/* clang-format on */

#endif
