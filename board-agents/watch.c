#include "board-agents/watch.h"

#include "base/clock.h"
#include "base/lock.h"
#include "board-agents/record_write.h"

#include <string.h>

#define MAX_LINE_BYTES 4096
/* A report with no closing line has ended once the console is this quiet. */
#define REPORT_QUIET_MS 3000
#define MAX_REPORT_MS 60000
#define REPORT_POLL_MS 10
/* What a record takes of a console, all of which a crash exports: a burst, and six times what 115200 baud carries. */
#define BURST_BYTES (1U << 20)
#define BYTES_PER_MS 64
#define LINE_COST_BYTES 16

struct watch {
	struct record *record;
	pthread_mutex_t lock;
	struct report_parser *parser; /* NULL unless the kernel under test has the console */
	struct console *console;
	uint64_t parsed; /* the parser's cursor */
	struct crash *first;
	struct buf line;
	uint64_t fed_ms;
	uint64_t debt_bytes; /* recorded beyond the rate */
	bool flooded;
	bool banner;
};

struct watch *watch_new(struct record *record)
{
	struct watch *watch = xmalloc(sizeof(*watch));

	*watch = (struct watch){ .record = record, .lock = PTHREAD_MUTEX_INITIALIZER };
	return watch;
}

void watch_free(struct watch *watch)
{
	if (!watch)
		return;
	watch_reset(watch);
	buf_free(&watch->line);
	pthread_mutex_destroy(&watch->lock);
	free(watch);
}

/* A line may start with noise from the reset, and the kernel's with a timestamp. */
static bool is_banner(const struct buf *line)
{
	static const char *const banners[] = { "Linux version ", "U-Boot 20", "U-Boot SPL " };

	for (size_t i = 0; i < ARRAY_LEN(banners); i++)
		if (memmem(line->data, line->len, banners[i], strlen(banners[i])))
			return true;
	return false;
}

/* After a flood it takes lines again once there is room for a good many. */
static void record_line(struct watch *watch, const struct buf *line)
{
	static const char gap[] = "the console is flooded, and lines are left out";
	bool flooded = watch->debt_bytes > (watch->flooded ? BURST_BYTES / 2 : BURST_BYTES);

	if (!flooded) {
		watch->debt_bytes += line->len + LINE_COST_BYTES;
		record_add_text(watch->record, RECORD_CONSOLE, line->data, line->len);
	} else if (!watch->flooded) {
		record_add_text(watch->record, RECORD_EVENT, gap, strlen(gap));
	}
	watch->flooded = flooded;
}

static void end_line(struct watch *watch)
{
	struct buf *line = &watch->line;

	while (line->len && line->data[line->len - 1] == '\r')
		line->len--;
	if (!line->len)
		return;
	watch->banner |= is_banner(line);
	record_line(watch, line);
	line->len = 0;
}

/* Later reports come from a kernel that is damaged already. They stay in the console text. */
static void collect_reports(struct watch *watch)
{
	for (struct crash *crash; (crash = report_parser_take(watch->parser));) {
		if (watch->first)
			crash_free(crash);
		else
			watch->first = crash;
	}
}

/* The parser reads the console's ring, so that it can start in the past and neither skip nor repeat a byte. */
static void parse_news(struct watch *watch)
{
	SCOPED(buf_free) struct buf news = { 0 };

	console_read(watch->console, &watch->parsed, &news, 0);
	report_parser_feed(watch->parser, buf_str(&news), news.len);
	collect_reports(watch);
}

void watch_feed(void *ctx, const char *data, size_t len)
{
	struct watch *watch = ctx;

	LOCKED(&watch->lock);
	uint64_t now_ms = clock_ms();

	watch->debt_bytes -= MIN(watch->debt_bytes, (now_ms - watch->fed_ms) * BYTES_PER_MS);
	watch->fed_ms = now_ms;
	for (size_t i = 0; i < len; i++) {
		if (data[i] != '\n')
			buf_putc(&watch->line, data[i]);
		if (data[i] == '\n' || watch->line.len == MAX_LINE_BYTES)
			end_line(watch);
	}
	if (watch->parser)
		parse_news(watch);
}

void watch_reset(struct watch *watch)
{
	LOCKED(&watch->lock);
	end_line(watch);
	if (watch->first)
		crash_free(watch->first);
	if (watch->parser)
		report_parser_free(watch->parser);
	watch->first = NULL;
	watch->parser = NULL;
	watch->banner = false;
}

void watch_begin(struct watch *watch, struct console *console, uint64_t cursor)
{
	LOCKED(&watch->lock);
	if (watch->parser)
		return;
	watch->parser = report_parser_new();
	watch->console = console;
	watch->parsed = cursor;
	parse_news(watch);
}

bool watch_has_report(struct watch *watch)
{
	LOCKED(&watch->lock);
	return watch->first || (watch->parser && report_parser_busy(watch->parser));
}

struct crash *watch_take_report(struct watch *watch)
{
	LOCKED(&watch->lock);
	struct crash *crash = watch->first;

	watch->first = NULL;
	return crash;
}

struct crash *watch_await_report(struct watch *watch, const atomic_bool *hurry)
{
	uint64_t deadline_ms = clock_ms() + MAX_REPORT_MS;

	while (watch_has_report(watch)) {
		struct crash *crash = watch_take_report(watch);

		if (crash)
			return crash;
		if (*hurry || watch_quiet_ms(watch) >= REPORT_QUIET_MS || clock_ms() >= deadline_ms) {
			watch_flush(watch);
			return watch_take_report(watch);
		}
		clock_sleep_ms(REPORT_POLL_MS);
	}
	return NULL;
}

void watch_flush(struct watch *watch)
{
	LOCKED(&watch->lock);
	end_line(watch);
	if (watch->parser) {
		report_parser_flush(watch->parser);
		collect_reports(watch);
	}
}

uint64_t watch_quiet_ms(struct watch *watch)
{
	LOCKED(&watch->lock);
	return clock_ms() - watch->fed_ms;
}

bool watch_has_banner(struct watch *watch)
{
	LOCKED(&watch->lock);
	return watch->banner;
}

void watch_forget_banner(struct watch *watch)
{
	LOCKED(&watch->lock);
	watch->banner = false;
}
