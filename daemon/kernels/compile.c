/* Running make, or a vendor's command, and saying why it failed. */
#include "daemon/kernels/making.h"

#include "base/file.h"
#include "base/text.h"
#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/kernels/options.h"

#include <sched.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#define SEARCHED_BYTES (1 << 20)
#define CANNOT_RUN_STATUS 126

static const struct {
	const char *machine, *image;
} targets[ARCH_COUNT] = { [ARCH_X86_64] = { "x86_64", "bzImage" }, [ARCH_ARM64] = { "aarch64", "Image" } };

/* These say nothing about the source, so a bisection must not hold them against a commit. */
static const char *const host_troubles[] = {
	"No space left on device",
	"Disk quota exceeded",
	"Read-only file system",
	"Cannot allocate memory",
	"out of memory allocating",
	"Killed signal terminated",
	"] Killed",
	NULL,
};
/* Makefiles also look for tools that they can do without. */
static const char *const absences[] = { ": command not found", ": not found", NULL };
static const char *const complaints[] = { "error:", "ERROR:", "Error:", "undefined reference", NULL };

static const char *first_line_with(struct making *making, const char *text, const char *const *signs)
{
	const char *first = NULL;

	for (; *signs; signs++) {
		const char *at = strstr(text, *signs);

		if (at && (!first || at < first))
			first = at;
	}
	while (first && first > text && first[-1] != '\n')
		first--;
	if (!first)
		return NULL;
	/* The work tree's path would crowd the cause out of the message. */
	SCOPED(freep) char *top = xasprintf("%s/%s/src/", making_work_dir(making, making->workspace), making->at->name);

	first += text_starts_with(first, top) ? strlen(top) : 0;
	return arena_strndup(&making->arena, first, strcspn(first, "\n"));
}

static bool explain(struct making *making, const char *program, int status, off_t log_offset, struct error *err)
{
	SCOPED(buf_free) struct buf log = { 0 };

	disk_read_tail(making->site.log_fd, log_offset, SEARCHED_BYTES, &log);
	/* The first line is the command. */
	const char *said = buf_str(&log) + strcspn(buf_str(&log), "\n");
	const char *trouble = first_line_with(making, said, host_troubles);
	const char *complaint = first_line_with(making, said, complaints);
	bool needed_a_tool = status >= CANNOT_RUN_STATUS || strstr(said, "] Error 127");

	if (!trouble && needed_a_tool)
		trouble = first_line_with(making, said, absences);
	const char *cause = trouble ? trouble : complaint;
	enum error_kind kind = trouble || needed_a_tool ? ERROR_LAB : ERROR_KERNEL;

	if (!cause)
		cause = first_line_with(making, said, WORDS("*** "));
	if (cause)
		return error_set(err, kind, "%.300s", cause);
	return error_set(err, kind, "%s exited with status %d", program, status);
}

static bool run(struct making *making, const struct tool *tool, struct error *err)
{
	off_t log_offset = lseek(making->site.log_fd, 0, SEEK_END);
	int status;

	return tool_run(&making->site, tool, &status, err) &&
	       (status == 0 || explain(making, tool->argv[0], status, log_offset, err));
}

static const char *cross_prefix(struct making *making)
{
	const char *given = conf_text(making->kernel->section, "cross-compile");
	const char *machine = targets[making->kernel->arch].machine;
	struct utsname host;

	if (given)
		return given;
	return uname(&host) == 0 && strcmp(host.machine, machine) == 0
		       ? ""
		       : arena_printf(&making->arena, "%s-linux-gnu-", machine);
}

