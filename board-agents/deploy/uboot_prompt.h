/* A dialogue with U-Boot's command line, over a serial line that may lose characters. Every error is an ERROR_LAB. */
#ifndef BOARD_AGENTS_DEPLOY_UBOOT_PROMPT_H
#define BOARD_AGENTS_DEPLOY_UBOOT_PROMPT_H

#include "board-agents/deploy/tftp_screen.h"

struct uboot {
	struct screen screen; /* after a command, what it printed */
	char *prompt;	      /* with the newline before it, and no blanks after it */
	bool paced;	      /* an echo has gone wrong, so each character now waits for its own */
};

/* Reads deploy.prompt, deploy.banner, deploy.interrupt and deploy.timeout. Output since power-on starts at cursor. */
struct uboot uboot_at(const struct deploy_setup *setup, uint64_t cursor);
void uboot_free(struct uboot *uboot);

/* Stops autoboot, and leaves an empty command line. */
MUST_CHECK bool uboot_interrupt(struct uboot *uboot, struct error *err);
/* Runs a command and waits for the next prompt. It does not judge the output. */
MUST_CHECK bool uboot_run(struct uboot *uboot, struct error *err, const char *format, ...) PRINTF_LIKE(3, 4);
/* Runs a command that starts the kernel, and so must not come back to the prompt. */
MUST_CHECK bool uboot_start_kernel(struct uboot *uboot, const char *command, struct error *err);
/* Appends a variable's value. One that is not set is an error. */
MUST_CHECK bool uboot_getenv(struct uboot *uboot, const char *name, struct buf *value, struct error *err);

/* Whether uboot_set_bootargs() can pass this command line on. */
MUST_CHECK bool uboot_check_cmdline(const char *cmdline, struct error *err);
MUST_CHECK bool uboot_set_bootargs(struct uboot *uboot, const char *cmdline, struct error *err);

#endif
