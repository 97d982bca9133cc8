/* One stand-in's insides, shared by the standin*.c files. All but the atomics belong to the board's thread. */
#ifndef TESTS_SUPPORT_STANDIN_BOARD_H
#define TESTS_SUPPORT_STANDIN_BOARD_H

#include "base/reader.h"
#include "tests/support/standin.h"

#include <libssh/server.h>
#include <pthread.h>
#include <stdatomic.h>

/* A stand-in's kernel has this many PCs, and an element of its signal is an index times the step. */
#define STANDIN_PCS (1U << 19)
#define STANDIN_PC_STEP 16

struct standin {
	pthread_t thread;
	atomic_bool stopping, faults[STANDIN_FAULTS];
	atomic_uint moves; /* of the switch: it is on after an odd number */
	atomic_uint per_second;
	atomic_char crash_letter; /* of the next crash, or 0 */
	atomic_ullong boots, executors, programs, puzzles;

	int ssh_listener, console_listener;
	unsigned ssh_port, console_port;
	ssh_bind bind;
	int console_fd;		 /* or -1 */
	struct buf console;	 /* not yet sent */
	struct standin_ssh *ssh; /* or NULL */
	unsigned moves_seen;
	bool alive; /* it has power, and has not crashed */
	char boot_id[40];
	uint64_t pulse_ms; /* when its console is next to tick, or 0 unless the agent has asked for that */
	uint64_t last_seq; /* that its executor has answered, or 0 without one */
};

/* standin_board.c: the thread. */
void *standin_live(void *arg);

/* standin_ssh.c: one connection. Accepting takes over fd, and gives NULL if the key exchange fails. */
struct standin_ssh *standin_ssh_accept(struct standin *board, int fd);
/* Waits at most that long for the host. False once the connection has ended. */
bool standin_ssh_serve(struct standin_ssh *ssh, int timeout_ms);
/* Takes NULL. */
void standin_ssh_close(struct standin_ssh *ssh);

/* standin_executor.c: the executor's end of the wire. */
struct standin_executor *standin_executor_new(struct standin *board);
/* Takes NULL. */
void standin_executor_free(struct standin_executor *executor);
/* Takes the frames from input that are due, and appends the answers. False after a malformed one. */
bool standin_executor_step(struct standin_executor *executor, struct buf *input, struct buf *output);

/* standin_result.c: appends a RESULT's fields after its seq. known has a flag for each PC. False if malformed. */
bool standin_make_up_result(struct reader program, unsigned flags, unsigned worker, bool *known, struct buf *out);

#endif
