/*
 * What the host and the executor say to each other. This is the only executor header that
 * the host includes. Both ends come from one build, so the format carries no old versions.
 *
 * Unless a width is given, a number is an unsigned LEB128 varint.
 */
#ifndef EXECUTOR_WIRE_H
#define EXECUTOR_WIRE_H

#include "executor/pseudo_calls.h"

#include <stdint.h>

/* Programs point into this area, which the executor maps read-write. Many arm64 kernels have only 39-bit addresses. */
#define WIRE_DATA_BASE 0x2000000000ULL
#define WIRE_DATA_SIZE (16ULL << 20)
#define WIRE_PAGE_SIZE 4096ULL

#define WIRE_MAX_CALLS 64
#define WIRE_MAX_ARGS 9
#define WIRE_MAX_SLOTS 256
#define WIRE_MAX_PROGRAM_BYTES (256U << 10)
#define WIRE_MAX_WORKERS 32
#define WIRE_MAX_CHECKSUM_RANGES 4
#define WIRE_MAX_RERUNS 256 /* more count as this many */

/*
 * program := ncalls nslots data_extent call*
 * call    := number flags [timeout_ms] [fail_nth] [reruns] result_slot+1 nwrites write* nargs value* nreads read*
 * write   := u8 WIRE_WRITE_BYTES offset length bytes
 *          | u8 WIRE_WRITE_VALUE offset u8 format value
 *          | u8 WIRE_WRITE_CHECKSUM offset addend nranges (offset length)*
 * read    := slot offset u8 format
 * value   := u8 WIRE_VALUE_CONST zigzag(number)
 *          | u8 WIRE_VALUE_DATA offset                        WIRE_DATA_BASE + offset
 *          | u8 WIRE_VALUE_SLOT slot zigzag(fallback) div add  slot / div + add; div 0 divides by nothing
 *          | u8 WIRE_VALUE_PROC start per_worker              start + worker * per_worker
 *
 * Offsets count from WIRE_DATA_BASE. The first data_extent bytes hold everything that the
 * program's pointers point at (mapped regions aside) and are zero when it starts. Writes
 * happen before their call and reads after it, if it succeeded. A slot carries a resource to
 * later calls; while the call that fills it has not succeeded, its users get their fallback.
 * A result_slot+1 of 0 drops the return value.
 *
 * Writes happen in order. A checksum zeroes its two bytes, and then stores there the internet
 * checksum (RFC 1071) of the ranges and the addend. A range of odd length is padded with a zero.
 * A pseudo-header is its two addresses as ranges, with protocol + length as the addend.
 */
enum wire_write { WIRE_WRITE_BYTES, WIRE_WRITE_VALUE, WIRE_WRITE_CHECKSUM };
enum wire_value { WIRE_VALUE_CONST, WIRE_VALUE_DATA, WIRE_VALUE_SLOT, WIRE_VALUE_PROC };

enum wire_call_flag {
	WIRE_CALL_ASYNC = 1 << 0,   /* go on with the next call without waiting for this one */
	WIRE_CALL_TIMEOUT = 1 << 1, /* timeout_ms follows: wait this much longer for the call */
	WIRE_CALL_FAULT = 1 << 2,   /* fail_nth follows: its nth chance to fail, from 1, does, where the kernel can */
	WIRE_CALL_RERUN = 1 << 3,   /* reruns follows: make it this many more times; the first gives the result */
	WIRE_CALL_REMOTE =
		1 << 4, /* syzlang's remote_cover: wait briefly for the work that it leaves to other threads */
};

/* A format is a size in bytes (1, 2, 4 or 8), with this bit where the number is big-endian. */
#define WIRE_FORMAT_BIG_ENDIAN 0x10
/* A write may also spell its number as text, without a terminator. */
#define WIRE_FORMAT_DEC 0x20 /* "%020llu" */
#define WIRE_FORMAT_HEX 0x21 /* "0x%016llx" */
#define WIRE_FORMAT_OCT 0x22 /* "%023llo" */

