#include "board-agents/diagnose.h"

#include "base/clock.h"
#include "base/log.h"
#include "board-agents/pulse.h"
#include "board-agents/sysrq.h"

#include <stdio.h>
#include <string.h>

/* How long the old connection has to prove that a banner on the console was not a restart. */
#define BANNER_GRACE_MS 2000
#define RECONNECT_PAUSE_MS 500
/* A report that ended the executor may still be on its way down a slow line. */
#define REPORT_LAG_MS 200
/* A BMC or a network switch is slow to ask. */
#define POWER_CHECK_MS 5000
#define DUMP_QUIET_MS 1000
#define MAX_DUMP_MS 20000

struct probe {
	struct dut *dut;
	struct watch *watch;
	struct link **link;
	const char *cause;
	uint64_t start_ms, reconnect_ms, power_check_ms;
	bool several_cpus;
	bool settled; /* the finding stands */
	struct finding finding;
};

PRINTF_LIKE(4, 5)
static void settle(struct probe *probe, enum remedy remedy, enum verdict verdict, const char *format, ...)
{
	va_list args;

	if (probe->settled)
		return;
	probe->settled = true;
	probe->finding = (struct finding){ .remedy = remedy, .verdict = verdict };
	va_start(args, format);
	vsnprintf(probe->finding.detail.text, sizeof(probe->finding.detail.text), format, args);
	va_end(args);
}

/* A switch that cannot be read counts only in the end: it may have lost its supply along with the board. */
static void check_power(struct probe *probe, bool must_answer)
{
	enum power_state state;
	struct error err;

	if (probe->settled)
		return;
	if (!rig_power_state(probe->dut->rig, &state, &err)) {
		if (must_answer)
			settle(probe, REMEDY_REBOOT, VERDICT_LAB_FAULT, "neither the board nor its switch answers: %s",
			       err.text);
	} else if (state == POWER_OFF) {
		if (rig_healthy(probe->dut->rig, &err))
			error_format(&err, ERROR_LAB, "the board lost its power: the switch reads off");
		settle(probe, REMEDY_REBOOT, VERDICT_LAB_FAULT, "%s", err.text);
	}
	probe->power_check_ms = clock_ms() + POWER_CHECK_MS;
}

static bool may_go_on(struct probe *probe)
{
	struct error err;

	if (!probe->settled && !interrupt_check(&probe->dut->interrupt, &err))
		probe->settled = true;
	if (!probe->settled && !dut_check_rig(probe->dut, &err))
		settle(probe, REMEDY_REBOOT, VERDICT_LAB_FAULT, "%s", err.text);
	if (clock_ms() >= probe->power_check_ms)
		check_power(probe, false);
	return !probe->settled;
}

static void pause_ms(struct probe *probe, unsigned ms)
{
	for (uint64_t until_ms = clock_ms() + ms; may_go_on(probe) && clock_ms() < until_ms;)
		clock_sleep_ms(INTERRUPT_POLL_MS);
}

static void drop_connection(struct probe *probe)
{
	link_close(*probe->link);
	*probe->link = NULL;
	dut_disconnect(probe->dut);
}

static void try_new_connection(struct probe *probe)
{
	uint64_t deadline_ms = clock_ms() + probe->dut->settings.silence_timeout_ms / 2;
	char boot_id[BOOT_ID_SIZE];
	struct error err;

	drop_connection(probe);
	if (!dut_reconnect(probe->dut, deadline_ms, &err) ||
	    !dut_read_boot_id(probe->dut, boot_id, deadline_ms, &err)) {
		log_debug("board %s: %s", conf_name(probe->dut->board), err.text);
		dut_disconnect(probe->dut);
		probe->reconnect_ms = clock_ms() + RECONNECT_PAUSE_MS;
	} else if (strcmp(boot_id, probe->dut->boot_id) != 0) {
		settle(probe, REMEDY_REBOOT, VERDICT_RESET, "the board restarted unasked: it has a new boot_id");
	} else {
		pause_ms(probe, REPORT_LAG_MS);
		settle(probe, REMEDY_RESTART_EXECUTOR, VERDICT_EXECUTOR_DEAD, "%s", probe->cause);
	}
}

/* One short step. Any answer settles the matter. */
static void try_ssh(struct probe *probe)
{
	struct remote *remote = probe->dut->remote;
	struct error err;

	if (*probe->link && link_is_on_line(*probe->link)) {
		if (!link_exchange(*probe->link, INTERRUPT_POLL_MS, &err))
			drop_connection(probe);
		probe->settled = *probe->link && link_has_news(*probe->link);
	} else if (remote && remote_poll(remote, INTERRUPT_POLL_MS, &err)) {
		probe->settled = remote_ping(remote) || link_has_news(*probe->link);
	} else if (clock_ms() >= probe->reconnect_ms) {
		try_new_connection(probe);
	} else {
		clock_sleep_ms(INTERRUPT_POLL_MS);
	}
}

