#include "console/logfile.h"

#include "base/buf.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "console/logdir.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define MAX_QUEUED_BYTES (4 << 20)
/* A UART delivers a few bytes at a time, and each would otherwise cost a wake-up and a write. */
#define GATHER_MS 50
#define STAMP_SIZE 48

struct console_log {
	struct console_logdir *logdir; /* the thread's */
	pthread_t thread;
	size_t max_queued_bytes;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct buf queue;
	uint64_t dropped_bytes;
	bool mid_line, closing;
};

static void format_now(char *out, size_t size)
{
	struct timespec now;
	struct tm date;

	clock_gettime(CLOCK_REALTIME, &now);
	size_t len = strftime(out, size, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &date));

	snprintf(out + len, size - len, ".%03dZ ", (int)(now.tv_nsec / 1000000));
}

static void queue_note(struct console_log *log, const char *text)
{
	char stamp[STAMP_SIZE];

	format_now(stamp, sizeof(stamp));
	buf_printf(&log->queue, "%s%s[labfuzz: ", log->mid_line ? "\n" : "", stamp);
	text_add_printable(&log->queue, text, strlen(text), false);
	buf_puts(&log->queue, "]\n");
	log->mid_line = false;
}

/* Swaps the queue with batch, which is empty. Returns false once there will be no more. */
static bool take_batch(struct console_log *log, struct buf *batch)
{
	LOCKED(&log->lock);
	while (!log->queue.len && !log->closing)
		pthread_cond_wait(&log->changed, &log->lock);
	for (uint64_t until_ms = clock_ms() + GATHER_MS;
	     !log->closing && clock_cond_wait(&log->changed, &log->lock, until_ms);)
		;
	if (log->dropped_bytes) {
		SCOPED(freep)
		char *note = xasprintf("%" PRIu64 " bytes came too fast to be logged", log->dropped_bytes);

		queue_note(log, note);
		log->dropped_bytes = 0;
	}
	struct buf empty = *batch;

	*batch = log->queue;
	log->queue = empty;
	return batch->len;
}

static void *write_batches(void *arg)
{
	SCOPED(buf_free) struct buf batch = { 0 };
	struct console_log *log = arg;
	struct error err;

	for (bool failing = false; take_batch(log, &batch); batch.len = 0) {
		bool stored = console_logdir_append(log->logdir, batch.data, batch.len, &err);

		if (!stored && !failing)
			log_warn("%s", err.text);
		failing = !stored;
	}
	return NULL;
}

static void release(struct console_log *log)
{
	console_logdir_close(log->logdir);
	pthread_cond_destroy(&log->changed);
	buf_free(&log->queue);
	free(log);
}

struct console_log *console_log_open(const char *dir, uint64_t max_bytes, struct error *err)
{
	struct console_logdir *logdir = console_logdir_open(dir, max_bytes, err);

	if (!logdir)
		return NULL;
	struct console_log *log = xmalloc(sizeof(*log));

	*log = (struct console_log){
		.logdir = logdir,
		/* A backlog of many rotations would hold up closing. */
		.max_queued_bytes = MIN(max_bytes, MAX_QUEUED_BYTES),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	clock_cond_init(&log->changed);
	errno = pthread_create(&log->thread, NULL, write_batches, log);
	if (!errno)
		return log;
	error_format_errno(err, ERROR_LAB, "cannot start a thread");
	release(log);
	return NULL;
}

void console_log_add(struct console_log *log, const char *data, size_t len)
{
	char stamp[STAMP_SIZE];

	format_now(stamp, sizeof(stamp));
	LOCKED(&log->lock);
	if (!log->queue.len)
		pthread_cond_signal(&log->changed);
	while (len && log->queue.len < log->max_queued_bytes) {
		const char *newline = memchr(data, '\n', len);
		size_t part = newline ? (size_t)(newline - data) + 1 : len;

		if (!log->mid_line)
			buf_puts(&log->queue, stamp);
		buf_add(&log->queue, data, part);
		log->mid_line = !newline;
		data += part;
		len -= part;
	}
	log->dropped_bytes += len;
}

void console_log_note(struct console_log *log, const char *format, ...)
{
	SCOPED(buf_free) struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	LOCKED(&log->lock);
	if (log->queue.len < log->max_queued_bytes)
		queue_note(log, buf_str(&text));
	pthread_cond_signal(&log->changed);
}

void console_log_close(struct console_log *log)
{
	if (!log)
		return;
	pthread_mutex_lock(&log->lock);
	log->closing = true;
	pthread_cond_signal(&log->changed);
	pthread_mutex_unlock(&log->lock);
	pthread_join(log->thread, NULL);
	release(log);
}
