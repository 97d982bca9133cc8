#include "board-agents/protocol.h"

#include "base/reader.h"
#include "base/text.h"

#include <limits.h>
#include <string.h>

/* Small enough that the executor's workers do not run dry while it reads one frame. */
#define KNOWN_PER_FRAME 16384
#define MAX_FENCES 64
#define MAX_GLOB_PATHS 65536
#define MAX_DISABLED_CALLS 4096

static size_t begin_frame(struct buf *out, enum wire_frame type)
{
	size_t start = out->len;

	buf_reserve(out, WIRE_FRAME_HEADER_BYTES);
	out->len += WIRE_FRAME_HEADER_BYTES;
	buf_putc(out, type);
	return start;
}

static void end_frame(struct buf *out, size_t start)
{
	uint32_t len = (uint32_t)(out->len - start - WIRE_FRAME_HEADER_BYTES);

	for (unsigned i = 0; i < WIRE_FRAME_HEADER_BYTES; i++)
		out->data[start + i] = (char)(len >> 8 * i);
}

static void put_text(struct buf *out, const char *text)
{
	buf_put_varint(out, strlen(text));
	buf_puts(out, text);
}

static void put_texts(struct buf *out, const char *const *texts)
{
	size_t count = 0;

	while (texts && texts[count])
		count++;
	buf_put_varint(out, count);
	for (size_t i = 0; i < count; i++)
		put_text(out, texts[i]);
}

void protocol_put_hello(struct buf *out, const struct hello *hello)
{
	size_t start = begin_frame(out, WIRE_HELLO);

	put_text(out, hello->board_boot_id);
	put_text(out, hello->host_boot_id);
	buf_put_varint(out, hello->workers_per_cpu);
	buf_put_varint(out, hello->sandbox);
	put_texts(out, hello->devices);
	put_texts(out, hello->writable_sysfs);
	put_texts(out, hello->globs);
	buf_put_varint(out, hello->feedback);
	put_texts(out, hello->traced);
	put_text(out, hello->harness_argv ? hello->harness_dir : "");
	buf_put_varint(out, hello->input);
	buf_put_varint(out, hello->timeout_ms);
	put_texts(out, hello->harness_argv);
	end_frame(out, start);
}

void protocol_put_known(struct buf *out, const uint64_t *signal, size_t count, bool known)
{
	for (size_t first = 0; first < count; first += KNOWN_PER_FRAME) {
		size_t start = begin_frame(out, WIRE_KNOWN);
		size_t end = MIN(count, first + KNOWN_PER_FRAME);

		buf_putc(out, known);
		buf_put_varint(out, end - first);
		for (size_t i = first; i < end; i++)
			buf_put_varint(out, signal[i] - (i == first ? 0 : signal[i - 1]));
		end_frame(out, start);
	}
}

void protocol_put_run(struct buf *out, uint64_t seq, unsigned flags, const void *program, size_t len)
{
	size_t start = begin_frame(out, WIRE_RUN);

	buf_put_varint(out, seq);
	buf_put_varint(out, flags);
	buf_add(out, program, len);
	end_frame(out, start);
}

void protocol_put_inputs(struct buf *out, uint64_t first_seq, const struct buf *inputs)
{
	size_t start = begin_frame(out, WIRE_RUN_INPUTS);

	buf_put_varint(out, first_seq);
	buf_add(out, inputs->data, inputs->len);
	end_frame(out, start);
}

void protocol_put_park(struct buf *out)
{
	end_frame(out, begin_frame(out, WIRE_PARK));
}

void protocol_put_wake(struct buf *out, const char *message)
{
	size_t start = begin_frame(out, WIRE_WAKE);

	put_text(out, message);
	end_frame(out, start);
}

/* Every element takes a byte or more, which bounds what a frame can make the host allocate. */
static size_t take_count(struct reader *in, size_t max)
{
	return reader_at_most(in, MIN(max, reader_left(in)));
}

static const char *take_text(struct reader *in, struct arena *arena)
{
	SCOPED(buf_free) struct buf text = { 0 };
	size_t len = take_count(in, WIRE_MAX_TEXT_BYTES);
	const uint8_t *bytes = reader_bytes(in, len);

	if (!in->failed)
		text_add_printable(&text, (const char *)bytes, len, false);
	return arena_strdup(arena, buf_str(&text));
}

static const char *const *take_texts(struct reader *in, struct arena *arena, size_t max, size_t *count)
{
	*count = take_count(in, max);
	const char **texts = arena_array(arena, *count, sizeof(*texts));

	for (size_t i = 0; i < *count; i++)
		texts[i] = take_text(in, arena);
	return texts;
}

static void take_info(struct reader *in, struct arena *arena, struct executor_info *info)
{
	info->cpus = reader_at_most(in, UINT16_MAX);
	info->workers = reader_at_most(in, WIRE_MAX_WORKERS);
	info->sandbox = reader_at_most(in, WIRE_SANDBOXES - 1);
	if (!info->cpus || !info->workers || !info->sandbox)
		in->failed = true;
	info->features = reader_at_most(in, (WIRE_FEEDBACKS << WIRE_FEEDBACK_SHIFT) - 1);
	info->feedback = info->features >> WIRE_FEEDBACK_SHIFT;
	info->missing_fences = take_texts(in, arena, MAX_FENCES, &info->nmissing_fences);

	info->ndisabled_calls = take_count(in, MAX_DISABLED_CALLS);
	uint64_t *disabled = arena_array(arena, info->ndisabled_calls, sizeof(*disabled));
	const char **reasons = arena_array(arena, info->ndisabled_calls, sizeof(*reasons));
	for (size_t i = 0; i < info->ndisabled_calls; i++) {
		disabled[i] = reader_varint(in);
		reasons[i] = take_text(in, arena);
	}
	info->disabled_calls = disabled;
	info->disabled_reasons = reasons;

	info->nglobs = take_count(in, WIRE_MAX_GLOBS);
	struct glob_matches *globs = arena_array(arena, info->nglobs, sizeof(*globs));
	for (size_t i = 0; i < info->nglobs; i++) {
		globs[i].truncated = reader_at_most(in, 1);
		globs[i].paths = take_texts(in, arena, MAX_GLOB_PATHS, &globs[i].npaths);
	}
	info->globs = globs;
}

