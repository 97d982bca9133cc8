#include "daemon/notify/wording.h"

#include "daemon/fields.h"
#include "daemon/notify/page.h"
#include "daemon/notify/settings.h"
#include "daemon/triage/bundle.h"

/* Chat services cut or refuse long texts. */
#define CHAT_BUGS_PER_LIST 5

/* The bugs of a summary, most urgent first. */
static const struct bug_list {
	const char *key, *status; /* a NULL status takes them all */
	const char *word;	  /* in the subject, or NULL */
	const char *heading, *line;
} bug_lists[] = {
	{ "bugs", "new", "new", "New", "bug {id}: {title} (crashes: {crashes})\n" },
	{ "bugs", "returned", "returned", "Returned", "bug {id}: {title} (crashes: {crashes})\n" },
	{ "failed_fixes", NULL, NULL, "Still firing with the named fix", "bug {id}: {title}\n" },
	{ "fixed_bugs", NULL, "fixed", "Fixed", "bug {id}: {title}\n" },
	{ "quiet_bugs", NULL, NULL, "No longer reproducing", "bug {id}: {title}\n" },
	{ "bugs", "known", "known", "Known", "bug {id}: {title} (crashes: {crashes})\n" },
};

static json_t *select_bugs(const json_t *run, const struct bug_list *list)
{
	json_t *selected = json_array(), *bug;
	size_t i;

	json_array_foreach(json_object_get(run, list->key), i, bug)
		if (!list->status || field_is(bug, "status", list->status))
			json_array_append(selected, bug);
	return selected;
}

static void add_summary_line(const struct page *page, const json_t *run)
{
	size_t named = 0;

	page_add(page, "Campaign {name} (run {id}) {state}", run);
	for (size_t i = 0; i < ARRAY_LEN(bug_lists); i++) {
		json_auto_t *bugs = select_bugs(run, &bug_lists[i]);

		if (bug_lists[i].word && json_array_size(bugs))
			buf_printf(page->out, "%s %zu %s", named++ ? "," : ":", json_array_size(bugs),
				   bug_lists[i].word);
	}
	if (!named && field_integer(run, "programs"))
		buf_puts(page->out, ": no crashes");
}

static void add_headline(const struct page *page, const json_t *message)
{
	const json_t *bug = json_object_get(message, "bug"), *run = json_object_get(message, "campaign");

	if (field_text(run, "tree")[0])
		buf_puts(page->out, "(working tree) ");
	if (field_is(message, "event", NOTIFY_NEW_BUG))
		page_add(page, "New bug {id}: {title}", bug);
	else if (field_is(message, "event", NOTIFY_REGRESSION))
		page_add(page, "Regression of bug {id}: {title}", bug);
	else if (field_is(message, "event", NOTIFY_SUMMARY))
		add_summary_line(page, run);
	else
		page_add(page, "Test message from {host}", message);
}

static void add_bug_lists(const struct page *page, const json_t *run)
{
	for (size_t i = 0; i < ARRAY_LEN(bug_lists); i++) {
		json_auto_t *bugs = select_bugs(run, &bug_lists[i]);
		size_t count = json_array_size(bugs), shown = page->chat ? MIN(count, CHAT_BUGS_PER_LIST) : count;

		if (count)
			buf_printf(page->out, "\n%s:\n", bug_lists[i].heading);
		for (size_t j = 0; j < shown; j++) {
			buf_puts(page->out, "- ");
			page_add(page, bug_lists[i].line, json_array_get(bugs, j));
		}
		if (shown < count)
			buf_printf(page->out, "- and %zu more\n", count - shown);
	}
}

static void add_results(const struct page *page, const json_t *run)
{
	if (field_text(run, "error")[0])
		page_add(page, "Error: {error}\n", run);
	page_add(page, "It ran {programs} programs in {~seconds}. The corpus of {corpus} reaches {coverage} kernel PCs",
		 run);
	if (json_is_integer(json_object_get(run, "coverage_change")))
		buf_printf(page->out, " (%+" JSON_INTEGER_FORMAT " since run %" JSON_INTEGER_FORMAT ")",
			   field_integer(run, "coverage_change"),
			   field_integer(json_object_get(run, "previous"), "id"));
	buf_puts(page->out, ".\n");
	add_bug_lists(page, run);
}

static void add_source(const struct page *page, const char *start, const json_t *part)
{
	if (!field_text(part, "commit")[0])
		return;
	page_add(page, start, part);
	if (field_text(part, "branch")[0])
		page_add(page, " of branch {branch}", part);
	if (field_text(part, "title")[0])
		page_add(page, " ({title})", part);
	buf_putc(page->out, '\n');
}

