/* A kernel and its modules, ready to boot. Immutable plain data. */
#ifndef DAEMON_KERNELS_BUILD_H
#define DAEMON_KERNELS_BUILD_H

#include "board-agents/image.h"
#include "daemon/config.h"

/* What went into a build from one component: the kernel, or a [module]. Each text but the first may be NULL. */
struct build_part {
	const char *component;	    /* the name of its section; a kernel and a module never share one */
	const char *commit, *title; /* before any patch; of a working tree, its HEAD */
	const char *repository;	    /* a git directory that has the commit, for git.h */
	const char *built;	    /* a commit there of the very files that were compiled */
	const char *compiled_in;    /* the top of its source, as its debug information has it */
	const char *changes;	    /* of a working tree: a range there, "A..B", of what it changed */
};

struct kernel_build {
	struct image image;
	/*
	 * Changes whenever the kernel or one of its modules does. Signal is only valid under one identity.
	 * Two commits that compile to the same code make two builds with one identity.
	 */
	const char *identity;
	const struct kernel_config *config; /* its section, with the paths of this build's files */
	int64_t id;			    /* from 1, for good; 0 unless it came from the workshop */
	const struct build_part *parts;	    /* the kernel, then its [module] sections */
	size_t nparts;
	bool lacks_kcov; /* so its signal is no basic blocks */
	bool trial;	 /* it was made in a workspace, and is not what lab.conf asks for */
};

#endif
