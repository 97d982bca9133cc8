/*
 * A demo guest for tests, booted and proved by the agent's own steps. A failure fails the test
 * and prints the end of the console. Results last until guest_close(). Main thread only.
 */
#ifndef TESTS_SUPPORT_GUEST_H
#define TESTS_SUPPORT_GUEST_H

#include "base/arch.h"
#include "board-agents/dut.h"
#include "tests/support/test.h"

struct guest_options {
	enum arch arch;
	bool full;		 /* the full kernel, with its virtual devices up and listed: for long tests only */
	bool with_module;	 /* load the demo driver, and let programs open /dev/planted */
	bool no_panic;		 /* the kernel goes on after a report */
	const char *cmdline;	 /* added to the kernel's command line, or NULL */
	const char *const *keys; /* of the [board] section: key, value, key, value, NULL; or NULL */
};

struct guest;

struct guest *guest_boot(const struct guest_options *options);
/* Takes NULL. */
void guest_close(struct guest *guest);

/* Runs a shell command as root. The status is -1 if a signal ended the shell. */
struct outcome guest_shell(struct guest *guest, const char *format, ...) PRINTF_LIKE(2, 3);
/* The stdout of a command that must exit with 0. */
const char *guest_output(struct guest *guest, const char *format, ...) PRINTF_LIKE(2, 3);
/* Copies a file to an absolute path in the guest, and makes it executable. */
void guest_upload(struct guest *guest, const char *host_path, const char *guest_path);

/* Everything on the console since power-on. */
const char *guest_console(struct guest *guest);
/* Waits until guest_console() holds text. */
void guest_await_console(struct guest *guest, const char *text);

/*
 * Ends the executor if one runs, and starts one. wrapper is NULL, or shell text that gets the
 * executor's path as its last word. The result lasts until the next start.
 */
const struct executor_info *guest_start_executor(struct guest *guest, const char *wrapper);
/* The same, for a start that may be refused: NULL, with the cause. */
const struct executor_info *guest_try_executor(struct guest *guest, const char *wrapper, struct error *err);
void guest_stop_executor(struct guest *guest);

struct guest_program {
	const void *wire;
	size_t len;
	unsigned flags; /* enum wire_run_flag */
};

/* These start an executor if none runs. */
const struct run_result *guest_run(struct guest *guest, const void *wire, size_t len, unsigned flags);
/* Sends the programs without waiting for each. Returns their results in the programs' order. */
const struct run_result *guest_run_many(struct guest *guest, const struct guest_program *programs, size_t count);
void guest_set_known(struct guest *guest, const uint64_t *signal, size_t count, bool known);

/* For what the functions above do not cover. The link is NULL while no executor runs. */
struct dut *guest_dut(struct guest *guest);
struct link *guest_link(struct guest *guest);

/* The steps from no power to a proved boot, for a dut with its rig and image. */
MUST_CHECK bool guest_bring_up(struct dut *dut, struct error *err);

/* The declared [board] section of an emulated board, without snapshots unless keys ask. The caller frees it. */
struct conf_section *guest_board_section(const char *name, enum arch arch, const char *const *keys);

#endif
