/* Cuts console bytes into the kernel's messages, without what printk, terminals, loggers and mail put around them. */
#ifndef REPORT_LINE_H
#define REPORT_LINE_H

#include "report/match.h"

/* Twice what printk allows a message. Of a longer line only the end is read: a message may be glued on there. */
#define LINE_MAX_BYTES 2048

struct line {
	struct span text; /* valid during the callback */
	uint64_t caller;  /* the task or CPU that printed it (CONFIG_PRINTK_CALLER), or 0 */
	bool after_loss;  /* the kernel dropped messages just before this one */
};

/* Set the first three fields and zero the rest. */
struct line_reader {
	struct matcher *matcher;
	void (*on_line)(void *context, const struct line *line);
	void *context;

	char pending[LINE_MAX_BYTES];
	size_t pending_len;
	bool ended_by_cr;
	bool lost;
	uint64_t last_caller;
};

void line_reader_feed(struct line_reader *reader, const char *data, size_t len);
/* Passes on a last line that has no newline. */
void line_reader_flush(struct line_reader *reader);

#endif
