/* The end of a board's record in a form that a person can read, and that outlives the descriptions' numbering. */
#ifndef DAEMON_TRIAGE_TIMELINE_H
#define DAEMON_TRIAGE_TIMELINE_H

#include "board-agents/agent.h"
#include "sys/sys.h"

/*
 * Appends zstd-compressed text: the programs that led up to the incident, with console lines and
 * events between them as comments. `labfuzz prog fmt` reads it once it is unpacked.
 */
void timeline_export(const struct incident *incident, const struct sys *sys, struct buf *out);

#endif
