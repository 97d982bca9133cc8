#include "report/saved.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define CHUNK_BYTES (64 << 10)

struct saved_log {
	gzFile file; /* zlib passes plain files through */
	bool utf16;
	iconv_t converter;
	struct report_parser *parser;
	void (*found)(void *context, struct crash *crash);
	void *context;
	char raw[CHUNK_BYTES];
	size_t raw_len;
	char utf8[2 * CHUNK_BYTES];
};

static bool starts_with(const struct saved_log *log, const char *magic, size_t len)
{
	return log->raw_len >= len && memcmp(log->raw, magic, len) == 0;
}

/* Without this, a packed log would pass for one that has no crash. */
static bool refuse_other_packing(const struct saved_log *log, struct error *err)
{
	static const struct {
		const char *magic, *name, *tool;
	} formats[] = {
		{ "\xfd\x37\x7a\x58\x5a", "xz", "xzcat" },
		{ "\x28\xb5\x2f\xfd", "zstd", "zstdcat" },
		{ "BZh", "bzip2", "bzcat" },
		{ "PK\x03\x04", "zip", "unzip -p" },
		{ "\x1f\x8b\x08", "gzip twice", "zcat" },
		{ "LPKSHHRH", "the journal's binary format", "journalctl -k --file" },
	};

	for (size_t i = 0; i < ARRAY_LEN(formats); i++)
		if (starts_with(log, formats[i].magic, strlen(formats[i].magic)))
			return error_set(err, ERROR_INPUT,
					 "packed with %s: pipe the output of `%s` to `labfuzz report -`",
					 formats[i].name, formats[i].tool);
	return true;
}

static const char *utf16_encoding(const struct saved_log *log)
{
	const char *raw = log->raw;

	if (starts_with(log, "\xff\xfe", 2))
		return "UTF-16LE";
	if (starts_with(log, "\xfe\xff", 2))
		return "UTF-16BE";
	/* Without a byte-order mark, ASCII text has a zero in every other byte. Line noise has not, for long. */
	size_t zeros[2] = { 0 }, len = MIN(log->raw_len, 4096);

	for (size_t i = 0; i < len; i++)
		zeros[i % 2] += !raw[i];
	if (zeros[1] > len * 2 / 5 && !zeros[0])
		return "UTF-16LE";
	return zeros[0] > len * 2 / 5 && !zeros[1] ? "UTF-16BE" : NULL;
}

static bool start_decoding(struct saved_log *log, struct error *err)
{
	const char *encoding = utf16_encoding(log);
	size_t mark_len = starts_with(log, "\xef\xbb\xbf", 3)				       ? 3
			  : starts_with(log, "\xff\xfe", 2) || starts_with(log, "\xfe\xff", 2) ? 2
											       : 0;

	if (!refuse_other_packing(log, err))
		return false;
	log->raw_len -= mark_len;
	memmove(log->raw, log->raw + mark_len, log->raw_len);
	if (!encoding)
		return true;
	log->converter = iconv_open("UTF-8", encoding);
	log->utf16 = (intptr_t)log->converter != -1;
	return log->utf16 || error_errno(err, ERROR_LAB, "cannot convert from %s", encoding);
}

static void pass_on_crashes(struct saved_log *log)
{
	for (struct crash *crash; (crash = report_parser_take(log->parser)); crash_free(crash))
		log->found(log->context, crash);
}

/* Leaves in raw the start of a character that the next read will complete. */
static void feed_utf16(struct saved_log *log)
{
	char *in = log->raw, *out = log->utf8;
	size_t out_left = sizeof(log->utf8);

	while (iconv(log->converter, &in, &log->raw_len, &out, &out_left) == (size_t)-1 && errno == EILSEQ) {
		/* Half of a surrogate pair. */
		in += 2;
		log->raw_len -= 2;
	}
	memmove(log->raw, in, log->raw_len);
	report_parser_feed(log->parser, log->utf8, out - log->utf8);
}

static bool read_chunks(struct saved_log *log, struct error *err)
{
	int got, status;

	for (bool first = true; (got = gzread(log->file, log->raw + log->raw_len, CHUNK_BYTES - log->raw_len)) > 0;
	     first = false) {
		log->raw_len += got;
		if (first && !start_decoding(log, err))
			return false;
		if (log->utf16) {
			feed_utf16(log);
		} else {
			report_parser_feed(log->parser, log->raw, log->raw_len);
			log->raw_len = 0;
		}
		pass_on_crashes(log);
	}
	gzerror(log->file, &status);
	if (status == Z_ERRNO)
		return error_errno(err, ERROR_INPUT, "cannot read");
	return status == Z_OK ||
	       error_set(err, ERROR_INPUT, "the gzip data is %s", status == Z_BUF_ERROR ? "cut short" : "damaged");
}

bool report_read_saved(const char *path, void (*found)(void *context, struct crash *crash), void *context,
		       struct error *err)
{
	bool is_stdin = strcmp(path, "-") == 0;
	const char *name = is_stdin ? "standard input" : path;
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, ERROR_INPUT, "%s", name);
	SCOPED(freep) struct saved_log *log = xcalloc(1, sizeof(*log));

	log->file = gzdopen(fd, "rb");
	if (!log->file)
		abort();
	log->parser = report_parser_new();
	log->found = found;
	log->context = context;
	bool ok = read_chunks(log, err);

	report_parser_flush(log->parser);
	pass_on_crashes(log);
	report_parser_free(log->parser);
	if (log->utf16)
		iconv_close(log->converter);
	gzclose(log->file);
	return ok || error_prefix(err, "%s", name);
}
