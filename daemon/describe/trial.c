/* Trials go to the executor in its wire form directly: there is no description to make a program from yet. */
#include "daemon/describe/trial.h"

#include "prog/prog.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#define PATH_OFFSET (TRIAL_GOOD_ADDRESS - WIRE_DATA_BASE + REQUEST_MAX_BYTES)
#define KERNEL_SIGSET_BYTES 8

enum slot { SLOT_FILE, SLOT_SOURCE, SLOT_PEEK, SLOTS };

void answer_free(struct answer *answer)
{
	free(answer->comparisons);
	free(answer->signal);
}

uint64_t request_get(const struct request *request, struct place place)
{
	uint64_t value = 0;

	for (unsigned i = place.width; i-- > 0;)
		value = value << 8 | request->head[place.offset + i];
	return value;
}

void request_set(struct request *request, struct place place, uint64_t value)
{
	for (unsigned i = 0; i < place.width; i++)
		request->head[place.offset + i] = value >> 8 * i;
}

bool trial_target_init(struct trial_target *target, const char *device, enum arch arch, struct error *err)
{
	static const char *const names[TRIAL_CALLS] = { "openat", "ioctl", "read", "write", "mmap", "rt_sigprocmask" };
	static const char calls[] =
		"openat(dir intptr, file ptr[in, string])\nioctl(fd intptr, cmd intptr, arg intptr)\n"
		"read()\nwrite()\nmmap()\nrt_sigprocmask()\n";

	*target = (struct trial_target){ .device = device, .sys = sys_compile("trial.txt", calls, NULL, arch, err) };
	for (size_t i = 0; target->sys && i < TRIAL_CALLS; i++)
		target->numbers[i] = sys_find_call(target->sys, names[i], strlen(names[i]))->number;
	return target->sys != NULL;
}

void trial_target_free(struct trial_target *target)
{
	sys_free(target->sys);
}

static bool is_harmful(const struct trial_target *target, struct buf *call)
{
	struct error err;
	SCOPED(prog_freep) struct prog *prog = prog_parse(target->sys, call->data, call->len, &err);

	return !prog || prog_neutralize(prog);
}

bool trial_device_is_harmful(const struct trial_target *target)
{
	SCOPED(buf_free) struct buf call = { 0 };

	buf_puts(&call, "openat(0x0, &AUTO=\"");
	for (const char *at = target->device; *at; at++)
		buf_printf(&call, "%02x", (uint8_t)*at);
	buf_puts(&call, "00\")\n");
	return is_harmful(target, &call);
}

bool trial_request_is_harmful(const struct trial_target *target, const struct request *request)
{
	uint64_t arg = request->passing == PASS_VALUE ? request_get(request, (struct place){ 0, 8 }) : WIRE_DATA_BASE;
	SCOPED(buf_free) struct buf call = { 0 };

	buf_printf(&call, "ioctl(0x0, 0x%x, 0x%" PRIx64 ")\n", request->number, arg);
	return request->kind == REQUEST_IOCTL && is_harmful(target, &call);
}

static void put_const(struct buf *wire, uint64_t value)
{
	buf_putc(wire, WIRE_VALUE_CONST);
	buf_put_varint(wire, wire_zigzag(value));
}

static void put_address(struct buf *wire, uint64_t offset)
{
	buf_putc(wire, WIRE_VALUE_DATA);
	buf_put_varint(wire, offset);
}

static void put_slot(struct buf *wire, enum slot slot, uint64_t add)
{
	buf_putc(wire, WIRE_VALUE_SLOT);
	buf_put_varint(wire, slot);
	buf_put_varint(wire, wire_zigzag(UINT64_MAX));
	buf_put_varint(wire, 0);
	buf_put_varint(wire, add);
}

static void put_bytes(struct buf *wire, uint64_t offset, const void *bytes, size_t len)
{
	buf_putc(wire, WIRE_WRITE_BYTES);
	buf_put_varint(wire, offset);
	buf_put_varint(wire, len);
	buf_add(wire, bytes, len);
}

static void put_call(struct buf *wire, uint64_t number, unsigned result_slot_plus_1, unsigned nwrites)
{
	buf_put_varint(wire, number);
	buf_put_varint(wire, 0);
	buf_put_varint(wire, result_slot_plus_1);
	buf_put_varint(wire, nwrites);
}

static void put_open(struct buf *wire, const struct trial *trial, const struct trial_target *target)
{
	const char *path = trial->on_folder ? "/" : target->device;

	put_call(wire, target->numbers[CALL_OPENAT], SLOT_FILE + 1, 1);
	put_bytes(wire, PATH_OFFSET, path, strlen(path) + 1);
	buf_put_varint(wire, 3);
	put_const(wire, (uint64_t)AT_FDCWD);
	put_address(wire, PATH_OFFSET);
	put_const(wire, trial->on_folder ? O_RDONLY : target->open_flags);
	buf_put_varint(wire, 0);
}

static void put_map(struct buf *wire, const struct trial_target *target)
{
	put_call(wire, target->numbers[CALL_MMAP], 0, 0);
	buf_put_varint(wire, 6);
	put_address(wire, WIRE_DATA_SIZE / 2);
	put_const(wire, WIRE_PAGE_SIZE);
	put_const(wire, PROT_READ);
	put_const(wire, MAP_SHARED | MAP_FIXED);
	put_slot(wire, SLOT_FILE, 0);
	put_const(wire, 0);
	buf_put_varint(wire, 0);
}

