#include "board-agents/incident.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "board-agents/record_write.h"

#include <string.h>

#define CONSOLE_TAIL_BYTES (256U << 10)

static uint64_t named_seq(const struct crash *crash, uint64_t last_seq)
{
	if (!crash || !crash->task || !text_starts_with(crash->task, WIRE_TASK_PREFIX))
		return 0;
	const char *digits = crash->task + strlen(WIRE_TASK_PREFIX);
	uint64_t seq = strtoull(digits, NULL, 10);

	return strspn(digits, "0123456789") == strlen(digits) && seq <= last_seq ? seq : 0;
}

static void add_console_tail(struct buf *out, const struct dut *dut)
{
	if (!dut->rig)
		return;
	struct console *console = rig_console(dut->rig);
	uint64_t end = console_position(console), cursor = end - MIN(end - dut->console_start, CONSOLE_TAIL_BYTES);

	console_read(console, &cursor, out, 0);
}

static void tell_client(struct agent *agent, const struct finding *finding, const struct crash *crash)
{
	SCOPED(freep) char *event = xasprintf("%s: %s", verdict_name(finding->verdict), finding->detail.text);
	SCOPED(freep) uint64_t *unanswered = pump_unanswered(&agent->pump);
	SCOPED(buf_free) struct buf console = { 0 };

	record_add_text(agent->record, RECORD_EVENT, event, strlen(event));
	add_console_tail(&console, &agent->dut);
	struct incident incident = {
		.verdict = finding->verdict,
		.detail = finding->detail.text,
		.crash = crash,
		.console = buf_str(&console),
		.console_len = console.len,
		.record = agent->record,
		.named_seq = named_seq(crash, agent->pump.last_seq),
		.unanswered = unanswered,
		.nunanswered = agent->pump.flights.count,
	};

	agent->pump.client->incident(agent->pump.ctx, &incident);
}

/* The client files the other verdicts as bugs, and says so. */
static void log_verdict(const struct agent *agent, const struct finding *finding)
{
	enum verdict verdict = finding->verdict;

	if (verdict == VERDICT_NETWORK_DEAD || verdict == VERDICT_EXECUTOR_DEAD || verdict == VERDICT_LAB_FAULT)
		log_warn("board %s: %s: %s", conf_name(agent->dut.board), verdict_name(verdict), finding->detail.text);
}

bool incident_conclude(struct agent *agent, struct finding *finding)
{
	struct crash *crash = watch_await_report(agent->watch, &agent->stopping);
	struct error err;

	/* A kernel that died in mid-line may have got as far as a report's first words. */
	if (!crash && finding->remedy != REMEDY_NONE) {
		watch_flush(agent->watch);
		crash = watch_take_report(agent->watch);
	}
	if (crash) {
		*finding = (struct finding){ .remedy = REMEDY_REBOOT, .verdict = VERDICT_REPORT };
		error_format(&finding->detail, ERROR_KERNEL, "%s", crash->title);
	} else if (finding->verdict != VERDICT_LAB_FAULT || finding->remedy == REMEDY_NONE) {
		if (agent->dut.rig && !rig_healthy(agent->dut.rig, &err))
			*finding = (struct finding){ REMEDY_REBOOT, VERDICT_LAB_FAULT, err };
	}
	/* A stop interrupts the rig, and its failures then mean nothing. */
	if (finding->remedy == REMEDY_NONE || (agent->stopping && !crash))
		return false;
	/* The fewer programs are unanswered, the fewer are suspects. */
	if (agent->link && !pump_drain(&agent->pump, agent->link, &err))
		log_debug("board %s: %s", conf_name(agent->dut.board), err.text);
	log_verdict(agent, finding);
	tell_client(agent, finding, crash);
	if (crash)
		crash_free(crash);
	return true;
}
