/* What is known of a device so far, and the steps that add to it. describe.c runs them in order. */
#ifndef DAEMON_DESCRIBE_SURVEY_H
#define DAEMON_DESCRIBE_SURVEY_H

#include "base/arena.h"
#include "base/map.h"
#include "daemon/config.h"
#include "daemon/describe/prober.h"
#include "sys/ctype.h"
#include "sys/sys.h"

#define SURVEY_MAX_COMMANDS 512
#define FINDING_MAX_VALUES 64
/* Unlikely as a driver's own size, so that it is recognized in a comparison. */
#define TRACER_SIZE 0x1b5

enum role { ROLE_NUMBER, ROLE_POINTER, ROLE_LENGTH, ROLE_TAKES_HANDLE, ROLE_GIVES_HANDLE };

/* What the driver does with some bytes of an argument. */
struct finding {
	struct place place;
	enum role role;
	unsigned partner;		     /* the offset of a length's pointer, or a handle's number */
	uint64_t values[FINDING_MAX_VALUES]; /* that it compares them with */
	size_t nvalues;
	bool bounded;
	uint64_t min, max;
};

/* An ioctl, or a write. */
struct command {
	struct request request; /* the one that succeeded, if any did */
	struct setup setup;
	enum dir dir;
	bool succeeded, harmful;
	bool inexact;	   /* the driver looks at only a part of its number */
	struct map errors; /* those that it has given */
	struct finding *findings;
	size_t nfindings;
	uint64_t *signal; /* that an unknown number does not reach */
	size_t nsignal;
	const struct ctype *type; /* of its argument, or NULL */
	bool by_size_alone;
	const char *type_source, *rival, *handler;
};

struct survey {
	struct prober *prober;
	const struct trial_target *target;
	struct map generic;	    /* places of comparisons that the kernel makes for any file */
	struct map generic_numbers; /* that it answers itself */
	struct map reached;	    /* places of comparisons that the search for numbers has come by */
	struct map restless;	    /* places whose operands change from run to run */
	struct map dispatch;	    /* places where the driver looks at an ioctl's number */
	uint32_t unknown;	    /* a number that gets far into the driver, and is none of its own */
	struct command *commands;
	size_t ncommands;
	bool too_many, readable, mappable;
	unsigned nhandles;
	struct debug_object **objects; /* they own the commands' types */
	size_t nobjects;
	struct arena arena;
};

/* numbers.c */

/* Adds a command for each further ioctl number that the driver knows after the setup. */
void numbers_find(struct survey *survey, const struct setup *setup);

/* arguments.c */

/* Finds whether the ioctl takes a value or a pointer, and to how much. */
void arguments_measure(struct survey *survey, struct command *command);
/* Finds whether the device can be read or mapped, and adds a command if it can be written. */
void arguments_try_file_calls(struct survey *survey);

/* fields.c */

/* Finds what the driver compares the argument's fields with, and which are pointers. */
void fields_explore(struct survey *survey, struct command *command);
/* Finds it or adds it. It lasts until the next one is added. */
struct finding *fields_finding(struct command *command, struct place place);

/* links.c */

/* Sets *setup to what leaves the descriptor as the command's success does. False if nothing can. */
bool links_setup_after(const struct command *command, struct setup *setup);
/* For commands that fail on their own: finds the handle or the earlier command that they need, and explores again. */
void links_find(struct survey *survey);

/* layouts.c */

/* Records where each command from `first` on goes in the kernel. */
void layouts_trace(struct survey *survey, size_t first);
/* Gives commands their types and handlers, where the kernel's files tell. It needs no board. */
void layouts_find(struct survey *survey, const struct kernel_config *kernel);
void layouts_free(struct survey *survey);

/* draft.c */

void draft_print(const struct survey *survey, const struct probe_tally *tally, struct buf *out);

#endif
