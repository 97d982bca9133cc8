/*
 * Signal from ftrace's function tracer, in an instance that follows only the workers. Each thread writes a marker
 * before each call, by which the supervisor knows whose functions follow. Functions that the corpus has are taken out
 * of the trace, so that it soon costs next to nothing.
 */
#include "executor/feedback.h"

#include "executor/ftrace_functions.h"
#include "executor/ftrace_ring.h"
#include "executor/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define TOP "/sys/kernel/tracing"
#define INSTANCE TOP "/instances/labfuzz"
#define BUFFER_KB "8192"
#define MAX_PAGE_BYTES (64U << 10)
#define MAX_PAGES_AT_ONCE 4096
#define THREADS 1024
#define SIGHTINGS (1U << 20)
/* A change of the filter patches the kernel's code, which takes as long as many programs. */
#define MUTE_EVERY_US 1500000
#define MAX_UNMUTED 65536

/* One function in one call of a job. */
struct sighting {
	uint32_t next; /* an index, or 0 */
	uint32_t position, call;
};

static struct {
	const struct setup *setup;
	struct functions functions;
	struct ring_layout layout;
	int rings[WIRE_MAX_WORKERS];
	unsigned nrings;

	/* What each thread is doing, by its id. */
	struct activity {
		uint32_t tid, job, call, marker; /* the last counts all markers, and is 0 between calls */
	} threads[THREADS];
	uint32_t markers;
	struct tally {
		uint32_t job, first;
	} jobs[QUEUE_JOBS];
	struct sighting sightings[SIGHTINGS];
	uint32_t nsightings, first_free;

	uint32_t unmuted[MAX_UNMUTED], nunmuted; /* numbers of functions */
	uint64_t muted_us;
} tracer;

static bool append(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	bool written = fd >= 0 && write(fd, text, strlen(text)) > 0;

	raw(SYS_close, fd);
	return written;
}

static void truncate_file(const char *path)
{
	raw(SYS_close, open(path, O_WRONLY | O_TRUNC | O_CLOEXEC));
}

static void stop_tracing(void)
{
	sandbox_write_file(INSTANCE "/tracing_on", "0");
}

/* An empty list of tasks would stand for all, so it gets one that no task is likely to be. */
static bool make_instance(void)
{
	char most[32], nobody[32];

	if (access(TOP "/instances", F_OK))
		mount("tracefs", TOP, "tracefs", 0, NULL);
	mkdir(INSTANCE, 0700);
	sandbox_write_file(INSTANCE "/current_tracer", "nop");
	truncate_file(INSTANCE "/trace");
	truncate_file(INSTANCE "/set_ftrace_pid");
	truncate_file(INSTANCE "/set_ftrace_filter");
	truncate_file(INSTANCE "/set_ftrace_notrace");
	if (!os_read_text("/proc/sys/kernel/pid_max", most, sizeof(most)))
		return false;
	snprintf(nobody, sizeof(nobody), "%ld", strtol(most, NULL, 10) - 1);
	return append(INSTANCE "/set_ftrace_pid", nobody) && !access(INSTANCE "/set_ftrace_notrace", W_OK) &&
	       sandbox_write_file(INSTANCE "/options/function-fork", "1") &&
	       sandbox_write_file(INSTANCE "/trace_clock", "counter") &&
	       sandbox_write_file(INSTANCE "/buffer_size_kb", BUFFER_KB) &&
	       sandbox_write_file(INSTANCE "/tracing_on", "1");
}

static bool open_rings(const struct setup *setup)
{
	char path[sizeof(INSTANCE) + 48];

	for (; tracer.nrings < setup->cpus; tracer.nrings++) {
		snprintf(path, sizeof(path), INSTANCE "/per_cpu/cpu%d/trace_pipe_raw", setup->cpu_ids[tracer.nrings]);
		tracer.rings[tracer.nrings] = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (tracer.rings[tracer.nrings] < 0)
			return false;
	}
	return true;
}

static const char *start(struct setup *setup)
{
	uint64_t text_start, unused;

	if (!make_instance() || !ring_read_layout(&tracer.layout, TOP))
		return "cannot use ftrace: it needs Linux 5.1, CONFIG_FUNCTION_TRACER and CONFIG_DYNAMIC_FTRACE";

	const char *problem = text_find_symbols(&text_start, &unused);
	if (problem)
		return problem;
	if (!functions_load(&tracer.functions, TOP "/available_filter_functions"))
		return "ftrace lists no functions";
	text_add_kernel(&setup->text, text_start, 0);
	tracer.setup = setup;
	atexit(stop_tracing);
	return NULL;
}

/* The kernel takes one word from each write, and the whole change when the file is closed. */
static bool add_to_filter(const char *path, const uint32_t *numbers, size_t count)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	bool any = false;
	char word[16];

	for (size_t i = 0; fd >= 0 && i < count; i++)
		any |= write(fd, word, snprintf(word, sizeof(word), "%u\n", numbers[i])) > 0;
	raw(SYS_close, fd);
	return any;
}

static size_t match(const char *pattern, uint32_t *numbers)
{
	size_t count = 0;

	for (size_t i = 0; i < tracer.functions.count && count < MAX_UNMUTED; i++) {
		const struct function *function = &tracer.functions.all[i];

		if (pattern[0] == ':' ? !strcmp(pattern + 1, function->module) : !fnmatch(pattern, function->name, 0))
			numbers[count++] = function->number;
	}
	return count;
}

