/*
 * One emulated board, which its three drivers share. Each power-on is a new QEMU process; the serial
 * line outlasts them. Any thread may call these, and they wait for each other.
 */
#ifndef BOARD_AGENTS_EMULATED_MACHINE_H
#define BOARD_AGENTS_EMULATED_MACHINE_H

#include "base/arch.h"
#include "base/buf.h"
#include "base/conf.h"

#include <sys/types.h>

#define MACHINE_SSH_HOST "127.0.0.1"

struct machine;

/* It starts off. With serial, someone has to keep reading machine_serial_fd(). Waits end once stop_fd is readable. */
struct machine *machine_new(const struct conf_section *board, bool serial, int stop_fd, struct error *err);
/* Stops it first. Takes NULL. */
void machine_free(struct machine *machine);

enum arch machine_arch(const struct machine *machine);
/* The host's end of the serial line. Non-blocking, and the machine's to close. */
int machine_serial_fd(const struct machine *machine);
/* The host's end of the line of WIRE_LINE_ADDRESS, or -1. It stays open until the next start or restore. */
int machine_line_fd(struct machine *machine);

/* Sets what later starts will boot. The strings are copied; initrd may be NULL. */
void machine_load(struct machine *machine, const char *kernel, const char *initrd, const char *cmdline);
/*
 * Has QEMU's own DHCP and TFTP servers offer a folder on later starts, unless qemu.tftp is off. The strings
 * are copied; boot_file and mac may be NULL.
 */
void machine_serve(struct machine *machine, const char *tftp_dir, const char *boot_file, const char *mac);
/* Leaves a running machine alone. */
MUST_CHECK bool machine_start(struct machine *machine, struct error *err);
/* The next start, and no later one, keeps the RAM in that file and has a line. NULL takes that back. */
void machine_prepare_save(struct machine *machine, const char *memory_file);
/* After such a start: writes the rest of its state, and switches it off. */
MUST_CHECK bool machine_save(struct machine *machine, const char *devices_file, struct error *err);
/* Replaces the machine, whether on or off, with the one in those files, which it leaves as they are. */
MUST_CHECK bool machine_restore(struct machine *machine, const char *memory_file, const char *devices_file,
				struct error *err);
/*
 * A spare is restored beside the machine, and takes its place later. Whatever else starts or stops the machine ends it.
 * It may swallow what is typed at the console. This returns its line, which stays the machine's to close, or -1.
 */
int machine_start_spare(struct machine *machine, const char *memory_file, const char *devices_file, struct error *err);
bool machine_has_spare(struct machine *machine);
/* Once the spare has sent something on its line, this stops its time. */
void machine_rest_spare(struct machine *machine);
/* Counts as a restore. */
MUST_CHECK bool machine_take_spare(struct machine *machine, struct error *err);
void machine_drop_spare(struct machine *machine);
/* As abrupt as a power cut. */
void machine_stop(struct machine *machine);
/* False if QEMU itself has died, hangs or has given up on the guest. A machine that is off is healthy. */
MUST_CHECK bool machine_healthy(struct machine *machine, struct error *err);

/* Both are 0 while it is off. */
pid_t machine_pid(struct machine *machine);
unsigned machine_ssh_port(struct machine *machine);

/* Runs a QMP command. arguments is a JSON object, or NULL. Appends the result as JSON unless result is NULL. */
MUST_CHECK bool machine_qmp(struct machine *machine, const char *command, const char *arguments, struct buf *result,
			    struct error *err);

#endif
