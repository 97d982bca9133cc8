/* Words for a harness's mutations, in the format of AFL++ and libFuzzer. Plain data; a zeroed struct is empty. */
#ifndef PROG_DICTIONARY_H
#define PROG_DICTIONARY_H

#include "sys/sys.h"

#define DICTIONARY_MAX_WORD_BYTES 256
#define DICTIONARY_MAX_WORDS 65536

struct dictionary {
	struct bytes *words;
	size_t count;
	struct arena arena;
};

MUST_CHECK bool dictionary_add(struct dictionary *dictionary, const void *word, size_t len, struct error *err);
/* Adds the words of a normalized text. An error starts with the line's number. */
MUST_CHECK bool dictionary_parse(struct dictionary *dictionary, const char *text, size_t len, struct error *err);
void dictionary_free(struct dictionary *dictionary);

#endif
