/* One run on a fresh boot, and all that it showed. */
#include "daemon/inspect/subject.h"

#include "base/log.h"
#include "base/text.h"
#include "daemon/json.h"
#include "daemon/triage/origin.h"

#include <string.h>

#define MAX_CONSOLE_BYTES (64 << 10)

static json_t *describe_lines(const char *text, size_t len)
{
	SCOPED(buf_free) struct buf printable = { 0 };

	text_add_printable_tail(&printable, text, len, MAX_CONSOLE_BYTES, true);
	return json_string(buf_str(&printable));
}

static json_t *describe_call(const struct recipe *recipe, size_t step, size_t index, const struct observed_call *call)
{
	const char *state = call->returned ? "returned" : call->started ? "blocked" : "unknown";

	return json_pack("{s:I, s:I, s:s, s:s, s:o, s:o, s:I}", "program", (json_int_t)step, "index", (json_int_t)index,
			 "call", prog_call(recipe->steps[step].prog, index)->name, "state", state, "errno",
			 call->returned ? json_integer(call->error) : json_null(), "error",
			 json_text(call->returned && call->error ? strerrorname_np(call->error) : NULL), "coverage",
			 (json_int_t)call->coverage);
}

static json_t *describe_crash(const struct observation *seen)
{
	const struct crash *crash = seen->crash;

	return crash ? json_pack("{s:o, s:s?, s:o, s:o}", "title", json_text(crash->title), "kind", crash->kind, "bug",
				 seen->bug ? json_integer(seen->bug) : json_null(), "report",
				 describe_lines(crash->text, strlen(crash->text)))
		     : json_null();
}

static json_t *describe_functions(const struct source_map *map, const struct signal *signal)
{
	json_auto_t *by_name = json_object();
	json_t *list = json_array();

	for (const struct mark *mark = map->marks; mark < map->marks + map->nmarks; mark++) {
		const char *name = map->names + mark->function;

		if (!signal_overlaps(&(struct signal){ &map->blocks[mark->block], 1 }, signal) ||
		    json_object_get(by_name, name))
			continue;
		json_object_set_new_nocheck(by_name, name, json_true());
		json_array_append_new(list, json_pack("{s:o, s:o}", "function", json_text(name), "file",
						      json_text(map->names + mark->file)));
	}
	return list;
}

/* Many kernels come without a vmlinux, and their reports stay as they are. */
static void add_source_lines(const struct kernel_build *build, struct crash *crash)
{
	if (!crash || !crash->kind || strcmp(crash->kind, CRASH_OF_HARNESS) == 0)
		return;
	struct origin *origin = origin_new(build);
	struct error err;

	if (!origin_annotate(origin, crash, &err))
		log_debug("the report gets no source lines: %s", err.text);
	origin_free(origin);
}

json_t *subject_run(struct subject *subject, struct error *err)
{
	SCOPED(observation_free) struct observation seen = { 0 };
	const struct recipe *recipe = &subject->recipe;

	if (!probe_run(subject->probe, recipe, true, &seen, err))
		return NULL;
	add_source_lines(subject->build, seen.crash);

	json_t *calls = json_array();

	for (size_t step = 0; step < recipe->nsteps; step++)
		for (size_t i = 0; i < prog_len(recipe->steps[step].prog); i++)
			json_array_append_new(calls, describe_call(recipe, step, i, &seen.calls[step][i]));
	return json_pack("{s:o, s:I, s:s, s:o, s:o, s:o, s:o}", "calls", calls, "coverage", (json_int_t)seen.signal.len,
			 "feedback", feedback_name(seen.feedback), "functions",
			 subject->map ? describe_functions(subject->map, &seen.signal) : json_null(), "crash",
			 describe_crash(&seen), "console", describe_lines(seen.console.data, seen.console.len), "log",
			 describe_lines(seen.log.data, seen.log.len));
}
