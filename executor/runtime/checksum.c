#include "executor/runtime/checksum.h"

void checksum_store(void *at, uint64_t addend, const struct checksum_range *ranges, size_t count)
{
	uint64_t sum = (addend >> 32) + (uint32_t)addend;
	uint8_t *field = at;

	field[0] = field[1] = 0;
	for (size_t i = 0; i < count; i++) {
		const uint8_t *bytes = ranges[i].start;

		for (size_t j = 0; j < ranges[i].len; j++)
			sum += (uint64_t)bytes[j] << (j % 2 ? 0 : 8);
	}
	while (sum >> 16)
		sum = (sum >> 16) + (sum & 0xffff);
	field[0] = (uint8_t)(~sum >> 8);
	field[1] = (uint8_t)~sum;
}
