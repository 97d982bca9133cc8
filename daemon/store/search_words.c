#include "daemon/store/search_words.h"

#include <string.h>

#define BLANKS " \t\r\n"
#define WRAPPING "\"'`(),"
/* As in "vfs_read+0x1c/0x90". */
#define OFFSET "+0x"

/* Drops quotes and brackets, a compiler's suffix of a frame, and a file's line number. */
static const char *trim(char *word)
{
	char *offset = strstr(word, OFFSET);

	word += strspn(word, WRAPPING);
	if (offset)
		word[strcspn(word, ".+")] = '\0';

	size_t len = strlen(word);

	while (len && strchr(WRAPPING, word[len - 1]))
		word[--len] = '\0';

	char *colon = strrchr(word, ':');

	if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] && memchr(word, '.', colon - word))
		*colon = '\0';
	return word;
}

const char *const *search_words(struct arena *arena, const char *text, size_t most)
{
	const char **words = arena_array(arena, most + 1, sizeof(*words));
	/* The rest of a report's line is times, addresses and wording that no title keeps. */
	bool only_frames = strstr(text, OFFSET) != NULL;
	size_t count = 0;

	for (char *rest = arena_strdup(arena, text), *raw; count < most && (raw = strsep(&rest, BLANKS));) {
		if (only_frames ? !strstr(raw, OFFSET) : strcmp(raw, "BUG:") == 0 && rest)
			continue;
		const char *word = trim(raw);

		if (*word)
			words[count++] = word;
	}
	words[count] = NULL;
	return words;
}
