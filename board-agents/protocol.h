/*
 * The host's end of executor/wire.h: it appends frames to a buffer and decodes the executor's.
 * It does no I/O, keeps no state, and trusts nothing that a board sent.
 */
#ifndef BOARD_AGENTS_PROTOCOL_H
#define BOARD_AGENTS_PROTOCOL_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "board-agents/run.h"

struct hello {
	/* The executor runs nothing unless the first is its own kernel's boot_id and the second is not. */
	const char *board_boot_id, *host_boot_id;
	unsigned workers_per_cpu; /* 0 leaves it to the executor */
	/* Each list ends with NULL, or is NULL. */
	const char *const *devices;	   /* paths, folders or patterns under /dev that programs may open */
	const char *const *writable_sysfs; /* the same under /sys, which they may write */
	const char *const *globs;	   /* syzlang patterns to expand, such as "/dev/?*:-/dev/null" */
	enum wire_sandbox sandbox;
	enum wire_feedback feedback;
	const char *const *traced; /* as the lists above: see WIRE_MAX_TRACED */
	/* The rest counts only with harness_argv. */
	const char *const *harness_argv;
	const char *harness_dir;
	enum wire_input input;
	unsigned timeout_ms;
};

void protocol_put_hello(struct buf *out, const struct hello *hello);
/* The elements ascend. A long list becomes several frames. */
void protocol_put_known(struct buf *out, const uint64_t *signal, size_t count, bool known);
/* flags are enum wire_run_flag. The executor refuses a program over WIRE_MAX_PROGRAM_BYTES. */
void protocol_put_run(struct buf *out, uint64_t seq, unsigned flags, const void *program, size_t len);
/* inputs holds a varint and that many bytes for each. */
void protocol_put_inputs(struct buf *out, uint64_t first_seq, const struct buf *inputs);
void protocol_put_park(struct buf *out);
void protocol_put_wake(struct buf *out, const char *message);

struct reply {
	enum wire_frame type;	   /* one that an executor sends */
	struct executor_info info; /* of WIRE_READY */
	const char *fatal;	   /* of WIRE_FATAL */
	const char *boot_id;	   /* of WIRE_AWAKE */
	struct run_result result;  /* of WIRE_RESULT */
	unsigned repeats;	   /* of WIRE_REPEAT */
	struct note note;	   /* of WIRE_NOTE */
};

/*
 * Decodes the first frame of data and sets *used to its size, or to 0 while it is incomplete.
 * What the reply points to is in the arena, and its texts are printable. A malformed frame is an
 * ERROR_KERNEL, after which the stream is of no use. The caller checks a result's seq, and its
 * call indexes against the program: here they are only known to ascend and stay below calls_started.
 */
MUST_CHECK bool protocol_take_reply(const void *data, size_t len, size_t *used, struct arena *arena,
				    struct reply *reply, struct error *err);

#endif
