/* A [harness] section, read for one architecture. Once opened it does not change, and any thread may use it. */
#ifndef DAEMON_HARNESS_H
#define DAEMON_HARNESS_H

#include "board-agents/harness/kit.h"
#include "daemon/kernels/build.h"
#include "prog/havoc.h"

/* In the name under which a harness's corpus is stored, this stands between the kernel's name and its own. */
#define HARNESS_CORPUS_MARK "+"

extern const struct conf_key harness_keys[];

struct harness {
	struct kit kit;
	struct havoc havoc;
	struct strings seeds; /* as programs */
	/* The build, with the name and identity under which the corpus for this harness on it is stored. */
	struct kernel_build corpus_build;
	struct arena arena;
};

/* The error names the nearest one that exists. */
const struct conf_section *harness_find(const struct config *config, const char *name, struct error *err);
/* Reads the pack for the build's architecture and, with for_fuzzing, the seeds and dictionaries. Both must outlive it.
 */
struct harness *harness_open(const struct conf_section *section, const struct kernel_build *build, bool for_fuzzing,
			     struct error *err);
/* Takes NULL. */
void harness_close(struct harness *harness);

/* Harnesses that stay open until they are all closed. One thread uses it at a time; a zeroed struct is empty. */
struct harness_shelf {
	struct harness **all;
	size_t count;
	const struct harness *lent; /* or NULL: one that is open elsewhere, and outlives the shelf */
};

/* Opens it unless the shelf has it. Every call must give the same build. */
const struct harness *harness_shelf_get(struct harness_shelf *shelf, const struct config *config, const char *name,
					const struct kernel_build *build, struct error *err);
void harness_shelf_clear(struct harness_shelf *shelf);

#endif
