/* Programs on disk: a corpus.db, a folder with a program in each file, or a text with blank lines between them. */
#ifndef CLI_CORPUS_FILES_H
#define CLI_CORPUS_FILES_H

#include "base/arena.h"
#include "base/error.h"

#include <jansson.h>

/* A zeroed struct is empty. */
struct corpus_files {
	json_t *texts;	      /* strings */
	const char **origins; /* for each: "corpus.db, byte 16" */
	size_t count, bytes;
	json_t *skipped; /* {path, reason} for what a folder held besides programs */
	struct arena arena;
};

/* Adds the programs of a file, a folder, or "-" for standard input. They are not parsed. */
MUST_CHECK bool corpus_files_read(struct corpus_files *files, const char *path, struct error *err);
void corpus_files_free(struct corpus_files *files);

enum corpus_format {
	CORPUS_DB,
	CORPUS_FOLDER,
	CORPUS_TEXT,
	CORPUS_INPUTS, /* a folder with the bytes of a harness's inputs */
};

/* Writes all of texts or nothing. It replaces a file only if told to, and a folder only if that is empty. */
MUST_CHECK bool corpus_files_write(const json_t *texts, const char *path, enum corpus_format format, bool replace,
				   struct error *err);

#endif
