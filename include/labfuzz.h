/*
 * labfuzz.h: what a harness may ask of labfuzz. It is for C and C++, and needs only libc.
 *
 * Exactly one file of a program defines one of these before it includes the header:
 *   LABFUZZ_MAIN      adds main(), which feeds inputs to LLVMFuzzerTestOneInput(), and all of the next.
 *   LABFUZZ_COVERAGE  adds the hooks of -fsanitize-coverage, for a program that has a main() of its own.
 *
 * Outside labfuzz, main() runs each file that is named on its command line, and the functions use stderr and the
 * current directory. A program built with this version keeps working with every later labfuzz.
 */
#ifndef LABFUZZ_H
#define LABFUZZ_H

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LABFUZZ_VERSION 1

#ifdef __cplusplus
#define LABFUZZ_C extern "C"
#else
#define LABFUZZ_C
#endif

/* The harness defines the first, which returns 0, or -1 to keep an input out of the corpus. It may define the second.
 */
LABFUZZ_C int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
LABFUZZ_C int LLVMFuzzerInitialize(int *argc, char ***argv);

/* Adds a line to the harness's log on the lab host. */
static inline void labfuzz_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A file of the pack's data, with a NUL after it, or NULL. The caller frees it. size may be NULL. */
static inline void *labfuzz_get(const char *name, size_t *size);
/* Saves a file on the lab host, in place of an earlier one of that name. Returns 0, or -1 if it was not sent. */
static inline int labfuzz_push(const char *name, const void *data, size_t size);
/* For a harness that cannot do its work: the board stops running it, and the campaign gives the reason. */
static inline void labfuzz_abort(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* The rest is how they talk to the executor. */

#define LABFUZZ_ENV "LABFUZZ_HARNESS"
#define LABFUZZ_DATA_DIR "/harness/data"
#define LABFUZZ_MAIN_MARK "labfuzz main, version "
#define LABFUZZ_MAX_NAME 100
#define LABFUZZ_MAX_PIECE 32768
#define LABFUZZ_MAX_PUSH (16 << 20)
#define LABFUZZ_BATCH 512
#define LABFUZZ_PLACES 65536
#define LABFUZZ_BUCKETS 8
#define LABFUZZ_MAX_FEATURES (1 << 18)
#define LABFUZZ_MAX_COMPARISONS 4096

enum { LABFUZZ_FD_NOTES = 100, LABFUZZ_FD_AREA, LABFUZZ_FD_GO, LABFUZZ_FD_DONE, LABFUZZ_FD_TRACE };
enum { LABFUZZ_NOTE_LOG = 1, LABFUZZ_NOTE_PUSH, LABFUZZ_NOTE_ABORT };

/* One datagram on LABFUZZ_FD_NOTES, as long as its bytes. */
struct labfuzz_note {
	uint64_t kind, number;
	char name[256];
	char bytes[LABFUZZ_MAX_PIECE];
};

struct labfuzz_input {
	uint32_t offset, size;
	char task[16];
	uint64_t marker; /* if not 0: for LABFUZZ_FD_TRACE before the input, and a 0 after it */
	/* The harness sets these. */
	uint32_t trace_start, trace_end, features_end, rejected;
};

/* The harness writes a byte to LABFUZZ_FD_DONE when it is idle, and reads one from LABFUZZ_FD_GO. */
struct labfuzz_area {
	uint32_t version, follows_trace; /* the harness's, and whether it could map the trace */
	uint32_t trace_words;		 /* of the KCOV buffer at LABFUZZ_FD_TRACE, or 0 */
	uint32_t trace_mode, comparing;
	uint32_t count, done, nfeatures, ncomparisons;
	struct labfuzz_input inputs[LABFUZZ_BATCH];
	uint32_t features[LABFUZZ_MAX_FEATURES];	  /* place * LABFUZZ_BUCKETS + how often */
	uint64_t comparisons[LABFUZZ_MAX_COMPARISONS][4]; /* as KCOV has them, with a place for the PC */
	uint8_t data[1 << 20];
};

static inline int labfuzz_send(uint64_t kind, uint64_t number, const char *name, const void *bytes, size_t size)
{
	struct labfuzz_note note;
	size_t head = sizeof(note) - sizeof(note.bytes);

	memset(&note, 0, head);
	note.kind = kind;
	note.number = number;
	snprintf(note.name, sizeof(note.name), "%s", name);
	memcpy(note.bytes, bytes, size);
	return getenv(LABFUZZ_ENV) && write(LABFUZZ_FD_NOTES, &note, head + size) > 0 ? 0 : -1;
}

__attribute__((format(printf, 2, 0))) static inline void labfuzz_say(uint64_t kind, const char *format, va_list args)
{
	char text[1024];

	vsnprintf(text, sizeof(text), format, args);
	if (labfuzz_send(kind, 0, "", text, strlen(text)) != 0)
		fprintf(stderr, "%s\n", text);
}

static inline void labfuzz_log(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	labfuzz_say(LABFUZZ_NOTE_LOG, format, args);
	va_end(args);
}

static inline void labfuzz_abort(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	labfuzz_say(LABFUZZ_NOTE_ABORT, format, args);
	va_end(args);
	_exit(1);
}

static inline void *labfuzz_read(const char *path, size_t *size)
{
	FILE *file = fopen(path, "rb");
	long len = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
	char *data = len >= 0 && len < INT32_MAX && fseek(file, 0, SEEK_SET) == 0 ? (char *)calloc(len + 1, 1) : NULL;

	if (data && fread(data, 1, len, file) != (size_t)len) {
		free(data);
		data = NULL;
	}
	if (file)
		fclose(file);
	if (data && size)
		*size = len;
	return data;
}

static inline void *labfuzz_get(const char *name, size_t *size)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/%s", getenv(LABFUZZ_ENV) ? LABFUZZ_DATA_DIR : ".", name);
	return labfuzz_read(path, size);
}

