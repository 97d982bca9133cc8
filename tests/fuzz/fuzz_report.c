/* Console text. It must give the same crashes however it is split. */
#include "tests/fuzz/crashes.h"

static void take_crashes(struct report_parser *parser, struct buf *found)
{
	for (struct crash *crash; (crash = report_parser_take(parser)); crash_free(crash)) {
		require_proper(crash);
		buf_printf(found, "%s, corrupted: %d\n%s", crash->title, crash->corrupted, crash->text);
	}
}

static void read_in_pieces(const uint8_t *data, size_t size, size_t piece, struct buf *found)
{
	struct report_parser *parser = report_parser_new();

	for (size_t at = 0; at < size; at += piece)
		report_parser_feed(parser, (const char *)data + at, MIN(piece, size - at));
	report_parser_flush(parser);
	require(!report_parser_busy(parser));
	take_crashes(parser, found);
	report_parser_free(parser);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buf_free) struct buf whole = { 0 }, split = { 0 };

	read_in_pieces(data, size, size, &whole);
	read_in_pieces(data, size, 1 + size % 61, &split);
	require_same(buf_str(&whole), buf_str(&split));
	return 0;
}
