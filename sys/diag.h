/* The mistakes found in descriptions, gathered so that all are reported at once. A zeroed struct holds none. */
#ifndef SYS_DIAG_H
#define SYS_DIAG_H

#include "base/buf.h"
#include "base/error.h"
#include "sys/names.h"

#define DIAG_MAX_MISTAKES 100

/* Lines and columns count from 1; a tab is one column. */
struct pos {
	const char *file;
	unsigned line, column;
};

struct diag {
	struct mistake *mistakes;
	size_t count;
};

/* Past the limit nothing more is recorded, so callers may as well stop. */
static inline bool diag_full(const struct diag *diag)
{
	return diag->count >= DIAG_MAX_MISTAKES;
}

/* A mistake that repeats, as one in a template does, is recorded once. pos.file must outlive diag_report(). */
void diag_add(struct diag *diag, struct pos pos, const char *format, ...) PRINTF_LIKE(3, 4);
/* Records "unknown WHAT 'word'", with the suggestion if there is one. */
void diag_unknown(struct diag *diag, struct pos pos, const char *what, const struct suggestion *suggestion);
/* True if there were no mistakes. Otherwise err gets the first, and out (optional) all, in order of position. */
MUST_CHECK bool diag_report(struct diag *diag, struct buf *out, struct error *err);
void diag_free(struct diag *diag);

#endif
