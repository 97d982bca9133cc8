/*
 * Scores the parser on logs whose answers are known: make bench-titles ARGS="FOLDER [--odd]"
 *
 * FOLDER holds report/ and guilty/ in the layout of syzkaller's pkg/report/testdata/linux. Each file
 * has "KEY: value" lines, an empty line and a log. Exits 1 if a share misses its target.
 *
 * The rules were written against the even-numbered cases. The odd-numbered ones are held out to judge how general the
 * rules are, so they are opened only with --odd.
 */
#include "base/file.h"
#include "base/text.h"
#include "report/report.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#define MAX_CASE_BYTES (16 << 20)

struct score {
	const char *name;
	unsigned target_percent;
	unsigned right, total;
};

struct scores {
	struct score titles, detection, files;
	unsigned left_out;
	bool odd;
};

struct known {
	const char *title, *file; /* "" for none */
	bool corrupted;
	const char *log;
	size_t log_len;
};

/* Cuts the text up in place. */
static struct known parse_case(struct buf *text)
{
	struct known known = { .title = "", .file = "" };
	char *at = buf_str(text), *end = at + text->len;

	for (char *newline; (newline = memchr(at, '\n', end - at)) && newline != at; at = newline + 1) {
		*newline = '\0';
		if (text_starts_with(at, "TITLE: "))
			known.title = at + strlen("TITLE: ");
		else if (text_starts_with(at, "FILE: "))
			known.file = at + strlen("FILE: ");
		known.corrupted |= strcmp(at, "CORRUPTED: Y") == 0;
	}
	/* Some cases go on to give the text that they expect of the report. */
	const char *expected_text = memmem(at, end - at, "\nREPORT:\n", strlen("\nREPORT:\n"));

	known.log = at;
	known.log_len = (expected_text ? expected_text : end) - at;
	return known;
}

/* syzkaller logs "executing program 3:" before each program, and writes a pointer as &(0x7f0000000000). */
static bool embeds_program(const struct known *known)
{
	static const char words[] = "executing program ";
	const char *end = known->log + known->log_len;

	for (const char *at = known->log; (at = memmem(at, end - at, words, strlen(words))); at++)
		if (at[strlen(words)] >= '0' && at[strlen(words)] <= '9')
			return true;
	return memmem(known->log, known->log_len, "&(0x7f", strlen("&(0x7f"));
}

static struct crash *first_crash(const struct known *known)
{
	struct report_parser *parser = report_parser_new();

	report_parser_feed(parser, known->log, known->log_len);
	report_parser_flush(parser);
	struct crash *crash = report_parser_take(parser);

	report_parser_free(parser);
	return crash;
}

static bool count(struct score *score, bool right)
{
	score->total++;
	score->right += right;
	return right;
}

static void score_title(struct scores *scores, const char *path, const struct known *known, const struct crash *crash)
{
	const char *title = crash ? crash->title : "";
	bool corrupted = crash && crash->corrupted;
	bool right = known->corrupted ? corrupted : !corrupted && strcmp(title, known->title) == 0;

	count(&scores->detection, !*known->title == !crash);
	/* A log without a crash has no title to get right. */
	if (*known->title)
		count(&scores->titles, right);
	if (!right)
		printf("%s: wanted \"%s\"%s, got \"%s\"%s\n", path, known->title,
		       known->corrupted ? " (corrupted)" : "", title, corrupted ? " (corrupted)" : "");
}

static void score_file(struct scores *scores, const char *path, const struct known *known, const struct crash *crash)
{
	const char *file = crash && crash->guilty_file ? crash->guilty_file : "";

	if (!count(&scores->files, strcmp(file, known->file) == 0))
		printf("%s: wanted \"%s\", got \"%s\"\n", path, known->file, file);
}

static bool score_case(struct scores *scores, const char *path, bool guilty, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	if (!file_read(path, MAX_CASE_BYTES, &text, err))
		return false;
	struct known known = parse_case(&text);

	if (embeds_program(&known)) {
		scores->left_out++;
		return true;
	}
	struct crash *crash = first_crash(&known);

	(guilty ? score_file : score_title)(scores, path, &known, crash);
	crash_free(crash);
	return true;
}

static int is_case(const struct dirent *entry)
{
	return strspn(entry->d_name, "0123456789") == strlen(entry->d_name);
}

static bool is_odd(const char *number)
{
	return (number[strlen(number) - 1] - '0') % 2;
}

static bool score_folder(struct scores *scores, const char *root, bool guilty, struct error *err)
{
	SCOPED(freep) char *folder = xasprintf("%s/%s", root, guilty ? "guilty" : "report");
	struct dirent **entries;
	int entry_count = scandir(folder, &entries, is_case, versionsort);
	unsigned scored = 0;
	bool ok = true;

	if (entry_count < 0)
		return error_errno(err, ERROR_INPUT, "%s", folder);
	for (int i = 0; i < entry_count; i++) {
		SCOPED(freep) char *path = xasprintf("%s/%s", folder, entries[i]->d_name);

		if (is_odd(entries[i]->d_name) == scores->odd) {
			ok = ok && score_case(scores, path, guilty, err);
			scored++;
		}
		free(entries[i]);
	}
	free(entries);
	return ok && (scored || error_set(err, ERROR_INPUT, "%s holds no %s-numbered cases", folder,
					  scores->odd ? "odd" : "even"));
}

static bool print_score(const struct score *score)
{
	bool met = score->total && 100 * score->right >= score->target_percent * score->total;

	printf("%-14s %u of %u, %.1f%% (target %u%%)%s\n", score->name, score->right, score->total,
	       100.0 * score->right / MAX(score->total, 1), score->target_percent, met ? "" : ": MISSED");
	return met;
}

int main(int argc, char **argv)
{
	bool odd = argc == 3 && strcmp(argv[2], "--odd") == 0;
	struct scores scores = {
		.odd = odd,
		.titles = { "exact titles", odd ? 90 : 97 },
		.detection = { "crash or not", 99 },
		.files = { "guilty files", 90 },
	};
	struct error err = { 0 };

	if (argc != 2 && !odd) {
		fprintf(stderr, "usage: %s FOLDER [--odd], where FOLDER holds report/ and guilty/\n", argv[0]);
		return 2;
	}
	if (!score_folder(&scores, argv[1], false, &err) || !score_folder(&scores, argv[1], true, &err)) {
		fprintf(stderr, "%s\n", err.text);
		return 2;
	}
	printf("%s-numbered cases\n", odd ? "odd" : "even");
	bool met = print_score(&scores.titles);

	met &= print_score(&scores.detection);
	met &= print_score(&scores.files);
	printf("%u cases that embed programs were left out\n", scores.left_out);
	return !met;
}
