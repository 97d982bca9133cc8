/*
 * A keeper's work where there is a harness: it takes jobs, has the harness run their inputs, and answers. Switching to
 * another process costs more than many an input does, so a harness that stays alive gets them in batches.
 */
#include "executor/harness_process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/kcov.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define MIN_START_MS 20000
#define BATCH_US 40000
#define QUOTED_BYTES 240
/* These get a batch of their own. */
#define ALONE (WIRE_RUN_FRESH | WIRE_RUN_COMPARISONS)

_Static_assert(LABFUZZ_VERSION == 1 && LABFUZZ_BATCH == 512 && sizeof(struct labfuzz_input) == 48 &&
		       offsetof(struct labfuzz_area, data) == 1204264 && sizeof(struct labfuzz_area) == 2252840 &&
		       sizeof(struct labfuzz_note) == 33040,
	       "harnesses that were built with version 1 have this layout, and must keep working");

/* One input of the batch. */
struct entry {
	uint32_t job;
	unsigned call;
	bool is_last; /* of its job */
};

static struct {
	struct worker *worker;
	const struct harness *harness;
	struct process process;
	bool used; /* the process has run an input */
	struct entry entries[LABFUZZ_BATCH];
	uint32_t count, bytes, taken; /* the last counts the inputs whose outcome is known */
	uint64_t input_us;	      /* what one has lately taken */
	uint64_t pcs[4 * (LABFUZZ_MAX_COMPARISONS + KCOV_WORDS)];
} loop;

static bool is_persistent(void)
{
	return loop.harness->input == WIRE_INPUT_MEMORY;
}

static const struct job *job_of(uint32_t id)
{
	return &loop.worker->setup->queue->jobs[id % QUEUE_JOBS];
}

static void send_note(enum wire_note kind, uint64_t number, const char *name, const char *bytes, size_t len)
{
	static struct labfuzz_note note;

	note.kind = kind;
	note.number = number;
	snprintf(note.name, sizeof(note.name), "%s", name);
	memcpy(note.bytes, bytes, len);
	raw(SYS_write, FD_NOTES, &note, offsetof(struct labfuzz_note, bytes) + len);
}

/* As WIRE_NOTE_DEATH has it. */
static const char *describe_end(void)
{
	static char text[80];
	const struct process *process = &loop.process;

	if (process->pid)
		return "hang";
	if (WIFEXITED(process->status))
		snprintf(text, sizeof(text), "exit %d", WEXITSTATUS(process->status));
	else
		snprintf(text, sizeof(text), "signal %d %" PRIu64 " %" PRIu64,
			 process->fault.signal ? process->fault.signal : WTERMSIG(process->status),
			 process->fault.address, process->fault.offset);
	return text;
}

/* Waits until the process is idle or has ended. PROCESS_BUSY is for one that makes no progress in that time. */
static enum process_event await(unsigned timeout_ms, void (*meanwhile)(void))
{
	const volatile uint32_t *done = &loop.process.area->done;
	uint64_t since_us = os_now_us();

	for (uint32_t seen = *done;;) {
		enum process_event event = process_await(&loop.process);

		if (event != PROCESS_BUSY)
			return event;
		if (seen != *done) {
			seen = *done;
			since_us = os_now_us();
			meanwhile();
		} else if (os_now_us() - since_us > timeout_ms * 1000ULL) {
			return PROCESS_BUSY;
		}
	}
}

static unsigned start_ms(void)
{
	return MAX(loop.harness->timeout_ms, MIN_START_MS);
}

static void begin_afresh(void)
{
	struct labfuzz_area *area = loop.process.area;
	const struct kcov *kcov = &loop.worker->threads[0].kcov;

	process_stop(&loop.process);
	undo_sandbox(&(struct ledger){ .effects = EFFECT_FILES });
	area->version = area->follows_trace = 0;
	area->trace_words = kcov->fd >= 0 ? kcov->words : 0;
	loop.used = false;
}

static void do_nothing(void)
{
}

static bool restart(void)
{
	begin_afresh();
	return process_start(&loop.process, NULL, 0, false) && await(start_ms(), do_nothing) == PROCESS_IDLE;
}

