/* A patch, and then a source file in which to look for its hunks. */
#include "daemon/coverage/patch.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader in = reader_of(data, size);
	SCOPED(buf_free) struct buf text = fuzz_next_part(&in);
	SCOPED(buf_free) struct buf file = fuzz_next_part(&in);
	SCOPED(lines_free) struct lines source = lines_cut(&file);
	SCOPED(patch_free) struct patch patch = { 0 };
	struct error err;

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