static inline int labfuzz_push(const char *name, const void *data, size_t size)
{
	size_t at = 0;

	if (!name[0] || name[0] == '.' || strchr(name, '/') || strlen(name) > LABFUZZ_MAX_NAME ||
	    size > LABFUZZ_MAX_PUSH)
		return -1;
	do {
		size_t piece = size - at < LABFUZZ_MAX_PIECE ? size - at : LABFUZZ_MAX_PIECE;

		if (labfuzz_send(LABFUZZ_NOTE_PUSH, at, name, (const char *)data + at, piece) != 0)
			return -1;
		at += piece;
	} while (at < size);
	return 0;
}

#if defined(LABFUZZ_MAIN) || defined(LABFUZZ_COVERAGE)

#include <linux/kcov.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#ifdef __clang__
#define LABFUZZ_PLAIN __attribute__((no_sanitize("coverage", "address", "undefined", "memory")))
#else
#define LABFUZZ_PLAIN __attribute__((no_sanitize_coverage, no_sanitize("address", "undefined")))
#endif
#define LABFUZZ_HOOK(declaration) \
	LABFUZZ_C declaration; \
	LABFUZZ_C LABFUZZ_PLAIN declaration
/* The executor switches address randomization off. */
#define LABFUZZ_PLACE_OF(pc) (uint16_t)((uintptr_t)(pc) ^ (uintptr_t)(pc) >> 16 ^ (uintptr_t)(pc) >> 32)
#define LABFUZZ_CALLER LABFUZZ_PLACE_OF(__builtin_return_address(0))

static struct labfuzz_area *labfuzz_area;
static uint8_t labfuzz_counts[LABFUZZ_PLACES], labfuzz_compared[LABFUZZ_PLACES];
static uint16_t labfuzz_places[LABFUZZ_PLACES];
static uint32_t labfuzz_nplaces, labfuzz_nguards, labfuzz_nspans;
static uint8_t *labfuzz_spans[64][2];

LABFUZZ_PLAIN static void labfuzz_count(uint16_t place, unsigned times)
{
	unsigned count = labfuzz_counts[place];

	if (!count)
		labfuzz_places[labfuzz_nplaces++ % LABFUZZ_PLACES] = place;
	labfuzz_counts[place] = count + times < 255 ? count + times : 255;
}