static inline uint64_t wire_zigzag(uint64_t value)
{
	return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t wire_unzigzag(uint64_t value)
{
	return value >> 1 ^ (0 - (value & 1));
}

/* A call's number is the system call's, or WIRE_PSEUDO_BASE plus a position in WIRE_PSEUDO_CALLS. */
#define WIRE_PSEUDO_BASE 0x10000

/*
 * A signal element is one kernel PC, the same on every boot of a build. The low half is its
 * offset in the text of the kernel (from _stext) or of a module. The high half is 0 for the
 * kernel, and this hash of the name for a module.
 */
static inline uint32_t wire_module_hash(const char *name)
{
	uint32_t hash = 2166136261U;

	while (*name)
		hash = (hash ^ (uint8_t)*name++) * 16777619U;
	return hash ? hash : 1;
}

/* While a worker runs a program, its task name is this prefix and the sequence number in decimal. */
#define WIRE_TASK_PREFIX "lf."

enum wire_run_flag {
	WIRE_RUN_FRESH = 1 << 0,       /* in a process that has run no other program */
	WIRE_RUN_ALL_SIGNAL = 1 << 1,  /* report every call's result and whole signal, and learn none of it */
	WIRE_RUN_ALL_CALLS = 1 << 2,   /* report every call's result, such as an injected fault, with new signal only */
	WIRE_RUN_COMPARISONS = 1 << 3, /* report every call's result and comparisons, and no signal */
	WIRE_RUN_FIND_LEAKS = 1 << 4,  /* then scan with kmemleak, which takes seconds, and log each new leak */
	WIRE_RUN_CLEAN = 1 << 7, /* with the network as new, like a fresh run, but in place where the program can be */
};

/* From the fewest rights to the most. */
enum wire_sandbox {
	WIRE_SANDBOX_DEFAULT,	/* in a run: that of the hello. In the hello: WIRE_SANDBOX_NAMESPACE. */
	WIRE_SANDBOX_USER,	/* an unprivileged user */
	WIRE_SANDBOX_NAMESPACE, /* root of a user namespace, which any user can be where the kernel allows it */
	WIRE_SANDBOX_ROOT,	/* real root, fenced off from the hardware */
	WIRE_SANDBOXES
};

/* As in lab.conf. */
static inline const char *wire_sandbox_name(enum wire_sandbox sandbox)
{
	return sandbox == WIRE_SANDBOX_USER ? "user" : sandbox == WIRE_SANDBOX_ROOT ? "root" : "namespace";
}

/*
 * More of a run's flags. A change of sandbox waits for all earlier runs and starts new workers,
 * which costs as much as hundreds of programs: group runs by sandbox.
 */
#define WIRE_RUN_SANDBOX(sandbox) ((unsigned)(sandbox) << 5)
#define WIRE_RUN_SANDBOX_OF(flags) ((enum wire_sandbox)((flags) >> 5 & 3))
/* Only this call gives signal or comparisons, which makes the run and its result cheaper. */
#define WIRE_RUN_ONLY_CALL(index) (((unsigned)(index) + 1) << 8)
#define WIRE_RUN_TRACES_CALL(flags, index) (!((flags) >> 8) || (flags) >> 8 == (index) + 1)

/* What the board's kernel can do. Without one, what asks for it runs and gives nothing. */
enum wire_feature {
	WIRE_HAS_COMPARISONS = 1 << 0,
	WIRE_HAS_FAULTS = 1 << 1,
	WIRE_HAS_REMOTE_SIGNAL = 1 << 2,
	WIRE_HAS_LEAK_SCANS = 1 << 3,
};

/* Where signal comes from, best first. */
enum wire_feedback {
	WIRE_FEEDBACK_BEST, /* in the hello: the first that the kernel has */
	WIRE_FEEDBACK_KCOV,
	WIRE_FEEDBACK_FTRACE,  /* an element is the start of a function */
	WIRE_FEEDBACK_RESULTS, /* an element stands for a kind of call with its error */
	WIRE_FEEDBACKS
};

/* As in lab.conf. */
#define WIRE_FEEDBACK_NAMES "auto", "kcov", "ftrace", "results"
/* READY has the one in use among its features. */
#define WIRE_FEEDBACK_SHIFT 8

/* These stand in for modules in the elements that are not the kernel's code. */
#define WIRE_RESULTS_MODULE "<results>"
#define WIRE_HARNESS_MODULE "<harness>"

/*
 * How a harness gets its input. With a harness, each call of a program is one input: its first two arguments point
 * at the bytes and count them, and its number means nothing.
 */
enum wire_input { WIRE_INPUT_MEMORY, WIRE_INPUT_STDIN, WIRE_INPUT_FILE, WIRE_INPUTS };

/* Where a harness finds its pack. */
#define WIRE_PACK_DIR "/harness"
/* Among a harness's arguments, this stands for the file with the input. */
#define WIRE_INPUT_MARK "@@"
/* The executor is these commands too, where it is started under their names. */
#define WIRE_HARNESS_COMMANDS "labfuzz-log", "labfuzz-get", "labfuzz-push", "labfuzz-abort"
#define WIRE_MAX_INPUT_BYTES (128U << 10)
#define WIRE_MAX_HARNESS_ARGS 64
#define WIRE_MAX_HARNESS_TIMEOUT_MS 20000

/* A comparison's type is KCOV's: this bit if the first operand is a constant, and the size's logarithm above it. */
#define WIRE_COMPARISON_CONST 1
#define WIRE_MAX_CALL_COMPARISONS 4096

enum wire_outcome {
	WIRE_DONE,	  /* every call was started; some may have been left asleep */
	WIRE_TIMED_OUT,	  /* a call spun past the deadline, and its process was killed */
	WIRE_WORKER_DIED, /* the program ended its own process */
	WIRE_STUCK,	  /* its process could not be killed */
	WIRE_REFUSED,	  /* malformed, or this kernel lacks a fence for its sandbox or for one of its calls */
};

/*
 * The executor reads frames on stdin and writes frames on stdout. It exits when stdin ends.
 *
 * frame     := u32 length, then that many bytes: u8 type, payload        little-endian
 * text      := length bytes
 * texts     := count text*
 * signal    := count gap*            ascending; each gap is from the element before, or from 0
 *
 * HELLO     := text board_boot_id, text host_boot_id, workers_per_cpu, sandbox,
 *              texts devices, texts writable_sysfs, texts globs, feedback, texts traced,
 *              text harness_dir, input, timeout_ms, texts harness_argv       no argv: no harness
 * KNOWN     := u8 known, signal
 * RUN       := seq flags program
 * RUN_INPUTS := seq (length bytes)*  for a harness: a RUN of one call without flags for each, numbered from seq on
 * PARK      :=                       move to the line, send a HEARTBEAT there, and then nothing until WAKE
 * WAKE      := text message          for the kernel's log, unless it is empty
 *
 * READY     := cpus workers sandbox features, texts missing_fences, ndisabled (number, text reason)*,
 *              nglobs (u8 truncated, texts paths)*
 * FATAL     := text                  the executor's last frame
 * RESULT    := seq u8 outcome, worker, u8 in_place, calls_started duration_us ncalls call_result*
 * call_result := index, errno+1 or 0 for a call that did not return, u8 fault_injected, signal,
 *                ncomparisons (u8 type, first, second, element)*
 * REPEAT    := u16 count             that many more like the RESULT just before, which has no calls, with the next seqs
 * HEARTBEAT :=                       after WIRE_HEARTBEAT_MS without another frame
 * AWAKE     := text boot_id          the answer to WAKE
 * NOTE      := u8 kind, number, text name, length bytes
 *
 * HELLO comes first and once, and is answered by READY or FATAL. Every RUN gets one RESULT, in
 * any order. Results are held back for a few milliseconds while more work is queued.
 */
enum wire_frame {
	WIRE_HELLO = 1,
	WIRE_KNOWN,
	WIRE_RUN,
	WIRE_READY,
	WIRE_FATAL,
	WIRE_RESULT,
	WIRE_HEARTBEAT,
	WIRE_PARK,
	WIRE_WAKE,
	WIRE_AWAKE,
	WIRE_NOTE,
	WIRE_RUN_INPUTS,
	WIRE_REPEAT,
};

/* What an executor says unasked. */
enum wire_note {
	WIRE_NOTE_RENEWAL, /* a worker has been replaced, which took `number` microseconds */
	/* These three are a harness's, and have the numbers of labfuzz.h. */
	WIRE_NOTE_LOG,
	WIRE_NOTE_PUSH,	 /* a piece of the file `name`, from offset `number` on */
	WIRE_NOTE_ABORT, /* also the executor's, where the hello asks for what cannot work: the bytes say why */
	/*
	 * The harness ended during the program `number`. The bytes are the end of its output, and the name is "hang",
	 * "exit STATUS" or "signal NUMBER ADDRESS OFFSET", the last in the harness's file or 0. The numbers are
	 * decimal.
	 */
	WIRE_NOTE_DEATH,
	WIRE_NOTES,
};

/* The line: a TCP connection that an emulator keeps through a snapshot, and that ends in the host's own socket. */
#define WIRE_LINE_ADDRESS "10.0.2.100"
#define WIRE_LINE_PORT 4884

#define WIRE_FRAME_HEADER_BYTES 4
#define WIRE_MAX_FRAME_BYTES (4U << 20)
#define WIRE_MAX_TEXT_BYTES 1024
#define WIRE_MAX_DEVICES 64 /* and as many sysfs paths */
#define WIRE_MAX_GLOBS 256
#define WIRE_MAX_TRACED 256	       /* patterns of functions; ":" and a name is a module */
#define WIRE_MAX_GLOB_BYTES (1U << 20) /* of all matches together */
#define WIRE_MAX_NOTE_BYTES (32U << 10)
#define WIRE_MAX_ERRNO 4095
#define WIRE_HEARTBEAT_MS 1000

#endif
