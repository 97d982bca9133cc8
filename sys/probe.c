/*
 * The constants become one array in a section of its own, which is read back from the object file.
 * Each stands on a line whose file name tells its index, so the compiler's errors say which ones to drop.
 */
#include "sys/probe.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#include <fcntl.h>
#include <gelf.h>
#include <libgen.h>
#include <unistd.h>

#define COMPILE_TIMEOUT_MS 120000
#define SECTION_NAME ".labfuzz"
#define LINE_PREFIX "labfuzz-constant-"

static const struct {
	const char *compiler;
	unsigned machine;
	const char *own_header; /* one that the other architectures do not export */
} targets[ARCH_COUNT] = {
	[ARCH_X86_64] = { "x86_64-linux-gnu-gcc", EM_X86_64, "asm/ldt.h" },
	[ARCH_ARM64] = { "aarch64-linux-gnu-gcc", EM_AARCH64, "asm/hwcap.h" },
};

struct probe {
	const struct description *file;
	const struct extract_options *options;
	const char *const *names;
	struct const_value *values; /* CONST_UNKNOWN until read or dropped */
	size_t count;
	struct arena arena;
	const char *folder, *source, *object;
	const char **argv;
	size_t argc;
};

static void probe_free(struct probe *probe)
{
	if (probe->folder) {
		unlink(probe->source);
		unlink(probe->object);
		rmdir(probe->folder);
	}
	free(probe->argv);
	arena_free(&probe->arena);
}

static bool make_folder(struct probe *probe, struct error *err)
{
	const char *parent = getenv("TMPDIR");
	char *folder = arena_printf(&probe->arena, "%s/labfuzz-extract-XXXXXX", parent && *parent ? parent : "/tmp");

	if (!mkdtemp(folder))
		return error_errno(err, ERROR_LAB, "%s", folder);
	probe->folder = folder;
	probe->source = arena_printf(&probe->arena, "%s/constants.c", folder);
	probe->object = arena_printf(&probe->arena, "%s/constants.o", folder);
	return true;
}

static bool holds(struct probe *probe, const char *dir, const char *name)
{
	return access(arena_printf(&probe->arena, "%s/%s", dir, name), F_OK) == 0;
}

static void add_search_path(struct probe *probe, const char *dir)
{
	PUSH(probe->argv, probe->argc, "-I");
	PUSH(probe->argv, probe->argc, dir);
}

/* The wrong architecture's headers would compile, and give wrong numbers for every call. */
static bool add_kernel_headers(struct probe *probe, struct error *err)
{
	const struct extract_options *options = probe->options;
	const char *dir = options->headers;

	if (!holds(probe, dir, "asm/unistd.h"))
		dir = arena_printf(&probe->arena, "%s/include", dir);
	if (!holds(probe, dir, "asm/unistd.h"))
		return error_set(err, ERROR_INPUT, "%s has no asm/unistd.h: give what `make headers_install` wrote",
				 options->headers);
	if (!holds(probe, dir, targets[options->arch].own_header))
		return error_set(err, ERROR_INPUT, "the headers in %s are not for %s", options->headers,
				 arch_names[options->arch]);
	add_search_path(probe, dir);
	return true;
}

/* An incdir counts from the description's folder, and from each folder that the user added. */
static void add_incdirs(struct probe *probe, const char *root)
{
	for (size_t i = 0; i < probe->file->ndecls; i++) {
		const struct decl *decl = &probe->file->decls[i];

		if (decl->kind == DECL_INCDIR)
			add_search_path(probe, decl->name[0] == '/'
						       ? decl->name
						       : arena_printf(&probe->arena, "%s/%s", root, decl->name));
	}
}

/* Folders given with -I come before the compiler's own, so the kernel's headers win over libc's copies. */
static bool build_command(struct probe *probe, struct error *err)
{
	const struct extract_options *options = probe->options;
	const char *words[] = { options->compiler ? options->compiler : targets[options->arch].compiler,
				"-std=gnu11",
				"-D_GNU_SOURCE",
				"-w",
				"-c",
				probe->source,
				"-o",
				probe->object };
	char *extra = arena_strdup(&probe->arena, options->include ? options->include : ""), *rest;

	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		PUSH(probe->argv, probe->argc, words[i]);
	if (!add_kernel_headers(probe, err))
		return false;
	add_incdirs(probe, dirname(arena_strdup(&probe->arena, probe->file->path)));
	for (const char *dir = strtok_r(extra, ":", &rest); dir; dir = strtok_r(NULL, ":", &rest)) {
		if (!holds(probe, dir, "."))
			return error_errno(err, ERROR_INPUT, "%s", dir);
		add_search_path(probe, dir);
		add_incdirs(probe, dir);
	}
	PUSH(probe->argv, probe->argc, NULL);
	return true;
}

/* Makes the compiler report the next line at the declaration's place. */
static void print_position(struct buf *out, const struct decl *decl)
{
	buf_printf(out, "#line %u \"", decl->pos.line);
	for (const char *at = decl->pos.file; *at; at++)
		buf_printf(out, "\\%03o", (uint8_t)*at);
	buf_puts(out, "\"\n");
}

