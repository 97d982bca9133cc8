/*
 * The frames that an executor sends, and the hello that it reads. The input is one frame without its length, and is
 * also tried as a stream.
 */
#include "board-agents/protocol.h"
#include "tests/fuzz/fuzz.h"

#include <endian.h>
#include <setjmp.h>
#include <unistd.h>

/* The executor's parser is static, uses stdin and stdout, and exits where it refuses. Its main() is left out. */
static jmp_buf refused;
#define exit(status) longjmp(refused, 1)
#define read(fd, data, len) 0
#define write(fd, data, len) (ssize_t)(len)
#include "executor/link.c" /* NOLINT(bugprone-suspicious-include) */
#undef read
#undef write
#define hello board_hello
#define LLVMFuzzerTestOneInput harness_entry
#define main static __attribute__((unused)) executor_main
#include "executor/main.c" /* NOLINT(bugprone-suspicious-include) */
#undef hello
#undef LLVMFuzzerTestOneInput

static void check_info(const struct executor_info *info)
{
	require(info->workers && info->workers <= WIRE_MAX_WORKERS);
	require(info->sandbox < WIRE_SANDBOXES && info->feedback < WIRE_FEEDBACKS);
	for (size_t i = 0; i < info->nmissing_fences; i++)
		require(fuzz_is_printable(info->missing_fences[i], false));
	for (size_t i = 0; i < info->ndisabled_calls; i++)
		require(fuzz_is_printable(info->disabled_reasons[i], false));
	for (size_t i = 0; i < info->nglobs; i++)
		for (size_t j = 0; j < info->globs[i].npaths; j++)
			require(fuzz_is_printable(info->globs[i].paths[j], false));
}

static void check_result(const struct run_result *result)
{
	require(result->worker < WIRE_MAX_WORKERS && result->calls_started <= WIRE_MAX_CALLS);
	for (size_t i = 0; i < result->ncalls; i++) {
		const struct call_result *call = &result->calls[i];

		require(call->index < result->calls_started && (!i || call->index > call[-1].index));
		require(call->error >= 0 && call->error <= WIRE_MAX_ERRNO);
		for (size_t j = 1; j < call->nsignal; j++)
			require(call->signal[j] > call->signal[j - 1]);
		for (size_t j = 0; j < call->ncomparisons; j++) {
			const struct comparison *item = &call->comparisons[j];

			require(item->size == 8 || !((item->first | item->second) >> 8 * item->size));
		}
	}
}

static size_t take(const void *data, size_t len, bool *ok)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	struct reply reply;
	struct error err;
	size_t used;

	*ok = explained(protocol_take_reply(data, len, &used, &arena, &reply, &err), &err);
	require(*ok ? used <= len : err.kind == ERROR_KERNEL);
	if (!*ok || !used)
		return 0;
	require(fuzz_is_printable(reply.fatal, false) && fuzz_is_printable(reply.boot_id, false));
	require(fuzz_is_printable(reply.note.name, false) && reply.note.kind < WIRE_NOTES);
	if (reply.type == WIRE_READY)
		check_info(&reply.info);
	check_result(&reply.result);
	return used;
}

static void free_texts(const char **texts)
{
	for (; *texts; texts++)
		free((char *)*texts);
}

/* Appends the frame that the host would write for what the executor read. A refusal must come with a FATAL frame. */
static bool echo_hello(const void *frame, size_t len, struct buf *out)
{
	static struct link link;
	static struct board_hello got;

	memset(&got, 0, sizeof(got));
	memcpy(link.in, frame, len);
	link.out[WIRE_FRAME_HEADER_BYTES] = 0;
	link.in_start = 0;
	link.in_end = len;
	if (setjmp(refused) == 0) {
		take_hello(&link, &got);
		require(link.in_start == len && got.sandbox && got.sandbox < WIRE_SANDBOXES);
		require(got.feedback < WIRE_FEEDBACKS && got.harness.input < WIRE_INPUTS);
		protocol_put_hello(out, &(struct hello){ .board_boot_id = got.board_boot_id,
							 .host_boot_id = got.host_boot_id,
							 .workers_per_cpu = got.workers_per_cpu,
							 .devices = got.devices,
							 .writable_sysfs = got.writable_sysfs,
							 .globs = got.globs,
							 .sandbox = got.sandbox,
							 .feedback = got.feedback,
							 .traced = got.traced,
							 .harness_argv = got.harness.argv,
							 .harness_dir = got.harness.dir,
							 .input = got.harness.input,
							 .timeout_ms = got.harness.timeout_ms });
	} else {
		require(link.out[WIRE_FRAME_HEADER_BYTES] == WIRE_FATAL);
	}
	free_texts(got.devices);
	free_texts(got.writable_sysfs);
	free_texts(got.globs);
	free_texts(got.traced);
	free_texts(got.harness.argv);
	return out->len > 0;
}

static void check_hello(const void *frame, size_t len)
{
	SCOPED(buf_free) struct buf once = { 0 }, twice = { 0 };

	if (echo_hello(frame, len, &once))
		require(echo_hello(once.data, once.len, &twice) && fuzz_equal(&once, &twice));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t len = WIRE_FRAME_HEADER_BYTES + size;
	SCOPED(freep) uint8_t *frame = xmalloc(len);
	bool ok;

	memcpy(frame, &(uint32_t){ htole32(size) }, WIRE_FRAME_HEADER_BYTES);
	memcpy(frame + WIRE_FRAME_HEADER_BYTES, data, size);
	require(take(frame, len, &ok) == len || !ok);
	require(take(frame, len - 1, &ok) == 0 && ok);
	take(data, size, &ok);
	check_hello(frame, len);
	return 0;
}
