/* A patch as someone saved it, and then a source file in which to look for its hunks. git itself takes mails apart. */
#include "base/file.h"
#include "base/process.h"
#include "daemon/coverage/patch.h"
#include "daemon/inquiry/patches.h"
#include "tests/fuzz/fuzz.h"

static struct buf *for_git;

bool file_write(const char *path, const void *data, size_t len, mode_t mode, struct error *err)
{
	require(len && ((const char *)data)[len - 1] == '\n');
	buf_puts(for_git, path);
	buf_add(for_git, data, len);
	return true;
}

bool file_make_dirs(const char *path, mode_t mode, struct error *err)
{
	return true;
}

bool file_remove_tree(const char *path, struct error *err)
{
	return true;
}

bool process_run(const char *const *argv, unsigned timeout_ms, struct buf *out, struct buf *errors, struct error *err)
{
	return true;
}

/* Appends the name and the bytes of the file that git would get. */
static void add_saved(const struct buf *text, struct buf *out)
{
	SCOPED(buf_free) struct buf saved = fuzz_buf(text->data, text->len);
	struct error err;

	for_git = out;
	require_ok(patches_add(&(struct patches){ .dir = "patches" }, "fix.patch", &saved, &err), &err);
}

/* A clean text must read the same with a byte-order mark and CRLF. */
static void check_saving(const struct buf *text)
{
	SCOPED(buf_free) struct buf windows = fuzz_buf("\xef\xbb\xbf", 3), plain = { 0 }, undone = { 0 };

	add_saved(text, &plain);
	if (strlen(text->data) < text->len || !fuzz_is_printable(text->data, true))
		return;
	for (const char *at = text->data; *at; at++) {
		if (*at == '\n')
			buf_putc(&windows, '\r');
		buf_putc(&windows, *at);
	}
	add_saved(&windows, &undone);
	require(fuzz_equal(&plain, &undone));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader in = reader_of(data, size);
	SCOPED(buf_free) struct buf text = fuzz_next_part(&in);
	SCOPED(buf_free) struct buf file = fuzz_next_part(&in);
	SCOPED(lines_free) struct lines source = lines_cut(&file);
	SCOPED(patch_free) struct patch patch = { 0 };
	struct error err;

	check_saving(&text);
	if (!explained(patch_parse(&patch, &text, &err), &err))
		return 0;
	for (size_t i = 0; i < patch.count; i++) {
		const struct hunk *hunk = &patch.hunks[i];
		size_t start = hunk_find(hunk, &source);

		require(hunk->start && hunk->count && !strchr(hunk->path, '\n'));
		for (size_t j = 0; start && j < hunk->count; j++) {
			const struct hunk_line *line = &hunk->lines[j];

			if (!line->changed)
				continue;
			require(start + j <= source.count);
			require(!line->text || strcmp(line->text, source.at[start + j - 1]) == 0);
		}
	}
	return 0;
}
