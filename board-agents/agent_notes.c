/* What an agent makes of an executor's notes. */
#include "board-agents/agent_private.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "board-agents/harness/death.h"
#include "board-agents/harness/inbox.h"

#include <string.h>
#include <xxhash.h>

/* The rest is only in the harness's own log. */
#define MAX_SHOWN_LINES 20
/* Filing a crash costs far more than a harness's restart does. */
#define REPEAT_MS 10000
#define MAX_REMEMBERED_TITLES 4096

static void add_line(struct buf *line, const struct note *note)
{
	size_t len = MIN(note->len, WIRE_MAX_TEXT_BYTES);

	while (len && note->bytes[len - 1] == '\n')
		len--;
	text_add_printable(line, note->bytes, len, false);
}

static bool take_line(struct agent *agent, const char *dir, const struct note *note, struct error *err)
{
	SCOPED(buf_free) struct buf line = { 0 };

	add_line(&line, note);

	uint64_t hash = XXH3_64bits(line.data, line.len);

	/* A harness says the same at each of its starts. */
	if (agent->hearing.shown.count < MAX_SHOWN_LINES && !(*map_put(&agent->hearing.shown, hash))++)
		log_info("board %s: harness %s: %s", conf_name(agent->dut.board), agent->hearing.harness->name,
			 buf_str(&line));
	if (agent->pump.client->logged)
		agent->pump.client->logged(agent->pump.ctx, buf_str(&line));
	return inbox_log(dir, buf_str(&line), err);
}

static void deliver(struct agent *agent, const struct note *note)
{
	struct hearing *hearing = &agent->hearing;
	const char *board = conf_name(agent->dut.board);
	SCOPED(freep) char *dir = xasprintf("%s/harnesses/%s/%s", agent->dut.state_dir, hearing->harness->name, board);
	struct error err;

	if ((note->kind == WIRE_NOTE_LOG ? take_line(agent, dir, note, &err) : inbox_push(dir, note, &err)) ||
	    hearing->complained)
		return;
	log_warn("board %s: harness %s: not saved: %s", board, hearing->harness->name, err.text);
	hearing->complained = true;
}

/* A search for a reproducer needs to hear of every one. */
static void take_death(struct agent *agent, const struct note *note)
{
	struct hearing *hearing = &agent->hearing;
	struct crash *crash = death_as_crash(hearing->harness, note);

	if (hearing->told_ms.count > MAX_REMEMBERED_TITLES)
		map_free(&hearing->told_ms);
	uint64_t *told_ms = map_put(&hearing->told_ms, XXH3_64bits(crash->title, strlen(crash->title)));

	if (hearing->ndeaths == ARRAY_LEN(hearing->deaths) ||
	    (*told_ms && clock_ms() - *told_ms < REPEAT_MS && agent->asked_survival != SURVIVE_ALL)) {
		crash_free(crash);
		return;
	}
	*told_ms = clock_ms();
	hearing->deaths[hearing->ndeaths++] = crash;
}

static bool take_refusal(struct hearing *hearing, const struct note *note, struct error *err)
{
	SCOPED(buf_free) struct buf reason = { 0 };

	add_line(&reason, note);
	error_format(err, ERROR_INPUT, "%s", buf_str(&reason));
	if (hearing->harness)
		error_format_prefix(err, "harness %s", hearing->harness->name);
	hearing->refusal = *err;
	hearing->refused = true;
	return false;
}

bool notes_take(void *ctx, const struct note *note, struct error *err)
{
	struct agent *agent = ctx;

	if (note->kind == WIRE_NOTE_ABORT)
		return take_refusal(&agent->hearing, note, err);
	if (note->kind == WIRE_NOTE_RENEWAL)
		reset_count(agent, RESET_WORKER, (uint32_t)note->number);
	else if (!agent->hearing.harness)
		return error_set(err, ERROR_KERNEL, "it speaks of a harness, and has none");
	else if (note->kind == WIRE_NOTE_DEATH)
		take_death(agent, note);
	else
		deliver(agent, note);
	return true;
}
