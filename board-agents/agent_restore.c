/* Saves an emulated board once its executor is ready, and restores and proves it in place of a boot. */
#include "board-agents/agent_private.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/rng.h"
#include "board-agents/emulated/machine.h"
#include "board-agents/emulated/qemu.h"
#include "board-agents/emulated/shape.h"
#include "board-agents/listener.h"
#include "board-agents/record_write.h"

#include <string.h>

#define WAKE_MS 30000
/* For the SSH server to see its client go, so that no restore has that left to do. */
#define HANG_UP_MS 300
/* Another board that held the lock for this long was booting. */
#define BOOTING_MS 2000

bool agent_restores(const struct conf_section *board)
{
	return qemu_snapshot_mode(board) != QEMU_SNAPSHOT_OFF;
}

bool agent_restores_each_program(const struct conf_section *board)
{
	return qemu_snapshot_mode(board) == QEMU_SNAPSHOT_PROGRAM;
}

bool restore_is_wanted(const struct agent *agent)
{
	return agent_restores(agent->dut.board) && !agent->restorer.gave_up;
}

void restore_abandon(struct agent *agent)
{
	if (agent->restorer.role == RESTORER_SAVING) {
		machine_prepare_save(rig_machine(agent->dut.rig), NULL);
		snapshot_remove(&agent->restorer.snapshot);
	}
	snapshot_unlock(&agent->restorer.snapshot);
	agent->restorer.role = RESTORER_OUT;
	agent->restorer.each_program = false;
}

static void give_up(struct agent *agent, const struct error *cause)
{
	restore_abandon(agent);
	if (agent->stopping)
		return;
	log_warn("board %s: going on without a snapshot: %s", conf_name(agent->dut.board), cause->text);
	agent->restorer.gave_up = true;
}

/* Without a message it takes the spare, which has been woken already. */
static bool start_machine(struct agent *agent, const char *message, struct error *err)
{
	const struct snapshot *snapshot = &agent->restorer.snapshot;
	struct rig *rig = agent->dut.rig;

	/* The old line is closed whether or not this works. */
	link_wake(agent->link, -1, snapshot->facts.boot_id, NULL);
	if (!rig_restore(rig, message ? snapshot->memory_file : NULL, message ? snapshot->devices_file : NULL, err))
		return false;
	link_wake(agent->link, machine_line_fd(rig_machine(rig)), snapshot->facts.boot_id, message);
	return true;
}

/* The executor answers with the saved boot_id, and writes a new nonce that must show on this board's console. */
static bool start_and_prove(struct agent *agent, struct error *err)
{
	struct console *console = rig_console(agent->dut.rig);
	const struct run_result *result = NULL;
	char nonce[LISTENER_NONCE_SIZE];

	rng_system_hex(nonce, sizeof(nonce));
	SCOPED(freep) char *message = xasprintf("labfuzz: proof of restore %s", nonce);
	struct listener listener = listener_at(console, console_position(console), nonce);

	if (!start_machine(agent, message, err))
		return false;
	for (uint64_t deadline_ms = clock_ms() + WAKE_MS; clock_ms() < deadline_ms && !result;) {
		bool awake = link_is_awake(agent->link);

		if (awake && listener_wait(&listener, INTERRUPT_POLL_MS))
			return true;
		if (!agent_may_go_on(agent, err) || !link_exchange(agent->link, awake ? 0 : INTERRUPT_POLL_MS, err) ||
		    !link_take(agent->link, &result, err))
			return false;
	}
	return error_set(err, ERROR_LAB, "the restored executor did not answer on %s",
			 link_is_awake(agent->link) ? "the console" : "its line");
}

static void recall_boot(struct agent *agent)
{
	const struct snapshot_facts *facts = &agent->restorer.snapshot.facts;
	struct dut *dut = &agent->dut;

	memcpy(dut->boot_id, facts->boot_id, sizeof(dut->boot_id));
	memcpy(dut->fingerprint, facts->fingerprint, sizeof(dut->fingerprint));
	dut->ticks = facts->ticks;
	dut->proved = true;
	agent->has_pstore = facts->has_pstore;
	agent_note(agent, "snapshot restored");
}

static bool restore(struct agent *agent, struct error *err)
{
	struct restorer *restorer = &agent->restorer;

	watch_reset(agent->watch);
	dut_forget_boot(&agent->dut);
	agent_watch_kernel(agent);
	agent->link = link_adopt(&restorer->snapshot.ready_frame, agent->dut.note_taker, err);
	if (!agent->link || !start_and_prove(agent, err)) {
		link_close(agent->link);
		agent->link = NULL;
		watch_reset(agent->watch);
		machine_stop(rig_machine(agent->dut.rig));
		return false;
	}
	snapshot_unlock(&restorer->snapshot);
	restorer->role = RESTORER_RESTORED;
	recall_boot(agent);
	return true;
}

/* Any snapshot will do for a client that has no patterns to expand. */
static bool try_restore(struct agent *agent, uint64_t globs)
{
	struct snapshot *snapshot = &agent->restorer.snapshot;
	SCOPED(freep) char *text = xasprintf("Restored kernel %s from its snapshot", agent->image.name);
	struct error err;
	bool sound = snapshot_read(snapshot, &err);

	if (sound && globs && globs != snapshot->facts.globs)
		return false;
	agent->reset = RESET_SNAPSHOT;
	if (sound && restore(agent, &err)) {
		observer_tell(&agent->observer, "boot", text);
		return true;
	}
	error_format_prefix(&err, "it is stale or damaged, and is made again");
	reset_end(agent, &err);
	reset_begin(agent, RESET_POWER);
	return false;
}

