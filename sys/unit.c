#include "sys/unit.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#include <elf.h>
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#define COMPILE_TIMEOUT_MS 120000

static const struct {
	const char *prefix;
	unsigned machine;
	const char *own_header; /* one that the other architectures do not export */
} targets[ARCH_COUNT] = {
	[ARCH_X86_64] = { "x86_64-linux-gnu-", EM_X86_64, "asm/ldt.h" },
	[ARCH_ARM64] = { "aarch64-linux-gnu-", EM_AARCH64, "asm/hwcap.h" },
};

const char *unit_tool_prefix(enum arch arch)
{
	return targets[arch].prefix;
}

void unit_close(struct unit *unit)
{
	if (unit->folder) {
		unlink(unit->source);
		unlink(unit->object);
		rmdir(unit->folder);
	}
	free(unit->argv);
	buf_free(&unit->errors);
	arena_free(&unit->arena);
	*unit = (struct unit){ 0 };
}

static bool make_folder(struct unit *unit, struct error *err)
{
	const char *parent = getenv("TMPDIR");
	char *folder = arena_printf(&unit->arena, "%s/labfuzz-extract-XXXXXX", parent && *parent ? parent : "/tmp");

	if (!mkdtemp(folder))
		return error_errno(err, ERROR_LAB, "%s", folder);
	unit->folder = folder;
	unit->source = arena_printf(&unit->arena, "%s/unit.c", folder);
	unit->object = arena_printf(&unit->arena, "%s/unit.o", folder);
	return true;
}

static bool holds(struct unit *unit, const char *dir, const char *name)
{
	return access(arena_printf(&unit->arena, "%s/%s", dir, name), F_OK) == 0;
}

static void add_search_path(struct unit *unit, const char *dir)
{
	PUSH(unit->argv, unit->argc, "-I");
	PUSH(unit->argv, unit->argc, dir);
}

/* The wrong architecture's headers would compile, and give wrong numbers for every call. */
static bool add_exported_headers(struct unit *unit, struct error *err)
{
	const struct header_options *options = unit->options;
	const char *given = options->tree ? options->tree->exported : options->headers, *dir = given;

	if (!holds(unit, dir, "asm/unistd.h"))
		dir = arena_printf(&unit->arena, "%s/include", dir);
	if (!holds(unit, dir, "asm/unistd.h"))
		return error_set(err, ERROR_INPUT, "%s has no asm/unistd.h: give what `make headers_install` wrote",
				 given);
	if (!holds(unit, dir, targets[options->arch].own_header))
		return error_set(err, ERROR_INPUT, "the headers in %s are not for %s", given,
				 arch_names[options->arch]);
	add_search_path(unit, dir);
	return true;
}

/* An incdir counts from the description's folder, and from each folder that the user added. */
static void add_incdirs(struct unit *unit, const char *root)
{
	for (size_t i = 0; i < unit->file->ndecls; i++) {
		const struct decl *decl = &unit->file->decls[i];

		if (decl->kind == DECL_INCDIR)
			add_search_path(unit, decl->name[0] == '/'
						      ? decl->name
						      : arena_printf(&unit->arena, "%s/%s", root, decl->name));
	}
}

/* The search path and the definitions that Kbuild gives every file. */
static bool add_internal_headers(struct unit *unit, struct error *err)
{
	static const char *const words[] = {
		"-O2",	    "-D__KERNEL__",	      "-DKBUILD_MODNAME=\"probe\"",   "-DKBUILD_BASENAME=\"probe\"",
		"-include", "linux/kconfig.h",	      "-DKASAN_SHADOW_SCALE_SHIFT=3", "-DCC_USING_FENTRY",
		"-include", "linux/compiler_types.h",
	};
	struct kernel_tree *tree = unit->options->tree;
	const char *arch = kernel_tree_arch(tree->arch);
	struct arena *arena = &unit->arena;

	if (!kernel_tree_configure(tree, err))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		PUSH(unit->argv, unit->argc, words[i]);
	add_search_path(unit, arena_printf(arena, "%s/arch/%s/include", tree->source, arch));
	add_search_path(unit, arena_printf(arena, "%s/arch/%s/include/generated", tree->build, arch));
	add_search_path(unit, arena_printf(arena, "%s/include", tree->build));
	add_search_path(unit, arena_printf(arena, "%s/include", tree->source));
	add_search_path(unit, arena_printf(arena, "%s/arch/%s/include/uapi", tree->source, arch));
	add_search_path(unit, arena_printf(arena, "%s/arch/%s/include/generated/uapi", tree->build, arch));
	add_search_path(unit, arena_printf(arena, "%s/include/uapi", tree->source));
	add_search_path(unit, arena_printf(arena, "%s/include/generated/uapi", tree->build));
	return true;
}

