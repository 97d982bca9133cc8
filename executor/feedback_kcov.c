/* Signal from KCOV: each thread's basic blocks, and its comparisons. */
#include "executor/feedback.h"

#include "executor/worker.h"

#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

/* Both architectures move the kernel by a multiple of this. */
#define KASLR_STEP 0x10000
#define PROBE_PCS 256

static size_t trace_call(const struct kcov *kcov, long number, uint64_t *pcs)
{
	kcov_reset(kcov);
	raw(number);
	size_t count = kcov_count(kcov);

	count = MIN(count, PROBE_PCS);
	memcpy(pcs, kcov->area + 1, count * sizeof(*pcs));
	return count;
}

/*
 * KCOV subtracts the KASLR offset from every PC, and nothing else tells what it is. Of the PCs that
 * getppid() reaches and gettid() does not, one lies just past the entry that kallsyms gave.
 */
static bool find_kaslr_offset(const struct kcov *kcov, uint64_t probe, uint64_t *offset)
{
	uint64_t own[PROBE_PCS], common[PROBE_PCS];
	size_t nown = trace_call(kcov, SYS_getppid, own);
	size_t ncommon = trace_call(kcov, SYS_gettid, common);
	uint64_t nearest = 256;
	bool found = false;

	for (size_t i = 0; i < nown; i++) {
		uint64_t distance = (own[i] - probe) % KASLR_STEP;
		bool shared = false;

		for (size_t j = 0; j < ncommon; j++)
			shared |= common[j] == own[i];
		if (shared || distance >= nearest)
			continue;
		nearest = distance;
		*offset = probe + distance - own[i];
		found = true;
	}
	return found;
}

static const char *start(struct setup *setup)
{
	uint64_t text_start, probe, kaslr_offset = 0;
	struct kcov kcov;

	if (access(KCOV_PATH, F_OK))
		mount("debugfs", "/sys/kernel/debug", "debugfs", 0, NULL);
	if (!kcov_open(&kcov, KCOV_WORDS) || !kcov_enable(&kcov, false))
		return "cannot use " KCOV_PATH ": build the kernel with CONFIG_KCOV and CONFIG_DEBUG_FS";

	const char *problem = text_find_symbols(&text_start, &probe);
	/* A kernel that instruments only some drivers cannot be probed. Without KASLR its offset is 0 anyway. */
	if (!problem && !find_kaslr_offset(&kcov, probe, &kaslr_offset))
		fputs("labfuzz-executor: system calls leave no KCOV trace, so KASLR is taken to be off\n", stderr);
	kcov_close(&kcov);
	if (problem)
		return problem;
	text_add_kernel(&setup->text, text_start, kaslr_offset);
	setup->features |= kcov_has_comparisons() ? WIRE_HAS_COMPARISONS : 0;
	return NULL;
}

static bool open_trace(struct kcov *kcov, size_t words, int fd)
{
	bool opened = kcov_open(kcov, words) && os_move_fd(kcov->fd, fd);

	kcov->fd = fd;
	return opened;
}

static bool equip(struct worker *worker)
{
	if (worker->setup->harness)
		return open_trace(&worker->threads[0].kcov,
				  worker->setup->harness->input == WIRE_INPUT_MEMORY ? KCOV_BATCH_WORDS
										     : KCOV_PROCESS_WORDS,
				  FD_TRACE);
	if (!remote_start(worker, worker->setup->instance))
		return false;
	for (unsigned i = 0; i < CALLERS; i++)
		if (!open_trace(&worker->threads[i].kcov, KCOV_WORDS, (int)(FD_FIRST_KCOV + i)))
			return false;
	return true;
}

static bool enlist(struct thread *thread, bool comparisons)
{
	return kcov_enable(&thread->kcov, comparisons);
}

const struct feedback feedback_kcov = { WIRE_FEEDBACK_KCOV, start, .equip = equip, .enlist = enlist };
