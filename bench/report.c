/* Times the reading of 100 MB logs, and checks that memory stays flat. Exits 1 on a miss. */
#include "base/clock.h"
#include "base/file.h"
#include "base/rng.h"
#include "report/saved.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define LOG_BYTES 100000000
#define BLOCK_BYTES 1000000
#define TARGET_MS 2000
#define TARGET_PEAK_KB (32 << 10)

/* Each block of a log is filler, then one report. */
struct filler {
	const char *name;
	void (*add)(struct buf *block, const struct buf *boot);
};

static void add_boot(struct buf *block, const struct buf *boot)
{
	buf_add(block, boot->data, boot->len);
}

/* No printk timestamps, so every line goes through the search for other prefixes. */
static void add_journal(struct buf *block, const struct buf *boot)
{
	for (const char *at = boot->data, *newline; (newline = strchr(at, '\n')); at = newline + 1) {
		const char *message = strstr(at, "] ") + 2;

		buf_puts(block, "Dec 25 08:03:25 rpi4-a kernel: ");
		buf_add(block, message, newline + 1 - message);
	}
}

static void add_noise(struct buf *block, const struct buf *boot)
{
	struct rng rng = { block->len };

	for (int i = 0; i < 1000; i++)
		buf_putc(block, (int)rng_below(&rng, 256));
}

static void add_endless_line(struct buf *block, const struct buf *boot)
{
	buf_puts(block, "BUG [ 1. ");
}

static void count_crash(void *count, struct crash *crash)
{
	++*(size_t *)count;
}

static bool measure(const struct filler *filler, const struct buf *boot, const struct buf *report, bool *met,
		    struct error *err)
{
	SCOPED(buf_free) struct buf block = { 0 };
	FILE *file = tmpfile();
	size_t planted = 0, found = 0;
	bool ok = true;

	if (!file)
		return error_errno(err, ERROR_LAB, "cannot make a temporary file");
	while (block.len < BLOCK_BYTES)
		filler->add(&block, boot);
	buf_putc(&block, '\n');
	buf_add(&block, report->data, report->len);
	for (; ok && planted * block.len < LOG_BYTES; planted++)
		ok = file_write_all(fileno(file), block.data, block.len) ||
		     error_errno(err, ERROR_LAB, "cannot write the log");
	SCOPED(freep) char *path = xasprintf("/proc/self/fd/%d", fileno(file));
	uint64_t start_ms = clock_ms();
	clock_t start_cpu = clock();

	ok = ok && report_read_saved(path, count_crash, &found, err);
	uint64_t took_ms = clock_ms() - start_ms;
	long cpu_ms = (clock() - start_cpu) / (CLOCKS_PER_SEC / 1000);

	fclose(file);
	if (!ok)
		return false;
	bool hit = took_ms < TARGET_MS && found == planted;

	printf("report: %zu MB of %s in %u ms (target %u; %ld ms of CPU), %zu of %zu crashes%s\n",
	       planted * block.len / 1000000, filler->name, (unsigned)took_ms, TARGET_MS, cpu_ms, found, planted,
	       hit ? "" : ": MISSED");
	*met &= hit;
	return true;
}

int main(void)
{
	static const struct filler fillers[] = {
		{ "boot messages", add_boot },
		{ "journal lines", add_journal },
		{ "random bytes", add_noise },
		{ "endless lines", add_endless_line },
	};
	SCOPED(buf_free) struct buf boot = { 0 };
	SCOPED(buf_free) struct buf report = { 0 };
	struct error err = { 0 };
	struct rusage usage;
	bool met = true;
	bool ok = file_read("tests/report/logs/x86_64/boot.log", BLOCK_BYTES, &boot, &err) &&
		  file_read("tests/report/logs/x86_64/planted-use-after-free.log", BLOCK_BYTES, &report, &err);

	buf_str(&boot);
	for (size_t i = 0; ok && i < ARRAY_LEN(fillers); i++)
		ok = measure(&fillers[i], &boot, &report, &met, &err);
	if (!ok) {
		fprintf(stderr, "report: %s\n", err.text);
		return 2;
	}
	getrusage(RUSAGE_SELF, &usage);
	printf("report: peak memory %ld KB (target %d)%s\n", usage.ru_maxrss, TARGET_PEAK_KB,
	       usage.ru_maxrss < TARGET_PEAK_KB ? "" : ": MISSED");
	return !met || usage.ru_maxrss >= TARGET_PEAK_KB;
}
