#include "daemon/triage/timeline.h"

#include "base/text.h"
#include "prog/prog.h"

#include <inttypes.h>
#include <zstd.h>

/* The board waits for this export before it boots again, so it is kept to a few thousand programs. */
#define MAX_PROGRAMS 4000
#define SPAN_MS (5 * 60 * 1000)

struct export
{
	const struct incident *incident;
	const struct sys *sys;
	uint64_t first_seq;
	struct buf text;
};

static void find_last_seq(void *ctx, const struct record_entry *entry)
{
	if (entry->kind == RECORD_PROGRAM)
		*(uint64_t *)ctx = entry->seq;
}

static const char *remark_on(const struct incident *incident, uint64_t seq)
{
	if (seq == incident->named_seq)
		return ", named in the report";
	for (size_t i = 0; i < incident->nunanswered; i++)
		if (incident->unanswered[i] == seq)
			return ", unanswered";
	return "";
}

static void add_stamp(struct buf *text, const struct record_entry *entry)
{
	buf_printf(text, "# %" PRIu64 ".%03" PRIu64 " ", entry->time_ms / 1000, entry->time_ms % 1000);
}

static void add_program(struct export *export, const struct record_entry *entry)
{
	const char *remark = entry->stuck ? ", which left its worker stuck" : remark_on(export->incident, entry->seq);
	struct error err;

	if (entry->seq < export->first_seq && !remark[0])
		return;
	SCOPED(prog_freep) struct prog *prog = prog_decode(export->sys, entry->data, entry->len, &err);

	add_stamp(&export->text, entry);
	buf_printf(&export->text, "program %" PRIu64 "%s%s\n", entry->seq,
		   entry->flags & WIRE_RUN_FRESH ? ", in a fresh process" : "", remark);
	if (prog)
		prog_format(prog, &export->text);
	else
		buf_printf(&export->text, "# does not decode: %s\n", err.text);
	buf_putc(&export->text, '\n');
}

static void add_entry(void *ctx, const struct record_entry *entry)
{
	struct export *export = ctx;
	size_t len = entry->len;

	if (entry->kind == RECORD_PROGRAM) {
		add_program(export, entry);
		return;
	}
	while (len && (entry->data[len - 1] == '\n' || entry->data[len - 1] == '\r'))
		len--;
	add_stamp(&export->text, entry);
	buf_puts(&export->text, entry->kind == RECORD_CONSOLE ? "console: " : "event: ");
	text_add_printable(&export->text, entry->data, len, false);
	buf_putc(&export->text, '\n');
}

void timeline_export(const struct incident *incident, const struct sys *sys, struct buf *out)
{
	struct export export = { .incident = incident, .sys = sys };
	uint64_t last_seq = 0;

	record_walk(incident->record, SPAN_MS, find_last_seq, &last_seq);
	export.first_seq = last_seq > MAX_PROGRAMS ? last_seq - MAX_PROGRAMS : 0;
	record_walk(incident->record, SPAN_MS, add_entry, &export);

	size_t room = ZSTD_compressBound(export.text.len);
	size_t packed = ZSTD_compress(buf_reserve(out, room), room, export.text.data, export.text.len, 1);

	if (!ZSTD_isError(packed))
		out->len += packed;
	buf_free(&export.text);
}
