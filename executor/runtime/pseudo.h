/*
 * Pseudo-calls: steps that descriptions cannot spell as one system call. docs/pseudo-calls.md has
 * their contracts. Each returns a result or minus an error number. Pointers come from the program,
 * so the caller must survive a fault. Any of a program's threads may make one: none takes a lock
 * or uses errno.
 */
#ifndef EXECUTOR_RUNTIME_PSEUDO_H
#define EXECUTOR_RUNTIME_PSEUDO_H

/* pseudo_open.c */
long syz_open_dev(const long *args);
long syz_open_procfs(const long *args);
long syz_open_pts(const long *args);

/* pseudo_process.c */
long syz_clone(const long *args);
long syz_clone3(const long *args);
long syz_pidfd_open(const long *args);

/* pseudo_memory.c */
long syz_create_resource(const long *args);
long syz_memcpy_off(const long *args);

/* pseudo_netlink.c */
long syz_genetlink_get_family_id(const long *args);

/* pseudo_broker.c */
long syz_init_net_socket(const long *args);
/*
 * As root, outside any sandbox: starts the process that makes those sockets, which ends when the
 * last copy of the returned descriptor is closed. Returns -1 if it cannot.
 */
int pseudo_broker_start(void);
/*
 * That descriptor, or -1. Any socket leads to its network's interfaces, so a process that has
 * CAP_NET_ADMIN over the board's own network must not hold it.
 */
extern int pseudo_broker_fd;

/* pseudo_tun.c */
long syz_emit_ethernet(const long *args);
long syz_extract_tcp_res(const long *args);
/* In the sandbox, before the program: makes the interface. Returns its descriptor or minus an error number. */
int pseudo_tun_open(void);
/* That descriptor, once it is out of the program's way, or -1. */
extern int pseudo_tun_fd;
/* Once a program's descriptors are closed: drops the frames that it left, and resets its connections. */
void pseudo_tun_drain(void);
#define PSEUDO_TUN_NAME "syz_tun"

/* pseudo_uring.c */
long syz_io_uring_setup(const long *args);
long syz_io_uring_submit(const long *args);
long syz_io_uring_complete(const long *args);
/* Between programs that share an address space: unmaps the last one's rings. */
void pseudo_uring_forget(void);

/* pseudo_image.c. Mounts stay until the caller's mount namespace ends. */
long syz_mount_image(const long *args);
long syz_read_part_table(const long *args);

/* pseudo_fuse.c */
long syz_fuse_handle_req(const long *args);
/*
 * After the program, before its other descriptors are closed: closes those of /dev/fuse. Closing a
 * file of a FUSE mount waits for an answer, and no signal ends that wait.
 */
void pseudo_fuse_hang_up(void);

/* pseudo_usb.c */
long syz_usb_connect(const long *args);
long syz_usb_control_io(const long *args);
long syz_usb_ep_write(const long *args);
long syz_usb_ep_read(const long *args);
long syz_usb_disconnect(const long *args);
/* Between programs that share an address space: forgets the last one's devices. */
void pseudo_usb_forget(void);

#endif