static unsigned count_jobs(const struct making *making)
{
	cpu_set_t cpus;

	if (conf_has(making->kernel->section, "jobs"))
		return conf_number(making->kernel->section, "jobs");
	return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

static const char *make_arg(const struct making *making, const char *start)
{
	const char *value = NULL;

	for (const char *const *arg = conf_words(making->kernel->section, "make-args"); *arg; arg++)
		if (text_starts_with(*arg, start))
			value = *arg + strlen(start);
	return value;
}

/* As the kernel's Makefile chooses it. */
static char *compiler_command(struct making *making)
{
	const char *given = make_arg(making, "CC="), *llvm = make_arg(making, "LLVM=");

	if (given)
		return xstrdup(given);
	if (!llvm || !*llvm)
		return xasprintf("%sgcc", cross_prefix(making));
	return xasprintf("%sclang%s", text_ends_with(llvm, "/") ? llvm : "", *llvm == '-' ? llvm : "");
}

bool compile_find_compiler(struct making *making, struct error *err)
{
	if (making->compiler)
		return true;
	SCOPED(freep) char *command = compiler_command(making);
	SCOPED(freep) const char **argv = NULL;
	SCOPED(buf_free) struct buf out = { 0 };
	size_t count = 0;
	int status;

	for (char *rest = arena_strdup(&making->arena, command), *word; (word = strsep(&rest, " \t"));)
		if (*word)
			PUSH(argv, count, word);
	PUSH(argv, count, "--version");
	PUSH(argv, count, NULL);
	if (!tool_run(&making->site, &(struct tool){ argv, "/", WORDS("LC_ALL=C"), &out, .quiet = true }, &status, err))
		return false;
	if (status != 0)
		return error_set(err, ERROR_LAB, "cannot run the compiler '%s': install it, or set 'cross-compile'",
				 command);
	making->compiler = arena_strndup(&making->arena, buf_str(&out), strcspn(buf_str(&out), "\n"));
	return true;
}

/* Lets a module use what those before it export. NULL for anything else. */
static const char *exports_variable(struct making *making, const struct component *component)
{
	return component && *making->exports ? arena_printf(&making->arena, "KBUILD_EXTRA_SYMBOLS=%s", making->exports)
					     : NULL;
}

/* place is two arguments: the folder that make starts in, and O= or M=. module may be NULL. */
static bool make(struct making *making, const char *const place[2], const struct component *module,
		 const char *const *goals, struct error *err)
{
	struct arena *arena = &making->arena;
	const char *const *const lists[] = {
		WORDS("make", "-C", place[0], place[1], arena_printf(arena, "-j%u", count_jobs(making)),
		      arena_printf(arena, "ARCH=%s", arch_names[making->kernel->arch]),
		      arena_printf(arena, "CROSS_COMPILE=%s", cross_prefix(making))),
		conf_words(making->kernel->section, "make-args"),
		module ? conf_words(module->section, "make-args") : NULL,
		goals,
	};
	const char *const *variables = WORDS("LC_ALL=C", "KBUILD_BUILD_USER=labfuzz", "KBUILD_BUILD_HOST=labfuzz",
					     exports_variable(making, module));
	SCOPED(freep) const char **argv = NULL;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		for (const char *const *word = lists[i]; word && *word; word++)
			PUSH(argv, count, *word);
	PUSH(argv, count, NULL);
	return run(making, &(struct tool){ argv, "/", .variables = variables }, err);
}

static bool make_kernel(struct making *making, const char *dir, const char *const *goals, struct error *err)
{
	struct arena *arena = &making->arena;

	return make(making, WORDS(arena_printf(arena, "%s/src", dir), arena_printf(arena, "O=%s/obj", dir)), NULL,
		    goals, err);
}

static bool run_command(struct making *making, const struct component *component, const char *dir, const char *variable,
			struct error *err)
{
	struct arena *arena = &making->arena;
	const char *const *variables = WORDS(arena_printf(arena, "ARCH=%s", arch_names[making->kernel->arch]),
					     arena_printf(arena, "CROSS_COMPILE=%s", cross_prefix(making)),
					     arena_printf(arena, "LABFUZZ_JOBS=%u", count_jobs(making)), variable,
					     exports_variable(making, component));

	making_step(making, component, BUILD_COMPILE);
	return run(making, &(struct tool){ conf_words(component->section, "build"), dir, .variables = variables }, err);
}

static bool write_options(struct making *making, json_t *options, const char *path, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	options_merge(options, making->base_options);
	options_merge(options, making->fragments);
	options_format(options, &text);
	return file_write(path, buf_str(&text), text.len, 0644, err);
}

/* An hour of compiling would give a kernel that cannot be fuzzed. */
static bool check_needs(const struct making *making, struct error *err)
{
	json_auto_t *missing = options_missing(making->options, making->kernel->feedback);
	SCOPED(buf_free) struct buf names = { 0 };
	const json_t *need;
	size_t i;

	json_array_foreach(missing, i, need)
		if (field_is_true(need, "required"))
			buf_printf(&names, "%s%s", names.len ? ", " : "", field_text(need, "option"));
	return !names.len ||
	       error_set(err, ERROR_KERNEL,
			 "fuzzing needs %s; 'labfuzz kernel build %s' prints a fragment with what is missing",
			 buf_str(&names), making->kernel->name);
}

static bool configure(struct making *making, const char *dir, struct error *err)
{
	const struct conf_section *conf = making->kernel->section;
	const char *objects = arena_printf(&making->arena, "%s/obj", dir),
		   *path = arena_printf(&making->arena, "%s/.config", objects);
	const char *const *given = conf_words(conf, "defconfig");
	const char *const *goals = *given || conf_has(conf, "config") ? given : WORDS("defconfig");
	json_auto_t *options = json_object();

	making_step(making, making->components, BUILD_CONFIGURE);
	if (!file_make_dirs(objects, 0755, err) || !file_remove_tree(path, err))
		return false;
	for (const char *const *goal = goals; *goal; goal++)
		if (!make_kernel(making, dir, WORDS(*goal), err))
			return false;
	if ((*goals && !options_read(options, path, err)) || !write_options(making, options, path, err) ||
	    !make_kernel(making, dir, WORDS("olddefconfig"), err))
		return false;
	json_decref(making->options);
	making->options = json_object();
	return options_read(making->options, path, err) && check_needs(making, err);
}

static bool has_own_modules(const struct making *making)
{
	const char *name;
	json_t *value;

	json_object_foreach(making->options, name, value)
		if (field_is(making->options, name, "m"))
			return true;
	return false;
}

static bool has_device_trees(const struct making *making)
{
	return making->kernel->arch == ARCH_ARM64 && field_is(making->options, "CONFIG_OF", "y") &&
	       !making->kernel->dtbs;
}

bool compile_kernel(struct making *making, const char *dir, struct error *err)
{
	struct arena *arena = &making->arena;

	if (kernel_method(making->kernel->section) == KERNEL_COMMAND) {
		const char *path = arena_printf(arena, "%s/wanted.config", dir);
		json_auto_t *options = json_object();

		return write_options(making, options, path, err) &&
		       run_command(making, making->components, arena_printf(arena, "%s/src", dir),
				   arena_printf(arena, "LABFUZZ_CONFIG=%s", path), err);
	}
	if (!configure(making, dir, err))
		return false;
	const char *goals[4] = { targets[making->kernel->arch].image }, **next = goals + 1;

	/* Even with no module of its own, for the Module.symvers that others are built against. */
	if (field_is(making->options, "CONFIG_MODULES", "y"))
		*next++ = "modules";
	else if (making->kernel->nexternals)
		return error_set(err, ERROR_KERNEL, "[module %s] needs CONFIG_MODULES",
				 making->kernel->externals[0]->name);
	if (has_device_trees(making))
		*next = "dtbs";
	making_step(making, making->components, BUILD_COMPILE);
	return make_kernel(making, dir, goals, err);
}

static bool install_modules(struct making *making, const char *dir, const char *product, bool for_board,
			    struct error *err)
{
	struct arena *arena = &making->arena;
	const char *scratch = arena_printf(arena, "%s/installed", product),
		   *releases = arena_printf(arena, "%s/lib/modules", scratch);

	if (!make_kernel(making, dir,
			 WORDS(arena_printf(arena, "INSTALL_MOD_PATH=%s", scratch),
			       for_board ? "INSTALL_MOD_STRIP=1" : "DEPMOD=true", "modules_install"),
			 err))
		return false;
	const char *release = disk_list(arena, releases)[0];

	if (!release)
		return error_set(err, ERROR_KERNEL, "make modules_install installed nothing");
	const char *tree = arena_printf(arena, "%s/%s", releases, release);

	if (for_board && !disk_has(tree, "modules.dep"))
		return error_set(err, ERROR_LAB, "the kernel has modules, and depmod is missing: install kmod");
	if (!disk_remove(tree, "build", err) || !disk_remove(tree, "source", err))
		return false;
	if (rename(releases,
		   arena_printf(arena, "%s/%s", product, for_board ? PRODUCT_MODULE_TREE : PRODUCT_DEBUG_TREE)) != 0)
		return error_errno(err, ERROR_LAB, "cannot move %s", releases);
	return file_remove_tree(scratch, err);
}

bool compile_install(struct making *making, const char *dir, const char *product, struct error *err)
{
	/* A board holds its modules in RAM, so it gets them without debug information. */
	if (has_own_modules(making) && !making->kernel->module_tree &&
	    (!install_modules(making, dir, product, true, err) || !install_modules(making, dir, product, false, err)))
		return false;
	return !has_device_trees(making) ||
	       make_kernel(making, dir,
			   WORDS(arena_printf(&making->arena, "INSTALL_DTBS_PATH=%s/" PRODUCT_DTBS, product),
				 "dtbs_install"),
			   err);
}

const char *compile_module_dir(struct making *making, const struct component *module, const char *dir)
{
	const char *inner = conf_text(module->section, "dir");

	return arena_printf(&making->arena, "%s/src%s%s", dir, inner ? "/" : "", inner ? inner : "");
}

bool compile_module(struct making *making, const struct component *module, const char *dir, const char *objects,
		    struct error *err)
{
	const char *here = compile_module_dir(making, module, dir), *inner = conf_text(module->section, "dir");

	if (conf_has(module->section, "build"))
		return run_command(making, module, here, arena_printf(&making->arena, "KERNEL_SRC=%s", objects), err);
	making_step(making, module, BUILD_COMPILE);
	if (!disk_has(here, "Kbuild") && !disk_has(here, "Makefile"))
		return error_set(err, ERROR_KERNEL, "there is no Kbuild or Makefile %s%s",
				 inner ? "in " : "at the top of its source; 'dir' names a folder in it",
				 inner ? inner : "");
	return make(making, WORDS(objects, arena_printf(&making->arena, "M=%s", here)), module, WORDS("modules"), err);
}
