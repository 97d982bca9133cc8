/* The agent's side of a record. Any thread may add to it. */
#ifndef BOARD_AGENTS_RECORD_WRITE_H
#define BOARD_AGENTS_RECORD_WRITE_H

#include "board-agents/record.h"

#define RECORD_KEEP_MS (5 * 60 * 1000)

/*
 * Entries older than keep_ms are dropped once the record takes a 64th of max_bytes, and
 * younger ones only to stay within max_bytes.
 */
struct record *record_new(size_t max_bytes, uint64_t keep_ms);
void record_free(struct record *record);
/* Forgets everything, and starts the clock again. */
void record_clear(struct record *record);

/* seq must ascend. */
void record_add_program(struct record *record, uint64_t seq, unsigned flags, const void *wire, size_t len);
/* Never waits for a reader or for another thread's compression. */
void record_add_text(struct record *record, enum record_kind kind, const char *text, size_t len);
/* Keeps that program however old it gets. */
void record_pin(struct record *record, uint64_t seq);

/* While it is held, entries do not age, however long the evidence about them takes. Release it before a clear. */
void record_hold(struct record *record, bool hold);

/* The size of the compressed entries. */
size_t record_bytes(struct record *record);

#endif
