/* The executor's start: the host's hello, the proof of boot, and what all workers share. */
#include "executor/boot.h"
#include "executor/feedback.h"
#include "executor/harness_commands.h"
#include "executor/runtime/fault.h"
#include "executor/runtime/paths.h"
#include "executor/runtime/pseudo.h"
#include "executor/supervisor.h"
#include "include/labfuzz.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define DEFAULT_WORKERS_PER_CPU 4
#define MODPROBE_SETTING "/proc/sys/kernel/modprobe"

struct hello {
	char board_boot_id[WIRE_MAX_TEXT_BYTES + 1], host_boot_id[WIRE_MAX_TEXT_BYTES + 1];
	uint64_t workers_per_cpu;
	enum wire_sandbox sandbox;
	const char *devices[WIRE_MAX_DEVICES + 1], *writable_sysfs[WIRE_MAX_DEVICES + 1], *globs[WIRE_MAX_GLOBS + 1];
	enum wire_feedback feedback;
	const char *traced[WIRE_MAX_TRACED + 1];
	struct harness harness;
};

static void take_patterns(struct link *link, struct reader *in, const char **patterns, unsigned max, const char *top)
{
	uint64_t count = reader_varint(in);

	if (count > max)
		link_fatal(link, "the host lists more than %u paths under %s", max, *top ? top : "/");
	for (uint64_t i = 0; i < count && !in->failed; i++) {
		char text[WIRE_MAX_TEXT_BYTES + 1] = "";

		link_take_text(in, text);
		if (*top && (strncmp(text, top, strlen(top)) != 0 || strstr(text, "/..")))
			link_fatal(link, "the board lists \"%s\", which is not under %s", text, top);
		patterns[i] = strdup(text);
		if (!patterns[i])
			link_fatal(link, "no memory for the hello");
	}
}

static void take_hello(struct link *link, struct hello *hello)
{
	struct reader frame;

	while (!link_peek(link, &frame))
		link_receive(link);
	if (reader_byte(&frame) != WIRE_HELLO)
		link_fatal(link, "the host did not begin with a hello");
	link_take_text(&frame, hello->board_boot_id);
	link_take_text(&frame, hello->host_boot_id);
	hello->workers_per_cpu = reader_varint(&frame);

	unsigned sandbox = reader_at_most(&frame, WIRE_SANDBOXES - 1);
	hello->sandbox = sandbox ? sandbox : WIRE_SANDBOX_NAMESPACE;
	take_patterns(link, &frame, hello->devices, WIRE_MAX_DEVICES, "/dev/");
	take_patterns(link, &frame, hello->writable_sysfs, WIRE_MAX_DEVICES, "/sys/");
	take_patterns(link, &frame, hello->globs, WIRE_MAX_GLOBS, "");
	hello->feedback = reader_at_most(&frame, WIRE_FEEDBACKS - 1);
	take_patterns(link, &frame, hello->traced, WIRE_MAX_TRACED, "");
	link_take_text(&frame, hello->harness.dir);
	hello->harness.input = reader_at_most(&frame, WIRE_INPUTS - 1);
	hello->harness.timeout_ms = reader_at_most(&frame, WIRE_MAX_HARNESS_TIMEOUT_MS);
	take_patterns(link, &frame, hello->harness.argv, WIRE_MAX_HARNESS_ARGS, "");
	if (frame.failed || reader_left(&frame))
		link_fatal(link, "the host sent a malformed hello");
	link_drop(link, &frame);
}

