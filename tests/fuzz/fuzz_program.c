/* A program's text, read strictly and with repairs. Its second byte, as in "#1", chooses the descriptions. */
#include "prog/csource.h"
#include "prog/paragraph.h"
#include "tests/fuzz/programs.h"

static void check_c_form(const struct prog *prog)
{
	SCOPED(buf_free) struct buf file = { 0 };
	struct error err;
	bool written = explained(
		csource_write(&(struct csource_step){ .prog = prog }, 1, &(struct csource_options){ 0 }, &file, &err),
		&err);

	require(written == (file.len > 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct sys *sys = fuzz_sys(size > 1 && data[0] == '#' ? data[1] - '0' : 0);
	const char *text = (const char *)data;
	SCOPED(prog_freep) struct prog *strict = NULL, *repaired = NULL;
	struct prog_repairs repairs = { 0 };
	struct error err;

	if (explained(strict = prog_parse(sys, text, size, &err), &err)) {
		require_sound(sys, strict);
		check_c_form(strict);
	}
	if (explained(repaired = prog_parse_repairing(sys, text, size, &repairs, &err), &err)) {
		require_sound(sys, repaired);
		require(prog_neutralize(repaired) == 0);
	}
	/* Nothing is changed without being counted. */
	require(strict || !repaired || memcmp(&repairs, &(struct prog_repairs){ 0 }, sizeof(repairs)) != 0);

	size_t first_len = prog_paragraph_len(text, size);

	require(first_len <= size && (first_len || !size));
	require(!prog_text_is_cut(text, size) || text[size - 1] != '\n');
	return 0;
}
