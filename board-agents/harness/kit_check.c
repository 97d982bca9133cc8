/* Whether a pack can run where it has nothing but itself. */
#include "board-agents/harness/kit.h"

#include "base/text.h"
#include "board-agents/harness/binary.h"
#include "include/labfuzz.h"

static bool check_elf(const struct kit *kit, const struct buf *file, struct error *err)
{
	SCOPED(binary_free) struct binary binary = { 0 };

	if (!binary_read(&binary, file, err))
		return false;
	if (binary.arch != kit->arch)
		return error_set(err, ERROR_INPUT, "it is for %s, and the pack for %s", arch_names[binary.arch],
				 arch_names[kit->arch]);
	if (binary.loader && !kit_find(kit, "lib", basename(binary.loader)))
		return error_set(err, ERROR_INPUT, "it needs the loader %.200s, which the pack lacks", binary.loader);
	for (size_t i = 0; i < binary.libraries.count; i++)
		if (!kit_find(kit, "lib", binary.libraries.at[i]))
			return error_set(err, ERROR_INPUT, "it needs the library %.200s, which the pack lacks",
					 binary.libraries.at[i]);
	return true;
}

static bool check_file(const struct kit *kit, const struct kit_file *file, struct error *err)
{
	SCOPED(freep) char *interpreter = binary_interpreter_of(&file->bytes);

	if (text_starts_with(file->path, "data/"))
		return true;
	if (!interpreter)
		return check_elf(kit, &file->bytes, err);
	return kit_find(kit, "bin", interpreter) ||
	       error_set(err, ERROR_INPUT, "it is a script for '%s', which the pack lacks: add --tools %s=FILE",
			 interpreter, interpreter);
}

static bool check_input(const struct kit *kit, const struct buf *program, struct error *err)
{
	const char *mark = memmem(program->data, program->len, LABFUZZ_MAIN_MARK, strlen(LABFUZZ_MAIN_MARK));
	unsigned long version = mark ? strtoul(mark + strlen(LABFUZZ_MAIN_MARK), NULL, 10) : 0;
	bool names_file = strings_contain(&kit->argv, WIRE_INPUT_MARK);

	if (version > LABFUZZ_VERSION)
		return error_set(err, ERROR_INPUT, "%s has version %lu of labfuzz.h, from a newer labfuzz",
				 kit->argv.at[0], version);
	if (kit->input == WIRE_INPUT_MEMORY && !mark)
		return error_set(
			err, ERROR_INPUT,
			"input by memory needs the main() of labfuzz.h, and %s lacks it: build it with -DLABFUZZ_MAIN",
			kit->argv.at[0]);
	if (kit->input != WIRE_INPUT_MEMORY && mark)
		return error_set(err, ERROR_INPUT, "%s has the main() of labfuzz.h, which takes its input by memory",
				 kit->argv.at[0]);
	return names_file == (kit->input == WIRE_INPUT_FILE) ||
	       error_set(err, ERROR_INPUT, "input by file, and no other, has " WIRE_INPUT_MARK " among the arguments");
}

bool kit_check(const struct kit *kit, struct error *err)
{
	static const char *const commands[] = { WIRE_HARNESS_COMMANDS };
	const struct buf *program = kit_find(kit, "bin", kit->argv.at[0]);

	if (!program)
		return error_set(err, ERROR_INPUT, "it lacks its program, bin/%.200s", kit->argv.at[0]);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (kit_find(kit, "bin", commands[i]))
			return error_set(err, ERROR_INPUT, "%s is the name of a command that labfuzz adds",
					 commands[i]);
	for (size_t i = 0; i < kit->argv.count; i++)
		if (i >= WIRE_MAX_HARNESS_ARGS || strlen(kit->argv.at[i]) > WIRE_MAX_TEXT_BYTES / 2)
			return error_set(err, ERROR_INPUT, "a harness takes at most %d arguments of %d bytes",
					 WIRE_MAX_HARNESS_ARGS - 1, WIRE_MAX_TEXT_BYTES / 2);
	for (size_t i = 0; i < kit->nfiles; i++)
		if (!check_file(kit, &kit->files[i], err))
			return error_prefix(err, "%s", kit->files[i].path);
	return check_input(kit, program, err);
}
