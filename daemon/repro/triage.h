/* What a lab has for its crashes. Plain data, which the lab owns. */
#ifndef DAEMON_REPRO_TRIAGE_H
#define DAEMON_REPRO_TRIAGE_H

#include "daemon/repro/desk.h"
#include "daemon/triage/bugs.h"

struct triage {
	struct bugs *bugs;
	struct desk *desk;
	struct life *life; /* as the desk, NULL where the lab is open for reading only */
	struct lab *lab;   /* for the harnesses that its settings name */
	const char *state_dir;
	const struct conf_section *settings; /* [lab] */
};

#endif
