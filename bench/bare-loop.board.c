/*
 * usage: bare-loop MILLISECONDS
 * The least that running a program with coverage can cost: the eight calls of bench/executor.c in
 * a loop, each trace folded into a bitmap. Prints the programs run and the microseconds taken.
 */
#include <fcntl.h>
#include <linux/kcov.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define TRACE_WORDS (64UL << 10)
#define BITMAP_BITS (1U << 22)
/* Programs between looks at the clock, which can be a system call. */
#define STRIDE 16

static volatile uint64_t *trace;
static uint8_t bitmap[BITMAP_BITS / 8];

static long fold(long result)
{
	for (uint64_t i = 1, count = trace[0]; i <= count; i++) {
		uint32_t bit = (trace[i] >> 2) % BITMAP_BITS;

		bitmap[bit / 8] |= 1 << bit % 8;
	}
	if (result < 0) {
		perror("bare-loop");
		exit(1);
	}
	return result;
}

#define TRACED(call) (trace[0] = 0, fold(call))

static void run_program(void)
{
	uint64_t value = 1;
	int ends[2];

	TRACED(pipe2(ends, 0));
	TRACED(write(ends[1], &value, sizeof(value)));
	TRACED(read(ends[0], &value, sizeof(value)));
	int sock = (int)TRACED(socket(AF_INET, SOCK_DGRAM, 0));
	TRACED(setsockopt(sock, SOL_SOCKET, SO_REUSEADDR, &value, sizeof(int)));
	int event = (int)TRACED(eventfd(0, 0));
	TRACED(write(event, &value, sizeof(value)));
	TRACED(ioctl(ends[0], FIONREAD, &value));
	close_range(ends[0], ~0U, 0);
}

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

int main(int argc, char **argv)
{
	int fd = open("/sys/kernel/debug/kcov", O_RDWR);
	unsigned long programs = 0, seen = 0;

	if (argc != 2 || fd < 0 || ioctl(fd, KCOV_INIT_TRACE, TRACE_WORDS) ||
	    (trace = mmap(NULL, TRACE_WORDS * 8, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) == MAP_FAILED ||
	    ioctl(fd, KCOV_ENABLE, KCOV_TRACE_PC)) {
		perror("bare-loop: KCOV");
		return 1;
	}
	for (unsigned i = 0; i < STRIDE; i++)
		run_program();

	uint64_t start_us = now_us(), length_us = strtoul(argv[1], NULL, 10) * 1000, taken_us;
	while ((taken_us = now_us() - start_us) < length_us)
		for (unsigned i = 0; i < STRIDE; i++, programs++)
			run_program();
	for (size_t i = 0; i < sizeof(bitmap); i++)
		seen += bitmap[i] != 0;
	printf("%lu %lu\n", programs, (unsigned long)taken_us);
	return !seen;
}
