/* Writing a timeline. */
#include "daemon/triage/timeline.h"

#include "base/text.h"

#include <inttypes.h>
#include <zstd.h>

/* The board waits for this export before it boots again, so it is kept to a few thousand programs. */
#define MAX_RECENT 4000
/* Of the programs before those, it looks at this many and keeps the latest that are akin to the culprit. */
#define MAX_SEARCHED 60000
#define MAX_AKIN 2000
#define SPAN_MS (5 * 60 * 1000)

struct kept {
	struct record_entry entry;
	bool only_akin;
};

struct gathering {
	const struct incident *incident;
	const struct sys *sys;
	const struct clues *clues;
	struct arena arena;
	struct kept *kept;
	size_t count, nakin;
};

static bool is_unanswered(const struct incident *incident, uint64_t seq)
{
	for (size_t i = 0; i < incident->nunanswered && incident->unanswered[i] <= seq; i++)
		if (incident->unanswered[i] == seq)
			return true;
	return false;
}

static bool is_akin(const struct gathering *gathering, const struct record_entry *entry)
{
	struct error err;
	SCOPED(prog_freep) struct prog *prog = prog_decode(gathering->sys, entry->data, entry->len, &err);

	for (size_t i = 0; prog && i < prog_len(prog); i++)
		if (clues_are_akin(gathering->clues, prog_call(prog, i)))
			return true;
	return false;
}

static void gather(void *ctx, const struct record_entry *entry)
{
	struct gathering *gathering = ctx;
	const struct incident *incident = gathering->incident;
	struct kept kept = { .entry = *entry };

	kept.only_akin = entry->kind == RECORD_PROGRAM && entry->seq + MAX_RECENT <= incident->last_seq &&
			 !entry->stuck && entry->seq != incident->named_seq && !is_unanswered(incident, entry->seq);
	if (kept.only_akin &&
	    (!gathering->clues || entry->seq + MAX_SEARCHED <= incident->last_seq || !is_akin(gathering, entry)))
		return;
	gathering->nakin += kept.only_akin;
	kept.entry.data = arena_memdup(&gathering->arena, entry->data, entry->len);
	PUSH(gathering->kept, gathering->count, kept);
}

static void add_stamp(struct buf *text, const struct record_entry *entry)
{
	buf_printf(text, "# %" PRIu64 ".%03" PRIu64 " ", entry->time_ms / 1000, entry->time_ms % 1000);
}

static void add_program(struct buf *text, const struct gathering *gathering, const struct record_entry *entry)
{
	const struct incident *incident = gathering->incident;
	const char *remark = entry->seq == incident->named_seq	   ? TIMELINE_NAMED
			     : is_unanswered(incident, entry->seq) ? TIMELINE_UNANSWERED
								   : "";
	struct error err;
	SCOPED(prog_freep) struct prog *prog = prog_decode(gathering->sys, entry->data, entry->len, &err);

	add_stamp(text, entry);
	buf_printf(text, TIMELINE_PROGRAM "%" PRIu64 "%s%s%s\n", entry->seq,
		   entry->flags & WIRE_RUN_FRESH ? ", in a fresh process" : "", entry->stuck ? TIMELINE_STUCK : "",
		   remark);
	if (prog)
		prog_format(prog, text);
	else
		buf_printf(text, "# does not decode: %s\n", err.text);
	buf_putc(text, '\n');
}

static void add_line(struct buf *text, const struct record_entry *entry)
{
	size_t len = entry->len;

	while (len && (entry->data[len - 1] == '\n' || entry->data[len - 1] == '\r'))
		len--;
	add_stamp(text, entry);
	buf_puts(text, entry->kind == RECORD_CONSOLE ? "console: " : "event: ");
	text_add_printable(text, entry->data, len, false);
	buf_putc(text, '\n');
}

void timeline_pack(const struct buf *text, struct buf *packed)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();
	size_t room = ZSTD_compressBound(text->len);

	if (!context)
		return;
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);

	size_t len = ZSTD_compress2(context, buf_reserve(packed, room), room, text->data, text->len);

	if (!ZSTD_isError(len))
		packed->len += len;
	ZSTD_freeCCtx(context);
}

void timeline_export(const struct incident *incident, const struct sys *sys, const struct clues *clues, struct buf *out)
{
	struct gathering gathering = { .incident = incident, .sys = sys, .clues = clues };
	SCOPED(buf_free) struct buf text = { 0 };

	record_walk(incident->record, SPAN_MS, gather, &gathering);
	for (size_t i = 0; i < gathering.count; i++) {
		const struct kept *kept = &gathering.kept[i];

		if (kept->only_akin && gathering.nakin-- > MAX_AKIN)
			continue;
		if (kept->entry.kind == RECORD_PROGRAM)
			add_program(&text, &gathering, &kept->entry);
		else
			add_line(&text, &kept->entry);
	}
	free(gathering.kept);
	arena_free(&gathering.arena);
	timeline_pack(&text, out);
}
