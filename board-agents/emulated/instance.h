/* One QEMU process of a machine, with its monitor and its line. One thread uses it at a time. */
#ifndef BOARD_AGENTS_EMULATED_INSTANCE_H
#define BOARD_AGENTS_EMULATED_INSTANCE_H

#include "board-agents/emulated/qemu.h"
#include "board-agents/emulated/qmp.h"

struct instance {
	struct child *qemu; /* NULL while there is none */
	struct qmp qmp;
	int line_fd; /* the host's end, or -1. It outlasts the process. */
	unsigned ssh_port;
};

#define INSTANCE_NONE ((struct instance){ .qmp.fd = -1, .line_fd = -1 })

/* Replaces the process and the line. It sets the launch's qmp_fd and line_fd. Waits end once stop_fd is readable. */
MUST_CHECK bool instance_start(struct instance *instance, struct qemu_launch launch, int stop_fd, struct error *err);
void instance_end(struct instance *instance);
/* Ends it, and closes its line too. */
void instance_free(struct instance *instance);

/* As qmp_execute(), and explains a failure. */
json_t *instance_execute(struct instance *instance, const char *command, const char *arguments, struct error *err);
/* After a command has failed. Where QEMU has died, err quotes its stderr. Returns false. */
bool instance_explain(struct instance *instance, struct error *err);
/* Whether the guest has sent something that the host has not read. */
bool instance_has_spoken(const struct instance *instance);

#endif