/* Moves the counts since the last call to the area. The buckets are 1, 2, 3, 4, 8, 16, 32 and 128 times. */
LABFUZZ_PLAIN static void labfuzz_flush(void)
{
	uint16_t place = 0;

	for (uint32_t i = 0; i < labfuzz_nspans; i++) {
		for (uint8_t *counter = labfuzz_spans[i][0]; counter < labfuzz_spans[i][1]; counter++, place++) {
			if (*counter)
				labfuzz_count(place, *counter);
			*counter = 0;
		}
	}
	for (uint32_t i = 0; i < labfuzz_nplaces && i < LABFUZZ_PLACES; i++) {
		unsigned count = labfuzz_counts[place = labfuzz_places[i]];
		unsigned bucket = count < 4    ? count - 1
				  : count < 8  ? 3
				  : count < 16 ? 4
				  : count < 32 ? 5
					       : 6 + count / 128;

		labfuzz_counts[place] = 0;
		if (labfuzz_area && count && labfuzz_area->nfeatures < LABFUZZ_MAX_FEATURES)
			labfuzz_area->features[labfuzz_area->nfeatures++] = place * LABFUZZ_BUCKETS + bucket;
	}
	labfuzz_nplaces = 0;
	if (labfuzz_area && labfuzz_area->comparing)
		memset(labfuzz_compared, 0, sizeof(labfuzz_compared));
}

LABFUZZ_PLAIN static void labfuzz_compare(uint64_t type, uint64_t first, uint64_t second, uint16_t place)
{
	if (!labfuzz_area || !labfuzz_area->comparing || labfuzz_area->ncomparisons >= LABFUZZ_MAX_COMPARISONS)
		return;
	/* Or one loop would fill the list. */
	if (labfuzz_compared[place] == 32)
		return;
	labfuzz_compared[place]++;

	uint64_t *entry = labfuzz_area->comparisons[labfuzz_area->ncomparisons++ % LABFUZZ_MAX_COMPARISONS];

	entry[0] = type;
	entry[1] = first;
	entry[2] = second;
	entry[3] = place;
}

__attribute__((constructor)) LABFUZZ_PLAIN static void labfuzz_attach(void)
{
	if (!getenv(LABFUZZ_ENV))
		return;
	void *area = mmap(NULL, sizeof(*labfuzz_area), PROT_READ | PROT_WRITE, MAP_SHARED, LABFUZZ_FD_AREA, 0);

	labfuzz_area = area == MAP_FAILED ? NULL : (struct labfuzz_area *)area;
	atexit(labfuzz_flush);
}

LABFUZZ_HOOK(void __sanitizer_cov_trace_pc(void))
{
	labfuzz_count(LABFUZZ_CALLER, 1);
}

LABFUZZ_HOOK(void __sanitizer_cov_trace_pc_guard_init(uint32_t *guard, const uint32_t *end))
{
	for (; guard < end && !*guard; guard++)
		*guard = ++labfuzz_nguards;
}

LABFUZZ_HOOK(void __sanitizer_cov_trace_pc_guard(const uint32_t *guard))
{
	labfuzz_count(*guard, 1);
}

LABFUZZ_HOOK(void __sanitizer_cov_8bit_counters_init(uint8_t *start, uint8_t *end))
{
	if (labfuzz_nspans == 64 || (labfuzz_nspans && labfuzz_spans[labfuzz_nspans - 1][0] == start))
		return;
	labfuzz_spans[labfuzz_nspans][0] = start;
	labfuzz_spans[labfuzz_nspans++][1] = end;
}

