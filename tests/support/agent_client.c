#include "tests/support/agent_client.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/lock.h"
#include "board-agents/emulated/machine.h"
#include "board-agents/rig.h"
#include "daemon/triage/bugs.h"

/* Generous: it only ends a test that has failed already. */
#define PATIENCE_MS 240000
#define POLL_MS 2

struct client {
	struct conf_section *board;
	const struct image *image;
	struct client_options options;
	struct agent *agent;

	pthread_mutex_t lock;
	struct arena arena;
	const char *broken; /* the first promise that the agent broke */
	bool *returned;	    /* by job, counted from 0: one less than its sequence number */
	size_t njobs, nreturned;
	uint64_t results, next_job_ms;
	struct seen_incident *incidents;
	size_t nincidents, awaited;
	bool wants_reboot;
};

static void expect(struct client *client, bool kept, const char *promise)
{
	if (!kept && !client->broken)
		client->broken = promise;
}

/* One getpid(), and then the job's number, which only goes on record. Returns the board's share. */
static size_t add_program(struct buf *wire, enum arch arch, uint64_t job)
{
	const uint64_t fields[] = { 1, 0, 0, arch == ARCH_X86_64 ? 39 : 172, 0, 0, 0, 0, 0 };

	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		buf_put_varint(wire, fields[i]);
	size_t board_len = wire->len;

	buf_put_varint(wire, job);
	return board_len;
}

static void on_ready(void *ctx, const struct executor_info *info)
{
	struct client *client = ctx;

	LOCKED(&client->lock);
	expect(client, client->nreturned == client->njobs, "an old executor's tags are back before a new one is ready");
}

static bool on_next(void *ctx, struct job *job)
{
	struct client *client = ctx;

	LOCKED(&client->lock);
	if (client->wants_reboot) {
		client->wants_reboot = false;
		agent_reboot(client->agent);
		return false;
	}
	if (clock_ms() < client->next_job_ms)
		return false;
	client->next_job_ms = clock_ms() + client->options.job_gap_ms;
	expect(client, job->wire->len == 0, "a job's buffer starts empty");
	job->board_len = add_program(job->wire, client->image->arch, client->njobs);
	job->tag = xmemdup(&client->njobs, sizeof(client->njobs));
	PUSH(client->returned, client->njobs, false);
	return true;
}

/* A tag that came back twice would be a double free as well. */
static size_t take_back(struct client *client, void *tag)
{
	size_t job = *(size_t *)tag;

	free(tag);
	expect(client, job < client->njobs && !client->returned[job], "a tag comes back once");
	if (job < client->njobs)
		client->returned[job] = true;
	client->nreturned++;
	return job;
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
	struct client *client = ctx;

	LOCKED(&client->lock);
	expect(client, take_back(client, tag) + 1 == result->seq, "a result comes with its own tag");
	expect(client, result->outcome != WIRE_REFUSED, "the board gets the program and nothing more");
	client->results += result->outcome == WIRE_DONE;
}

static void on_lost(void *ctx, void *tag)
{
	struct client *client = ctx;

	LOCKED(&client->lock);
	take_back(client, tag);
}

static void add_recorded_text(void *text, const struct record_entry *entry)
{
	if (entry->kind != RECORD_PROGRAM)
		buf_printf(text, "%.*s\n", (int)entry->len, entry->data);
}

static void check_unanswered(struct client *client, const struct incident *incident)
{
	expect(client, incident->nunanswered == client->njobs - client->nreturned,
	       "every unanswered program is listed");
	for (size_t i = 0; i < incident->nunanswered; i++) {
		SCOPED(buf_free) struct buf sent = { 0 };
		SCOPED(buf_free) struct buf found = { 0 };
		uint64_t seq = incident->unanswered[i];

		add_program(&sent, client->image->arch, seq - 1);
		expect(client, i == 0 || seq > incident->unanswered[i - 1], "unanswered programs ascend");
		expect(client, seq - 1 < client->njobs && !client->returned[seq - 1], "no answered program is listed");
		expect(client,
		       record_find_program(incident->record, seq, &found) && found.len == sent.len &&
			       memcmp(found.data, sent.data, sent.len) == 0,
		       "unanswered programs are on record");
	}
}

/* Without the record, whose programs no descriptions could decode. */
static const char *file_bug(struct client *client, struct incident incident)
{
	const struct scene scene = { .board = conf_name(client->board),
				     .kernel = client->image->name,
				     .identity = "test" };
	struct filing filing;

	incident.record = NULL;
	return client->options.bugs && bugs_file(client->options.bugs, &incident, &scene, &filing) ? filing.title
												   : NULL;
}

static void on_incident(void *ctx, const struct incident *incident)
{
	struct client *client = ctx;
	SCOPED(buf_free) struct buf text = { 0 };

	LOCKED(&client->lock);
	check_unanswered(client, incident);
	expect(client, (incident->verdict == VERDICT_REPORT) == (incident->crash != NULL), "only a report has a crash");
	record_walk(incident->record, UINT64_MAX, add_recorded_text, &text);
	struct seen_incident seen = {
		.verdict = incident->verdict,
		.detail = arena_strdup(&client->arena, incident->detail),
		.title = incident->crash ? arena_strdup(&client->arena, incident->crash->title) : NULL,
		.console = arena_strndup(&client->arena, incident->console, incident->console_len),
		.recorded_text = arena_strdup(&client->arena, buf_str(&text)),
		.pstore = arena_strndup(&client->arena, incident->pstore, incident->pstore_len),
		.bug = file_bug(client, *incident),
		.named_seq = incident->named_seq,
		.nunanswered = incident->nunanswered,
	};

	PUSH(client->incidents, client->nincidents, seen);
}

