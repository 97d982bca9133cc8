/* One small program that opens the device and makes a request of it, and what came of that. Plain data. */
#ifndef DAEMON_DESCRIBE_TRIAL_H
#define DAEMON_DESCRIBE_TRIAL_H

#include "base/arch.h"
#include "base/buf.h"
#include "board-agents/run.h"

/* An ioctl number has room for this size, less one. Only the head of an argument is ever other than zero. */
#define REQUEST_MAX_BYTES 16384
#define REQUEST_HEAD_BYTES 256
#define TRIAL_MAX_SETUP 3
/* Zeroed memory for a pointer inside an argument, and an address that faults but has the same low half. */
#define TRIAL_GOOD_ADDRESS (WIRE_DATA_BASE + (TRIAL_MAX_SETUP + 1ULL) * REQUEST_MAX_BYTES)
#define TRIAL_BAD_ADDRESS (TRIAL_GOOD_ADDRESS + (1ULL << 32))

enum request_kind { REQUEST_IOCTL, REQUEST_READ, REQUEST_WRITE, REQUEST_MAP };

enum passing {
	PASS_POINTER,
	PASS_VALUE,   /* the first 8 bytes of head are the argument */
	PASS_AT_EDGE, /* a pointer to `size` zeroes, after which memory ends */
};

struct request {
	enum request_kind kind;
	uint32_t number; /* of an ioctl */
	enum passing passing;
	size_t size;
	uint8_t head[REQUEST_HEAD_BYTES];
};

/* Some bytes of an argument, or with PLACE_RESULT what the call returns. A width of 0 is nowhere. */
struct place {
	unsigned offset, width;
};

#define PLACE_RESULT 0xffffU

/* Requests that go first on the same descriptor. What the giver leaves at `source` goes to the `target` of the last. */
struct setup {
	struct request requests[TRIAL_MAX_SETUP];
	size_t count, giver;
	struct place source, target;
};

struct trial {
	struct request request;
	struct setup setup;
	uint64_t skew; /* is added to what goes from source to target */
	/* Asks whether the request left anything but `expected` here. */
	struct place peek;
	uint64_t expected;
	bool signal;	/* in place of comparisons */
	bool on_folder; /* in place of the device, which shows what the kernel does for any file */
};

#define ANSWER_BLOCKED (-1)
#define ANSWER_LOST (-2) /* to a crash or the end of the probing, or never sent */

struct answer {
	int open_error, error; /* errno, 0, or one of the above */
	bool peek_differs;
	struct comparison *comparisons;
	size_t ncomparisons;
	uint64_t *signal;
	size_t nsignal;
};

void answer_free(struct answer *answer);

enum trial_call { CALL_OPENAT, CALL_IOCTL, CALL_READ, CALL_WRITE, CALL_MMAP, CALL_SIGPROCMASK, TRIAL_CALLS };

struct trial_target {
	const char *device;
	unsigned open_flags;
	uint64_t numbers[TRIAL_CALLS];
	struct sys *sys;
};

MUST_CHECK bool trial_target_init(struct trial_target *target, const char *device, enum arch arch, struct error *err);
void trial_target_free(struct trial_target *target);
/* By the rules that neutralize fuzzed programs. */
bool trial_device_is_harmful(const struct trial_target *target);
bool trial_request_is_harmful(const struct trial_target *target, const struct request *request);
/* Appends the program, and returns its run flags. */
unsigned trial_encode(const struct trial *trial, const struct trial_target *target, struct buf *wire);
struct answer trial_decode(const struct trial *trial, const struct run_result *result);

uint64_t request_get(const struct request *request, struct place place);
void request_set(struct request *request, struct place place, uint64_t value);

static inline uint64_t mask_of_width(unsigned bytes)
{
	return bytes >= 8 ? UINT64_MAX : (1ULL << 8 * bytes) - 1;
}

#endif
