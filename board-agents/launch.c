#include "board-agents/launch.h"

#include "base/clock.h"
#include "board-agents/ssh/shell.h"

#include <assert.h>

#define KILL_MS 15000

/*
 * Like the executor, the file runs only on the boot that was proved. It gets an empty folder, and it and
 * its process group are killed when the channel's input ends, as it does when the connection is lost.
 */
static const char script[] =
	SHELL_SYSTEM_PATH "read -r id </proc/sys/kernel/random/boot_id\n"
			  "[ \"$id\" = \"$boot\" ] || { echo 'this is not the boot that was proved' >&2; exit 1; }\n"
			  "rm -rf \"$f.d\" && mkdir \"$f.d\" && cd \"$f.d\" || exit\n"
			  "exec 3<&0; s=; ! command -v setsid >/dev/null || s=setsid\n"
			  "$s \"$f\" </dev/null >/dev/null 2>\"$f.log\" 3<&- & p=$!\n"
			  "{ read -r id <&3; kill -9 -$p; kill -9 $p; } >/dev/null 2>&1 &\n"
			  "wait $p 2>/dev/null || { s=$?; tail -n 3 \"$f.log\" >&2; exit $s; }";

static bool start(struct launch *launch, struct dut *dut, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/labfuzz-repro", dut->settings.upload_dir);
	SCOPED(buf_free) struct buf command = { 0 };

	assert(dut->proved);
	/* A restored board has had no need of SSH so far. */
	if ((!dut->remote && !dut_reconnect(dut, clock_ms() + DUT_COMMAND_MS, err)) ||
	    !shell_upload(dut->remote, path, launch->binary.data, launch->binary.len, 0755, clock_ms() + DUT_COMMAND_MS,
			  err))
		return false;
	buf_free(&launch->binary);
	shell_add_variable(&command, "f", path);
	shell_add_variable(&command, "boot", dut->boot_id);
	buf_puts(&command, script);
	launch->channel = exec_start(dut->remote, buf_str(&command), clock_ms() + DUT_COMMAND_MS, err);
	launch->deadline_ms = clock_ms() + launch->limit_ms;
	return launch->channel;
}

static bool follow(struct launch *launch, struct dut *dut, struct error *complaint, struct error *err)
{
	if (!remote_poll(dut->remote, 0, err))
		return false;
	exec_output(launch->channel)->len = 0;
	if (exec_has_ended(launch->channel)) {
		if (!launch->killed && exec_status(launch->channel) != 0)
			exec_failed(launch->channel, complaint);
		launch_cancel(launch);
	} else if (clock_ms() >= launch->deadline_ms) {
		if (launch->killed)
			return error_set(err, ERROR_KERNEL, "it survives SIGKILL");
		exec_end_input(launch->channel);
		launch->killed = true;
		launch->deadline_ms = clock_ms() + KILL_MS;
	}
	return true;
}

bool launch_step(struct launch *launch, struct dut *dut, struct error *complaint, struct error *err)
{
	complaint->text[0] = '\0';
	if (launch->channel ? follow(launch, dut, complaint, err) : start(launch, dut, err))
		return true;
	launch_cancel(launch);
	return error_prefix(err, "run the reproducer");
}

void launch_cancel(struct launch *launch)
{
	exec_close(launch->channel);
	buf_free(&launch->binary);
	*launch = (struct launch){ 0 };
}
