/* deploy = command: the lab's own programs put the kernel in place, or start it. */
#include "base/process.h"
#include "base/text.h"
#include "board-agents/deploy/deploy.h"

#include <string.h>

#define STAGE_KEY "deploy.command"
#define BOOT_KEY "deploy.boot-command"

static const struct conf_key keys[] = {
	{ .name = STAGE_KEY, .type = CONF_COMMAND },
	{ .name = BOOT_KEY, .type = CONF_COMMAND },
	{ .name = "deploy.timeout", .type = CONF_DURATION, .fallback = "5m", .min = 1, .max = 24 * 3600 * 1000 },
	{ 0 },
};

static const char *const placeholders[] = { "{kernel}", "{initrd}", "{cmdline}", "{dtb}" };

/* Only whole arguments are replaced, so that a path or a command line never becomes part of a script. */
static void check_word(const struct conf_section *conf, const char *key, const char *word,
		       struct conf_problems *problems)
{
	struct spelling spelling = { .word = word };

	for (size_t i = 0; i < ARRAY_LEN(placeholders); i++) {
		const char *found = strstr(word, placeholders[i]);

		if (strcmp(word, placeholders[i]) == 0)
			return;
		if (found && (found == word || found[-1] != '$')) {
			conf_problem(problems, conf, key, "%s: %s must be an argument of its own, not part of \"%s\"",
				     key, placeholders[i], word);
			return;
		}
		spelling_offer(&spelling, placeholders[i]);
	}
	if (word[0] == '{' && text_ends_with(word, "}") && strlen(word) > 2 && !strpbrk(word, " \":"))
		conf_problem(problems, conf, key, "%s: unknown placeholder %s; the nearest is '%s'", key, word,
			     spelling.best);
}

static void command_check(const struct conf_section *conf, struct conf_problems *problems)
{
	static const char *const commands[] = { STAGE_KEY, BOOT_KEY };

	if (!conf_has(conf, STAGE_KEY) && !conf_has(conf, BOOT_KEY))
		conf_problem(problems, conf, "deploy", "deploy = command needs " STAGE_KEY " or " BOOT_KEY);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		for (const char *const *word = conf_words(conf, commands[i]); *word; word++)
			check_word(conf, commands[i], *word, problems);
}

static void *command_open(const struct deploy_setup *setup, struct error *err)
{
	return xmemdup(setup, sizeof(*setup));
}

static const char *substitute(const char *word, const struct boot_files *files)
{
	const char *values[ARRAY_LEN(placeholders)] = { files->kernel, files->initrd ? files->initrd : "",
							files->cmdline, files->dtb ? files->dtb : "" };

	for (size_t i = 0; i < ARRAY_LEN(placeholders); i++)
		if (strcmp(word, placeholders[i]) == 0)
			return values[i];
	return word;
}

static bool run(const struct deploy_setup *setup, const char *key, const struct boot_files *files, struct error *err)
{
	SCOPED(freep) const char **argv = NULL;
	size_t argc = 0;

	for (const char *const *word = conf_words(setup->conf, key); *word; word++)
		PUSH(argv, argc, substitute(*word, files));
	if (!argc)
		return true;
	PUSH(argv, argc, NULL);
	return process_run_until(argv, conf_number(setup->conf, "deploy.timeout"), setup->stop_fd, NULL, NULL, err) ||
	       error_prefix(err, "%s", key);
}

static bool command_stage(void *state, const struct boot_files *files, struct error *err)
{
	return run(state, STAGE_KEY, files, err);
}

static bool command_boot(void *state, const struct boot_files *files, uint64_t cursor, struct error *err)
{
	return run(state, BOOT_KEY, files, err);
}

const struct deploy_ops deploy_command_ops = {
	.name = "command",
	.keys = keys,
	.check = command_check,
	.open = command_open,
	.stage = command_stage,
	.boot = command_boot,
	.close = free,
};
