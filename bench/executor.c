/*
 * One program of eight calls through the whole path (agent, record, SSH, executor, KCOV, reply)
 * against a bare loop of it, on one guest CPU. The two take turns, so that the host's load weighs
 * on both. Target: half the bare rate.
 *
 * usage: executor [ARCH]
 */
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "board-agents/agent.h"
#include "board-agents/ssh/shell.h"
#include "tests/support/demo.h"
#include "tests/support/script.h"

#include <stdatomic.h>
#include <stdio.h>

#define TARGET_RATIO 0.5
#define SLICES 8
#define SLICE_MS 1500
/* The agent sizes its batches by the rate that it has lately seen. */
#define WARM_UP_MS 1000
#define PATIENCE_MS 180000

static const char program[] = "pipe2(&AUTO={<r0=>0x0, <r1=>0x0}, 0x0)\n"
			      "write(r1, &AUTO=\"0100000000000000\", 0x8)\n"
			      "read(r0, &AUTO=\"\"/8, 0x8)\n"
			      "r2 = socket(0x2, 0x2, 0x0)\n"
			      "setsockopt(r2, 0x1, 0x2, &AUTO=\"01000000\", 0x4)\n"
			      "r3 = eventfd2(0x0, 0x0)\n"
			      "write(r3, &AUTO=\"0100000000000000\", 0x8)\n"
			      "ioctl(r0, 0x541b, &AUTO=\"00000000\")\n";

/* Shared with the agent's thread. */
struct feed {
	struct guest_program wire;
	atomic_bool ready, open;
	atomic_ulong sent, answered, failures;
};

struct tally {
	double programs, seconds;
};

static void on_ready(void *ctx, const struct executor_info *info)
{
	((struct feed *)ctx)->ready = true;
}

/* The first job asks for every call's result, to show that the program does its work. */
static bool on_next(void *ctx, struct job *job)
{
	struct feed *feed = ctx;

	if (!feed->open)
		return false;
	buf_add(job->wire, feed->wire.wire, feed->wire.len);
	job->board_len = feed->wire.len;
	job->flags = feed->sent++ ? 0 : WIRE_RUN_ALL_SIGNAL;
	job->tag = job->flags ? feed : NULL;
	return true;
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
	struct feed *feed = ctx;
	bool good = result->outcome == WIRE_DONE && result->calls_started == 8 && (!tag || result->ncalls == 8);

	for (size_t i = 0; tag && i < result->ncalls; i++)
		good &= result->calls[i].returned && !result->calls[i].error && result->calls[i].nsignal;
	feed->failures += !good;
	feed->answered++;
}

static void on_incident(void *ctx, const struct incident *incident)
{
	log_error("%s: %s", verdict_name(incident->verdict), incident->detail);
	((struct feed *)ctx)->failures++;
}

static void on_lost(void *ctx, void *tag)
{
	((struct feed *)ctx)->failures++;
}

static void await_quiet(const struct feed *feed)
{
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;

	while (!feed->failures && (!feed->ready || feed->answered != feed->sent) && clock_left_ms(deadline_ms))
		clock_sleep_ms(10);
	if (feed->failures || !clock_left_ms(deadline_ms))
		test_fail("the executor did not run every program");
}

/* Results come in batches, so a slice runs from the end of one batch to the end of another. */
static uint64_t await_batch(const struct feed *feed, unsigned long *answered)
{
	unsigned long before = feed->answered;

	while (feed->answered == before && !feed->failures)
		clock_sleep_ms(1);
	uint64_t now_us = clock_us();
	do {
		*answered = feed->answered;
		clock_sleep_ms(3);
	} while (*answered != feed->answered && clock_us() - now_us < 20000);
	return now_us;
}

static void time_whole_path(struct feed *feed, struct tally *tally)
{
	unsigned long first, last;

	feed->open = true;
	clock_sleep_ms(WARM_UP_MS);
	uint64_t start_us = await_batch(feed, &first);
	clock_sleep_ms(SLICE_MS);
	tally->seconds += (double)(await_batch(feed, &last) - start_us) / 1e6;
	tally->programs += (double)(last - first);
	feed->open = false;
	await_quiet(feed);
}

static void time_bare_loop(struct remote *remote, struct tally *tally)
{
	SCOPED(freep) char *command = xasprintf("/bare-loop %d", SLICE_MS);
	SCOPED(buf_free) struct buf out = { 0 };
	struct error err;
	char *rest;

	assert_ok(shell_run(remote, command, &out, clock_ms() + PATIENCE_MS, &err), &err);
	tally->programs += strtod(buf_str(&out), &rest);
	tally->seconds += strtod(rest, NULL) / 1e6;
}

/* A connection beside the agent's. */
static struct remote *upload_bare_loop(struct agent *agent, enum arch arch)
{
	SCOPED(freep) char *path = xasprintf("build/%s/bench/bare-loop", arch_names[arch]);
	SCOPED(buf_free) struct buf binary = { 0 };
	enum remote_failure failure;
	struct error err;
	SCOPED(key_freep) ssh_key key = key_load(test_path("state/keys/lab"), &err);
	struct remote_options options = {
		.host = rig_ssh_host(agent_rig(agent)),
		.port = rig_ssh_port(agent_rig(agent)),
		.user = "root",
		.key = key,
		.greeting_ms = PATIENCE_MS,
		.deadline_ms = clock_ms() + PATIENCE_MS,
	};

	assert_ok(key && file_read(path, 16 << 20, &binary, &err), &err);
	struct remote *remote = remote_connect(&options, &failure, &err);
	assert_ok(remote &&
			  shell_upload(remote, "/bare-loop", binary.data, binary.len, 0755, options.deadline_ms, &err),
		  &err);
	return remote;
}

int main(int argc, char **argv)
{
	static const struct agent_client client = {
		.ready = on_ready,
		.next = on_next,
		.result = on_result,
		.incident = on_incident,
		.lost = on_lost,
	};
	struct tally whole = { 0 }, bare = { 0 };
	enum arch arch = ARCH_X86_64;
	struct error err;

	if (argc > 1 && !arch_parse(argv[1], &arch, &err)) {
		log_error("%s", err.text);
		return 2;
	}
	struct feed feed = { .wire = script_compile(arch, program, 0) };
	struct conf_section *board = guest_board_section("bench", arch, (const char *[]){ "qemu.cpus", "1", NULL });
	struct agent *agent = agent_new(board, test_path("state"), &err);
	assert_ok(agent, &err);
	agent_start(agent, demo_image(arch, false), &client, &feed);
	await_quiet(&feed);

	struct remote *remote = upload_bare_loop(agent, arch);
	/* The emulator translates the code of both sides during this round. */
	time_bare_loop(remote, &(struct tally){ 0 });
	time_whole_path(&feed, &(struct tally){ 0 });
	for (unsigned slice = 0; slice < SLICES; slice++) {
		time_bare_loop(remote, &bare);
		time_whole_path(&feed, &whole);
	}
	remote_close(remote);
	agent_free(agent);
	conf_section_free(board);

	double whole_rate = whole.programs / whole.seconds, bare_rate = bare.programs / bare.seconds;
	bool met = whole_rate >= TARGET_RATIO * bare_rate;
	printf("executor, %s: whole path %.0f programs/s, bare loop %.0f programs/s, ratio %.2f (target %.2f): %s\n",
	       arch_names[arch], whole_rate, bare_rate, whole_rate / bare_rate, TARGET_RATIO, met ? "met" : "MISSED");
	return !met;
}
