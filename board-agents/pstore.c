#include "board-agents/pstore.h"

#include "base/clock.h"
#include "board-agents/ssh/shell.h"

#include <assert.h>
#include <string.h>

#define RECORD_START "\n" PSTORE_HEADING

/* Ends the shell unless a backend has registered. Only then does it start a process, which is slow on a board. */
#define ENTER_PSTORE \
	"p=/sys/module/pstore/parameters/backend; [ -r $p ] && read -r b <$p && [ \"$b\" != '(null)' ] || exit 0; " \
	"set -e; m=; while read -r _ d _; do [ \"$d\" != /sys/fs/pstore ] || m=1; done </proc/mounts; " \
	"[ $m ] || mount -t pstore pstore /sys/fs/pstore; cd /sys/fs/pstore; "

bool pstore_clear(struct dut *dut, bool *present, struct error *err)
{
	SCOPED(buf_free) struct buf answer = { 0 };

	assert(dut->proved);
	*present = false;
	if (!shell_run(dut->remote, ENTER_PSTORE "echo cleared; exec rm -f console-* dmesg-*", &answer,
		       clock_ms() + DUT_COMMAND_MS, err))
		return error_prefix(err, "clear pstore");
	*present = answer.len > 0;
	return true;
}

bool pstore_read(struct dut *dut, struct buf *records, struct error *err)
{
	static const char script[] = ENTER_PSTORE "for f in console-* dmesg-*; do [ -f \"$f\" ] || continue; "
						  "echo; echo \"" PSTORE_HEADING "$f\"; cat \"$f\"; done";

	assert(dut->proved);
	return shell_run(dut->remote, script, records, clock_ms() + DUT_COMMAND_MS, err) ||
	       error_prefix(err, "read pstore");
}

/* A record is a whole log, or one part of the log that the kernel dumped at an oops or a panic. */
struct piece {
	const char *text;
	size_t len;
	unsigned long dump, part; /* from a first line such as "Panic#1 Part2"; 0 without one */
};

static struct piece piece_of(const char *text, size_t len)
{
	SCOPED(freep) char *start = xstrndup(text, MIN(len, 32));
	struct piece piece = { text, len, 0, 0 };
	char *at = start + strcspn(start, "#\n");

	if (*at != '#')
		return piece;
	unsigned long dump = strtoul(at + 1, &at, 10);
	const char *line_end = memchr(text, '\n', len);

	if (!line_end || strncmp(at, " Part", strlen(" Part")) != 0)
		return piece;
	return (struct piece){ line_end + 1, text + len - line_end - 1, dump, strtoul(at + strlen(" Part"), NULL, 10) };
}

/* Oldest text first: a dump's first part is the end of the log. */
static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	if (a->dump != b->dump)
		return a->dump < b->dump ? -1 : 1;
	return (a->part < b->part) - (a->part > b->part);
}

static size_t split(const char *records, size_t len, struct piece **pieces)
{
	const char *end = records + len;
	size_t count = 0;

	for (const char *at = memmem(records, len, RECORD_START, strlen(RECORD_START)); at;) {
		const char *name_end = memchr(at + 1, '\n', end - at - 1);

		if (!name_end)
			break;
		const char *text = name_end + 1;

		at = memmem(text, end - text, RECORD_START, strlen(RECORD_START));
		PUSH(*pieces, count, piece_of(text, (at ? at : end) - text));
	}
	return count;
}

/* A log that has lost its beginning may hold nothing but the panic that a report ended in. */
static int worth(const struct crash *crash)
{
	if (!crash)
		return 0;
	if (crash->corrupted)
		return 1;
	return strcmp(crash->kind, "PANIC") == 0 ? 2 : 3;
}

/* Reads the parts of one dump, from *next on. */
static struct crash *first_crash(const struct piece *pieces, size_t count, size_t *next)
{
	struct report_parser *parser = report_parser_new();
	unsigned long dump = pieces[*next].dump;

	do
		report_parser_feed(parser, pieces[*next].text, pieces[*next].len);
	while (++*next < count && dump && pieces[*next].dump == dump);
	report_parser_flush(parser);
	struct crash *crash = report_parser_take(parser);

	report_parser_free(parser);
	return crash;
}

struct crash *pstore_find_crash(const char *records, size_t len)
{
	SCOPED(freep) struct piece *pieces = NULL;
	size_t count = split(records, len, &pieces);
	struct crash *best = NULL;

	if (count)
		qsort(pieces, count, sizeof(*pieces), compare_pieces);
	for (size_t next = 0; next < count;) {
		struct crash *crash = first_crash(pieces, count, &next);

		if (worth(crash) > worth(best)) {
			crash_free(best);
			best = crash;
		} else {
			crash_free(crash);
		}
	}
	return best;
}
