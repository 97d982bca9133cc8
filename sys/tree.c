#include "sys/tree.h"

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "sys/unit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#define MAKE_TIMEOUT_MS (30 * 60 * 1000)

const char *kernel_tree_arch(enum arch arch)
{
	return arch == ARCH_X86_64 ? "x86" : "arm64";
}

static bool holds(struct kernel_tree *tree, const char *dir, const char *name)
{
	return access(arena_printf(&tree->arena, "%s/%s", dir, name), F_OK) == 0;
}

/* Two runs may share the folder, so they take turns. */
static bool run_make(struct kernel_tree *tree, const char *target, struct error *err)
{
	struct arena *arena = &tree->arena;
	const char *argv[] = { "env",
			       "-uMAKEFLAGS",
			       "make",
			       "-s",
			       arena_printf(arena, "-j%ld", MAX(sysconf(_SC_NPROCESSORS_ONLN), 1)),
			       "-C",
			       tree->source,
			       arena_printf(arena, "O=%s", tree->work),
			       arena_printf(arena, "ARCH=%s", tree->arch == ARCH_X86_64 ? "x86_64" : "arm64"),
			       arena_printf(arena, "CROSS_COMPILE=%s", unit_tool_prefix(tree->arch)),
			       target,
			       tree->compiler ? arena_printf(arena, "CC=%s", tree->compiler) : NULL,
			       NULL };
	SCOPED(closep) int lock = open(tree->work, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (lock < 0 || flock(lock, LOCK_EX) != 0)
		return error_errno(err, ERROR_LAB, "%s", tree->work);
	return process_run(argv, MAKE_TIMEOUT_MS, NULL, NULL, err) ||
	       error_prefix(err, "%s: make %s for %s", tree->source, target, arch_names[tree->arch]);
}

static const char *resolve(struct kernel_tree *tree, const char *path)
{
	SCOPED(freep) char *real = realpath(path, NULL);

	return real ? arena_strdup(&tree->arena, real) : NULL;
}

bool kernel_tree_open(struct kernel_tree *tree, const char *path, enum arch arch, const char *compiler,
		      const char *cache_dir, struct error *err)
{
	*tree = (struct kernel_tree){ .arch = arch, .compiler = compiler };
	const char *given = resolve(tree, path);

	if (!given)
		return error_errno(err, ERROR_INPUT, "%s", path);
	/* The output folder of `make O=` has a link to its source. */
	tree->source = resolve(tree, arena_printf(&tree->arena, "%s/source", given));
	if (!tree->source)
		tree->source = given;
	if (!holds(tree, tree->source, "Kbuild") || !holds(tree, tree->source, "include/uapi"))
		return error_set(err, ERROR_INPUT, "%s is not a kernel's source or build tree", path);
	if (!holds(tree, tree->source, arena_printf(&tree->arena, "arch/%s/Makefile", kernel_tree_arch(arch))))
		return error_set(err, ERROR_INPUT, "%s has no arch/%s", path, kernel_tree_arch(arch));
	if (holds(tree, given, "include/generated/asm-offsets.h") &&
	    holds(tree, given, arena_printf(&tree->arena, "arch/%s/include/generated", kernel_tree_arch(arch))))
		tree->build = given;
	tree->work = arena_printf(&tree->arena, "%s/headers-%s-%016" PRIx64, cache_dir, arch_names[arch],
				  (uint64_t)XXH3_64bits(tree->source, strlen(tree->source)));
	tree->exported = arena_printf(&tree->arena, "%s/usr/include", tree->work);
	if (!holds(tree, tree->exported, "."))
		log_info("exporting the %s headers of %s, once", arch_names[arch], tree->source);
	return file_make_dirs(tree->work, 0755, err) && run_make(tree, "headers", err);
}

/* prepare0 generates every header, and stops short of the tools that only a build needs. */
bool kernel_tree_configure(struct kernel_tree *tree, struct error *err)
{
	if (tree->build)
		return true;
	if (holds(tree, tree->source, ".config"))
		return error_set(err, ERROR_INPUT,
				 "%s is configured in place, and not built for %s: give a clean tree, or a build of it",
				 tree->source, arch_names[tree->arch]);
	if (!holds(tree, tree->work, "include/generated/asm-offsets.h"))
		log_info("configuring %s for %s, once, for its internal headers", tree->source, arch_names[tree->arch]);
	if (!run_make(tree, holds(tree, tree->work, ".config") ? "olddefconfig" : "defconfig", err) ||
	    !run_make(tree, "prepare0", err))
		return false;
	tree->build = tree->work;
	return true;
}

void kernel_tree_close(struct kernel_tree *tree)
{
	arena_free(&tree->arena);
	*tree = (struct kernel_tree){ 0 };
}
