/*
 * Entries gather in an open block, which is compressed when it is full.
 *
 * entry := u8 kind, time_ms [seq flags] length bytes        varints; seq and flags of a program
 */
#include "board-agents/record_write.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/reader.h"

#include <string.h>
#include <zstd.h>

#define BLOCK_BYTES (256U << 10)
/* How far the open block may outgrow that while a reader holds up compression. */
#define MAX_OPEN_BYTES (16U << 20)
#define COMPRESSION_LEVEL 1
/* Every board that stays up fills this part of its limit, so it is what a large lab pays for. */
#define AGED_SHARE 64
/* A kernel in which this many workers are stuck is long overdue for a report. */
#define MAX_PINNED 256

struct span {
	uint64_t last_ms;
	uint64_t first_seq, last_seq; /* 0 without programs */
};

struct block {
	struct block *next;
	struct span span;
	size_t raw_len, len;
	char data[];
};

struct record {
	size_t max_bytes;
	uint64_t keep_ms;

	/* Held only to copy an entry in. Taken after blocks_lock. */
	pthread_mutex_t open_lock;
	uint64_t start_ms;
	struct buf open;
	struct span open_span;

	pthread_mutex_t blocks_lock;
	struct block *oldest, *newest; /* the second means nothing without the first */
	size_t bytes;
	uint64_t held_ms;			/* when entries stopped ageing, or UINT64_MAX */
	struct record_entry pinned[MAX_PINNED]; /* by ascending seq; each owns its data */
	size_t npinned;
	ZSTD_CCtx *compressor;
	struct buf sealing, packed;
	const struct block *unpacked_block; /* look-ups come in runs, so the last block stays unpacked */
	struct buf unpacked;
};

struct record *record_new(size_t max_bytes, uint64_t keep_ms)
{
	struct record *record = xcalloc(1, sizeof(*record));

	record->max_bytes = max_bytes;
	record->keep_ms = keep_ms;
	record->held_ms = UINT64_MAX;
	record->start_ms = clock_ms();
	pthread_mutex_init(&record->open_lock, NULL);
	pthread_mutex_init(&record->blocks_lock, NULL);
	record->compressor = ZSTD_createCCtx();
	if (!record->compressor)
		abort();
	return record;
}

static void drop_oldest(struct record *record)
{
	struct block *block = record->oldest;

	record->oldest = block->next;
	record->bytes -= block->len;
	if (record->unpacked_block == block)
		record->unpacked_block = NULL;
	free(block);
}

void record_clear(struct record *record)
{
	LOCKED(&record->blocks_lock);
	while (record->oldest)
		drop_oldest(record);
	while (record->npinned)
		free((void *)record->pinned[--record->npinned].data);
	pthread_mutex_lock(&record->open_lock);
	record->open.len = 0;
	record->open_span = (struct span){ 0 };
	record->start_ms = clock_ms();
	pthread_mutex_unlock(&record->open_lock);
}

void record_free(struct record *record)
{
	if (!record)
		return;
	record_clear(record);
	ZSTD_freeCCtx(record->compressor);
	buf_free(&record->open);
	buf_free(&record->sealing);
	buf_free(&record->packed);
	buf_free(&record->unpacked);
	pthread_mutex_destroy(&record->open_lock);
	pthread_mutex_destroy(&record->blocks_lock);
	free(record);
}

static void trim(struct record *record, uint64_t now_ms)
{
	for (const struct block *oldest; (oldest = record->oldest);) {
		bool aged = MIN(now_ms, record->held_ms) > oldest->span.last_ms + record->keep_ms;

		if (record->bytes <= (aged ? record->max_bytes / AGED_SHARE : record->max_bytes))
			break;
		drop_oldest(record);
	}
}

/* Trades the open block for an empty one, so that it is compressed without the lock. */
static struct span take_open_block(struct record *record)
{
	LOCKED(&record->open_lock);
	struct buf full = record->open;
	struct span span = record->open_span;

	record->open = record->sealing;
	record->open.len = 0;
	record->open_span = (struct span){ 0 };
	record->sealing = full;
	return span;
}

/* With blocks_lock held. */
static void seal(struct record *record)
{
	struct span span = take_open_block(record);
	const struct buf *raw = &record->sealing;

	if (!raw->len)
		return;
	size_t room = ZSTD_compressBound(raw->len);
	size_t len = ZSTD_compressCCtx(record->compressor, buf_reserve(&record->packed, room), room, raw->data,
				       raw->len, COMPRESSION_LEVEL);

	if (ZSTD_isError(len))
		abort();
	struct block *block = xmalloc(sizeof(*block) + len);

	*block = (struct block){ .span = span, .raw_len = raw->len, .len = len };
	memcpy(block->data, record->packed.data, len);
	if (record->oldest)
		record->newest->next = block;
	else
		record->oldest = block;
	record->newest = block;
	record->bytes += len;
	trim(record, span.last_ms);
}

/* Returns the size of the open block. */
static size_t append(struct record *record, const struct record_entry *entry)
{
	LOCKED(&record->open_lock);
	struct buf *open = &record->open;

	if (entry->kind != RECORD_PROGRAM && open->len >= MAX_OPEN_BYTES)
		return open->len;
	record->open_span.last_ms = clock_ms() - record->start_ms;
	buf_putc(open, entry->kind);
	buf_put_varint(open, record->open_span.last_ms);
	if (entry->kind == RECORD_PROGRAM) {
		if (!record->open_span.first_seq)
			record->open_span.first_seq = entry->seq;
		record->open_span.last_seq = entry->seq;
		buf_put_varint(open, entry->seq);
		buf_put_varint(open, entry->flags);
	}
	buf_put_varint(open, entry->len);
	buf_add(open, entry->data, entry->len);
	return open->len;
}