static void add_kernel(const struct page *page, const json_t *kernel)
{
	const json_t *failure = json_object_get(kernel, "failure"), *part;
	size_t i;

	page_add(page, "\nKernel {name} ({arch}): {programs} programs, {coverage} PCs\n", kernel);
	json_array_foreach(json_object_get(json_object_get(kernel, "build"), "parts"), i, part)
		add_source(page, "  {component}: commit {commit}", part);
	if (field_is_true(kernel, "fell_back"))
		buf_puts(page->out, "  This is the last good build, not the newest.\n");
	if (field_text(kernel, "error")[0])
		page_add(page, "  Error: {error}\n", kernel);
	json_array_foreach(json_object_get(json_object_get(failure, "build"), "parts"), i, part)
		add_source(page, "  Not fuzzed: {component}, commit {commit}", part);
	if (field_text(failure, "log")[0])
		page_add(page, "  Log: {log}\n", failure);
	page_add_block(page, field_text(failure, "log_tail"));
}

static void add_board(const struct page *page, const json_t *board)
{
	json_t *time = json_object_get(board, "time"), *seconds;
	const char *use;

	page_add(page, "\nBoard {name}: programs {programs}, boots {boots}, crashes {crashes}\n", board);
	json_object_foreach(time, use, seconds) {
		json_auto_t *line = json_pack("{s:s, s:O}", "use", use, "seconds", seconds);

		if (json_number_value(seconds) >= 1)
			page_add(page, "  {use}: {~seconds}\n", line);
	}
	if (field_text(board, "cause")[0])
		page_add(page, "  Last failure: {cause}\n", board);
}

static void add_summary_body(const struct page *page, const json_t *run)
{
	const json_t *item;
	size_t i;

	add_results(page, run);
	json_array_foreach(json_object_get(run, "kernels"), i, item)
		add_kernel(page, item);
	json_array_foreach(json_object_get(run, "boards"), i, item)
		add_board(page, item);
}

static void add_scene(const struct page *page, const json_t *message)
{
	const json_t *bug = json_object_get(message, "bug"), *run = json_object_get(message, "campaign");

	page_add(page, "Kernel {kernel} crashed on board {board}", bundle_sample(bug));
	if (json_is_object(run))
		page_add(page, " in campaign {name} (run {id})", run);
	buf_puts(page->out,
		 field_is(message, "event", NOTIFY_REGRESSION) ? ", after the bug had been fixed.\n" : ".\n");
}

/* The body of the bundle's mail, so that it can be passed on as it is. */
static void add_report(struct buf *out, const json_t *bug)
{
	SCOPED(buf_free) struct buf mail = { 0 };

	bundle_add_mail(bug, &mail);
	buf_puts(out, strstr(buf_str(&mail), "\n\n") + 1);
}

void wording_add_subject(struct buf *out, const json_t *message)
{
	add_headline(&(struct page){ .out = out }, message);
}

void wording_add_body(struct buf *out, const json_t *message)
{
	const json_t *bug = json_object_get(message, "bug"), *run = json_object_get(message, "campaign");
	const struct page page = { .out = out };

	add_headline(&page, message);
	buf_puts(out, "\n\n");
	if (json_is_object(bug)) {
		add_scene(&page, message);
		page_add(&page, "On {host}, ", message);
		page_add(&page, "'labfuzz bug show {id}' has the latest. A report to pass on follows.\n", bug);
		add_report(out, bug);
	} else if (json_is_object(run)) {
		add_summary_body(&page, run);
		page_add(&page, "\nOn {host}, ", message);
		page_add(&page, "'labfuzz campaign show {id}' has more.\n", run);
	} else {
		buf_puts(out, "Someone ran 'labfuzz notify test'. The lab's mail reaches you.\n");
	}
}

void wording_add_chat(struct buf *out, const json_t *message)
{
	const json_t *bug = json_object_get(message, "bug"), *run = json_object_get(message, "campaign");
	const struct page page = { .out = out, .chat = true };

	add_headline(&page, message);
	buf_putc(out, '\n');
	if (json_is_object(bug)) {
		add_scene(&page, message);
		buf_puts(out, json_is_object(json_object_get(json_object_get(bug, "repro"), "reproducer"))
				      ? "It has a reproducer.\n"
				      : "It has no reproducer so far.\n");
	} else if (json_is_object(run)) {
		add_results(&page, run);
	}
}
