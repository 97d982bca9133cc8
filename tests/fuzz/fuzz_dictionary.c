/* A harness's dictionary. */
#include "prog/dictionary.h"
#include "tests/fuzz/fuzz.h"

static void spell(const struct dictionary *dictionary, struct buf *out)
{
	for (const struct bytes *word = dictionary->words; word != dictionary->words + dictionary->count; word++) {
		require(word->len && word->len <= DICTIONARY_MAX_WORD_BYTES);
		buf_putc(out, '"');
		for (size_t i = 0; i < word->len; i++)
			buf_printf(out, "\\x%02x", word->data[i]);
		buf_puts(out, "\"\n");
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(dictionary_free) struct dictionary dictionary = { 0 }, again = { 0 };
	SCOPED(buf_free) struct buf once = { 0 }, twice = { 0 };
	struct error err;

	if (!explained(dictionary_parse(&dictionary, (const char *)data, size, &err), &err) || !dictionary.count)
		return 0;
	spell(&dictionary, &once);
	require_ok(dictionary_parse(&again, once.data, once.len, &err), &err);
	require(again.count == dictionary.count);
	spell(&again, &twice);
	require(fuzz_equal(&once, &twice));
	return 0;
}
