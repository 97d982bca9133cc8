/* Reading a timeline back. */
#include "daemon/triage/timeline.h"

#include "base/file.h"
#include "base/text.h"

#include <string.h>
#include <zstd.h>

#define MAX_BYTES (1ULL << 30)

bool timeline_unpack(const struct buf *packed, struct buf *text)
{
	unsigned long long len = ZSTD_getFrameContentSize(packed->data, packed->len);

	if (len > MAX_BYTES || ZSTD_decompress(buf_reserve(text, len), len, packed->data, packed->len) != len)
		return false;
	text->len += len;
	return true;
}

static bool unpack(const char *path, struct buf *text, struct error *err)
{
	SCOPED(buf_free) struct buf packed = { 0 };

	return file_read(path, MAX_BYTES, &packed, err) &&
	       (timeline_unpack(&packed, text) ||
		error_set(err, ERROR_INPUT, "%s is damaged, or is not a record", path));
}

/* "# 12.345 program 678, unanswered" */
static bool read_heading(const char *line, struct past_program *program)
{
	char *rest;

	if (!text_starts_with(line, "# "))
		return false;
	program->time_ms = strtoull(line + strlen("# "), &rest, 10) * 1000;
	if (*rest != '.')
		return false;
	program->time_ms += strtoull(rest + 1, &rest, 10);
	if (!text_starts_with(rest, " " TIMELINE_PROGRAM))
		return false;
	program->seq = strtoull(rest + strlen(" " TIMELINE_PROGRAM), &rest, 10);
	program->named = strstr(rest, TIMELINE_NAMED);
	program->unanswered = strstr(rest, TIMELINE_UNANSWERED);
	program->stuck = strstr(rest, TIMELINE_STUCK);
	return true;
}

bool timeline_read(const char *path, const struct sys *sys, struct timeline *timeline, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };
	struct prog_repairs repairs = { 0 };

	if (!unpack(path, &text, err))
		return false;
	for (char *rest = buf_str(&text); rest;) {
		struct past_program program;

		if (!read_heading(strsep(&rest, "\n"), &program) || !rest)
			continue;
		size_t len = 0;

		while (rest[len] && rest[len] != '\n')
			len += strcspn(rest + len, "\n") + (strchr(rest + len, '\n') != NULL);
		program.prog = prog_parse_repairing(sys, rest, len, &repairs, err);
		rest += len;
		if (program.prog && prog_len(program.prog))
			PUSH(timeline->programs, timeline->count, program);
		else
			prog_free(program.prog);
	}
	return true;
}

void timeline_free(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->count; i++)
		prog_free(timeline->programs[i].prog);
	free(timeline->programs);
	*timeline = (struct timeline){ 0 };
}
