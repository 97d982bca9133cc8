/* Text that came from people or boards. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/buf.h"

/* Undoes how an editor saved a file: UTF-16 becomes UTF-8, the byte-order mark goes, CRLF and CR become LF. */
void text_normalize(struct buf *text);

/*
 * Appends text as valid UTF-8 that cannot steer a terminal: control characters and invalid
 * bytes become \xNN. Newlines and tabs stay where keep_lines is set.
 */
void text_add_printable(struct buf *out, const char *text, size_t len, bool keep_lines);
/* The same for the last max_bytes of a console's text, without its carriage returns. */
void text_add_printable_tail(struct buf *out, const char *text, size_t len, size_t max_bytes, bool keep_lines);

/* Edits needed to turn a into b, ignoring case; swapping two neighbours is one edit. */
unsigned text_distance(const char *a, const char *b);

/* Finds the nearest spelling: set `word`, offer every valid one, then read `best` (NULL if none was offered). */
struct spelling {
	const char *word;
	const char *best;
	unsigned distance;
};
void spelling_offer(struct spelling *spelling, const char *candidate);

bool text_starts_with(const char *text, const char *prefix);
/* What follows "folder/" in path, or NULL. Nothing is below a folder of "". */
const char *text_below(const char *folder, const char *path);
bool text_ends_with(const char *text, const char *suffix);

#endif