/* One request of a trial. `filled` gets SLOT_SOURCE before the call, and `kept` goes to a slot after it. */
struct step {
	const struct request *request;
	uint64_t offset;
	struct place filled, kept;
	enum slot slot;
	uint64_t skew;
};

static void put_argument(struct buf *wire, const struct step *step)
{
	if (step->request->passing != PASS_VALUE)
		put_address(wire, step->offset);
	else if (step->filled.width)
		put_slot(wire, SLOT_SOURCE, step->skew);
	else
		put_const(wire, request_get(step->request, (struct place){ 0, 8 }));
}

static void put_step(struct buf *wire, const struct step *step, const struct trial_target *target)
{
	static const enum trial_call calls[] = { CALL_IOCTL, CALL_READ, CALL_WRITE };
	static const uint8_t zeroes[REQUEST_MAX_BYTES];
	const struct request *request = step->request;
	bool has_bytes = request->passing != PASS_VALUE && request->size, fills = has_bytes && step->filled.width;
	bool keeps_result = step->kept.width && step->kept.offset == PLACE_RESULT;

	put_call(wire, target->numbers[calls[request->kind]], keeps_result ? step->slot + 1 : 0, has_bytes + fills);
	if (has_bytes && request->passing == PASS_AT_EDGE)
		put_bytes(wire, step->offset, zeroes, request->size);
	else if (has_bytes)
		put_bytes(wire, step->offset, request->head, MIN(request->size, sizeof(request->head)));
	if (fills) {
		buf_putc(wire, WIRE_WRITE_VALUE);
		buf_put_varint(wire, step->offset + step->filled.offset);
		buf_putc(wire, (int)step->filled.width);
		put_slot(wire, SLOT_SOURCE, step->skew);
	}
	buf_put_varint(wire, 3);
	put_slot(wire, SLOT_FILE, 0);
	if (request->kind == REQUEST_IOCTL)
		put_const(wire, request->number);
	put_argument(wire, step);
	if (request->kind != REQUEST_IOCTL)
		put_const(wire, request->size);
	buf_put_varint(wire, step->kept.width && !keeps_result);
	if (step->kept.width && !keeps_result) {
		buf_put_varint(wire, step->slot);
		buf_put_varint(wire, step->offset + step->kept.offset);
		buf_putc(wire, (int)step->kept.width);
	}
}

/* Results carry no values. rt_sigprocmask() without sets does nothing, and fails unless its last argument is 8. */
static void put_peek(struct buf *wire, uint64_t expected, const struct trial_target *target)
{
	put_call(wire, target->numbers[CALL_SIGPROCMASK], 0, 0);
	buf_put_varint(wire, 4);
	for (int i = 0; i < 3; i++)
		put_const(wire, 0);
	put_slot(wire, SLOT_PEEK, KERNEL_SIGSET_BYTES - expected);
	buf_put_varint(wire, 0);
}

unsigned trial_encode(const struct trial *trial, const struct trial_target *target, struct buf *wire)
{
	const struct setup *setup = &trial->setup;
	struct step last = { &trial->request, setup->count * REQUEST_MAX_BYTES, setup->target, trial->peek, SLOT_PEEK,
			     trial->skew };

	buf_put_varint(wire, 2 + setup->count + (trial->peek.width != 0));
	buf_put_varint(wire, SLOTS);
	buf_put_varint(wire, PATH_OFFSET);
	put_open(wire, trial, target);
	for (size_t i = 0; i < setup->count; i++) {
		struct step step = { &setup->requests[i], i * REQUEST_MAX_BYTES, .slot = SLOT_SOURCE };

		if (i == setup->giver)
			step.kept = setup->source;
		put_step(wire, &step, target);
	}
	if (trial->request.passing == PASS_AT_EDGE)
		last.offset = WIRE_DATA_SIZE - trial->request.size;
	if (trial->request.kind == REQUEST_MAP)
		put_map(wire, target);
	else
		put_step(wire, &last, target);
	if (trial->peek.width)
		put_peek(wire, trial->expected, target);
	return (trial->signal ? WIRE_RUN_ALL_SIGNAL : WIRE_RUN_COMPARISONS) | WIRE_RUN_ONLY_CALL(1 + setup->count);
}

struct answer trial_decode(const struct trial *trial, const struct run_result *result)
{
	struct answer answer = { .open_error = ANSWER_BLOCKED, .error = ANSWER_BLOCKED };
	size_t index = 1 + trial->setup.count;

	for (size_t i = 0; i < result->ncalls; i++) {
		const struct call_result *call = &result->calls[i];
		int error = call->returned ? call->error : ANSWER_BLOCKED;

		if (call->index == 0)
			answer.open_error = error;
		if (call->index == index + 1)
			answer.peek_differs = !answer.error && error == EINVAL;
		if (call->index != index || answer.signal)
			continue;
		answer.error = error;
		answer.comparisons = xmemdup(call->comparisons, call->ncomparisons * sizeof(*call->comparisons));
		answer.ncomparisons = call->ncomparisons;
		answer.signal = xmemdup(call->signal, call->nsignal * sizeof(*call->signal));
		answer.nsignal = call->nsignal;
	}
	return answer;
}
