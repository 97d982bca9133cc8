/* What the executor reads for ftrace: /proc/kallsyms, then the list of functions, then a page of the ring. */
#include "executor/ftrace_functions.c" /* NOLINT(bugprone-suspicious-include): its parsers are static */
#include "executor/ftrace_ring.h"
#include "tests/fuzz/fuzz.h"

static size_t nevents;

static void count_event(uint32_t tid, uint64_t value)
{
	nevents++;
}

static void check_functions(struct buf *kallsyms, struct buf *list)
{
	static struct symbol *buckets[BUCKETS];
	SCOPED(freep) struct symbol *symbols = xcalloc(kallsyms->len + 1, sizeof(*symbols));
	SCOPED(freep) struct function *all = xcalloc(list->len + 1, sizeof(*all));
	struct functions functions = { .all = all };

	index_symbols(kallsyms->data, symbols, buckets);
	list_functions(&functions, list->data, buckets);
	for (const struct symbol *symbol = symbols; symbol->name; symbol++)
		buckets[bucket_of(symbol->name)] = NULL;
	qsort(all, functions.count, sizeof(*all), by_address);
	for (size_t i = 0; i < functions.count; i++) {
		require(all[i].number && all[i].module && !strchr(all[i].name, ' '));
		require(functions_find(&functions, all[i].address)->address == all[i].address);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct ring_layout layout = {
		.function_type = 1, .function_ip = 8, .marker_type = 2, .marker_bytes = 8
	};
	struct reader in = reader_of(data, size);
	SCOPED(buf_free) struct buf kallsyms = fuzz_next_part(&in);
	SCOPED(buf_free) struct buf list = fuzz_next_part(&in);
	size_t page_len = reader_left(&in);

	check_functions(&kallsyms, &list);
	nevents = 0;
	ring_visit_page(&layout, data + size - page_len, page_len, &(struct ring_visitor){ count_event, count_event });
	require(nevents <= page_len / (layout.function_ip + sizeof(uint64_t)));
	return 0;
}
