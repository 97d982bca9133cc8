/*
 * The workshop's insides, shared by the files of this folder. Below its own folder it keeps:
 *
 *   repositories/HASH.git               the mirrors
 *   work/KERNEL/WORKSPACE/COMPONENT/    the work trees, and beside them a lock and the running order's log
 *   products/KERNEL/COMPONENT.KEY.WORKSPACE/   what one component's build left; it never changes
 *   logs/ID.log, logs/ID.config
 */
#ifndef DAEMON_KERNELS_WORKSHOP_STATE_H
#define DAEMON_KERNELS_WORKSHOP_STATE_H

#include "daemon/kernels/workshop.h"

#include <pthread.h>
#include <stdatomic.h>

#define WORK_DIR "work"
/* In a workspace's folder. No component's name starts with a dot. */
#define WORKSPACE_LOCK_FILE ".lock"

/* That of orders which are no trials. No caller's has a '_'. */
#define MAIN_WORKSPACE "_main"
#define SHARED_WORKSPACE "_trials"

/* In a product's folder. Each but the first may be missing. */
#define PRODUCT_FACTS "facts.json"
#define PRODUCT_IMAGE "image"
#define PRODUCT_VMLINUX "vmlinux"
#define PRODUCT_CONFIG ".config"
#define PRODUCT_ROOT "root"
#define PRODUCT_MODULES "modules"
#define PRODUCT_MODULE_TREE "module-tree" /* with one folder in it, named for the release */
#define PRODUCT_DEBUG_TREE "debug-tree"
#define PRODUCT_DTBS "dtbs"
#define PRODUCT_EXPORTS "Module.symvers"

/* Keeps files from pruning: those of one build, or with an id of 0 all of a kernel's. */
struct pin {
	const char *kernel;
	int64_t id;
	struct pin *next;
};

struct workshop {
	struct store *store;
	char *state_dir, *dir; /* absolute, and without links once they exist */
	bool writable;
	struct brake *brake; /* or NULL */
	atomic_bool stopping;
	struct build_jobs *jobs;

	pthread_mutex_t lock; /* guards the rest, and is held while rows change and while files are pruned */
	int64_t last_id, last_use;
	struct pin *pins;
};

void workshop_pin(struct workshop *workshop, struct pin *pin);
void workshop_unpin(struct workshop *workshop, struct pin *pin);
/* The caller frees it. ending is "log" or "config". */
char *workshop_log_path(const struct workshop *workshop, int64_t id, const char *ending);

/* Opens the files that a record's parts name. The result has no id until assembly_adopt(). */
struct kernel_build *assembly_open(struct workshop *workshop, const struct kernel_config *kernel, const json_t *record,
				   struct error *err);
void assembly_adopt(struct workshop *workshop, struct kernel_build *build, int64_t id, bool trial);

/* Removes the files of a kernel's builds that nothing needs, unless an order for it is running. */
void prune_builds(struct workshop *workshop, const struct kernel_config *kernel);

#endif