/* Returns where the input's bytes go, or NULL where the batch has no room for it. */
static uint8_t *add_input(struct entry entry, uint64_t size)
{
	struct labfuzz_area *area = loop.process.area;
	const struct feedback *feedback = loop.worker->setup->feedback;

	if (loop.count == LABFUZZ_BATCH || size > WIRE_MAX_INPUT_BYTES || loop.bytes + size > sizeof(area->data))
		return NULL;
	struct labfuzz_input *input = &area->inputs[loop.count];

	*input = (struct labfuzz_input){ .offset = loop.bytes, .size = size };
	worker_name_task(input->task, job_of(entry.job)->seq);
	input->marker = feedback->marker ? feedback->marker(entry.job, entry.call) : 0;
	loop.entries[loop.count++] = entry;
	loop.bytes += size;
	return area->data + loop.bytes - size;
}

/* The call's writes go to the input, as they would to the data area for a system call. */
static bool add_call(uint32_t id, unsigned index)
{
	struct worker *worker = loop.worker;
	const struct call *call = &worker->program.calls[index];
	struct reader writes = call->writes, arguments = call->args;
	long args[WIRE_MAX_ARGS];
	struct write write;

	program_take_args(&arguments, &worker->slots, args);
	uint64_t offset = args[0] - WIRE_DATA_BASE, size = offset < WIRE_DATA_SIZE ? args[1] : 0;
	uint8_t *bytes = size > WIRE_DATA_SIZE - offset
				 ? NULL
				 : add_input((struct entry){ id, index, index + 1 == worker->program.ncalls }, size);

	if (!bytes)
		return false;
	memset(bytes, 0, size);
	for (uint64_t left = reader_varint(&writes); left; left--) {
		program_take_write(&writes, &worker->slots, &write);
		if (write.bytes && write.offset - offset < size)
			memcpy(bytes + write.offset - offset, write.bytes,
			       MIN(write.len, size - (write.offset - offset)));
	}
	return true;
}

static void begin_answer(uint32_t id)
{
	struct run *run = loop.worker->run;

	run->job = id;
	run->flags = job_of(id)->flags;
	run->started = run->nsignal = 0;
	run->in_place = is_persistent() && !(run->flags & WIRE_RUN_FRESH);
}

/* False, with the batch as it was, where the job does not fit into it. */
static bool add_job(uint32_t id)
{
	struct program *program = &loop.worker->program;
	const struct job *job = job_of(id);
	const uint8_t *sent = &loop.worker->setup->queue->bytes[job->offset];
	uint32_t count = loop.count, bytes = loop.bytes;

	if (job->is_input) {
		uint8_t *input = add_input((struct entry){ id, 0, true }, job->len);

		return input && memcpy(input, sent, job->len);
	}
	bool fits = program_decode(program, sent, job->len, SANDBOX_USER, 0) && program->ncalls;

	for (unsigned i = 0; fits && i < program->ncalls; i++)
		fits = add_call(id, i);
	if (!fits) {
		loop.count = count;
		loop.bytes = bytes;
	}
	return fits;
}

/* In either byte order. Most of what a whole process compares has nothing to do with its input. */
static bool is_in_input(const struct labfuzz_input *input, uint64_t value)
{
	const uint8_t *bytes = loop.process.area->data + input->offset % sizeof(loop.process.area->data);
	size_t size = MIN(input->size, (size_t)(loop.process.area->data + sizeof(loop.process.area->data) - bytes));
	size_t len = 8 - __builtin_clzll(value | 1) / 8;
	uint64_t swapped = __builtin_bswap64(value) >> 8 * (8 - len);

	return memmem(bytes, size, &value, len) || memmem(bytes, size, &swapped, len);
}

static void fold_own_and_kernel(const struct labfuzz_input *input, uint32_t first_feature, unsigned call)
{
	const struct labfuzz_area *area = loop.process.area;
	struct thread *thread = &loop.worker->threads[0];
	size_t end = area->follows_trace ? MIN(input->trace_end, thread->kcov.words - 1) : kcov_count(&thread->kcov);
	size_t start = area->follows_trace ? MIN(input->trace_start, end) : 0, count = 0;

	if (!(loop.worker->run->flags & WIRE_RUN_COMPARISONS)) {
		for (uint32_t i = first_feature; i < MIN(input->features_end, LABFUZZ_MAX_FEATURES); i++)
			loop.pcs[count++] = TEXT_HARNESS_PC + 4ULL * area->features[i];
		fold_pcs(thread, loop.pcs, count, thread->kcov.area + 1 + start, end - start, call);
		return;
	}
	count = MIN(area->ncomparisons, LABFUZZ_MAX_COMPARISONS);
	memcpy(loop.pcs, area->comparisons, count * sizeof(area->comparisons[0]));
	for (size_t i = 0; i < count; i++)
		loop.pcs[4 * i + 3] = TEXT_HARNESS_PC + loop.pcs[4 * i + 3] * 4 * LABFUZZ_BUCKETS;
	/* A process's start comes first in its trace, and says the least. */
	end = area->trace_mode == KCOV_TRACE_CMP ? MIN(end, (thread->kcov.words - 1) / 4) : 0;
	start = MIN(MAX(start, end - MIN(end, KCOV_WORDS)), end);
	for (const uint64_t *entry = thread->kcov.area + 1 + 4 * start; start < end; start++, entry += 4)
		if (area->follows_trace || is_in_input(input, entry[2]) ||
		    (!(entry[0] & KCOV_CMP_CONST) && is_in_input(input, entry[1])))
			memcpy(&loop.pcs[4 * count++], entry, sizeof(area->comparisons[0]));
	fold_comparisons(thread, loop.pcs, count, call);
}

