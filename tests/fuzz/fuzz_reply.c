/* The frames that an executor sends. The input is one frame without its length, and is also tried as a stream. */
#include "board-agents/protocol.h"
#include "tests/fuzz/fuzz.h"

#include <endian.h>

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
	return 0;
}
