/*
 * A report's frames, as the symbolizer reads them. This program stands in for the kernel, and "SIZE" in the input for
 * the size of its function fuzz_buf().
 */
#include "report/object.h"
#include "report/symbolizer.h"
#include "tests/fuzz/crashes.h"

#include <stdio.h>

#define KERNEL "/proc/self/exe"

const char linux_banner[] = "Linux version 6.12.0 (gcc) #3 SMP\n";
void _stext(void);

void _stext(void)
{
}

static void find_size(char size[sizeof("SIZE")])
{
	struct error err;
	SCOPED(object_closep) struct object *object = object_open(KERNEL, &err);

	require_ok(object, &err);
	const struct symbol *symbol = object_next_symbol(object, span_of("fuzz_buf"), NULL);

	require(symbol);
	snprintf(size, sizeof("SIZE"), "%04x", (uint16_t)symbol->size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct symbolizer *symbolizer;
	static char function_size[sizeof("SIZE")];
	SCOPED(buf_free) struct buf text = fuzz_buf(data, size);
	struct report_parser *parser = report_parser_new();
	struct error err;

	if (!symbolizer) {
		require_ok(symbolizer = symbolizer_open(&(struct symbolizer_paths){ .objects = KERNEL }, &err), &err);
		find_size(function_size);
	}
	for (char *at = text.data; (at = strstr(at, "SIZE"));)
		at = mempcpy(at, function_size, strlen("SIZE"));
	report_parser_feed(parser, text.data, text.len);
	report_parser_flush(parser);
	for (struct crash *crash; (crash = report_parser_take(parser)); crash_free(crash)) {
		SCOPED(freep) char *title = xstrdup(crash->title), *before = xstrdup(crash->text);

		if (!explained(symbolizer_annotate(symbolizer, crash, &err), &err))
			require_same(crash->text, before);
		require_same(crash->title, title);
		require_proper(crash);
	}
	report_parser_free(parser);
	return 0;
}
