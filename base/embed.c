#include "base/embed.h"

#include "base/text.h"

#include <string.h>

/* Made by scripts/embed, in name order. A NULL path ends it. */
extern const struct embedded embedded_files[];

const struct embedded *embed_find(const char *path)
{
	/* A name sorts before every longer name that starts with it. */
	const struct embedded *file = embed_next(path, NULL);

	return file && strcmp(file->path, path) == 0 ? file : NULL;
}

const struct embedded *embed_next(const char *prefix, const struct embedded *previous)
{
	for (const struct embedded *file = previous ? previous + 1 : embedded_files; file->path; file++)
		if (text_starts_with(file->path, prefix))
			return file;
	return NULL;
}
