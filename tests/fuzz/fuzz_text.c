/* Text from people and boards: encodings, escapes, URLs in logs, NATS credentials, searches and fixes. */
#include "base/text.h"
#include "daemon/hub/login.c" /* NOLINT(bugprone-suspicious-include): its parser is static */
#include "daemon/kernels/tool.h"
#include "daemon/life/fix.h"
#include "daemon/store/search_words.h"
#include "tests/fuzz/fuzz.h"

#define MAX_WORDS 8

static void check_printable(const struct buf *text, bool keep_lines)
{
	SCOPED(buf_free) struct buf once = { 0 }, twice = { 0 }, tail = { 0 };

	text_add_printable(&once, text->data, text->len, keep_lines);
	require(strlen(buf_str(&once)) == once.len && fuzz_is_printable(once.data, keep_lines));
	text_add_printable(&twice, once.data, once.len, keep_lines);
	require(fuzz_equal(&once, &twice));
	text_add_printable_tail(&tail, text->data, text->len, text->len / 2, keep_lines);
	require(fuzz_is_printable(buf_str(&tail), keep_lines));
}

static void check_search(const char *text)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *const *words = search_words(&arena, text, MAX_WORDS);

	for (size_t i = 0; words[i]; i++)
		require(i < MAX_WORDS && words[i][0] && strstr(text, words[i]));
}

static void check_fix(const char *text)
{
	struct error err;
	json_auto_t *fix = NULL;

	if (!explained(fix = fix_parse(text, &err), &err))
		return;
	require(json_is_string(json_object_get(fix, "commit")) || json_is_string(json_object_get(fix, "title")));
	SCOPED(freep) char *name = fix_name(fix);

	require(name[0]);
}

/* Whatever the text, a password in a URL after it stays out of the log. */
static void check_redaction(const char *text)
{
	SCOPED(freep) char *line = xasprintf("%s https://user:secret@host/", text);
	SCOPED(buf_free) struct buf shown = { 0 };

	tool_add_redacted(&shown, line);
	require(text_ends_with(buf_str(&shown), " https://host/"));
}

static void check_credentials(const char *text)
{
	SCOPED(freep) char *seed = find_word(text, "SU");

	require(!seed || (text_starts_with(seed, "SU") && strstr(text, seed) && !strpbrk(seed, " \t\n\"")));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buf_free) struct buf text = fuzz_buf(data, size);

	check_printable(&text, true);
	check_printable(&text, false);
	check_search(text.data);
	check_fix(text.data);
	check_credentials(text.data);
	check_redaction(text.data);
	text_normalize(&text);
	require(!memchr(buf_str(&text), '\r', text.len) && !text_starts_with(text.data, "\xef\xbb\xbf"));
	return 0;
}
