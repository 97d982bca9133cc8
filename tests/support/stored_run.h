/* Bugs and runs put straight into a store, for tests of what is made of them. */
#ifndef TESTS_SUPPORT_STORED_RUN_H
#define TESTS_SUPPORT_STORED_RUN_H

#include "daemon/store/store.h"
#include "tests/support/mock_lab.h"

/* Quotes, markup, mentions, shell and mail syntax, control characters, and a character that XML forbids. */
#define HOSTILE_TEXT \
	"\"q\" 'q' <b>&amp;]]> *x* `id` $(id); <!channel> @all https://x.example =?UTF-8?B?eA==?= {id} %s \xc3\xa4" \
	"\xef\xbf\xbf\033[2J\r\nBcc: evil@example.org\r\n.\r\n"
/* How it reads as one printable line, before the character that XML forbids and after it. */
#define HOSTILE_START \
	"\"q\" 'q' <b>&amp;]]> *x* `id` $(id); <!channel> @all https://x.example =?UTF-8?B?eA==?= {id} %s \xc3\xa4"
#define HOSTILE_END "\\x1b[2J\\x0d\\x0aBcc: evil@example.org\\x0d\\x0a.\\x0d\\x0a"
#define HOSTILE_LINE HOSTILE_START "\xef\xbf\xbf" HOSTILE_END

#define STORED_COMMIT "0123456789abcdef0123456789abcdef01234567"

/* As mock_lab_new(), but its state directory is empty. */
struct mock_lab empty_lab_new(const char *name);
/* A bug's first crash, on kernel "k" and a board whose name is HOSTILE_TEXT. */
void stored_bug(struct store *store, int64_t id, int64_t run, const char *title, const char *report);
/* The summary of a run of "night" that fuzzed "k" without a crash. The branch and the board are HOSTILE_TEXT. */
json_t *stored_run_new(int64_t id, const char *state);
/* Lists a bug among those that fired. */
void stored_run_add_bug(json_t *run, int64_t id, const char *title, const char *status);
/* Sets the keys of a JSON text, in which ' stands for ". */
void stored_run_set(json_t *object, const char *text);
/* Stores and releases the summary, and waits. */
void stored_run_put(struct store *store, json_t *run);

#endif
