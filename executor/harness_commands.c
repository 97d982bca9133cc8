#include "executor/harness_commands.h"

#include "executor/wire.h"
#include "include/labfuzz.h"

#define PREFIX "labfuzz-"

/* Takes one word or more. */
static const char *join(char **words)
{
	static char text[WIRE_MAX_TEXT_BYTES];

	for (size_t len = 0; *words && len < sizeof(text); words++)
		len += snprintf(text + len, sizeof(text) - len, "%s%s", len ? " " : "", *words);
	return text;
}

static int get(const char *name)
{
	size_t size = 0;
	void *data = labfuzz_get(name, &size);
	bool copied = data && fwrite(data, 1, size, stdout) == size && !fflush(stdout);

	if (!copied)
		perror(name);
	free(data);
	return !copied;
}

/* Files under /proc do not know their size, so this reads to the end. */
static int push(const char *path, const char *name)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "rb") : stdin;
	char *data = malloc(LABFUZZ_MAX_PUSH + 1);
	size_t size = file && data ? fread(data, 1, LABFUZZ_MAX_PUSH + 1, file) : 0;
	bool was_read = file && data && !ferror(file), sent = was_read && !labfuzz_push(name, data, size);

	if (!was_read)
		perror(path);
	else if (!sent)
		fprintf(stderr, "cannot push %s: it takes a plain file name and at most %d MB\n", name,
			LABFUZZ_MAX_PUSH >> 20);
	if (file)
		fclose(file);
	free(data);
	return !sent;
}

bool harness_is_command(const char *path)
{
	static const char *const names[] = { WIRE_HARNESS_COMMANDS };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (!strcmp(basename(path), names[i]))
			return true;
	return false;
}

int harness_run_command(int argc, char **argv)
{
	const char *command = basename(argv[0]) + strlen(PREFIX);

	if (argc > 1 && !strcmp(command, "abort"))
		labfuzz_abort("%s", join(argv + 1));
	if (argc > 1 && !strcmp(command, "log")) {
		labfuzz_log("%s", join(argv + 1));
		return 0;
	}
	if (argc == 2 && !strcmp(command, "get"))
		return get(argv[1]);
	if ((argc == 2 || argc == 3) && !strcmp(command, "push"))
		return push(argv[1], argc == 3 ? argv[2] : basename(argv[1]));
	fputs("usage: labfuzz-log TEXT | labfuzz-get NAME | labfuzz-push FILE|- [NAME] | labfuzz-abort REASON\n",
	      stderr);
	return 2;
}