/* Returns the input, which now counts as started in its job's answer. */
static const struct entry *begin_entry(void)
{
	const struct entry *entry = &loop.entries[loop.taken++];
	struct run *run = loop.worker->run;

	if (!entry->call)
		begin_answer(entry->job);
	run->calls[entry->call] = (struct call_record){ 0 };
	run->started = entry->call + 1;
	return entry;
}

/* The first that the harness was last given has no features before it. */
static uint32_t first_of_round;

static void take_finished(void)
{
	const struct labfuzz_area *area = loop.process.area;
	struct run *run = loop.worker->run;

	while (loop.taken < MIN(__atomic_load_n(&area->done, __ATOMIC_ACQUIRE), loop.count)) {
		const struct labfuzz_input *input = &area->inputs[loop.taken];
		uint32_t first_feature = loop.taken == first_of_round ? 0 : input[-1].features_end;
		const struct entry *entry = begin_entry();

		run->calls[entry->call].status = 1 + (input->rejected ? ECANCELED : 0);
		if (!input->rejected && WIRE_RUN_TRACES_CALL(run->flags, entry->call))
			fold_own_and_kernel(input, first_feature, entry->call);
		if (entry->is_last)
			answer_send_timed(loop.worker, WIRE_DONE, loop.input_us * run->started);
	}
}

/* The harness has ended or hangs in the next input. The rest of that job is not run. */
static void mourn(uint64_t since_us)
{
	static char output[LABFUZZ_MAX_PIECE];
	const struct entry *entry = begin_entry();
	enum wire_outcome outcome = loop.process.pid ? WIRE_TIMED_OUT : WIRE_WORKER_DIED;
	const char *end = describe_end();

	/* One that cannot be killed is the kernel's doing, and ends as a stuck worker. */
	process_stop(&loop.process);
	send_note(WIRE_NOTE_DEATH, job_of(entry->job)->seq, end, output,
		  process_read_output(&loop.process, output, sizeof(output)));
	bool goes_on = !is_persistent() || restart();

	answer_send_timed(loop.worker, outcome, os_now_us() - since_us);
	if (!goes_on)
		_exit(EXIT_FAILURE);
	while (!loop.entries[loop.taken - 1].is_last)
		loop.taken++;
}

