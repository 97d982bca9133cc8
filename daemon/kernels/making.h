/* One order being carried out, shared by the files that take its steps. It is its thread's alone. */
#ifndef DAEMON_KERNELS_MAKING_H
#define DAEMON_KERNELS_MAKING_H

#include "base/arena.h"
#include "daemon/kernels/settings.h"
#include "daemon/kernels/workshop_state.h"

/* The kernel, or one of its [module] sections. */
struct component {
	const char *name;
	const struct source_config *source;
	const struct conf_section *section;
	bool is_kernel;

	json_t *part;		/* its entry in the record */
	const char *repository; /* absolute; NULL without a source */
	struct git_hash built;
	const char *key; /* a hash of all that goes into it */
};

struct making {
	struct workshop *workshop;
	const struct build_order *order;
	const struct kernel_config *kernel;
	struct arena arena;
	struct tool_site site;
	uint64_t start_ms, step_start_ms;
	bool interrupted;

	const char *workspace;
	bool trial;
	int lock_fd, borrowed_lock_fd; /* of its workspace, and of the main one while it builds against that */
	struct component *components;
	size_t ncomponents;
	json_t *record;

	const struct component *at; /* what it is working on, or NULL */
	enum build_stage stage;

	json_t *base_options, *fragments; /* as lab.conf's files give them */
	json_t *options;		  /* the kernel's own, once they are known, or NULL */
	const char *exports;		  /* the Module.symvers of the modules so far, apart by blanks */
	const char *compiler;		  /* or NULL where it has not been asked */
};

void making_step(struct making *making, const struct component *component, enum build_stage stage);
/* A workspace's folder for this kernel. */
const char *making_work_dir(struct making *making, const char *workspace);
/* As disk_lock(). */
int making_lock(struct making *making, const char *workspace, struct error *err);
/* Where its log is until it has a record. */
const char *making_log_path(struct making *making);

/* sources.c: fetches and patches each component, and fills in where it came from. */
MUST_CHECK bool sources_settle(struct making *making, struct error *err);

/* products.c: builds each component that the cache lacks, and names its product in its part. */
MUST_CHECK bool products_make(struct making *making, struct error *err);

/* compile.c: the commands of a build. dir is a component's work tree, and objects the kernel's build folder. */
MUST_CHECK bool compile_find_compiler(struct making *making, struct error *err);
MUST_CHECK bool compile_kernel(struct making *making, const char *dir, struct error *err);
/* Installs what Kbuild has to install, the kernel's own modules and device trees, in a product's folder. */
MUST_CHECK bool compile_install(struct making *making, const char *dir, const char *product, struct error *err);
MUST_CHECK bool compile_module(struct making *making, const struct component *module, const char *dir,
			       const char *objects, struct error *err);
/* Where in its work tree a module's Kbuild file is. */
const char *compile_module_dir(struct making *making, const struct component *module, const char *dir);

/* outputs.c: fills a product's folder, and its facts. */
MUST_CHECK bool outputs_take_kernel(struct making *making, const char *dir, const char *product, json_t *facts,
				    struct error *err);
MUST_CHECK bool outputs_take_download(struct making *making, const char *product, json_t *facts, struct error *err);
MUST_CHECK bool outputs_take_module(struct making *making, const struct component *module, const char *dir,
				    const char *product, json_t *facts, struct error *err);

/* record.c: these store the order's outcome, and its log. */
MUST_CHECK bool record_build(struct making *making, struct kernel_build *build, struct error *err);
void record_failure(struct making *making, const struct error *cause, struct build_failure *failure);

#endif