/* Keeps trying SSH for that long, or until listener (if any) hears its text, which it returns. */
static bool await(struct probe *probe, struct listener *listener, uint64_t ms)
{
	for (uint64_t until_ms = clock_ms() + ms; may_go_on(probe);) {
		if (watch_has_banner(probe->watch) && clock_ms() - probe->start_ms > BANNER_GRACE_MS)
			settle(probe, REMEDY_REBOOT, VERDICT_RESET,
			       "the board restarted unasked: its console shows a boot");
		else if (listener && listener_wait(listener, 0))
			return true;
		else if (clock_ms() >= until_ms)
			break;
		else
			try_ssh(probe);
	}
	return false;
}

static bool has_pulse(struct probe *probe, uint64_t ms)
{
	struct pulse pulse;

	if (!may_go_on(probe))
		return false;
	pulse_ask(probe->dut, &pulse);
	return await(probe, &pulse.listener, pulse.due_ms + ms);
}

/* The help text is short, and every kernel with SysRq has it. */
static bool sysrq_answers(struct probe *probe, uint64_t ms, struct error *why_not)
{
	struct console *console = rig_console(probe->dut->rig);
	struct listener help = listener_at(console, console_position(console), SYSRQ_ANSWER);

	error_format(why_not, ERROR_KERNEL, "no answer");
	bool sent = may_go_on(probe) && sysrq_send(console, 'h', why_not);

	return await(probe, sent ? &help : NULL, ms);
}

/* Backtraces of all CPUs, blocked tasks, held locks and memory. They reach the incident through the console. */
static void dump_state(struct probe *probe)
{
	struct console *console = rig_console(probe->dut->rig);
	struct error err;

	for (const char *key = "lwdm"; *key && may_go_on(probe) && sysrq_send(console, *key, &err); key++) {
		uint64_t deadline_ms = clock_ms() + MAX_DUMP_MS;

		do
			pause_ms(probe, DUMP_QUIET_MS / 2);
		while (!probe->settled && watch_quiet_ms(probe->watch) < DUMP_QUIET_MS && clock_ms() < deadline_ms);
	}
}

/*
 * The soft lock-up detector names the place, and looks five times a timeout. It goes
 * before SysRq, because a serial console restarts it with every line that it prints.
 */
static void await_lockup_report(struct probe *probe)
{
	await(probe, NULL, clock_left_ms(probe->start_ms + probe->dut->settings.lockup_timeout_ms * 5 / 4));
}

/* SSH may answer at any point: an overloaded board is slow at everything. */
static void climb_ladder(struct probe *probe)
{
	uint64_t step_ms = probe->dut->settings.silence_timeout_ms / 4;
	struct error sysrq_cause;

	await(probe, NULL, 2 * step_ms);
	if (has_pulse(probe, step_ms)) {
		/* One CPU may spin and hold up the network while another serves the console. */
		if (probe->several_cpus)
			await_lockup_report(probe);
		try_new_connection(probe);
		dump_state(probe);
		settle(probe, REMEDY_REBOOT, VERDICT_NETWORK_DEAD, "the console answers and SSH does not");
		return;
	}
	await_lockup_report(probe);
	if (sysrq_answers(probe, step_ms, &sysrq_cause)) {
		dump_state(probe);
		settle(probe, REMEDY_REBOOT, VERDICT_STUCK, "the kernel answers SysRq, but not SSH or the console");
	} else {
		check_power(probe, true);
		settle(probe, REMEDY_REBOOT, VERDICT_SILENT, "no answer over SSH or on the console; SysRq: %s",
		       sysrq_cause.text);
	}
}

struct finding diagnose(struct dut *dut, struct watch *watch, struct link **link, enum trouble trouble,
			const char *cause)
{
	struct probe probe = { .dut = dut, .watch = watch, .link = link, .cause = cause, .start_ms = clock_ms() };

	probe.several_cpus = !*link || link_info(*link)->cpus > 1;
	/* A new connection is sure to end an executor that has gone wrong, and whatever it still sends. */
	if (trouble == TROUBLE_LINK)
		drop_connection(&probe);
	if (trouble == TROUBLE_STUCK) {
		dump_state(&probe);
		settle(&probe, REMEDY_REBOOT, VERDICT_STUCK, "%s", cause);
	} else {
		climb_ladder(&probe);
	}
	return probe.finding;
}
