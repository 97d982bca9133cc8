/* The executor's start: the host's hello, the proof of boot, and what the host is told of this board. */
#include "executor/calls.h"
#include "executor/supervisor.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_WORKERS_PER_CPU 4
#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define BOOT_ID_LEN 36

struct hello {
	char board_boot_id[WIRE_MAX_TEXT_BYTES + 1], host_boot_id[WIRE_MAX_TEXT_BYTES + 1];
	uint64_t workers_per_cpu;
	char paths[WIRE_MAX_DEVICES][WIRE_MAX_TEXT_BYTES + 1];
	const char *devices[WIRE_MAX_DEVICES + 1];
};

static void take_text(struct reader *in, char *text)
{
	uint64_t len = reader_varint(in);
	const uint8_t *bytes = reader_bytes(in, len);

	if (bytes && len <= WIRE_MAX_TEXT_BYTES)
		memcpy(text, bytes, len);
	else
		in->failed = true;
}

static void take_hello(struct link *link, struct hello *hello)
{
	struct reader frame;

	while (!link_peek(link, &frame))
		link_receive(link);
	if (reader_byte(&frame) != WIRE_HELLO)
		link_fatal(link, "the host did not begin with a hello");
	take_text(&frame, hello->board_boot_id);
	take_text(&frame, hello->host_boot_id);
	hello->workers_per_cpu = reader_varint(&frame);

	uint64_t ndevices = reader_varint(&frame);
	if (ndevices > WIRE_MAX_DEVICES)
		link_fatal(link, "the board lists more than %d devices", WIRE_MAX_DEVICES);
	for (uint64_t i = 0; i < ndevices && !frame.failed; i++) {
		take_text(&frame, hello->paths[i]);
		hello->devices[i] = hello->paths[i];
		if (strncmp(hello->paths[i], "/dev/", strlen("/dev/")) != 0 || strstr(hello->paths[i], "/.."))
			link_fatal(link, "the board lists the device \"%s\", which is not under /dev", hello->paths[i]);
	}
	if (frame.failed || reader_left(&frame))
		link_fatal(link, "the host sent a malformed hello");
	link_drop(link, &frame);
}

static void check_proof(struct link *link, const struct hello *hello)
{
	char own[BOOT_ID_LEN + 1];

	if (!os_read_text(BOOT_ID_PATH, own, sizeof(own)))
		link_fatal(link, "cannot read %s: %s", BOOT_ID_PATH, strerror(errno));
	if (strlen(hello->host_boot_id) < BOOT_ID_LEN)
		link_fatal(link, "refusing to run programs: the lab host did not give its own boot_id");
	if (!strncmp(own, hello->host_boot_id, BOOT_ID_LEN))
		link_fatal(link, "refusing to run programs: this machine is the lab host");
	if (strncmp(own, hello->board_boot_id, BOOT_ID_LEN) != 0)
		link_fatal(link, "refusing to run programs: this is boot %s, not the one that was proved", own);
	if (geteuid() != 0)
		link_fatal(link, "the executor needs root to build its sandbox");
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
	per_cpu = per_cpu ? MIN(per_cpu, WIRE_MAX_WORKERS) : DEFAULT_WORKERS_PER_CPU;
	setup->workers = MIN(setup->cpus * per_cpu, WIRE_MAX_WORKERS);
}

static bool is_device(const char *path)
{
	struct stat node;

	return !stat(path, &node) && (S_ISCHR(node.st_mode) || S_ISBLK(node.st_mode));
}

static void put_missing_fences(struct link *link, const struct sandbox *box)
{
	static const struct {
		const char *name, *consequence;
	} fences[FENCE_COUNT] = {
		[FENCE_USER] = { "user namespace",
				 "programs run as a plain user, with rights over their network alone" },
		[FENCE_PID] = { "PID namespace", "calls that signal, trace or make processes are disabled" },
		[FENCE_NET] = { "network namespace", "calls that make sockets are disabled" },
		[FENCE_IPC] = { "IPC namespace", "System V IPC and message queues are disabled" },
		[FENCE_UTS] = { "UTS namespace", "calls that name the host are disabled" },
		[FENCE_MEMORY] = { "memory cgroup", "calls that hold memory outside a process's limit are disabled" },
	};
	char text[WIRE_MAX_TEXT_BYTES];
	unsigned count = 0;

	for (unsigned fence = 0; fence < FENCE_COUNT; fence++)
		count += box->lacks[fence] != 0;
	link_put(link, count);
	for (unsigned fence = 0; fence < FENCE_COUNT; fence++) {
		if (!box->lacks[fence])
			continue;
		snprintf(text, sizeof(text), "no %s: %s (%s)", fences[fence].name, fences[fence].consequence,
			 strerror(box->lacks[fence]));
		link_put_text(link, text);
	}
}

static void send_ready(struct supervisor *self)
{
	const struct sandbox *box = &self->setup.sandbox;
	struct link *link = &self->link;
	unsigned disabled[CALL_NUMBERS], ndisabled = 0;

	link_begin(link, WIRE_READY);
	link_put(link, self->setup.cpus);
	link_put(link, self->setup.workers);
	put_missing_fences(link, box);
	for (unsigned number = 0; number < CALL_NUMBERS; number++)
		if (self->posts[0].mailbox->missing[number] || calls_fences(number) & sandbox_lacking_fences(box))
			disabled[ndisabled++] = number;
	link_put(link, ndisabled);
	for (unsigned i = 0; i < ndisabled; i++)
		link_put(link, disabled[i]);
	link_end(link);
	link_flush(link);
}

int main(int argc, char **argv)
{
	static struct supervisor self;
	static struct hello hello;
	struct setup *setup = &self.setup;

	if (argc > 1 || isatty(STDIN_FILENO)) {
		fputs("labfuzz starts this program on a board, and speaks to it on stdin and stdout.\n", stderr);
		return 2;
	}
	take_hello(&self.link, &hello);
	check_proof(&self.link, &hello);
	for (const char *const *path = hello.devices; *path; path++)
		if (!is_device(*path))
			fprintf(stderr, "labfuzz-executor: the board lists %s, but has no such device\n", *path);

	const char *problem = text_load(&setup->text);
	if (problem)
		link_fatal(&self.link, "%s", problem);
	count_workers(setup, hello.workers_per_cpu);
	setup->queue = os_map_shared(sizeof(*setup->queue));
	setup->claims = os_map_shared(sizeof(*setup->claims));
	setup->doorbell = eventfd(0, EFD_NONBLOCK);
	if (!setup->queue || !setup->claims || setup->doorbell < 0)
		link_fatal(&self.link, "cannot make the queue (it needs CONFIG_EVENTFD): %s", strerror(errno));
	setup->sandbox.devices = hello.devices;
	sandbox_prepare(&setup->sandbox);
	posts_start(&self);
	send_ready(&self);
	supervisor_serve(&self);
}
