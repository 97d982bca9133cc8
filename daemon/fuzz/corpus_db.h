/*
 * syzkaller's corpus.db: a log of keyed records, each a deflated program in text form.
 *
 * file   := u32 0xbaddb, u32 format (1 or 2), [u64 version, from format 2], record*        little-endian
 * record := u32 0xfee1bad, u32 length, key, u64 sequence, [u32 length, raw deflate stream]
 *
 * A later record replaces an earlier one with its key. A sequence of all ones deletes the key, and has no value.
 */
#ifndef DAEMON_FUZZ_CORPUS_DB_H
#define DAEMON_FUZZ_CORPUS_DB_H

#include "base/buf.h"
#include "base/error.h"

#define CORPUS_MAX_PROGRAM_BYTES (16U << 20)
#define CORPUS_MAX_PROGRAMS 1000000

/* Whether the data starts as such a file does. */
bool corpus_db_recognize(const void *data, size_t len);

/* offset is that of the record in the file. Returning false ends the reading, with the visitor's error. */
typedef bool corpus_db_visitor(void *ctx, size_t offset, const char *text, size_t len, struct error *err);

/* Visits the records that are neither replaced nor deleted. Errors start with "byte N". */
MUST_CHECK bool corpus_db_read(const void *data, size_t len, corpus_db_visitor *visit, void *ctx, struct error *err);

void corpus_db_put_header(struct buf *out);
void corpus_db_put_program(struct buf *out, const char *text, size_t len);

#define CORPUS_DB_KEY_SIZE 41
/* The name under which syzkaller keeps a program: its SHA-1 in hexadecimal. */
void corpus_db_key(const char *text, size_t len, char key[CORPUS_DB_KEY_SIZE]);

#endif
