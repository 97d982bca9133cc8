/*
 * The constants become one array in a section of its own, which is read back from the object file.
 * Each stands on a line whose file name tells its index, so the compiler's errors say which ones to drop.
 */
#include "sys/probe.h"

#include "base/text.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#define SECTION_NAME ".labfuzz"
#define LINE_PREFIX "labfuzz-constant-"

struct probe {
	struct unit unit;
	const char *const *names;
	struct const_value *values; /* CONST_UNKNOWN until read or dropped */
	size_t count;
};

static void probe_free(struct probe *probe)
{
	unit_close(&probe->unit);
	free(probe->values);
}

/* An enumerator must be an integer, which rules out addresses: the object file would hold 0 for those. */
static bool compile(struct probe *probe, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	for (size_t i = 0; i < probe->count; i++)
		buf_printf(&text, "#line 1 \"" LINE_PREFIX "%zu\"\nenum { labfuzz_%zu = (unsigned long long)(%s) };\n",
			   i, i, probe->values[i].state == CONST_ABSENT ? "0" : probe->names[i]);
	buf_puts(&text,
		 "#line 1 \"labfuzz-values\"\n"
		 "const unsigned long long labfuzz_values[] __attribute__((section(\"" SECTION_NAME "\"))) = {\n");
	for (size_t i = 0; i < probe->count; i++)
		buf_printf(&text, "labfuzz_%zu,\n", i);
	buf_puts(&text, "0 };\n");
	return unit_compile(&probe->unit, buf_str(&text), err);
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
	elf_version(EV_CURRENT);
	SCOPED(closep) int fd = open(probe->unit.object, O_RDONLY | O_CLOEXEC);
	SCOPED(elf_endp) Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	const Elf_Data *data = elf ? find_values(elf) : NULL;

	if (!data || !data->d_buf || data->d_size < probe->count * sizeof(uint64_t))
		return error_set(err, ERROR_LAB, "%s left the constants out of its object file", probe->unit.argv[0]);
	for (size_t i = 0; i < probe->count; i++) {
		if (probe->values[i].state == CONST_ABSENT)
			continue;
		probe->values[i].state = CONST_PRESENT;
		memcpy(&probe->values[i].number, (const char *)data->d_buf + i * sizeof(uint64_t), sizeof(uint64_t));
	}
	return true;
}

/* Fills in the values that are not present yet, unless the headers do not compile. */
static bool probe_view(const struct description *file, const struct header_options *options, enum unit_view view,
		       const char *const *names, size_t count, struct const_value *values, struct error *err)
{
	SCOPED(probe_free)
	struct probe probe = { .names = names, .values = xcalloc(count + 1, sizeof(*values)), count };

	if (!unit_open(&probe.unit, file, options, view, false, err))
		return false;
	/* An undeclared name is reported only at its first use, so dropping may take several rounds. */
	while (!compile(&probe, err))
		if (!drop_blamed(&probe, buf_str(&probe.unit.errors)))
			return false;
	if (!read_values(&probe, err))
		return false;
	for (size_t i = 0; i < count; i++)
		if (values[i].state != CONST_PRESENT)
			values[i] = probe.values[i];
	return true;
}

/* The exported headers have every call's number that the architecture has. */
static bool any_is_wanting(const char *const *names, const struct const_value *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (values[i].state != CONST_PRESENT && !text_starts_with(names[i], "__NR_"))
			return true;
	return false;
}

bool probe_constants(const struct description *file, const struct header_options *options, const char *const *names,
		     size_t count, struct const_value *values, struct error *err)
{
	memset(values, 0, count * sizeof(*values));
	bool exported = probe_view(file, options, UNIT_EXPORTED, names, count, values, err);

	if (!options->tree || (exported && !any_is_wanting(names, values, count)))
		return exported;
	/* A description that leans on libc's headers compiles in the first view only. */
	return kernel_tree_configure(options->tree, err) &&
	       (probe_view(file, options, UNIT_INTERNAL, names, count, values, err) || exported);
}