static void take_comparisons(struct reader *in, struct arena *arena, struct call_result *call)
{
	call->ncomparisons = take_count(in, WIRE_MAX_CALL_COMPARISONS);
	if (!call->ncomparisons)
		return;

	struct comparison *items = arena_array(arena, call->ncomparisons, sizeof(*items));
	for (struct comparison *item = items; item < items + call->ncomparisons; item++) {
		unsigned type = reader_at_most(in, 7);

		item->is_const = type & WIRE_COMPARISON_CONST;
		item->size = 1 << (type >> 1);
		item->first = reader_at_most(in, UINT64_MAX >> (64 - 8 * item->size));
		item->second = reader_at_most(in, UINT64_MAX >> (64 - 8 * item->size));
		item->element = reader_varint(in);
	}
	call->comparisons = items;
}

static void take_call(struct reader *in, struct arena *arena, struct call_result *call)
{
	call->index = reader_at_most(in, WIRE_MAX_CALLS - 1);

	uint64_t status = reader_at_most(in, WIRE_MAX_ERRNO + 1);
	call->returned = status != 0;
	call->error = status ? (int)status - 1 : 0;
	call->fault_injected = reader_at_most(in, 1);

	call->nsignal = take_count(in, SIZE_MAX);
	uint64_t *signal = arena_array(arena, call->nsignal, sizeof(*signal));
	for (size_t i = 0; i < call->nsignal; i++) {
		signal[i] = (i ? signal[i - 1] : 0) + reader_varint(in);
		if (i && signal[i] <= signal[i - 1])
			in->failed = true;
	}
	call->signal = signal;
	take_comparisons(in, arena, call);
}

static void take_result(struct reader *in, struct arena *arena, struct run_result *result)
{
	result->seq = reader_varint(in);
	result->outcome = reader_at_most(in, WIRE_REFUSED);
	result->worker = reader_at_most(in, WIRE_MAX_WORKERS - 1);
	result->in_place = reader_at_most(in, 1);
	result->calls_started = reader_at_most(in, WIRE_MAX_CALLS);
	result->duration_us = reader_at_most(in, UINT_MAX);
	result->ncalls = take_count(in, result->calls_started);
	if (!result->ncalls)
		return;

	struct call_result *calls = arena_array(arena, result->ncalls, sizeof(*calls));
	for (size_t i = 0; i < result->ncalls && !in->failed; i++) {
		take_call(in, arena, &calls[i]);
		if (calls[i].index >= result->calls_started || (i && calls[i].index <= calls[i - 1].index))
			in->failed = true;
	}
	result->calls = calls;
}

static void take_note(struct reader *in, struct arena *arena, struct note *note)
{
	note->kind = reader_at_most(in, WIRE_NOTES - 1);
	note->number = reader_varint(in);
	note->name = take_text(in, arena);
	note->len = take_count(in, WIRE_MAX_NOTE_BYTES);
	const uint8_t *bytes = reader_bytes(in, note->len);

	note->bytes = !in->failed && note->len ? arena_memdup(arena, bytes, note->len) : "";
}

bool protocol_take_reply(const void *data, size_t len, size_t *used, struct arena *arena, struct reply *reply,
			 struct error *err)
{
	const uint8_t *bytes = data;
	size_t size = 0;

	*used = 0;
	if (len < WIRE_FRAME_HEADER_BYTES)
		return true;
	for (unsigned i = 0; i < WIRE_FRAME_HEADER_BYTES; i++)
		size |= (size_t)bytes[i] << 8 * i;
	if (!size || size > WIRE_MAX_FRAME_BYTES)
		return error_set(err, ERROR_KERNEL, "the executor sent a frame of %zu bytes", size);
	if (len - WIRE_FRAME_HEADER_BYTES < size)
		return true;

	struct reader in = reader_of(bytes + WIRE_FRAME_HEADER_BYTES, size);
	*reply = (struct reply){ .type = reader_byte(&in) };
	switch (reply->type) {
	case WIRE_READY:
		take_info(&in, arena, &reply->info);
		break;
	case WIRE_FATAL:
		reply->fatal = take_text(&in, arena);
		break;
	case WIRE_RESULT:
		take_result(&in, arena, &reply->result);
		break;
	case WIRE_REPEAT:
		reply->repeats = reader_byte(&in);
		reply->repeats |= (unsigned)reader_byte(&in) << 8;
		in.failed |= !reply->repeats;
		break;
	case WIRE_AWAKE:
		reply->boot_id = take_text(&in, arena);
		break;
	case WIRE_NOTE:
		take_note(&in, arena, &reply->note);
		break;
	case WIRE_HEARTBEAT:
		break;
	default:
		return error_set(err, ERROR_KERNEL, "the executor sent a frame of unknown type %u", reply->type);
	}
	if (in.failed || reader_left(&in))
		return error_set(err, ERROR_KERNEL, "the executor sent a malformed frame of type %u", reply->type);
	*used = WIRE_FRAME_HEADER_BYTES + size;
	return true;
}
