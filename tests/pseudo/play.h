/* Runs the programs in tests/pseudo/programs: scripts as in tests/support/script.h, with comment lines. */
#ifndef TESTS_PSEUDO_PLAY_H
#define TESTS_PSEUDO_PLAY_H

#include "tests/support/script.h"

#include <stdio.h>
#include <zlib.h>

static struct guest *guest;
/* Whether programs run as C reproducers, and not through the executor. */
static bool as_c;

/* Without its comments. The word IMAGE stands for these bytes, compressed. */
static inline const char *load_script(const char *name, const void *image, size_t len)
{
	static struct arena kept;
	SCOPED(buf_free) struct buf script = { 0 };
	SCOPED(freep) char *text = xstrdup(test_read(arena_printf(&kept, "tests/pseudo/programs/%s", name)));
	uLongf packed_len = compressBound(len);
	SCOPED(freep) unsigned char *packed = xmalloc(packed_len);

	assert_int_equal(compress(packed, &packed_len, image, len), Z_OK);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *mark = strstr(line, "IMAGE");

		if (!*line || *line == '#')
			continue;
		buf_add(&script, line, mark ? (size_t)(mark - line) : strlen(line));
		for (size_t i = 0; mark && i < packed_len; i++)
			buf_printf(&script, "%02x", packed[i]);
		buf_printf(&script, "%s\n", mark ? mark + strlen("IMAGE") : "");
	}
	return arena_printf(&kept, "%s", buf_str(&script));
}

static inline void check_trace(const char *trace, size_t index, const char *line, const char *want)
{
	char start[32];

	snprintf(start, sizeof(start), "call 0 %zu ", index);

	const char *found = strstr(trace, start);
	int error = found ? (int)strtol(found + strlen(start), NULL, 10) : 0;
	const char *got = !found ? "asleep" : error ? strerrorname_np(error) : "success";
	if (strcmp(want, "any") != 0 && (!got || strcmp(want, got) != 0))
		test_fail("as C, call %zu gave %s: %s", index, got ? got : "an unknown error", line);
}

static inline void play_as_c(const char *script, enum wire_sandbox sandbox)
{
	SCOPED(buf_free) struct buf program = { 0 };
	SCOPED(freep) char *lines = xstrdup(script);
	const char *binary = test_path("reproducer"), *calls[WIRE_MAX_CALLS], *wants[WIRE_MAX_CALLS];
	size_t count = 0;

	for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && *line; count++) {
		char *arrow = strstr(line, " => ");

		calls[count] = line;
		wants[count] = arrow ? arrow + strlen(" => ") : "success";
		if (arrow)
			*arrow = '\0';
		buf_printf(&program, "%s\n", line);
	}

	struct outcome made =
		run_labfuzz(buf_str(&program), "prog", "to-c", "--descriptions", "tests/executor/descriptions",
			    "--threads", "--trace", "--sandbox", wire_sandbox_name(sandbox), "--binary", binary, "-");
	if (made.status)
		test_fail("prog to-c: %s", made.err);
	guest_upload(guest, binary, "/tmp/reproducer");

	const char *trace = guest_output(guest, "/tmp/reproducer");
	for (size_t i = 0; i < count; i++)
		check_trace(trace, i, calls[i], wants[i]);
}

/* A second run in the same worker shows that the first left nothing in its way. */
static inline void play_script(const char *script, enum wire_sandbox sandbox, unsigned runs)
{
	if (as_c)
		play_as_c(script, sandbox);
	for (unsigned run = 0; !as_c && run < runs; run++)
		script_check(guest, script, WIRE_RUN_SANDBOX(sandbox));
}

static inline void play(const char *name, enum wire_sandbox sandbox, unsigned runs)
{
	play_script(load_script(name, "", 0), sandbox, runs);
}

static inline int shut_down(void **state)
{
	guest_close(guest);
	return 0;
}

#endif
