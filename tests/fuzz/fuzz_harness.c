/* A harness's ELF file, then the executor's note on its death, then its last output. */
#include "board-agents/harness/binary.h"
#include "board-agents/harness/death.h"
#include "tests/fuzz/crashes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader in = reader_of(data, size);
	SCOPED(buf_free) struct buf file = fuzz_next_part(&in);
	SCOPED(buf_free) struct buf facts = fuzz_next_part(&in);
	SCOPED(buf_free) struct buf output = fuzz_next_part(&in);
	SCOPED(kit_free) struct kit kit = { .name = "fuzzed" };
	SCOPED(binary_free) struct binary binary = { 0 };
	struct error err;

	require(!explained(binary_read(&binary, &file, &err), &err) || binary_is_elf(&file));
	PUSH(kit.argv.at, kit.argv.count, xstrdup("main"));
	require_ok(kit_add(&kit, "bin/main", &file, &err), &err);
	struct crash *crash =
		death_as_crash(&kit, &(struct note){ .name = facts.data, .bytes = output.data, .len = output.len });

	require_proper(crash);
	crash_free(crash);
	return 0;
}
