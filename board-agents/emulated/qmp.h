/* A client of QEMU's machine protocol. One thread uses it at a time. */
#ifndef BOARD_AGENTS_EMULATED_QMP_H
#define BOARD_AGENTS_EMULATED_QMP_H

#include "base/buf.h"
#include "base/error.h"

#include <jansson.h>

#define QMP_FD_NAME "passed"

/* Set the two descriptors and zero the rest. */
struct qmp {
	int fd;	     /* a connected socket, which qmp_close() closes */
	int stop_fd; /* waits give up once it is readable */
	bool hung_up;
	json_int_t last_id;
	struct buf input;
};

/* arguments is a JSON object as text, or NULL. Returns the result, which the caller releases, or NULL. */
json_t *qmp_execute(struct qmp *qmp, const char *command, const char *arguments, struct error *err);
/* Gives QEMU a copy of the descriptor, under QMP_FD_NAME. */
MUST_CHECK bool qmp_pass_fd(struct qmp *qmp, int fd, struct error *err);
void qmp_close(struct qmp *qmp);

#endif