static bool on_blame_kernel(void *ctx)
{
	return ((struct client *)ctx)->options.blame_kernel;
}

void client_restart(struct client *client)
{
	static const struct agent_client callbacks = {
		.ready = on_ready,
		.next = on_next,
		.result = on_result,
		.incident = on_incident,
		.lost = on_lost,
		.blame_kernel = on_blame_kernel,
	};

	agent_start(client->agent, client->image, &callbacks, client);
}

struct client *client_start(struct conf_section *board, const struct image *image)
{
	return client_start_with(board, image, (struct client_options){ 0 });
}

struct client *client_start_with(struct conf_section *board, const struct image *image, struct client_options options)
{
	struct client *client = xmalloc(sizeof(*client));
	struct error err;

	*client = (struct client){
		.board = board, .image = image, .options = options, .lock = PTHREAD_MUTEX_INITIALIZER
	};
	client->agent = agent_new(board, test_path("state"), &err);
	assert_ok(client->agent, &err);
	client_restart(client);
	return client;
}

void client_stop(struct client *client)
{
	agent_stop(client->agent);
	assert_int_equal(client_status(client).state, AGENT_IDLE);
	if (client->broken)
		test_fail("the agent broke a promise: %s", client->broken);
	assert_int_equal(client->nreturned, client->njobs);
}

int client_teardown(void **state)
{
	struct client *client = *state;

	if (!client)
		return 0;
	agent_free(client->agent);
	conf_section_free(client->board);
	arena_free(&client->arena);
	free(client->returned);
	free(client->incidents);
	free(client);
	*state = NULL;
	return 0;
}

struct agent *client_agent(struct client *client)
{
	return client->agent;
}

struct agent_status client_status(struct client *client)
{
	struct agent_status status;

	agent_status(client->agent, &status);
	return status;
}

/* Copies what the agent's thread changes. */
static struct client snapshot(struct client *client)
{
	LOCKED(&client->lock);
	return (struct client){ .broken = client->broken,
				.results = client->results,
				.nincidents = client->nincidents };
}

static void wait_a_little(struct client *client, uint64_t start_ms, const char *awaited)
{
	struct agent_status status = client_status(client);
	const char *broken = snapshot(client).broken;

	if (broken)
		test_fail("the agent broke a promise: %s", broken);
	if (clock_ms() - start_ms > PATIENCE_MS)
		test_fail("still waiting for %s; the agent is %s: %s", awaited, agent_state_name(status.state),
			  status.cause);
	clock_sleep_ms(POLL_MS);
}

void client_await_state(struct client *client, enum agent_state state)
{
	for (uint64_t start_ms = clock_ms(); client_status(client).state != state;)
		wait_a_little(client, start_ms, agent_state_name(state));
}

void client_await_failures(struct client *client, unsigned failures)
{
	for (uint64_t start_ms = clock_ms(); client_status(client).failures < failures;)
		wait_a_little(client, start_ms, "failed attempts");
}

void client_reboot(struct client *client)
{
	uint64_t boots = client_status(client).boots;

	{
		LOCKED(&client->lock);
		client->wants_reboot = true;
	}
	for (uint64_t start_ms = clock_ms(); client_status(client).boots == boots;)
		wait_a_little(client, start_ms, "another boot");
}

uint64_t client_resets(struct client *client, enum reset reset)
{
	struct reset_cost costs[RESETS];

	agent_reset_costs(client->agent, costs);
	return costs[reset].count;
}

uint64_t client_results(struct client *client)
{
	return snapshot(client).results;
}

void client_await_results(struct client *client, uint64_t count)
{
	uint64_t wanted = snapshot(client).results + count;

	for (uint64_t start_ms = clock_ms(); snapshot(client).results < wanted;) {
		if (client_status(client).failures)
			test_fail("the board failed: %s", client_status(client).cause);
		wait_a_little(client, start_ms, "results");
	}
}

size_t client_pending_incidents(struct client *client)
{
	return snapshot(client).nincidents - client->awaited;
}

static struct seen_incident take_incident(struct client *client)
{
	LOCKED(&client->lock);
	return client->incidents[client->awaited++];
}

struct seen_incident client_await_incident(struct client *client, enum verdict verdict)
{
	for (uint64_t start_ms = clock_ms(); !client_pending_incidents(client);)
		wait_a_little(client, start_ms, verdict_name(verdict));
	struct seen_incident seen = take_incident(client);

	if (seen.verdict != verdict)
		test_fail("%s\nexpected %s, got %s: %s", seen.recorded_text, verdict_name(verdict),
			  verdict_name(seen.verdict), seen.detail);
	return seen;
}

void client_type(struct client *client, const char *format, ...)
{
	SCOPED(buf_free) struct buf line = { 0 };
	struct error err;
	va_list args;

	va_start(args, format);
	buf_vprintf(&line, format, args);
	va_end(args);
	buf_putc(&line, '\n');
	assert_ok(console_write(rig_console(agent_rig(client->agent)), line.data, line.len, &err), &err);
}

void client_qmp(struct client *client, const char *command, const char *arguments)
{
	struct error err;

	assert_ok(machine_qmp(rig_machine(agent_rig(client->agent)), command, arguments, NULL, &err), &err);
}
