/* The end of a board's record in a form that a person can read, and that outlives the descriptions' numbering. */
#ifndef DAEMON_TRIAGE_TIMELINE_H
#define DAEMON_TRIAGE_TIMELINE_H

#include "board-agents/agent.h"
#include "daemon/triage/clues.h"

#define TIMELINE_PROGRAM "program "
#define TIMELINE_NAMED ", named in the report"
#define TIMELINE_UNANSWERED ", unanswered"
#define TIMELINE_STUCK ", which left its worker stuck"

/*
 * Appends zstd-compressed text: the programs that led up to the incident, with console lines and
 * events between them as comments. `labfuzz prog fmt` reads it once it is unpacked. With clues, it
 * reaches further back for the programs that are akin to the culprit.
 */
void timeline_export(const struct incident *incident, const struct sys *sys, const struct clues *clues,
		     struct buf *out);

/* Appends the text compressed, with a checksum, and the reverse. The second fails for damaged bytes. */
void timeline_pack(const struct buf *text, struct buf *packed);
MUST_CHECK bool timeline_unpack(const struct buf *packed, struct buf *text);

struct past_program {
	struct prog *prog;
	uint64_t seq, time_ms;
	bool named, unanswered, stuck;
};

/* A zeroed struct is empty. */
struct timeline {
	struct past_program *programs;
	size_t count;
};

/* Reads an exported file's programs, oldest first, and repairs those that the descriptions no longer fit. */
MUST_CHECK bool timeline_read(const char *path, const struct sys *sys, struct timeline *timeline, struct error *err);
void timeline_free(struct timeline *timeline);

#endif
