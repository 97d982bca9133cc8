/*
 * The boot test of a new build. It passes once an executor has started on any board. Where none will, the last good
 * build is the control: the new one goes on record as unbootable only if that boots on a board where it did not.
 */
#include "daemon/campaign_state.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/fields.h"

#include <inttypes.h>

#define CONSOLE_BYTES (64 << 10)
#define TAIL_LINES 30

static void set_result(struct campaign_kernel *kernel, const char *result)
{
	kernel_note(kernel, json_pack("{s:s}", "boot_test", result));
}

static void drop_spare(struct campaign_kernel *kernel)
{
	workshop_release(kernel->campaign->plan.workshop, kernel->spare);
	kernel->spare = NULL;
}

static void add_console(const struct campaign_seat *seat, struct buf *out)
{
	struct board *board = seat_plan(seat->seat)->board;
	struct console_piece piece = { 0 };
	struct error err;
	bool ok = board_console_read(board, BOARD_CONSOLE_END, &piece, &err) &&
		  board_console_read(board, MAX(seat->console_from, piece.next - MIN(piece.next, CONSOLE_BYTES)),
				     &piece, &err);

	buf_printf(out, "--- board %s: %s\n", board_name(board),
		   !ok		    ? err.text
		   : piece.data.len ? "its console"
				    : "its console stayed silent");
	text_normalize(&piece.data);
	text_add_printable(out, piece.data.data, piece.data.len, true);
	if (out->data[out->len - 1] != '\n')
		buf_putc(out, '\n');
	buf_free(&piece.data);
}

static const char *last_lines(const char *text)
{
	const char *at = text + strlen(text);

	for (unsigned lines = 0; at > text; at--)
		if (at[-1] == '\n' && lines++ == TAIL_LINES)
			break;
	return at;
}

/* The caller frees the path. NULL if it cannot be written. */
static char *write_log(const struct campaign_kernel *kernel, const struct buf *console)
{
	const struct campaign_plan *plan = &kernel->campaign->plan;
	SCOPED(freep) char *dir = xasprintf("%s/campaigns", plan->state_dir);
	SCOPED(freep) char *path = xasprintf("%s/%" PRId64 "-boot-%s.log", dir, plan->id, kernel->config->name);
	struct error err;

	if (file_make_dirs(dir, 0750, &err) && file_write(path, console->data, console->len, 0640, &err))
		return xstrdup(path);
	log_error("%s", err.text);
	return NULL;
}

static void report_failure(struct campaign_kernel *kernel)
{
	SCOPED(buf_free) struct buf console = { 0 };
	struct campaign_seat *seat;
	struct error cause;

	for (size_t cursor = 0; (seat = kernel_next_seat(kernel, &cursor));) {
		seat->is_witness = seat_figures(seat->seat).agent.kernel_blamed;
		if (seat->is_witness)
			add_console(seat, &console);
	}
	SCOPED(freep) char *log = write_log(kernel, &console);

	kernel_explain_boot(kernel, &cause);
	kernel_note_failure(kernel, "boot", &cause, log, last_lines(buf_str(&console)), kernel->running.build->id);
	kernel->suspect_console = xstrdup(buf_str(&console));
}

static void fail(struct campaign_kernel *kernel)
{
	struct kernel_build *good = kernel->spare;

	report_failure(kernel);
	kernel->spare = NULL;
	kernel->suspect = kernel_unload(kernel);
	if (kernel_fall_back(kernel, good))
		kernel_set_stage(kernel, KERNEL_CONTROL);
	else
		set_result(kernel, "failed");
}

static void follow_test(struct campaign_kernel *kernel)
{
	bool blamed = false, hope = false;
	struct campaign_seat *seat;

	for (size_t cursor = 0; (seat = kernel_next_seat(kernel, &cursor));) {
		struct seat_figures figures = seat_figures(seat->seat);

		if (figures.has_booted) {
			workshop_note_boot(kernel->campaign->plan.workshop, kernel->running.build, NULL, NULL);
			set_result(kernel, "passed");
			drop_spare(kernel);
			kernel_set_stage(kernel, KERNEL_RETEST_DUE);
			return;
		}
		blamed |= figures.agent.kernel_blamed;
		/* A hold may last all night, which is better spent on the last good build. */
		hope |= !seat_has_given_up(seat->seat) &&
			!(kernel->spare && board_is_held(seat_plan(seat->seat)->board));
	}
	if (blamed && !hope)
		fail(kernel);
}

static void acquit(struct campaign_kernel *kernel, const char *reason)
{
	json_t *failure = json_deep_copy(json_object_get(kernel->entry, "failure"));
	SCOPED(freep)
	char *text = xasprintf("the boot test of kernel %s is undecided, since %s: %s", kernel->config->name, reason,
			       field_text(failure, "error"));

	json_object_update_new(failure,
			       json_pack("{s:s, s:s}", "fault", campaign_fault_name(ERROR_LAB), "error", text));
	kernel_note(kernel, json_pack("{s:s, s:o}", "boot_test", "undecided", "failure", failure));
}

static void condemn(struct campaign_kernel *kernel)
{
	workshop_note_boot(kernel->campaign->plan.workshop, kernel->suspect,
			   field_text(json_object_get(kernel->entry, "failure"), "error"), kernel->suspect_console);
	set_result(kernel, "failed");
}

static void follow_control(struct campaign_kernel *kernel)
{
	bool booted = false, hope = false, tried = false;
	struct campaign_seat *seat;

	for (size_t cursor = 0; (seat = kernel_next_seat(kernel, &cursor));) {
		if (!seat->is_witness)
			continue;
		tried = true;
		booted |= seat_figures(seat->seat).has_booted;
		hope |= !seat_has_given_up(seat->seat);
	}
	if (!booted && (hope || !tried))
		return;
	if (booted)
		condemn(kernel);
	else
		acquit(kernel, "the last good build did not boot on the same boards either");
	kernel_set_stage(kernel, KERNEL_RETEST_DUE);
}

void kernel_follow_boot(struct campaign_kernel *kernel)
{
	if (kernel->stage == KERNEL_BOOT_TEST)
		follow_test(kernel);
	else if (kernel->stage == KERNEL_CONTROL)
		follow_control(kernel);
}

void kernel_abandon_boot(struct campaign_kernel *kernel)
{
	if (kernel->stage == KERNEL_CONTROL)
		acquit(kernel, "the run ended before the last good build had booted on the same boards");
	else if (field_is(kernel->entry, "boot_test", "running"))
		set_result(kernel, "undecided");
}
