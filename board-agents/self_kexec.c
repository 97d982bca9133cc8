#include "board-agents/self_kexec.h"

#include "base/clock.h"
#include "board-agents/listener.h"
#include "board-agents/rearm.h"
#include "board-agents/ssh/shell.h"

#include <string.h>

#define BANNER_MS 60000

/* A harmless read of freed memory still shows a pointer that something else may have written through. */
static bool leaves_memory_sound(const struct crash *crash)
{
	if (!crash->survived || crash->corrupted)
		return false;
	return strcmp(crash->kind, "LOCKDEP") == 0 || strcmp(crash->kind, "LEAK") == 0 ||
	       (crash->harmless && strcmp(crash->kind, "WARNING") == 0);
}

bool self_kexec_is_sound(const char *text, size_t len)
{
	struct report_parser *parser = report_parser_new();
	bool sound = true;

	report_parser_feed(parser, text, len);
	report_parser_flush(parser);
	for (struct crash *crash; (crash = report_parser_take(parser)); crash_free(crash))
		sound &= leaves_memory_sound(crash);
	report_parser_free(parser);
	return sound;
}

bool self_kexec_trusts_boot(struct dut *dut)
{
	SCOPED(buf_free) struct buf text = { 0 };
	uint64_t cursor = dut->kernel_start;

	console_read(rig_console(dut->rig), &cursor, &text, 0);
	return text.len == cursor - dut->kernel_start && self_kexec_is_sound(buf_str(&text), text.len);
}

static bool load(struct dut *dut, bool rearmable, struct error *err)
{
	SCOPED(buf_free) struct buf script = { 0 };

	if (!dut_upload_file(dut, dut->image->kernel, "kernel.next", err) ||
	    !dut_upload_file(dut, dut->initrd_path, "initrd.next", err))
		return false;
	shell_add_variable(&script, "d", dut->settings.upload_dir);
	shell_add_variable(&script, "boot", dut->boot_id);
	shell_add_variable(&script, "host", dut->host_boot_id);
	shell_add_variable(&script, "option", REARM_CMDLINE " ");
	/* The boot loader may have added to it. */
	buf_printf(
		&script,
		"read -r c </proc/cmdline; case $c in *\"$option\"*) c=${c%%%%\"$option\"*}${c#*\"$option\"};; esac\n"
		"exec \"$d/" DUT_EXECUTOR "\" kexec \"$boot\" \"$host\" \"$d/kernel.next\" \"$d/initrd.next\" \"%s$c\"",
		rearmable ? "$option" : "");
	return shell_run(dut->remote, buf_str(&script), NULL, clock_ms() + DUT_COMMAND_MS, err) ||
	       error_prefix(err, "load the kernel");
}

bool self_kexec(struct dut *dut, bool rearmable, struct error *err)
{
	struct console *console = rig_console(dut->rig);
	struct listener banner = listener_at(console, console_position(console), KERNEL_BANNER);

	if (!load(dut, rearmable, err))
		return false;
	rig_note_restart(dut->rig);
	dut_forget_boot(dut);
	dut->kernel_start = dut->console_start = banner.cursor;
	for (uint64_t deadline_ms = clock_ms() + BANNER_MS; !listener_wait(&banner, INTERRUPT_POLL_MS);) {
		if (!interrupt_check(&dut->interrupt, err))
			return false;
		if (clock_ms() >= deadline_ms)
			return error_set(err, ERROR_KERNEL, "the new kernel did not announce itself in %d s",
					 BANNER_MS / 1000);
	}
	return true;
}