/* Folders given with -I come before the compiler's own, so the kernel's headers win over libc's copies. */
static bool build_command(struct unit *unit, bool types, struct error *err)
{
	const struct header_options *options = unit->options;
	const char *gcc = arena_printf(&unit->arena, "%sgcc", targets[options->arch].prefix);
	const char *words[] = {
		options->compiler ? options->compiler : gcc, "-std=gnu11", "-D_GNU_SOURCE", "-w", types ? "-g" : "-g0",
		"-fno-eliminate-unused-debug-types",	     "-c",	   unit->source,    "-o", unit->object
	};
	char *extra = arena_strdup(&unit->arena, options->include ? options->include : ""), *rest;

	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		PUSH(unit->argv, unit->argc, words[i]);
	if (unit->view == UNIT_INTERNAL ? !add_internal_headers(unit, err) : !add_exported_headers(unit, err))
		return false;
	add_incdirs(unit, dirname(arena_strdup(&unit->arena, unit->file->path)));
	for (const char *dir = strtok_r(extra, ":", &rest); dir; dir = strtok_r(NULL, ":", &rest)) {
		if (!holds(unit, dir, "."))
			return error_errno(err, ERROR_INPUT, "%s", dir);
		add_search_path(unit, dir);
		add_incdirs(unit, dir);
	}
	if (options->tree) {
		add_search_path(unit, options->tree->source);
		add_incdirs(unit, options->tree->source);
	}
	PUSH(unit->argv, unit->argc, NULL);
	return true;
}

bool unit_open(struct unit *unit, const struct description *file, const struct header_options *options,
	       enum unit_view view, bool types, struct error *err)
{
	*unit = (struct unit){ .file = file, .options = options, .view = view };
	return make_folder(unit, err) && build_command(unit, types, err);
}

/* Makes the compiler report the next line at the declaration's place. */
static void print_position(struct buf *out, const struct decl *decl)
{
	buf_printf(out, "#line %u \"", decl->pos.line);
	for (const char *at = decl->pos.file; *at; at++)
		buf_printf(out, "\\%03o", (uint8_t)*at);
	buf_puts(out, "\"\n");
}

/* Exporting takes the headers out of uapi/. */
static const char *header_name(const struct unit *unit, const char *name)
{
	return unit->view == UNIT_EXPORTED && text_starts_with(name, "uapi/") ? name + strlen("uapi/") : name;
}

/* A define gives way to a macro of the same name, so it can stand in for what older headers lack. */
static void print_declarations(struct buf *out, const struct unit *unit, enum decl_kind kind)
{
	const struct description *file = unit->file;

	for (size_t i = 0; i < file->ndecls; i++) {
		const struct decl *decl = &file->decls[i];

		if (decl->kind != kind)
			continue;
		const char *name = header_name(unit, decl->name);
		/* One description serves every architecture, and they do not have the same headers. */
		bool optional = text_starts_with(name, "asm/") || text_starts_with(name, "uapi/asm/");

		if (kind == DECL_DEFINE)
			buf_printf(out, "#ifndef %s\n", decl->name);
		if (optional)
			buf_printf(out, "#if __has_include(<%s>)\n", name);
		print_position(out, decl);
		if (kind == DECL_DEFINE)
			buf_printf(out, "#define %s (%s)\n#endif\n", decl->name, decl->c_text);
		else
			buf_printf(out, "#include <%s>\n%s", name, optional ? "#endif\n" : "");
	}
}

/* Where the compiler did not run at all, err already says why. */
static bool blame_headers(const struct unit *unit, struct error *err)
{
	SCOPED(freep) char *errors = xstrndup(unit->errors.len ? unit->errors.data : "", unit->errors.len);
	char *rest;

	for (const char *line = strtok_r(errors, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		if (strstr(line, "error: "))
			return text_starts_with(line, unit->file->path)
				       ? error_set(err, ERROR_INPUT, "%s", line)
				       : error_set(err, ERROR_INPUT, "%s: its headers do not compile together: %s",
						   unit->file->path, line);
	return false;
}

static bool check_machine(const struct unit *unit, struct error *err)
{
	enum arch arch = unit->options->arch;
	SCOPED(closep) int fd = open(unit->object, O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header;

	if (fd < 0 || read(fd, &header, sizeof(header)) != sizeof(header) ||
	    header.e_machine != targets[arch].machine || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_set(err, ERROR_INPUT, "%s does not compile for %s", unit->argv[0], arch_names[arch]);
	return true;
}

/* Many headers use _IOW without including what defines it. */
bool unit_compile(struct unit *unit, const char *text, struct error *err)
{
	SCOPED(buf_free) struct buf source = { 0 };

	buf_puts(&source, "#include <asm/ioctl.h>\n#include <asm/unistd.h>\n");
	print_declarations(&source, unit, DECL_INCLUDE);
	print_declarations(&source, unit, DECL_DEFINE);
	buf_puts(&source, text);
	unit->errors.len = 0;
	if (!file_write(unit->source, source.data, source.len, 0600, err))
		return false;
	if (!process_run(unit->argv, COMPILE_TIMEOUT_MS, NULL, &unit->errors, err))
		return blame_headers(unit, err);
	return check_machine(unit, err);
}
