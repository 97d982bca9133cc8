/* A whole lab.conf, with every driver's keys. */
#include "daemon/config.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	const char *path = fuzz_file(data, size);
	SCOPED(config_freep) struct config *config = config_load(path, &problems);

	require(!config == (problems.len > 0));
	require(fuzz_is_printable(buf_str(&problems), true));
	for (char *rest = problems.data, *line; *(line = strsep(&rest, "\n"));)
		require(strncmp(line, path, strlen(path)) == 0 && line[strlen(path)] == ':');
	for (size_t i = 0; config && i < config->nboards; i++)
		require(config->boards[i].name[0] && !strchr(config->boards[i].name, '/') &&
			config->boards[i].arch < ARCH_COUNT);
	return 0;
}
