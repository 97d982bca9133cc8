/* What a board says of its boot: its boot_id with the kernel's notes, and the banner on its console. */
#include "board-agents/proof.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct expected_boot expected = {
		.host_boot_id = "00000000-0000-0000-0000-000000000000",
		.last_boot_id = "00000000-0000-0000-0000-000000000001",
		.build_id = "6c616266",
	};
	char boot_id[BOOT_ID_SIZE];
	struct error err;

	if (explained(proof_check_identity(data, size, &expected, boot_id, &err), &err)) {
		require(strcmp(boot_id, expected.host_boot_id) != 0 && strcmp(boot_id, expected.last_boot_id) != 0);
		require(fuzz_is_printable(boot_id, false) && memmem(data, size, "labf", 4));
	}
	require(explained(proof_check_banner((const char *)data, size, "Linux version 6.12.0 #1", &err), &err) ||
		fuzz_is_printable(err.text, false));
	return 0;
}
