#include "board-agents/incident.h"

#include "base/log.h"
#include "base/text.h"
#include "board-agents/agent_private.h"
#include "board-agents/pstore.h"
#include "board-agents/record_write.h"
#include "board-agents/warm.h"

#include <string.h>

#define CONSOLE_TAIL_BYTES (256U << 10)
#define MAX_PSTORE_LINE_BYTES 4096

/* An interrupt borrows whichever task was running. A lock-up is noticed from one, and does name its task. */
static bool came_in_interrupt(const struct crash *crash)
{
	const char *other_stacks = strstr(crash->text, "\nAllocated by ");
	size_t len = other_stacks ? (size_t)(other_stacks - crash->text) : strlen(crash->text);

	return strcmp(crash->kind, "HANG") != 0 &&
	       (memmem(crash->text, len, " <IRQ>", strlen(" <IRQ>")) ||
		memmem(crash->text, len, " call_on_irq_stack+", strlen(" call_on_irq_stack+")));
}

static uint64_t named_seq(const struct crash *crash, uint64_t last_seq)
{
	if (!crash || !crash->task || !text_starts_with(crash->task, WIRE_TASK_PREFIX) || came_in_interrupt(crash))
		return 0;
	const char *digits = crash->task + strlen(WIRE_TASK_PREFIX);
	uint64_t seq = strtoull(digits, NULL, 10);

	return strspn(digits, "0123456789") == strlen(digits) && seq <= last_seq ? seq : 0;
}

static void add_console_tail(struct buf *out, const struct dut *dut)
{
	struct console *console = rig_console(dut->rig);
	uint64_t end = console_position(console), cursor = end - MIN(end - dut->console_start, CONSOLE_TAIL_BYTES);

	console_read(console, &cursor, out, 0);
}

static void blame_report(struct evidence *evidence, struct crash *crash)
{
	evidence->crash = crash;
	evidence->finding = (struct finding){ .remedy = REMEDY_REBOOT, .verdict = VERDICT_REPORT };
	error_format(&evidence->finding.detail, ERROR_KERNEL, "%s", crash->title);
}

bool incident_open(struct agent *agent, const struct finding *finding)
{
	struct evidence *evidence = &agent->evidence;
	struct crash *crash = watch_await_report(agent->watch, &agent->stopping);
	struct error err;

	/* A kernel that died in mid-line may have got as far as a report's first words. */
	if (!crash && finding->remedy != REMEDY_NONE) {
		watch_flush(agent->watch);
		crash = watch_take_report(agent->watch);
	}
	*evidence = (struct evidence){ .finding = *finding, .harness = agent->hearing.harness };
	/* The console of a restored board has not shown the boot. */
	if (crash && !crash->banner && agent->restorer.role == RESTORER_RESTORED && agent->image.banner)
		crash->banner = xstrdup(agent->image.banner);
	if (crash) {
		blame_report(evidence, crash);
	} else if (finding->verdict != VERDICT_LAB_FAULT || finding->remedy == REMEDY_NONE) {
		if (agent_rig(agent) && !rig_healthy(agent->dut.rig, &err))
			evidence->finding = (struct finding){ REMEDY_REBOOT, VERDICT_LAB_FAULT, err };
	}
	/* A stop interrupts the rig, and its failures then mean nothing. */
	if (evidence->finding.remedy == REMEDY_NONE || (agent->stopping && !crash))
		return false;
	/* The fewer programs are unanswered, the fewer are suspects. */
	if (agent->link && !pump_drain(&agent->pump, agent->link, &err))
		log_debug("board %s: %s", conf_name(agent->dut.board), err.text);
	if (agent_rig(agent))
		add_console_tail(&evidence->console, &agent->dut);
	record_hold(agent->record, true);
	evidence->open = true;
	return true;
}

void incident_open_death(struct agent *agent)
{
	agent->evidence = (struct evidence){ .open = true, .harness = agent->hearing.harness };
	blame_report(&agent->evidence, agent->hearing.deaths[0]);
	memmove(agent->hearing.deaths, agent->hearing.deaths + 1, --agent->hearing.ndeaths * sizeof(struct crash *));
	add_console_tail(&agent->evidence.console, &agent->dut);
}

