#include "board-agents/harness/death.h"

#include "base/text.h"
#include "board-agents/harness/binary.h"

#include <inttypes.h>
#include <string.h>

#define SUMMARY "SUMMARY: "
#define MAX_TITLE_PART 80

static void add_word(struct buf *out, const char *text)
{
	buf_add(out, text, MIN(strcspn(text, " (\n"), MAX_TITLE_PART));
}

/* A frame is "    #1 0x55d0 in parse_header /src/x.c:12". The sanitizer's own come first. */
static bool add_first_own_frame(struct buf *title, const char *report)
{
	for (const char *line = report; (line = strstr(line, "    #")); line += strcspn(line, "\n")) {
		SCOPED(freep) char *frame = xstrndup(line, strcspn(line, "\n"));
		const char *in = strstr(frame, " in ");

		if (!in || text_starts_with(in, " in __") || strstr(frame, "sanitizer") || strstr(frame, "san.so"))
			continue;
		buf_puts(title, " in ");
		add_word(title, in + strlen(" in "));
		return true;
	}
	return false;
}

/* "SUMMARY: AddressSanitizer: heap-buffer-overflow ..." ends a report. */
static bool add_sanitizer_verdict(struct buf *title, const char *output)
{
	const char *summary = NULL;

	for (const char *at = output; (at = strstr(at, SUMMARY)); at++)
		summary = at + strlen(SUMMARY);
	const char *colon = summary ? summary + strcspn(summary, " \n") : NULL;

	if (!colon || *colon != ' ' || colon[-1] != ':')
		return false;
	add_word(title, summary);
	buf_putc(title, ' ');
	add_word(title, colon + 1);
	return true;
}

static void describe_signal(const struct kit *kit, const char *facts, const char *output, struct buf *title,
			    struct buf *text)
{
	char *rest;
	unsigned long number = strtoul(facts, &rest, 10);
	uint64_t address = strtoull(rest, &rest, 10), offset = strtoull(rest, NULL, 10), within = 0;
	const char *name = number < 64 && sigabbrev_np((int)number) ? sigabbrev_np((int)number) : "NAL";
	SCOPED(freep) char *function = binary_function_at(kit_find(kit, "bin", kit->argv.at[0]), offset, &within);
	bool reported = add_sanitizer_verdict(title, output);

	buf_printf(text, "died of SIG%s (signal %lu), address 0x%" PRIx64, name, number, address);
	if (function) {
		buf_puts(text, ", in ");
		text_add_printable(text, function, strlen(function), false);
		buf_printf(text, "+0x%" PRIx64, within);
	}
	if (offset)
		buf_printf(text, ", at offset 0x%" PRIx64 " of its file", offset);
	if (!reported)
		buf_printf(title, "SIG%s", name);
	if (reported && add_first_own_frame(title, output))
		return;
	if (function) {
		buf_puts(title, " in ");
		text_add_printable(title, function, MIN(strlen(function), MAX_TITLE_PART), false);
	} else if (offset) {
		buf_printf(title, " at 0x%" PRIx64, offset);
	}
}

struct crash *death_as_crash(const struct kit *kit, const struct note *note)
{
	SCOPED(buf_free) struct buf output = { 0 }, raw_title = { 0 };
	struct buf title = { 0 }, text = { 0 };

	text_add_printable(&output, note->bytes, note->len, true);
	buf_printf(&raw_title, "harness %s: ", kit->name);
	buf_printf(&text, "The harness %s, and not the kernel, ", kit->name);
	if (text_starts_with(note->name, "signal ")) {
		describe_signal(kit, note->name + strlen("signal "), buf_str(&output), &raw_title, &text);
	} else if (text_starts_with(note->name, "exit ")) {
		unsigned status = (uint8_t)strtoul(note->name + strlen("exit "), NULL, 10);

		buf_printf(&raw_title, "exit with status %u", status);
		buf_printf(&text, "exited with status %u in the middle of an input", status);
	} else {
		buf_puts(&raw_title, "timeout");
		buf_printf(&text, "had not finished an input after %u ms", kit->timeout_ms);
	}
	buf_printf(&text, ".\n%s%s", output.len ? "\n" : "", buf_str(&output));
	/* A part may have been cut inside a character. */
	text_add_printable(&title, raw_title.data, raw_title.len, false);

	const struct crash crash = {
		.title = buf_take(&title),
		.kind = CRASH_OF_HARNESS,
		.survived = true,
		.rearm = REARM_NOTHING,
		.task = xasprintf(WIRE_TASK_PREFIX "%" PRIu64, note->number),
		.text = buf_take(&text),
	};

	return xmemdup(&crash, sizeof(crash));
}
