/* labfuzz bug set */
#include "base/file.h"
#include "base/text.h"
#include "cli/board.h"
#include "cli/bug.h"
#include "cli/bug_print.h"
#include "cli/signals.h"
#include "cli/user.h"
#include "daemon/json.h"
#include "daemon/life/life.h"

#include <string.h>

/* In UTF-16 and with CRLF, a note takes up to four times its length. */
#define MAX_NOTE_FILE_BYTES (4 * LIFE_MAX_NOTE_BYTES)

/* JSON holds only UTF-8, and a shell's words may be any bytes. */
static void set_text(json_t *body, const char *key, struct buf *text)
{
	SCOPED(buf_free) struct buf printable = { 0 };

	text_normalize(text);
	text_add_printable(&printable, text->data, text->len, true);
	json_object_set_new(body, key, json_string(buf_str(&printable)));
}

static void set_word(json_t *body, const char *key, const char *word)
{
	SCOPED(buf_free) struct buf text = { 0 };

	if (!word)
		return;
	buf_puts(&text, word);
	set_text(body, key, &text);
}

static bool read_note(const struct cli_args *args, json_t *body, struct error *err)
{
	const char *note = cli_value(args, "note");
	SCOPED(buf_free) struct buf text = { 0 };

	if (!note || strcmp(note, "-") != 0) {
		set_word(body, "note", note);
		return true;
	}
	if (!file_read("-", MAX_NOTE_FILE_BYTES, &text, err))
		return error_prefix(err, "the note");
	set_text(body, "note", &text);
	return true;
}

static json_t *read_change(const struct cli_args *args, struct error *err)
{
	SCOPED(freep) char *author = user_name();
	json_auto_t *body = json_pack("{s:o}", "author", json_text(author));
	const char *fix = cli_value(args, "fix");
	uint64_t original = 0;

	/* A script whose variable is empty must not take a fix away. */
	if (fix && (!fix[0] || cli_switch(args, "no-fix"))) {
		error_format(err, ERROR_INPUT,
			     "--fix takes a commit's hash or title; --no-fix alone takes the fix away");
		return NULL;
	}
	if (!cli_number(args, "duplicate-of", 1, INT64_MAX, &original, err) || !read_note(args, body, err))
		return NULL;
	set_word(body, "state", cli_operand(args, 1));
	set_word(body, "fix", fix);
	if (cli_switch(args, "no-fix"))
		json_object_set_new(body, "fix", json_null());
	if (original)
		json_object_set_new(body, "duplicate_of", json_integer((json_int_t)original));
	return json_incref(body);
}

static enum exit_status run_set(const struct cli_args *args)
{
	struct board_access access;
	struct error err;
	SCOPED(freep) char *path = bug_path(args, "/set", &err);
	json_auto_t *body = path ? read_change(args, &err) : NULL;

	if (!body)
		return cli_fail(&err);
	signals_block();
	if (!board_access_open_briefly(&access, args, &err))
		return board_access_close(&access, cli_fail(&err));

	json_auto_t *bug = client_post(access.client, path, json_incref(body), &err);

	if (bug && cli_switch(args, "json"))
		cli_print_json(json_incref(bug));
	else if (bug)
		bug_print_state(bug);
	return board_access_close(&access, bug ? EXIT_DONE : cli_fail(&err));
}

static const struct cli_option options[] = {
	{ "fix", "COMMIT", "its hash or title; the bug is fixed once a build has it and is quiet" },
	{ "no-fix", NULL, "take the named fix away" },
	{ "duplicate-of", "ID", "count its crashes towards that bug" },
	{ "note", "TEXT", "add a note to its history; - reads standard input" },
	CLIENT_OPTIONS,
	{ 0 },
};

const struct command bug_set_command = {
	.name = "bug set",
	.operands = "ID [open|fixed|invalid]",
	.summary = "Name a bug's fix, close or reopen it, or add a note",
	.options = options,
	.json = true,
	.min_operands = 1,
	.max_operands = 2,
	.run = run_set,
};
