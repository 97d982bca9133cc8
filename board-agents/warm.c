#include "board-agents/warm.h"

#include "board-agents/listener.h"
#include "board-agents/pstore.h"
#include "board-agents/sysrq.h"

#define SYSRQ_ANSWER_MS 5000

static bool restart_by_sysrq(struct dut *dut, struct error *err)
{
	struct console *console = rig_console(dut->rig);
	struct listener answer = listener_at(console, console_position(console), SYSRQ_ANSWER "Resetting");

	rig_note_restart(dut->rig);
	if (!sysrq_send(console, 'b', err))
		return false;
	for (uint64_t deadline_ms = clock_ms() + SYSRQ_ANSWER_MS; !listener_wait(&answer, INTERRUPT_POLL_MS);) {
		if (!interrupt_check(&dut->interrupt, err))
			return false;
		if (clock_ms() >= deadline_ms)
			return error_set(err, ERROR_KERNEL, "no answer to SysRq");
	}
	return true;
}

/* A second restart would replace the console's record, but a boot loader that needs leading has not waited. */
static bool restart(struct dut *dut, enum warm_start start, struct error *err)
{
	if (start == WARM_UNDER_WAY && !rig_leads_boot(dut->rig))
		return true;
	dut_forget_boot(dut);
	return (start == WARM_BY_SYSRQ && restart_by_sysrq(dut, err)) || rig_reset(dut->rig, err);
}

bool warm_collect(struct dut *dut, enum warm_start start, struct buf *records, struct error *err)
{
	dut_disconnect(dut);
	dut->proved = false;
	return restart(dut, start, err) && dut_lead(dut, err) && dut_log_in(dut, err) && dut_prove(dut, err) &&
	       pstore_read(dut, records, err);
}