/* A define gives way to a macro of the same name, so it can stand in for what older headers lack. */
static void print_declarations(struct buf *out, const struct description *file, enum decl_kind kind)
{
	for (size_t i = 0; i < file->ndecls; i++) {
		const struct decl *decl = &file->decls[i];

		if (decl->kind != kind)
			continue;
		if (kind == DECL_DEFINE)
			buf_printf(out, "#ifndef %s\n", decl->name);
		print_position(out, decl);
		if (kind == DECL_DEFINE)
			buf_printf(out, "#define %s (%s)\n#endif\n", decl->name, decl->c_text);
		else
			buf_printf(out, "#include <%s>\n", decl->name);
	}
}

/*
 * Many headers use _IOW without including what defines it. An enumerator must be an integer,
 * which rules out addresses: the object file would hold 0 for those.
 */
static bool write_source(const struct probe *probe, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	buf_puts(&text, "#include <asm/ioctl.h>\n#include <asm/unistd.h>\n");
	print_declarations(&text, probe->file, DECL_INCLUDE);
	print_declarations(&text, probe->file, DECL_DEFINE);
	for (size_t i = 0; i < probe->count; i++)
		buf_printf(&text, "#line 1 \"" LINE_PREFIX "%zu\"\nenum { labfuzz_%zu = (unsigned long long)(%s) };\n",
			   i, i, probe->values[i].state == CONST_ABSENT ? "0" : probe->names[i]);
	buf_puts(&text,
		 "#line 1 \"labfuzz-values\"\n"
		 "const unsigned long long labfuzz_values[] __attribute__((section(\"" SECTION_NAME "\"))) = {\n");
	for (size_t i = 0; i < probe->count; i++)
		buf_printf(&text, "labfuzz_%zu,\n", i);
	buf_puts(&text, "0 };\n");
	return file_write(probe->source, text.data, text.len, 0600, err);
}

static bool compile(const struct probe *probe, struct buf *errors, struct error *err)
{
	errors->len = 0;
	return write_source(probe, err) && process_run(probe->argv, COMPILE_TIMEOUT_MS, NULL, errors, err);
}

/* Returns whether the errors named a constant that had not been dropped yet. */
static bool drop_blamed(struct probe *probe, char *errors)
{
	bool dropped = false;
	char *rest;

	for (const char *line = strtok_r(errors, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		if (!text_starts_with(line, LINE_PREFIX))
			continue;
		size_t index = strtoul(line + strlen(LINE_PREFIX), NULL, 10);

		if (index < probe->count && probe->values[index].state != CONST_ABSENT) {
			probe->values[index].state = CONST_ABSENT;
			dropped = true;
		}
	}
	return dropped;
}

/* Where the compiler did not run at all, err already says why. */
static bool blame_headers(const struct probe *probe, char *errors, struct error *err)
{
	char *rest;

	for (const char *line = strtok_r(errors, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		if (strstr(line, "error: "))
			return text_starts_with(line, probe->file->path)
				       ? error_set(err, ERROR_INPUT, "%s", line)
				       : error_set(err, ERROR_INPUT, "%s: its headers do not compile together: %s",
						   probe->file->path, line);
	return false;
}

static void elf_endp(Elf **elf)
{
	elf_end(*elf);
}

static const Elf_Data *find_values(Elf *elf)
{
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

		if (name && strcmp(name, SECTION_NAME) == 0)
			return elf_getdata(section, NULL);
	}
	return NULL;
}

static bool read_values(struct probe *probe, struct error *err)
{
	enum arch arch = probe->options->arch;
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	SCOPED(closep) int fd = open(probe->object, O_RDONLY | O_CLOEXEC);
	SCOPED(elf_endp) Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);

	if (!elf || !gelf_getehdr(elf, &header) || header.e_machine != targets[arch].machine ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_set(err, ERROR_INPUT, "%s does not compile for %s", probe->argv[0], arch_names[arch]);
	const Elf_Data *data = find_values(elf);

	if (!data || !data->d_buf || data->d_size < probe->count * sizeof(uint64_t))
		return error_set(err, ERROR_LAB, "%s left the constants out of its object file", probe->argv[0]);
	for (size_t i = 0; i < probe->count; i++) {
		if (probe->values[i].state == CONST_ABSENT)
			continue;
		probe->values[i].state = CONST_PRESENT;
		memcpy(&probe->values[i].number, (const char *)data->d_buf + i * sizeof(uint64_t), sizeof(uint64_t));
	}
	return true;
}

bool probe_constants(const struct description *file, const struct extract_options *options, const char *const *names,
		     size_t count, struct const_value *values, struct error *err)
{
	SCOPED(probe_free) struct probe probe = { file, options, names, values, .count = count };
	SCOPED(buf_free) struct buf errors = { 0 };

	memset(values, 0, count * sizeof(*values));
	if (!make_folder(&probe, err) || !build_command(&probe, err))
		return false;
	/* An undeclared name is reported only at its first use, so dropping may take several rounds. */
	while (!compile(&probe, &errors, err)) {
		SCOPED(freep) char *lines = xstrdup(buf_str(&errors));

		if (!drop_blamed(&probe, lines))
			return blame_headers(&probe, buf_str(&errors), err);
	}
	return read_values(&probe, err);
}