static bool write_input(const struct labfuzz_input *input)
{
	int fd = open(HARNESS_INPUT_PATH, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	bool written = fd >= 0 && write(fd, loop.process.area->data + input->offset, input->size) == input->size &&
		       !futimens(fd, (struct timespec[]){ { 0, 0 }, { 0, UTIME_OMIT } });

	raw(SYS_close, fd);
	return written;
}

/* Any exit status will do: it is a program's own word on its input. */
static bool run_in_own_process(struct labfuzz_input *input, unsigned timeout_ms)
{
	struct labfuzz_area *area = loop.process.area;

	begin_afresh();
	if (!write_input(input) ||
	    !process_start(&loop.process, input->task, input->marker, area->trace_mode == KCOV_TRACE_CMP))
		_exit(EXIT_FAILURE);
	if (await(timeout_ms, do_nothing) != PROCESS_ENDED || !WIFEXITED(loop.process.status))
		return false;
	input->features_end = area->nfeatures;
	area->done++;
	return true;
}

/* Has the harness go on with the batch. False where it has ended or hangs in an input. */
static bool run_round(unsigned timeout_ms, void (*meanwhile)(void))
{
	const struct setup *setup = loop.worker->setup;
	struct labfuzz_area *area = loop.process.area;
	const struct kcov *kcov = &loop.worker->threads[0].kcov;

	area->done = first_of_round = loop.taken;
	area->count = kcov->fd < 0 || area->follows_trace ? loop.count : loop.taken + 1;
	area->nfeatures = area->ncomparisons = 0;
	area->trace_mode = area->comparing && setup->features & WIRE_HAS_COMPARISONS ? KCOV_TRACE_CMP : KCOV_TRACE_PC;
	kcov_reset(kcov);
	if (!is_persistent())
		return run_in_own_process(&area->inputs[loop.taken], timeout_ms);
	loop.used = true;
	process_resume(&loop.process);
	return await(timeout_ms, meanwhile) == PROCESS_IDLE;
}

static void run_batch(unsigned flags)
{
	if (flags & WIRE_RUN_FRESH && loop.used && !restart())
		_exit(EXIT_FAILURE);
	loop.process.area->comparing = (flags & WIRE_RUN_COMPARISONS) != 0;
	for (loop.taken = 0; loop.taken < loop.count;) {
		uint64_t start_us = os_now_us();
		bool well = run_round(loop.harness->timeout_ms, take_finished);
		uint32_t finished = MIN(loop.process.area->done - first_of_round, LABFUZZ_BATCH);

		if (well && finished)
			loop.input_us = (os_now_us() - start_us) / finished;
		take_finished();
		if (!well && loop.taken < loop.count)
			mourn(start_us);
		else if (!well && is_persistent() && !restart())
			_exit(EXIT_FAILURE);
	}
	loop.count = loop.bytes = 0;
}

static void add_or_refuse(uint32_t id)
{
	if (add_job(id))
		return;
	if (loop.count)
		run_batch(0);
	if (add_job(id))
		return;
	begin_answer(id);
	answer_send_timed(loop.worker, WIRE_REFUSED, 0);
}

void harness_main(struct worker *worker)
{
	mailbox_note_runner(worker->mailbox);
	for (;;) {
		claims_take(worker->setup, worker->index, FD_DOORBELL, &worker->run->job);
		uint32_t id = worker->run->job;
		unsigned flags = job_of(id)->flags;

		add_or_refuse(id);
		while (!(flags & ALONE) && loop.count < LABFUZZ_BATCH && loop.count * loop.input_us < BATCH_US &&
		       claims_take_more(worker->setup, worker->index, FD_DOORBELL, ALONE, &id))
			add_or_refuse(id);
		run_batch(flags);
	}
}

/* Tells the host why the harness is of no use, and quotes the end of its output. Returns false. */
static bool refuse(const char *when)
{
	const struct process *process = &loop.process;
	char text[WIRE_MAX_TEXT_BYTES], output[QUOTED_BYTES];
	int signal = process->fault.signal ? process->fault.signal : WTERMSIG(process->status);
	size_t len = process_read_output(process, output, sizeof(output));
	char end[48] = "hangs";

	if (!process->pid && WIFEXITED(process->status))
		snprintf(end, sizeof(end), "exits with status %d", WEXITSTATUS(process->status));
	else if (!process->pid)
		snprintf(end, sizeof(end), "dies of SIG%s", sigabbrev_np(signal) ? sigabbrev_np(signal) : "NAL");
	snprintf(text, sizeof(text), "it %s %s%s%.*s", end, when, len ? ": " : "", (int)len, output);
	send_note(WIRE_NOTE_ABORT, 0, "", text, strlen(text));
	return false;
}

/* A harness that cannot take the plainest input would only make a bug of every other. */
static bool pass_trial(void)
{
	struct labfuzz_area *area = loop.process.area;
	struct stat input;

	/* A file must not be empty if it is to be mapped. */
	area->inputs[0] = (struct labfuzz_input){ .size = !is_persistent(), .task = "harness" };
	area->data[0] = '\n';
	loop.count = 1;
	bool ran = run_round(is_persistent() ? loop.harness->timeout_ms : start_ms(), do_nothing);

	loop.count = 0;
	if (!ran)
		return refuse(is_persistent() ? "on an empty input" : "on an input of one newline");
	if (!is_persistent() && !stat(HARNESS_INPUT_PATH, &input) && !input.st_atime)
		return refuse("without reading its input");
	return true;
}

bool harness_prepare(struct worker *worker, bool on_trial)
{
	loop.worker = worker;
	loop.harness = worker->setup->harness;
	loop.input_us = BATCH_US;
	if (!process_prepare(&loop.process, worker))
		return false;
	if (is_persistent() && !restart())
		return on_trial && refuse("before it asks for an input");
	return !on_trial || worker->index || pass_trial();
}