static void count_workers(struct setup *setup, uint64_t per_cpu)
{
	cpu_set_t allowed;

	CPU_ZERO(&allowed);
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		CPU_SET(0, &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE && setup->cpus < WIRE_MAX_WORKERS; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			setup->cpu_ids[setup->cpus++] = cpu;
	per_cpu = per_cpu ? MIN(per_cpu, WIRE_MAX_WORKERS) : setup->harness ? 1 : DEFAULT_WORKERS_PER_CPU;
	setup->workers = MIN(setup->cpus * per_cpu, WIRE_MAX_WORKERS);
}

/* For atexit(). */
static char modprobe_path[PATH_MAX];

static void restore_modprobe(void)
{
	sandbox_write_file(MODPROBE_SETTING, modprobe_path);
}

/*
 * Any unknown protocol, file system or algorithm makes the kernel run modprobe, which costs as much as
 * dozens of programs. What it loaded would give no signal, and would stay for all later programs.
 */
static void stop_loading_modules(void)
{
	if (os_read_text(MODPROBE_SETTING, modprobe_path, sizeof(modprobe_path)) &&
	    sandbox_write_file(MODPROBE_SETTING, "\n"))
		atexit(restore_modprobe);
}

static bool stop_at_first(const char *path, bool is_folder, void *arg)
{
	return false;
}

static void warn_of_unmatched(const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (paths_match_listed(*patterns, stop_at_first, NULL))
			fprintf(stderr, "labfuzz-executor: the board lists %s, but has no such file\n", *patterns);
}

static void start_feedback(struct supervisor *self, const struct hello *hello)
{
	struct setup *setup = &self->setup;
	const char *problem = feedback_start(setup, hello->feedback);

	if (problem)
		link_fatal(&self->link, "%s", problem);
	if (setup->harness)
		text_add_region(&setup->text, WIRE_HARNESS_MODULE, TEXT_HARNESS_PC,
				4 * LABFUZZ_PLACES * LABFUZZ_BUCKETS);
	if (!text_lay_out(&setup->text))
		link_fatal(&self->link, "no memory for the known signal");
	problem = setup->feedback->focus ? setup->feedback->focus(hello->traced) : NULL;
	if (!problem && hello->traced[0] && setup->feedback->kind == WIRE_FEEDBACK_RESULTS)
		problem = "a focus needs KCOV or ftrace, and this kernel has neither";
	if (!problem)
		return;
	link_note(&self->link, WIRE_NOTE_ABORT, 0, "", problem, strlen(problem));
	link_fatal(&self->link, "%s", problem);
}

static void open_notes(struct supervisor *self)
{
	int ends[2] = { -1, -1 };

	if (self->setup.harness && socketpair(AF_UNIX, SOCK_DGRAM, 0, ends))
		link_fatal(&self->link, "a harness needs Unix sockets (CONFIG_UNIX): %s", strerror(errno));
	self->notes = ends[0];
	self->setup.notes = ends[1];
}

static void start_workers(struct supervisor *self, const struct hello *hello)
{
	struct setup *setup = &self->setup;

	setup->broker = setup->harness ? -1 : pseudo_broker_start();
	open_notes(self);
	setup->queue = os_map_shared(sizeof(*setup->queue));
	setup->claims = os_map_shared(sizeof(*setup->claims));
	setup->survey = os_map_shared(sizeof(*setup->survey));
	setup->doorbell = eventfd(0, EFD_NONBLOCK);
	if (!setup->queue || !setup->claims || !setup->survey || setup->doorbell < 0)
		link_fatal(&self->link, "cannot make the queue (it needs CONFIG_EVENTFD): %s", strerror(errno));
	setup->survey->globs = hello->globs;
	/* Keepers of an earlier executor may still be there. */
	setup->instance = (uint32_t)getpid() << 16;
	setup->sandbox.devices = hello->devices;
	setup->sandbox.writable_sysfs = hello->writable_sysfs;
	setup->sandbox.pack = setup->harness ? setup->harness->dir : NULL;
	sandbox_prepare(&setup->sandbox);

	self->default_mode = hello->sandbox;
	const char *problem = posts_start(self, hello->sandbox);
	if (problem)
		link_fatal(&self->link, "%s", problem);
	ready_send(self);
	munmap(setup->survey, sizeof(*setup->survey));
	setup->survey = NULL;
}

int main(int argc, char **argv)
{
	static struct supervisor self;
	static struct hello hello;
	struct setup *setup = &self.setup;

	if (argc && harness_is_command(argv[0]))
		return harness_run_command(argc, argv);
	if (argc == 2 + KEXEC_WORDS && !strcmp(argv[1], "kexec"))
		return boot_kexec(argv + 2);
	if (argc > 1 || isatty(STDIN_FILENO)) {
		fputs("labfuzz starts this program on a board, and speaks to it on stdin and stdout.\n", stderr);
		return 2;
	}
	take_hello(&self.link, &hello);

	const char *problem = boot_check(hello.board_boot_id, hello.host_boot_id);
	if (problem)
		link_fatal(&self.link, "%s", problem);
	warn_of_unmatched(hello.devices);
	warn_of_unmatched(hello.writable_sysfs);

	stop_loading_modules();

	setup->harness = hello.harness.argv[0] ? &hello.harness : NULL;
	count_workers(setup, hello.workers_per_cpu);
	start_feedback(&self, &hello);
	setup->features |= (!setup->harness && fault_prepare() ? WIRE_HAS_FAULTS : 0) |
			   (leaks_prepare(&self.leaks) ? WIRE_HAS_LEAK_SCANS : 0);
	start_workers(&self, &hello);
	supervisor_serve(&self);
}
