#include "daemon/fuzz/corpus_db.h"

#include "base/map.h"
#include "base/reader.h"

#include <endian.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>
#define ZLIB_CONST
#include <zlib.h>

#define FILE_MAGIC 0xbaddb
#define RECORD_MAGIC 0xfee1bad
#define NEWEST_FORMAT 2
#define DELETED UINT64_MAX
/* No claim that the programs are minimal by syzkaller's own measure. */
#define EXPORTED_VERSION 0
#define MAX_RECORDS (4 * CORPUS_MAX_PROGRAMS)
#define RAW_DEFLATE (-MAX_WBITS)
#define MEMORY_LEVEL 8
#define INFLATE_STEP 65536

struct record {
	size_t offset;
	const uint8_t *value; /* NULL once replaced or deleted */
	size_t len;
};

struct records {
	struct record *items;
	size_t count;
	struct map positions; /* a key's hash to 1 + the index of its latest record */
};

static void records_free(struct records *records)
{
	free(records->items);
	map_free(&records->positions);
}

static uint64_t take_number(struct reader *in, size_t size)
{
	const uint8_t *bytes = reader_bytes(in, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

bool corpus_db_recognize(const void *data, size_t len)
{
	struct reader in = reader_of(data, len);

	return take_number(&in, sizeof(uint32_t)) == FILE_MAGIC;
}

static bool take_header(struct reader *in, struct error *err)
{
	uint64_t magic = take_number(in, sizeof(uint32_t)), format = take_number(in, sizeof(uint32_t));

	if (format >= 2)
		take_number(in, sizeof(uint64_t));
	if (in->failed)
		return error_set(err, ERROR_INPUT, "byte 0: the file ends inside its header");
	if (magic != FILE_MAGIC)
		return error_set(err, ERROR_INPUT, "byte 0: this is not a corpus.db");
	if (!format || format > NEWEST_FORMAT)
		return error_set(err, ERROR_INPUT, "byte 4: it has format %" PRIu64 ", and labfuzz knows 1 and %d",
				 format, NEWEST_FORMAT);
	return true;
}

static bool take_record(struct reader *in, size_t offset, struct records *records, struct error *err)
{
	struct record record = { .offset = offset };

	if (take_number(in, sizeof(uint32_t)) != RECORD_MAGIC && !in->failed)
		return error_set(err, ERROR_INPUT, "byte %zu: the file is damaged: no record starts here", offset);

	size_t key_len = take_number(in, sizeof(uint32_t));
	const uint8_t *key = reader_bytes(in, key_len);

	if (take_number(in, sizeof(uint64_t)) != DELETED) {
		record.len = take_number(in, sizeof(uint32_t));
		record.value = reader_bytes(in, record.len);
	}
	if (in->failed)
		return error_set(err, ERROR_INPUT, "byte %zu: the file is cut short inside record %zu", offset,
				 records->count + 1);
	if (records->count == MAX_RECORDS)
		return error_set(err, ERROR_INPUT, "byte %zu: it has more than the limit of %d records", offset,
				 MAX_RECORDS);

	uint64_t *position = map_put(&records->positions, XXH3_64bits(key, key_len));

	if (*position)
		records->items[*position - 1].value = NULL;
	PUSH(records->items, records->count, record);
	*position = records->count;
	return true;
}

static bool inflate_record(const struct record *record, struct buf *text, struct error *err)
{
	z_stream stream = { .next_in = record->value, .avail_in = record->len };
	int status = inflateInit2(&stream, RAW_DEFLATE);

	for (text->len = 0; status == Z_OK && text->len <= CORPUS_MAX_PROGRAM_BYTES; text->len = stream.total_out) {
		stream.next_out = (uint8_t *)buf_reserve(text, INFLATE_STEP);
		stream.avail_out = INFLATE_STEP;
		status = inflate(&stream, Z_NO_FLUSH);
	}
	inflateEnd(&stream);
	if (text->len > CORPUS_MAX_PROGRAM_BYTES)
		return error_set(err, ERROR_INPUT, "byte %zu: the program is larger than the limit of %u MB",
				 record->offset, CORPUS_MAX_PROGRAM_BYTES >> 20);
	return status == Z_STREAM_END ||
	       error_set(err, ERROR_INPUT, "byte %zu: the file is damaged: the record does not inflate",
			 record->offset);
}

bool corpus_db_read(const void *data, size_t len, corpus_db_visitor *visit, void *ctx, struct error *err)
{
	SCOPED(records_free) struct records records = { 0 };
	SCOPED(buf_free) struct buf text = { 0 };
	struct reader in = reader_of(data, len);

	if (!take_header(&in, err))
		return false;
	while (reader_left(&in))
		if (!take_record(&in, len - reader_left(&in), &records, err))
			return false;
	for (size_t i = 0; i < records.count; i++) {
		const struct record *record = &records.items[i];

		if (!record->value || !record->len)
			continue;
		if (!inflate_record(record, &text, err) || !visit(ctx, record->offset, buf_str(&text), text.len, err))
			return false;
	}
	return true;
}

static void put_number(struct buf *out, uint64_t value, size_t size)
{
	value = htole64(value);
	buf_add(out, &value, size);
}

void corpus_db_put_header(struct buf *out)
{
	put_number(out, FILE_MAGIC, sizeof(uint32_t));
	put_number(out, NEWEST_FORMAT, sizeof(uint32_t));
	put_number(out, EXPORTED_VERSION, sizeof(uint64_t));
}

void corpus_db_key(const char *text, size_t len, char key[CORPUS_DB_KEY_SIZE])
{
	uint8_t digest[SHA_DIGEST_LENGTH];

	SHA1((const uint8_t *)text, len, digest);
	for (size_t i = 0; i < sizeof(digest); i++)
		snprintf(key + 2 * i, CORPUS_DB_KEY_SIZE - 2 * i, "%02x", digest[i]);
}

void corpus_db_put_program(struct buf *out, const char *text, size_t len)
{
	z_stream stream = { .next_in = (const uint8_t *)text, .avail_in = len };
	char key[CORPUS_DB_KEY_SIZE];

	/* With room for the worst case, only a lack of memory can fail. */
	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, RAW_DEFLATE, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
	    Z_OK)
		abort();
	stream.avail_out = deflateBound(&stream, len);

	SCOPED(freep) uint8_t *deflated = xmalloc(stream.avail_out);

	stream.next_out = deflated;
	if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
		abort();
	corpus_db_key(text, len, key);
	put_number(out, RECORD_MAGIC, sizeof(uint32_t));
	put_number(out, strlen(key), sizeof(uint32_t));
	buf_puts(out, key);
	put_number(out, 0, sizeof(uint64_t));
	put_number(out, stream.total_out, sizeof(uint32_t));
	buf_add(out, deflated, stream.total_out);
	deflateEnd(&stream);
}
