/*
 * usage: harness-loop MILLISECONDS FILE...
 * Calls the example harness on those inputs in turn, with no coverage. Prints the calls and the microseconds taken.
 */
#include "contrib/harness/loader.c" /* NOLINT(bugprone-suspicious-include) */

#include <time.h>

#define MAX_INPUTS 1024

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

int main(int argc, char **argv)
{
	static uint8_t *inputs[MAX_INPUTS];
	static size_t sizes[MAX_INPUTS];
	int count = argc - 2;
	unsigned long calls = 0;

	if (count < 1 || count > MAX_INPUTS)
		return 2;
	for (int i = 0; i < count; i++)
		if (!(inputs[i] = labfuzz_read(argv[i + 2], &sizes[i])))
			return 2;
	LLVMFuzzerInitialize(&argc, &argv);

	uint64_t start_us = now_us(), length_us = strtoul(argv[1], NULL, 10) * 1000, taken_us;
	/* A look at the clock can be a system call. */
	while ((taken_us = now_us() - start_us) < length_us)
		for (unsigned i = 0; i < 256; i++, calls++)
			LLVMFuzzerTestOneInput(inputs[calls % count], sizes[calls % count]);
	printf("%lu %lu\n", calls, (unsigned long)taken_us);
	return 0;
}