#define LABFUZZ_COMPARE(bytes, type) \
	LABFUZZ_HOOK(void __sanitizer_cov_trace_cmp##bytes(type first, type second)) \
	{ \
		labfuzz_compare(KCOV_CMP_SIZE(__builtin_ctz(bytes)), first, second, LABFUZZ_CALLER); \
	} \
	LABFUZZ_HOOK(void __sanitizer_cov_trace_const_cmp##bytes(type first, type second)) \
	{ \
		labfuzz_compare(KCOV_CMP_SIZE(__builtin_ctz(bytes)) | KCOV_CMP_CONST, first, second, LABFUZZ_CALLER); \
	}

LABFUZZ_COMPARE(1, uint8_t)
LABFUZZ_COMPARE(2, uint16_t)
LABFUZZ_COMPARE(4, uint32_t)
LABFUZZ_COMPARE(8, uint64_t)

/* The list holds its count, the width in bits, and the cases. */
LABFUZZ_HOOK(void __sanitizer_cov_trace_switch(uint64_t value, void *list))
{
	const uint64_t *words = (const uint64_t *)list;

	for (uint64_t i = 0; labfuzz_area && labfuzz_area->comparing && i < words[0]; i++)
		labfuzz_compare(KCOV_CMP_SIZE(__builtin_ctzll(words[1] / 8)) | KCOV_CMP_CONST, words[2 + i], value,
				LABFUZZ_CALLER + i / 8);
}

/* Compilers call these too, and nothing is made of them. */
#define LABFUZZ_IGNORE(name, parameters) \
	LABFUZZ_HOOK(void __sanitizer_cov_##name parameters) \
	{ \
	}
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
LABFUZZ_IGNORE(trace_cmpf, (float first, float second))
LABFUZZ_IGNORE(trace_cmpd, (double first, double second))
LABFUZZ_IGNORE(trace_pc_indir, (uintptr_t callee))
LABFUZZ_IGNORE(pcs_init, (const uintptr_t *start, const uintptr_t *end))
#pragma GCC diagnostic pop
__thread uintptr_t __sancov_lowest_stack;

#endif
#ifdef LABFUZZ_MAIN

LABFUZZ_C __attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv); /* NOLINT: now optional */

/* The copy is exactly as long as the input, so that a sanitizer sees a read past its end. */
LABFUZZ_PLAIN static void labfuzz_run(struct labfuzz_input *input, const volatile uint64_t *trace)
{
	static const uint64_t end_marker = 0;
	uint8_t *copy = (uint8_t *)malloc(input->size);

	memcpy(copy, labfuzz_area->data + input->offset, input->size);
	prctl(PR_SET_NAME, input->task);
	int marked = input->marker && write(LABFUZZ_FD_TRACE, &input->marker, sizeof(input->marker)) > 0;

	input->trace_start = *trace;
	input->rejected = LLVMFuzzerTestOneInput(copy, input->size) == -1;
	input->trace_end = *trace;
	if (marked && write(LABFUZZ_FD_TRACE, &end_marker, sizeof(end_marker)) < 0)
		input->rejected = 1;
	free(copy);
	labfuzz_flush();
	input->features_end = labfuzz_area->nfeatures;
}

LABFUZZ_PLAIN static void labfuzz_serve(struct labfuzz_area *area)
{
	static uint64_t no_trace;
	void *mapped = area->trace_words ? mmap(NULL, area->trace_words * sizeof(uint64_t), PROT_READ | PROT_WRITE,
						MAP_SHARED, LABFUZZ_FD_TRACE, 0)
					 : MAP_FAILED;
	volatile uint64_t *trace = mapped == MAP_FAILED ? &no_trace : (uint64_t *)mapped;
	uint32_t mode = KCOV_TRACE_PC;
	char go;

	area->version = LABFUZZ_VERSION;
	area->follows_trace = mapped != MAP_FAILED;
	labfuzz_flush();
	while (write(LABFUZZ_FD_DONE, "", 1) == 1 && read(LABFUZZ_FD_GO, &go, 1) == 1) {
		if (mode != area->trace_mode && ioctl(LABFUZZ_FD_TRACE, KCOV_DISABLE, 0UL) == 0)
			ioctl(LABFUZZ_FD_TRACE, KCOV_ENABLE, (unsigned long)(mode = area->trace_mode));
		*trace = 0;
		while (area->done < area->count && *trace <= area->trace_words / 2 &&
		       area->nfeatures <= LABFUZZ_MAX_FEATURES / 2) {
			labfuzz_run(&area->inputs[area->done], trace);
			__atomic_add_fetch(&area->done, 1, __ATOMIC_RELEASE);
		}
	}
}

LABFUZZ_PLAIN int main(int argc, char **argv)
{
	if (LLVMFuzzerInitialize)
		LLVMFuzzerInitialize(&argc, &argv);
	if (labfuzz_area) {
		labfuzz_serve(labfuzz_area);
		return 0;
	}
	if (argc < 2)
		fprintf(stderr, "usage: %s FILE...\n%s\n", argv[0], LABFUZZ_MAIN_MARK "1");
	for (int i = 1; i < argc; i++) {
		size_t size = 0;
		uint8_t *data = (uint8_t *)labfuzz_read(argv[i], &size);

		if (!data) {
			perror(argv[i]);
			return 2;
		}
		LLVMFuzzerTestOneInput(data, size);
		free(data);
	}
	return argc < 2 ? 2 : 0;
}

#endif
#endif
