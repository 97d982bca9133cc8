/* Makes a pack from files of this machine, and finds the libraries that they need. It runs none of them. */
#ifndef BOARD_AGENTS_HARNESS_GATHER_H
#define BOARD_AGENTS_HARNESS_GATHER_H

#include "board-agents/harness/kit.h"

/* Each list ends with NULL. */
struct gather_order {
	const char *const *argv;  /* the first is the program's path */
	const char *input;	  /* one of kit_input_names, or NULL for what the program and its arguments suggest */
	const char *const *tools; /* further programs, each PATH or NAME=PATH */
	const char *const *data;  /* files, and folders whose contents are wanted */
	const char *const *library_dirs; /* searched first */
	const char *sysroot;		 /* searched in place of this machine's own folders, or NULL */
};

/* Fills and checks an empty kit. Free it whether or not this works. */
MUST_CHECK bool gather_kit(struct kit *kit, const struct gather_order *order, struct error *err);

#endif