static void add(struct record *record, const struct record_entry *entry)
{
	size_t open_len = append(record, entry);

	if (open_len < BLOCK_BYTES)
		return;
	if (entry->kind == RECORD_PROGRAM && open_len >= MAX_OPEN_BYTES)
		pthread_mutex_lock(&record->blocks_lock);
	else if (pthread_mutex_trylock(&record->blocks_lock) != 0)
		return;
	seal(record);
	pthread_mutex_unlock(&record->blocks_lock);
}

void record_add_program(struct record *record, uint64_t seq, unsigned flags, const void *wire, size_t len)
{
	add(record, &(struct record_entry){ RECORD_PROGRAM, .seq = seq, .flags = flags, .data = wire, .len = len });
}

void record_add_text(struct record *record, enum record_kind kind, const char *text, size_t len)
{
	add(record, &(struct record_entry){ kind, .data = text, .len = len });
}

size_t record_bytes(struct record *record)
{
	LOCKED(&record->blocks_lock);
	return record->bytes;
}

static struct reader unpack(struct record *record, const struct block *block)
{
	if (record->unpacked_block != block) {
		char *room = buf_reserve(&record->unpacked, block->raw_len);

		if (ZSTD_decompress(room, block->raw_len, block->data, block->len) != block->raw_len)
			abort();
		record->unpacked_block = block;
	}
	return reader_of(record->unpacked.data, block->raw_len);
}

static bool next_entry(struct reader *in, struct record_entry *entry)
{
	if (!reader_left(in))
		return false;
	*entry = (struct record_entry){ .kind = reader_byte(in) };
	entry->time_ms = reader_varint(in);
	if (entry->kind == RECORD_PROGRAM) {
		entry->seq = reader_varint(in);
		entry->flags = reader_varint(in);
	}
	entry->len = reader_varint(in);
	entry->data = (const char *)reader_bytes(in, entry->len);
	return true;
}

static const struct record_entry *find_pinned(const struct record *record, uint64_t seq)
{
	for (size_t i = 0; i < record->npinned; i++)
		if (record->pinned[i].seq == seq)
			return &record->pinned[i];
	return NULL;
}

/* With blocks_lock held. The entry's data lasts until another block is unpacked. */
static bool find_in_blocks(struct record *record, uint64_t seq, struct record_entry *entry)
{
	seal(record);
	for (const struct block *block = record->oldest; block; block = block->next) {
		if (seq < block->span.first_seq || seq > block->span.last_seq)
			continue;
		for (struct reader in = unpack(record, block); next_entry(&in, entry);)
			if (entry->kind == RECORD_PROGRAM && entry->seq == seq)
				return true;
	}
	return false;
}

bool record_find_program(struct record *record, uint64_t seq, struct buf *wire)
{
	LOCKED(&record->blocks_lock);
	const struct record_entry *pinned = find_pinned(record, seq);
	struct record_entry entry;

	if (pinned)
		entry = *pinned;
	else if (!find_in_blocks(record, seq, &entry))
		return false;
	buf_add(wire, entry.data, entry.len);
	return true;
}

void record_pin(struct record *record, uint64_t seq)
{
	LOCKED(&record->blocks_lock);
	struct record_entry entry;

	if (record->npinned == MAX_PINNED || find_pinned(record, seq) || !find_in_blocks(record, seq, &entry))
		return;
	size_t at = record->npinned++;

	for (; at && record->pinned[at - 1].seq > seq; at--)
		record->pinned[at] = record->pinned[at - 1];
	entry.data = xmemdup(entry.data, entry.len);
	entry.stuck = true;
	record->pinned[at] = entry;
}

void record_hold(struct record *record, bool hold)
{
	LOCKED(&record->blocks_lock);
	record->held_ms = hold ? clock_ms() - record->start_ms : UINT64_MAX;
}

void record_walk(struct record *record, uint64_t span_ms, void (*visit)(void *ctx, const struct record_entry *entry),
		 void *ctx)
{
	LOCKED(&record->blocks_lock);
	uint64_t now_ms = MIN(clock_ms() - record->start_ms, record->held_ms);
	uint64_t from_ms = now_ms - MIN(now_ms, span_ms);
	struct record_entry entry;
	size_t pin = 0;

	seal(record);
	for (const struct block *block = record->oldest; block; block = block->next) {
		if (block->span.last_ms < from_ms)
			continue;
		for (struct reader in = unpack(record, block); next_entry(&in, &entry);) {
			if (entry.time_ms < from_ms)
				continue;
			while (pin < record->npinned &&
			       (record->pinned[pin].time_ms < entry.time_ms || record->pinned[pin].seq < entry.seq))
				visit(ctx, &record->pinned[pin++]);
			if (pin < record->npinned && record->pinned[pin].seq == entry.seq)
				entry = record->pinned[pin++];
			visit(ctx, &entry);
		}
	}
	while (pin < record->npinned)
		visit(ctx, &record->pinned[pin++]);
}