/*
 * The memory file may be why an attempt failed, so every other one does without. And where another board has just
 * failed to boot, the rest do not queue up to fail one by one.
 */
static bool should_boot_plainly(const struct agent *agent, uint64_t waited_ms)
{
	bool is_needed = agent_restores_each_program(agent->dut.board);
	bool other_failed = waited_ms > BOOTING_MS && !snapshot_exists(&agent->restorer.snapshot);

	if (agent->status.failures % 2 == 0 && (is_needed || !other_failed))
		return false;
	log_warn("board %s: this boot makes no snapshot, since the last one that was to has failed",
		 conf_name(agent->dut.board));
	return true;
}

bool restore_or_prepare(struct agent *agent, struct error *err)
{
	struct restorer *restorer = &agent->restorer;
	struct snapshot *snapshot = &restorer->snapshot;
	struct settings settings = agent_wanted_settings(agent);
	uint64_t key, waited_ms, globs = shape_of_globs(settings.globs);

	if (!shape_of_board(&agent->dut, &settings, &restorer->image_hash, &key, err)) {
		give_up(agent, err);
		return true;
	}
	snapshot_locate(snapshot, agent->dut.state_dir, key);
	if (!snapshot_lock(snapshot, &agent->dut.interrupt, &waited_ms, err)) {
		give_up(agent, err);
		return agent_may_go_on(agent, err);
	}
	agent->reset_us += waited_ms * 1000;
	if (snapshot_exists(snapshot) && try_restore(agent, globs))
		return true;
	if (agent->stopping || should_boot_plainly(agent, waited_ms)) {
		snapshot_unlock(snapshot);
		return agent_may_go_on(agent, err);
	}
	if (!snapshot_begin(snapshot, err)) {
		give_up(agent, err);
		return true;
	}
	snapshot->facts = (struct snapshot_facts){ .globs = globs };
	machine_prepare_save(rig_machine(agent->dut.rig), snapshot->memory_file);
	restorer->role = RESTORER_SAVING;
	return true;
}

static bool save(struct agent *agent, struct error *err)
{
	struct snapshot *snapshot = &agent->restorer.snapshot;
	const struct buf *ready_frame = link_ready_frame(agent->link);
	struct dut *dut = &agent->dut;
	struct machine *machine = rig_machine(dut->rig);

	memcpy(snapshot->facts.boot_id, dut->boot_id, sizeof(dut->boot_id));
	memcpy(snapshot->facts.fingerprint, dut->fingerprint, sizeof(dut->fingerprint));
	snapshot->facts.ticks = dut->ticks;
	snapshot->facts.has_pstore = agent->has_pstore;
	snapshot->ready_frame.len = 0;
	buf_add(&snapshot->ready_frame, ready_frame->data, ready_frame->len);

	bool parked = link_park(agent->link, machine_line_fd(machine), clock_ms() + WAKE_MS, err);

	link_close(agent->link);
	agent->link = NULL;
	dut_disconnect(dut);
	clock_sleep_ms(HANG_UP_MS);
	return parked && machine_save(machine, snapshot->devices_file, err) && agent_may_go_on(agent, err) &&
	       snapshot_seal(snapshot, err);
}

bool restore_save(struct agent *agent)
{
	struct error err;

	if (save(agent, &err) && restore(agent, &err))
		return true;
	give_up(agent, &err);
	return false;
}

/* Starting QEMU and waking the executor take as long as most programs, so another core does both meanwhile. */
void restore_ahead(struct agent *agent)
{
	const struct snapshot *snapshot = &agent->restorer.snapshot;
	struct machine *machine = rig_machine(agent->dut.rig);
	struct error err;

	machine_rest_spare(machine);
	if (agent->restorer.tried_spare || !agent->pump.flights.count)
		return;
	agent->restorer.tried_spare = true;
	int line_fd = machine_start_spare(machine, snapshot->memory_file, snapshot->devices_file, &err);

	if (line_fd >= 0 && link_wake_ahead(line_fd, &err))
		return;
	log_debug("board %s: no spare machine: %s", conf_name(agent->dut.board), err.text);
	machine_drop_spare(machine);
}

void restore_not_ahead(struct agent *agent)
{
	if (agent->restorer.tried_spare)
		machine_drop_spare(rig_machine(agent->dut.rig));
	agent->restorer.tried_spare = false;
}

bool restore_again(struct agent *agent)
{
	struct error err;

	if (!snapshot_is_unchanged(&agent->restorer.snapshot))
		return false;
	reset_begin(agent, RESET_SNAPSHOT);
	dut_disconnect(&agent->dut);
	bool started = (machine_has_spare(rig_machine(agent->dut.rig)) && start_machine(agent, NULL, &err)) ||
		       start_machine(agent, "", &err);

	reset_end(agent, started ? NULL : &err);
	agent->pump.results = 0;
	agent->restorer.tried_spare = false;
	/* A report among the last machine's last words needs that machine's record. */
	console_catch_up(rig_console(agent->dut.rig));
	if (started && !watch_has_report(agent->watch)) {
		record_clear(agent->record);
		dut_forget_boot(&agent->dut);
		recall_boot(agent);
	}
	return started;
}
