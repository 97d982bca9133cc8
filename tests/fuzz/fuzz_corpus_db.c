/* A corpus.db, and the stored form of an entry's signal. */
#include "base/text.h"
#include "daemon/fuzz/corpus_db.h"
#include "daemon/fuzz/signal.h"
#include "tests/fuzz/fuzz.h"

static bool collect(void *ctx, size_t offset, const char *text, size_t len, struct error *err)
{
	require(len <= CORPUS_MAX_PROGRAM_BYTES && !text[len]);
	buf_add(ctx, text, len);
	return true;
}

static void check_export(const struct buf *text)
{
	SCOPED(buf_free) struct buf file = { 0 }, again = { 0 };
	struct error err;

	corpus_db_put_header(&file);
	corpus_db_put_program(&file, text->data, text->len);
	require_ok(corpus_db_read(file.data, file.len, collect, &again, &err), &err);
	require(fuzz_equal(text, &again));
}

static void check_signal(const uint8_t *data, size_t size)
{
	SCOPED(signal_free) struct signal signal = { 0 }, again = { 0 };
	SCOPED(buf_free) struct buf stored = { 0 };

	if (!signal_decode(data, size, &signal) || !signal.len)
		return;
	signal_encode(&signal, &stored);
	require(signal_decode(stored.data, stored.len, &again) && again.len == signal.len);
	require(memcmp(signal.elements, again.elements, signal.len * sizeof(*signal.elements)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buf_free) struct buf texts = { 0 };
	struct error err;

	check_signal(data, size);
	if (!corpus_db_read(data, size, collect, &texts, &err)) {
		require(text_starts_with(err.text, "byte "));
		return 0;
	}
	require(corpus_db_recognize(data, size));
	if (texts.len)
		check_export(&texts);
	return 0;
}
