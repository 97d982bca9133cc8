/*
 * What a board ran, on one timeline with its console lines and power events. It is compressed,
 * stays in memory, and reaches back to the boot or at least five minutes. Programs whose worker
 * got stuck stay however old they are. Any thread may use it.
 */
#ifndef BOARD_AGENTS_RECORD_H
#define BOARD_AGENTS_RECORD_H

#include "base/buf.h"

enum record_kind { RECORD_PROGRAM, RECORD_CONSOLE, RECORD_EVENT };

struct record_entry {
	enum record_kind kind;
	uint64_t time_ms; /* since the record began */
	uint64_t seq;	  /* of a program; they count from 1 */
	unsigned flags;	  /* a program's enum wire_run_flag */
	const char *data; /* the program's wire form, or text */
	size_t len;
	bool stuck; /* a program whose worker could not be killed */
};

struct record;

/* Appends the wire form of that program. False if it is no longer on record. */
MUST_CHECK bool record_find_program(struct record *record, uint64_t seq, struct buf *wire);
/* Visits the entries of the last span_ms and the stuck programs, oldest first. visit must not use the record. */
void record_walk(struct record *record, uint64_t span_ms, void (*visit)(void *ctx, const struct record_entry *entry),
		 void *ctx);

#endif
