#include "executor/ftrace_functions.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_FILE_BYTES (256U << 20)
#define BUCKETS (1U << 18)

/* Of /proc/kallsyms. */
struct symbol {
	uint64_t address;
	const char *name; /* with its module, as the list spells it */
	struct symbol *next;
};

/* The text stays for good. */
static char *read_whole(const char *path, size_t *lines)
{
	char *text =
		mmap(NULL, MAX_FILE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int fd = text == MAP_FAILED ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	size_t len = 0;

	if (fd < 0)
		return NULL;
	madvise(text, MAX_FILE_BYTES, MADV_DONTFORK);
	for (ssize_t got; (got = read(fd, text + len, MAX_FILE_BYTES - 1 - len)) > 0;)
		len += got;
	close(fd);
	*lines = 1;
	for (const char *at = text; (at = strchr(at, '\n')); at++)
		++*lines;
	return text;
}

static uint32_t bucket_of(const char *name)
{
	uint32_t hash = 0;

	while (*name)
		hash = hash * 31 + (uint8_t)*name++;
	return hash % BUCKETS;
}

/* A line is "address type name", then a tab and "[module]" in a module. */
static void index_symbols(char *text, struct symbol *symbols, struct symbol **buckets)
{
	for (char *line, *rest; (line = strsep(&text, "\n"));) {
		uint64_t address = strtoull(line, &rest, 16);

		if (rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
			continue;
		char *name = rest + 3, *tab = strchr(name, '\t');

		if (tab)
			*tab = ' ';
		struct symbol **bucket = &buckets[bucket_of(name)];

		*symbols = (struct symbol){ address, name, *bucket };
		*bucket = symbols++;
	}
}

/* Static functions may share a name. The list ascends, so the one that is meant is the next after the last. */
static uint64_t address_of(struct symbol *const *buckets, const char *name, uint64_t after)
{
	uint64_t best = 0;

	for (const struct symbol *symbol = buckets[bucket_of(name)]; symbol; symbol = symbol->next)
		if (!strcmp(symbol->name, name) && (!best || symbol->address - after - 1 < best - after - 1))
			best = symbol->address;
	return best;
}

static void list_functions(struct functions *functions, char *text, struct symbol *const *buckets)
{
	uint64_t last = 0;
	uint32_t number = 0;

	for (char *line; (line = strsep(&text, "\n"));) {
		uint64_t address = address_of(buckets, line, last);
		char *name = strsep(&line, " ");

		number++;
		if (!address)
			continue;
		last = address;
		line = line && line[0] == '[' ? line + 1 : NULL;
		functions->all[functions->count++] =
			(struct function){ address, name, line ? strsep(&line, "]") : "", number, 0 };
	}
}

static int by_address(const void *a, const void *b)
{
	const struct function *left = a, *right = b;

	return (left->address > right->address) - (left->address < right->address);
}

bool functions_load(struct functions *functions, const char *list)
{
	size_t nsymbols = 0, nlisted = 0;
	char *listed = read_whole(list, &nlisted),
	     *symbol_text = listed ? read_whole("/proc/kallsyms", &nsymbols) : NULL;

	if (!symbol_text)
		return false;
	struct symbol *symbols = calloc(nsymbols, sizeof(*symbols)),
		      **buckets = calloc(BUCKETS, sizeof(struct symbol *));

	*functions = (struct functions){ .all = calloc(nlisted, sizeof(*functions->all)) };
	if (symbols && buckets && functions->all) {
		index_symbols(symbol_text, symbols, buckets);
		list_functions(functions, listed, buckets);
		qsort(functions->all, functions->count, sizeof(*functions->all), by_address);
		errno = ENOENT;
	}
	free(symbols);
	free(buckets);
	munmap(symbol_text, MAX_FILE_BYTES);
	return functions->count;
}

struct function *functions_find(const struct functions *functions, uint64_t address)
{
	size_t low = 0, high = functions->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (functions->all[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &functions->all[low - 1] : NULL;
}