static void record_pstore(struct agent *agent)
{
	const struct buf *records = &agent->evidence.pstore;

	for (size_t at = 0; at < records->len;) {
		const char *line = records->data + at, *end = memchr(line, '\n', records->len - at);
		size_t len = end ? (size_t)(end - line) : records->len - at;
		SCOPED(freep) char *event = xasprintf("pstore: %.*s", (int)MIN(len, MAX_PSTORE_LINE_BYTES), line);

		if (len)
			agent_note(agent, event);
		at += len + 1;
	}
}

void incident_add_pstore(struct agent *agent)
{
	struct evidence *evidence = &agent->evidence;
	enum verdict verdict = evidence->finding.verdict;
	enum warm_start start = verdict == VERDICT_STUCK   ? WARM_BY_SYSRQ
				: verdict == VERDICT_RESET ? WARM_UNDER_WAY
							   : WARM_BY_DRIVER;
	struct error err;

	if (!agent->has_pstore || (verdict != VERDICT_SILENT && verdict != VERDICT_STUCK && verdict != VERDICT_RESET))
		return;
	link_close(agent->link);
	agent->link = NULL;
	watch_reset(agent->watch);
	agent_note(agent, "warm boot for pstore");
	if (!warm_collect(&agent->dut, start, &evidence->pstore, &err)) {
		if (!agent->stopping)
			log_warn("board %s: cannot collect pstore: %s", conf_name(agent->dut.board), err.text);
		return;
	}
	evidence->seen_alive = true;
	record_pstore(agent);
	struct crash *crash = pstore_find_crash(buf_str(&evidence->pstore), evidence->pstore.len);

	if (crash)
		blame_report(evidence, crash);
}

bool incident_needs_sign_of_life(const struct evidence *evidence)
{
	return evidence->open && evidence->finding.verdict == VERDICT_SILENT && !evidence->seen_alive;
}

void incident_drop(struct agent *agent)
{
	struct evidence *evidence = &agent->evidence;

	record_hold(agent->record, false);
	crash_free(evidence->crash);
	buf_free(&evidence->console);
	buf_free(&evidence->pstore);
	*evidence = (struct evidence){ .finding = evidence->finding };
}

/* The client files the other verdicts as bugs, and says so. */
static bool is_logged_here(enum verdict verdict)
{
	return verdict == VERDICT_NETWORK_DEAD || verdict == VERDICT_EXECUTOR_DEAD || verdict == VERDICT_LAB_FAULT;
}

void incident_close(struct agent *agent)
{
	struct evidence *evidence = &agent->evidence;
	const struct finding *finding = &evidence->finding;
	SCOPED(freep) char *event = xasprintf("%s: %s", verdict_name(finding->verdict), finding->detail.text);
	SCOPED(freep) uint64_t *unanswered = pump_unanswered(&agent->pump);
	struct incident incident = {
		.verdict = finding->verdict,
		.detail = finding->detail.text,
		.crash = evidence->crash,
		.console = buf_str(&evidence->console),
		.console_len = evidence->console.len,
		.pstore = buf_str(&evidence->pstore),
		.pstore_len = evidence->pstore.len,
		.record = agent->record,
		.named_seq = named_seq(evidence->crash, agent->pump.last_seq),
		.unanswered = unanswered,
		.nunanswered = agent->pump.flights.count,
		.last_seq = agent->pump.last_seq,
		.boot_ms = agent->boot_ms,
		.harness = evidence->harness,
		.survivable = evidence->survivable,
	};

	if (is_logged_here(finding->verdict))
		log_warn("board %s: %s", conf_name(agent->dut.board), event);
	/* A failed boot tells of itself. */
	if (is_logged_here(finding->verdict) && agent->status.state == AGENT_RECOVERING)
		observer_tell(&agent->observer, "fault", event);
	agent_note(agent, event);
	agent->pump.client->incident(agent->pump.ctx, &incident);
	incident_drop(agent);
}