static const char *focus(const char *const *traced)
{
	static char problem[WIRE_MAX_TEXT_BYTES];

	for (; *traced; traced++) {
		if (add_to_filter(INSTANCE "/set_ftrace_filter", tracer.unmuted, match(*traced, tracer.unmuted)))
			continue;
		snprintf(problem, sizeof(problem), "the focus is on %s '%.200s', and ftrace has no such function",
			 **traced == ':' ? "the module" : "the functions", *traced + (**traced == ':'));
		return problem;
	}
	/* No tracer can be chosen while a ring is open. */
	if (!sandbox_write_file(INSTANCE "/current_tracer", "function") || !open_rings(tracer.setup))
		return "the kernel refuses to start its function tracer";
	return NULL;
}

/* In its own PID namespace the keeper is 1, but the board's /proc knows better. */
static bool equip(struct worker *worker)
{
	char pid[16] = "";

	return readlink("/proc/self", pid, sizeof(pid) - 1) > 0 && append(INSTANCE "/set_ftrace_pid", pid) &&
	       os_move_fd(open(INSTANCE "/trace_marker_raw", O_WRONLY), FD_TRACE);
}

static uint64_t marker(uint32_t job, unsigned call)
{
	return (uint64_t)(call + 1) << 32 | job;
}

static void forget(uint32_t job)
{
	struct tally *tally = &tracer.jobs[job % QUEUE_JOBS];

	for (uint32_t index; (index = tally->first);) {
		tally->first = tracer.sightings[index].next;
		tracer.sightings[index].next = tracer.first_free;
		tracer.first_free = index;
	}
}

static void on_marker(uint32_t tid, uint64_t written)
{
	uint32_t job = (uint32_t)written;

	tracer.markers += tracer.markers == UINT32_MAX ? 2 : 1;
	tracer.threads[tid % THREADS] =
		(struct activity){ tid, job, (written >> 32) - 1, written ? tracer.markers : 0 };
	if (written && tracer.jobs[job % QUEUE_JOBS].job != job) {
		forget(job);
		tracer.jobs[job % QUEUE_JOBS].job = job;
	}
}

static void on_function(uint32_t tid, uint64_t ip)
{
	const struct activity *thread = &tracer.threads[tid % THREADS];
	const struct text *text = &tracer.setup->text;
	struct tally *tally = &tracer.jobs[thread->job % QUEUE_JOBS];
	bool counts = thread->tid == tid && thread->marker && tally->job == thread->job;
	struct function *function = counts ? functions_find(&tracer.functions, ip) : NULL;

	if (!function || function->last_marker == thread->marker)
		return;
	function->last_marker = thread->marker;

	uint32_t position = text_position_of_pc(text, function->address), index = tracer.first_free;
	bool wants_all = tracer.setup->queue->jobs[thread->job % QUEUE_JOBS].flags & WIRE_RUN_ALL_SIGNAL;
	if (position == TEXT_NOWHERE || (!wants_all && text_is_known(text->known, position)) ||
	    (!index && tracer.nsightings + 1 == SIGHTINGS))
		return;
	if (index)
		tracer.first_free = tracer.sightings[index].next;
	else
		index = ++tracer.nsightings;
	tracer.sightings[index] = (struct sighting){ tally->first, position, thread->call };
	tally->first = index;
}

static void gather(void)
{
	static const struct ring_visitor visitor = { on_function, on_marker };
	static uint8_t page[MAX_PAGE_BYTES];
	ssize_t len;

	for (unsigned ring = 0; ring < tracer.nrings; ring++)
		for (unsigned i = 0; i < MAX_PAGES_AT_ONCE && (len = read(tracer.rings[ring], page, sizeof(page))) > 0;
		     i++)
			ring_visit_page(&tracer.layout, page, len, &visitor);
	if (!tracer.nunmuted || os_now_us() - tracer.muted_us < MUTE_EVERY_US)
		return;
	add_to_filter(INSTANCE "/set_ftrace_notrace", tracer.unmuted, tracer.nunmuted);
	tracer.nunmuted = 0;
	tracer.muted_us = os_now_us();
}

static uint32_t take(uint32_t job, unsigned call, uint32_t *positions, uint32_t room)
{
	const struct tally *tally = &tracer.jobs[job % QUEUE_JOBS];
	uint32_t count = 0;

	for (uint32_t index = tally->job == job ? tally->first : 0; index && count < room;
	     index = tracer.sightings[index].next)
		if (tracer.sightings[index].call == call)
			positions[count++] = tracer.sightings[index].position;
	return count;
}

static void settle(uint32_t position)
{
	uint64_t address = text_pc(&tracer.setup->text, position);
	const struct function *function = functions_find(&tracer.functions, address);

	if (function && function->address == address && tracer.nunmuted < MAX_UNMUTED)
		tracer.unmuted[tracer.nunmuted++] = function->number;
}

const struct feedback feedback_ftrace = {
	.kind = WIRE_FEEDBACK_FTRACE,
	.start = start,
	.focus = focus,
	.equip = equip,
	.marker = marker,
	.gather = gather,
	.take = take,
	.forget = forget,
	.settle = settle,
};
