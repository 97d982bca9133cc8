/* A bug as a message to the people who can fix it. */
#include "daemon/triage/bundle.h"

#include "base/text.h"
#include "daemon/fields.h"

const json_t *bundle_sample(const json_t *bug)
{
	const json_t *reproducer = json_object_get(json_object_get(bug, "repro"), "reproducer");
	const json_t *sample, *best = NULL;
	int best_worth = -1;
	size_t i;

	json_array_foreach(json_object_get(bug, "samples"), i, sample) {
		/* Builds that differ in a module have one build ID. */
		bool reproduced = field_is(sample, "build_id", field_text(reproducer, "build_id")) &&
				  field_integer(sample, "build") == field_integer(reproducer, "build");
		int worth = 2 * !field_is_true(sample, "corrupted") + reproduced;

		if (worth > best_worth) {
			best = sample;
			best_worth = worth;
		}
	}
	return best;
}

/* On one line, so that nothing in it can start a header of its own. */
static void add_words(struct buf *out, const char *text)
{
	text_add_printable(out, text, strlen(text), false);
}

static void add_fact(struct buf *out, const char *label, const char *text)
{
	if (!text[0])
		return;
	buf_puts(out, label);
	add_words(out, text);
	buf_putc(out, '\n');
}

void bundle_add_modules(const json_t *sample, const char *label, struct buf *out)
{
	const json_t *part;
	size_t i;

	json_array_foreach(json_object_get(sample, "parts"), i, part) {
		SCOPED(freep)
		char *text = xasprintf("%s at %s (\"%s\")", field_text(part, "component"), field_text(part, "commit"),
				       field_text(part, "title"));

		if (field_text(part, "commit")[0] && !field_is(part, "component", field_text(sample, "kernel")))
			add_fact(out, label, text);
	}
}

static void add_addresses(struct buf *out, const char *header, const json_t *addresses)
{
	const json_t *address;
	size_t i;

	json_array_foreach(addresses, i, address) {
		buf_puts(out, i ? ",\n " : header);
		add_words(out, json_is_string(address) ? json_string_value(address) : "");
	}
	buf_puts(out, i ? "\n" : "");
}

static void add_replays(struct buf *out, const json_t *replays)
{
	const json_t *replay;
	size_t i;

	json_array_foreach(replays, i, replay) {
		bool fires = field_is(replay, "result", "fires");

		if (!fires && !field_is(replay, "result", "quiet"))
			continue;
		buf_puts(out, fires ? "It also fires on " : "It did not fire on ");
		add_words(out, field_text(replay, "model"));
		buf_printf(out, " (%s).\n", field_text(replay, "arch"));
	}
}

static void add_reproduction(struct buf *out, const json_t *repro)
{
	const json_t *reproducer = json_object_get(repro, "reproducer");

	if (!json_is_object(reproducer)) {
		buf_puts(out, field_is(repro, "result", "none") ? "It could not be reproduced.\n"
								: "There is no reproducer yet.\n");
		return;
	}
	buf_puts(out,
		 field_is(reproducer, "kind", "c")
			 ? "repro.c reproduces it. Build it with `cc -static -pthread repro.c` and run it as root.\n"
		 : *field_text(reproducer, "harness")
			 ? "A harness reproduces it, with the input that repro.syz holds.\n"
			 : "No C file reproduces it. The programs in repro.syz do, under labfuzz's executor.\n");
	buf_printf(out, "That gave this bug in %" JSON_INTEGER_FORMAT " of %" JSON_INTEGER_FORMAT " tries on ",
		   field_integer(reproducer, "hits"), field_integer(reproducer, "tries"));
	add_words(out, field_text(reproducer, "model"));
	buf_printf(out, " (%s), from a fresh boot.\n", field_text(reproducer, "arch"));
	buf_printf(out, "The calls need no more than the rights of %s, and access to any device that they open.\n",
		   field_is(reproducer, "sandbox", "user")	  ? "an unprivileged user"
		   : field_is(reproducer, "sandbox", "namespace") ? "root in a user namespace"
								  : "root");
	add_replays(out, json_object_get(repro, "replays"));
}

void bundle_add_mail(const json_t *bug, struct buf *out)
{
	const json_t *sample = bundle_sample(bug), *repro = json_object_get(bug, "repro");
	const char *report = field_text(sample, "report");

	add_addresses(out, "To: ", json_object_get(sample, "maintainers"));
	add_addresses(out, "Cc: ", json_object_get(sample, "lists"));
	add_fact(out, "Subject: [BUG] ", field_text(bug, "title"));
	buf_puts(out, "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n\n"
		      "Hello,\n\nFuzzing with labfuzz gave the crash below.\n\n");
	add_fact(out, "Kernel:       ", field_text(sample, field_text(sample, "banner")[0] ? "banner" : "kernel"));
	add_fact(out, "Commit:       ", field_text(sample, "commit"));
	bundle_add_modules(sample, "Module:       ", out);
	add_fact(out, "Board:        ", field_text(sample, field_text(sample, "model")[0] ? "model" : "board"));
	add_fact(out, "Architecture: ", field_text(sample, "arch"));
	add_fact(out, "Guilty file:  ", field_text(sample, "guilty_file"));
	buf_printf(out, "Crashes:      %" JSON_INTEGER_FORMAT "\n\n", field_integer(bug, "crashes"));
	add_reproduction(out, repro);
	buf_putc(out, '\n');
	text_add_printable(out, report, strlen(report), true);
}
