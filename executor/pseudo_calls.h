/*
 * The pseudo-calls, in the order of their numbers, with how many arguments each takes. Each is a function
 * of that name in runtime/, and has a rule in pseudo_rules.c. The host includes this through wire.h.
 */
#ifndef EXECUTOR_PSEUDO_CALLS_H
#define EXECUTOR_PSEUDO_CALLS_H

/* clang-format off */
#define WIRE_PSEUDO_CALLS(X) \
	X(syz_open_dev, 3) X(syz_open_procfs, 2) X(syz_open_pts, 2) \
	X(syz_clone, 6) X(syz_clone3, 2) X(syz_pidfd_open, 2) \
	X(syz_create_resource, 1) X(syz_memcpy_off, 5) \
	X(syz_genetlink_get_family_id, 2) X(syz_init_net_socket, 3) \
	X(syz_emit_ethernet, 3) X(syz_extract_tcp_res, 3) \
	X(syz_io_uring_setup, 4) X(syz_io_uring_submit, 3) X(syz_io_uring_complete, 1) \
	X(syz_mount_image, 7) X(syz_read_part_table, 2) X(syz_fuse_handle_req, 4) \
	X(syz_usb_connect, 4) X(syz_usb_control_io, 3) X(syz_usb_ep_write, 4) \
	X(syz_usb_ep_read, 4) X(syz_usb_disconnect, 1)
/* clang-format on */

#endif
