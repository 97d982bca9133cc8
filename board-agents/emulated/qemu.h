/* QEMU's keys in lab.conf, and the command line that they lead to. */
#ifndef BOARD_AGENTS_EMULATED_QEMU_H
#define BOARD_AGENTS_EMULATED_QEMU_H

#include "base/arch.h"
#include "base/conf.h"
#include "console/child.h"

/* What QMP commands call the UART's character device and the network backend. */
#define QEMU_SERIAL_ID "serial"
#define QEMU_NETDEV_ID "net"

/* In the order of qemu.accel's choices. */
enum qemu_accel { QEMU_ACCEL_AUTO, QEMU_ACCEL_TCG, QEMU_ACCEL_KVM };

/* When a board is restored from a snapshot. In the order of qemu.snapshot's choices. */
enum qemu_snapshot { QEMU_SNAPSHOT_OFF, QEMU_SNAPSHOT_CRASH, QEMU_SNAPSHOT_PROGRAM };

extern const struct conf_key qemu_keys[];
void qemu_check(const struct conf_section *conf, struct conf_problems *problems);
/* Of any declared board. */
enum qemu_snapshot qemu_snapshot_mode(const struct conf_section *board);
/* Whether its saved machine keeps time by instructions, unless it runs under KVM. */
bool qemu_counts_instructions(const struct conf_section *board);

/* "console=...", for the UART of that architecture's machine. */
const char *qemu_console_option(enum arch arch);

/* What firmware finds on the network. Only the folder is required. */
struct qemu_netboot {
	const char *tftp_dir, *boot_file, *mac;
};

struct qemu_launch {
	enum arch arch;
	bool kvm;
	uint64_t memory_bytes;
	unsigned cpus;
	bool network;			       /* with no route out, and SSH forwarded from a free loopback port */
	const char *kernel, *initrd, *cmdline; /* each may be NULL */
	const char *firmware;		       /* or NULL for QEMU's own */
	struct qemu_netboot netboot;	       /* zeroed unless firmware has to fetch the kernel */
	const char *const *extra_args;	       /* ends with NULL; may be NULL */
	int serial_fd, qmp_fd;		       /* connected sockets, or -1 */
	/* For snapshots: the file that holds the RAM, or NULL. Only with it does the rest count. */
	const char *memory_file;
	bool counts_instructions;
	bool incoming; /* it waits for a saved state, and leaves the file as it is */
	int line_fd;   /* a connected socket: see WIRE_LINE_ADDRESS */
};

/* The kernel that QEMU itself will load, which extra_args may name, or NULL. */
const char *qemu_direct_kernel(const struct qemu_launch *launch);
struct child *qemu_start(const struct qemu_launch *launch, struct error *err);

#endif
