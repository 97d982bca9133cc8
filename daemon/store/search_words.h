/* The words to look for, in what a person typed or pasted from a kernel's report. */
#ifndef DAEMON_STORE_SEARCH_WORDS_H
#define DAEMON_STORE_SEARCH_WORDS_H

#include "base/arena.h"

/* The first `most` of them, then NULL. */
const char *const *search_words(struct arena *arena, const char *text, size_t most);

#endif
