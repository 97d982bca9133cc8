/*
 * A rack of stand-in boards on loopback, each a thread of the calling process. A stand-in has an SSH server, a raw TCP
 * console and an HTTP switch, and speaks executor/wire.h. It executes nothing, neither a program nor a command: it
 * knows the agent's commands by their text, and makes up results. Any thread may call these.
 */
#ifndef TESTS_SUPPORT_STANDIN_H
#define TESTS_SUPPORT_STANDIN_H

#include "base/buf.h"

#include <elf.h>

#define STANDIN_CRASH_TITLE "WARNING in standin_fault"

/* What a stand-in has in /sys/kernel/notes, and so what its kernel's image must hold. */
extern const struct standin_note {
	Elf64_Nhdr header;
	char name[4], build_id[20];
} standin_note;

enum standin_fault {
	/* These strike once, when the board is next running programs. */
	STANDIN_CRASH,	   /* a report that names a program, and then silence until the power goes */
	STANDIN_GARBAGE,   /* on the executor's channel */
	STANDIN_DROP,	   /* of the SSH connection */
	STANDIN_POWER_CUT, /* its switch drops out, and reads off */
	/* These last until they are switched off. */
	STANDIN_FLOOD,	       /* of the console, as fast as it is read */
	STANDIN_BROKEN_SWITCH, /* it answers with status 500, and does not move */
	STANDIN_NO_CONSOLE,    /* its terminal server hangs up on everyone */
	STANDIN_NO_NETWORK,    /* and so does its SSH server */
	STANDIN_STALL,	       /* it does nothing at all, and then goes on where it was */
	STANDIN_FAULTS
};

struct standin_counts {
	uint64_t boots, executors, programs;
	uint64_t puzzles; /* commands that it does not know, and malformed frames and programs */
};

struct standins;

/* The boards are switched off, and answer programs as fast as they can. */
struct standins *standins_start(unsigned count);
void standins_stop(struct standins *rack);

/* Appends the sections [board s0], [board s1] and so on, for arm64 and with the tag `standin`. */
void standins_add_sections(const struct standins *rack, struct buf *conf);
/* Each board then answers at most that many programs a second; 0 is no limit. */
void standins_pace(struct standins *rack, unsigned per_second);
void standin_set_fault(struct standins *rack, unsigned board, enum standin_fault fault, bool on);
/* STANDIN_CRASH with a letter added to the title, which makes it another bug. */
void standin_crash_elsewhere(struct standins *rack, unsigned board, char letter);

struct standin_counts standin_counts(struct standins *rack, unsigned board);

#endif
