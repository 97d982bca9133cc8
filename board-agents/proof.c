/* Proves what booted, and that SSH and the console lead to the same board. */
#include "board-agents/proof.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/reader.h"
#include "base/rng.h"
#include "base/text.h"
#include "board-agents/listener.h"
#include "board-agents/roster.h"
#include "board-agents/ssh/shell.h"

#include <elf.h>
#include <string.h>

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define MAX_BUILD_ID_BYTES 64
#define MAX_QUOTED_BANNER_BYTES 300
#define NONCE_TIMEOUT_MS 10000
#define ROSTER_CHECK_MS 1000

static bool take_boot_id(struct reader *in, char boot_id[BOOT_ID_SIZE], struct error *err)
{
	const uint8_t *line = reader_bytes(in, BOOT_ID_SIZE);

	if (line && line[BOOT_ID_SIZE - 1] == '\n') {
		memcpy(boot_id, line, BOOT_ID_SIZE - 1);
		boot_id[BOOT_ID_SIZE - 1] = '\0';
		if (strspn(boot_id, "0123456789abcdef-") == BOOT_ID_SIZE - 1)
			return true;
	}
	return error_set(err, ERROR_LAB, "reading " BOOT_ID_PATH " gave something other than a UUID");
}

bool proof_read_host_boot_id(char boot_id[BOOT_ID_SIZE], struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	if (!file_read(BOOT_ID_PATH, BOOT_ID_SIZE, &text, err))
		return false;
	struct reader in = reader_of(text.data, text.len);

	return take_boot_id(&in, boot_id, err);
}

bool dut_read_boot_id(struct dut *dut, char boot_id[BOOT_ID_SIZE], uint64_t deadline_ms, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	if (!shell_run(dut->remote, "exec cat " BOOT_ID_PATH, &text, deadline_ms, err))
		return false;
	struct reader in = reader_of(text.data, text.len);

	return take_boot_id(&in, boot_id, err);
}

/* note := Elf64_Nhdr name description, the last two padded to four bytes */
static bool add_build_id(struct buf *hex, struct reader *notes)
{
	for (const uint8_t *start; (start = reader_bytes(notes, sizeof(Elf64_Nhdr)));) {
		Elf64_Nhdr note;

		memcpy(&note, start, sizeof(note));
		const uint8_t *name = reader_bytes(notes, roundup((uint64_t)note.n_namesz, 4));
		const uint8_t *id = reader_bytes(notes, roundup((uint64_t)note.n_descsz, 4));

		if (!name || !id)
			break;
		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
		    memcmp(name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0 || note.n_descsz > MAX_BUILD_ID_BYTES)
			continue;
		for (size_t i = 0; i < note.n_descsz; i++)
			buf_printf(hex, "%02x", id[i]);
		return true;
	}
	return false;
}

bool proof_check_identity(const void *answer, size_t len, const struct expected_boot *expected,
			  char boot_id[BOOT_ID_SIZE], struct error *err)
{
	SCOPED(buf_free) struct buf build_id = { 0 };
	struct reader in = reader_of(answer, len);

	if (!take_boot_id(&in, boot_id, err))
		return false;
	if (strcmp(boot_id, expected->host_boot_id) == 0)
		return error_set(err, ERROR_LAB, "SSH leads to the lab host itself, not to a board");
	if (strcmp(boot_id, expected->last_boot_id) == 0)
		return error_set(err, ERROR_LAB,
				 "the power switch did not move: the board did not restart, its boot_id is unchanged");
	if (!add_build_id(&build_id, &in))
		return error_set(err, ERROR_LAB, "the board's /sys/kernel/notes holds no build ID");
	if (strcmp(buf_str(&build_id), expected->build_id) != 0)
		return error_set(err, ERROR_LAB, "stale kernel: the board runs build ID %s, expected %s",
				 buf_str(&build_id), expected->build_id);
	return true;
}

bool proof_check_banner(const char *output, size_t len, const char *banner, struct error *err)
{
	const char *seen = memmem(output, len, KERNEL_BANNER, strlen(KERNEL_BANNER));
	const char *end = seen ? memchr(seen, '\n', output + len - seen) : NULL;
	SCOPED(buf_free) struct buf line = { 0 };

	if (!banner || !end || memmem(output, len, banner, strlen(banner)))
		return true;
	text_add_printable(&line, seen, MIN(end - seen - (end[-1] == '\r'), MAX_QUOTED_BANNER_BYTES), false);
	return error_set(err, ERROR_LAB, "stale kernel: the console shows another build: %s", buf_str(&line));
}

bool dut_check_banner(struct dut *dut, struct error *err)
{
	SCOPED(buf_free) struct buf output = { 0 };
	uint64_t cursor = dut->kernel_start;

	console_read(rig_console(dut->rig), &cursor, &output, 0);
	return proof_check_banner(buf_str(&output), output.len, dut->image->banner, err);
}

static bool check_other_consoles(const char *nonce, const struct console *own, struct error *err)
{
	SCOPED(freep) char *other = roster_who_heard(nonce, own);

	return !other || error_set(err, ERROR_LAB,
				   "crossed consoles: a kernel message written over SSH appeared on the console of "
				   "board %s; check both boards' cables and ssh.host",
				   other);
}

static bool await_nonce(struct dut *dut, struct listener *listener, struct error *err)
{
	for (uint64_t deadline_ms = clock_ms() + NONCE_TIMEOUT_MS; clock_ms() < deadline_ms;) {
		for (uint64_t until_ms = clock_ms() + ROSTER_CHECK_MS; clock_ms() < until_ms;) {
			if (listener_wait(listener, INTERRUPT_POLL_MS))
				return true;
			if (!interrupt_check(&dut->interrupt, err) || !console_healthy(listener->console, err))
				return false;
		}
		if (!check_other_consoles(listener->text, listener->console, err))
			return false;
	}
	return error_set(err, ERROR_LAB,
			 "a kernel message written over SSH did not appear on this board's console; "
			 "check for crossed cables, and console= on the command line");
}

static bool prove_console(struct dut *dut, struct error *err)
{
	struct console *console = rig_console(dut->rig);
	char nonce[LISTENER_NONCE_SIZE];

	rng_system_hex(nonce, sizeof(nonce));
	struct listener listener = listener_at(console, console_position(console), nonce);
	/* Level 0 passes any console log level but silence. */
	SCOPED(freep) char *command = xasprintf("echo '<0>labfuzz: proof of boot %s' >/dev/kmsg", nonce);

	if (!shell_run(dut->remote, command, NULL, clock_ms() + DUT_COMMAND_MS, err))
		return error_prefix(err, "write to /dev/kmsg");
	return await_nonce(dut, &listener, err);
}

bool dut_prove(struct dut *dut, struct error *err)
{
	struct expected_boot expected = { dut->host_boot_id, dut->boot_id, dut->image->build_id };
	SCOPED(buf_free) struct buf answer = { 0 };
	char boot_id[BOOT_ID_SIZE];

	if (!shell_run(dut->remote, "exec cat " BOOT_ID_PATH " /sys/kernel/notes", &answer, clock_ms() + DUT_COMMAND_MS,
		       err))
		return error_prefix(err, "read the boot_id and build ID");
	if (!proof_check_identity(answer.data, answer.len, &expected, boot_id, err) || !prove_console(dut, err))
		return false;
	memcpy(dut->boot_id, boot_id, BOOT_ID_SIZE);
	dut->proved = true;
	return true;
}
