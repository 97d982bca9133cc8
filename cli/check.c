/* labfuzz check: lab.conf with its templates, defaults and paths resolved. */
#include "base/text.h"
#include "cli/commands.h"
#include "cli/settings.h"
#include "daemon/kernels/tool.h"

#include <stdio.h>
#include <string.h>

static bool has_words(const struct conf_key *key)
{
	return key->type == CONF_LIST || key->type == CONF_PATHS || key->type == CONF_COMMAND;
}

/* The next key with a value. `template` has done its work, and the output does not hold what it names. */
static const struct conf_key *next_key(const struct conf_section *section, size_t *cursor)
{
	const struct conf_key *key;

	do
		key = conf_next_key(section, cursor);
	while (key && (!conf_has(section, key->name) || strcmp(key->name, "template") == 0));
	return key;
}

/* A repository's address may hold a password. The caller frees the result. */
static char *shown_text(const struct conf_section *section, const struct conf_key *key)
{
	struct buf text = { 0 };

	(strcmp(key->name, "git") == 0 || strcmp(key->name, "url") == 0 ? tool_add_redacted : buf_puts)(
		&text, conf_text(section, key->name));
	return buf_take(&text);
}

static void add_value(struct buf *out, const struct conf_section *section, const struct conf_key *key)
{
	if (has_words(key)) {
		for (const char *const *word = conf_words(section, key->name); *word; word++) {
			buf_putc(out, ' ');
			conf_add_quoted(out, *word);
		}
		return;
	}
	SCOPED(freep) char *text = shown_text(section, key);

	buf_putc(out, ' ');
	if (key->type == CONF_DURATION)
		conf_add_duration(out, conf_number(section, key->name));
	else
		conf_add_quoted(out, text);
}

static void add_section(struct buf *out, const char *kind, const struct conf_section *section)
{
	const char *name = conf_name(section);
	const struct conf_key *key;
	size_t width = 0;

	buf_printf(out, "%s[%s%s%s]\n", out->len ? "\n" : "", kind, name[0] ? " " : "", name);
	for (size_t cursor = 0; (key = next_key(section, &cursor));)
		width = MAX(width, strlen(key->name));
	for (size_t cursor = 0; (key = next_key(section, &cursor));) {
		buf_printf(out, "%-*s =", (int)width, key->name);
		add_value(out, section, key);
		buf_putc(out, '\n');
	}
}

static void print_config(const struct config *config)
{
	SCOPED(buf_free) struct buf text = { 0 };
	SCOPED(buf_free) struct buf safe = { 0 };

	add_section(&text, "lab", config->section);
	for (size_t i = 0; i < config->nboards; i++)
		add_section(&text, "board", config->boards[i].section);
	for (size_t i = 0; i < config->nkernels; i++)
		add_section(&text, "kernel", config->kernels[i].section);
	for (size_t i = 0; i < config->nmodules; i++)
		add_section(&text, "module", config->modules[i].section);
	for (size_t i = 0; i < config->nharnesses; i++)
		add_section(&text, "harness", config->harnesses[i]);
	for (size_t i = 0; i < config->ncampaigns; i++) {
		const struct campaign_config *campaign = &config->campaigns[i];

		add_section(&text, "campaign", campaign->section);
		for (size_t j = 0; j < campaign->nseats; j++)
			buf_printf(&text, "# %s runs %s\n", campaign->seats[j].board->name,
				   campaign->seats[j].kernel->name);
	}
	for (size_t i = 0; i < config->nnotifies; i++)
		add_section(&text, "notify", config->notifies[i]);
	if (config->hub)
		add_section(&text, "hub", config->hub);
	text_add_printable(&safe, text.data, text.len, true);
	fputs(buf_str(&safe), stdout);
}

/* A path need not be UTF-8, but JSON must. */
static json_t *text_json(const char *text)
{
	SCOPED(buf_free) struct buf safe = { 0 };

	text_add_printable(&safe, text, strlen(text), true);
	return json_string(buf_str(&safe));
}

static json_t *value_json(const struct conf_section *section, const struct conf_key *key)
{
	uint64_t number = conf_number(section, key->name);
	SCOPED(freep) char *text = shown_text(section, key);

	if (has_words(key)) {
		json_t *words = json_array();

		for (const char *const *word = conf_words(section, key->name); *word; word++)
			json_array_append_new(words, text_json(*word));
		return words;
	}
	switch (key->type) {
	case CONF_BOOL:
		return json_boolean(number);
	case CONF_NUMBER:
	case CONF_SIZE:
		return number <= INT64_MAX ? json_integer((json_int_t)number) : json_real((double)number);
	case CONF_DURATION:
		return number % 1000 ? json_real((double)number / 1000) : json_integer((json_int_t)(number / 1000));
	default:
		return text_json(text);
	}
}

static json_t *section_json(const struct conf_section *section)
{
	json_t *json = json_object();
	const struct conf_key *key;

	if (conf_name(section)[0])
		json_object_set_new(json, "name", json_string(conf_name(section)));
	for (size_t cursor = 0; (key = next_key(section, &cursor));)
		json_object_set_new(json, key->name, value_json(section, key));
	return json;
}

static json_t *campaign_json(const struct campaign_config *campaign)
{
	json_t *json = section_json(campaign->section), *seats = json_array();

	for (size_t i = 0; i < campaign->nseats; i++)
		json_array_append_new(seats, json_pack("{s:s, s:s}", "board", campaign->seats[i].board->name, "kernel",
						       campaign->seats[i].kernel->name));
	json_object_set_new(json, "seats", seats);
	return json;
}

static json_t *config_json(const struct config *config)
{
	json_t *boards = json_array(), *kernels = json_array(), *campaigns = json_array();
	json_t *modules = json_array(), *notifies = json_array(), *harnesses = json_array();

	for (size_t i = 0; i < config->nboards; i++)
		json_array_append_new(boards, section_json(config->boards[i].section));
	for (size_t i = 0; i < config->nkernels; i++)
		json_array_append_new(kernels, section_json(config->kernels[i].section));
	for (size_t i = 0; i < config->ncampaigns; i++)
		json_array_append_new(campaigns, campaign_json(&config->campaigns[i]));
	for (size_t i = 0; i < config->nmodules; i++)
		json_array_append_new(modules, section_json(config->modules[i].section));
	for (size_t i = 0; i < config->nnotifies; i++)
		json_array_append_new(notifies, section_json(config->notifies[i]));
	for (size_t i = 0; i < config->nharnesses; i++)
		json_array_append_new(harnesses, section_json(config->harnesses[i]));
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o?}", "lab", section_json(config->section), "boards",
			 boards, "kernels", kernels, "modules", modules, "harnesses", harnesses, "campaigns", campaigns,
			 "notify", notifies, "hub", config->hub ? section_json(config->hub) : NULL);
}

static enum exit_status run_check(const struct cli_args *args)
{
	struct error err;
	SCOPED(config_freep) struct config *config = settings_load(args, &err);

	if (!config)
		return cli_fail(&err);
	if (cli_switch(args, "json"))
		cli_print_json(config_json(config));
	else
		print_config(config);
	return EXIT_DONE;
}

const struct command check_command = {
	.name = "check",
	.summary = "Validate lab.conf and print it resolved, touching no hardware",
	.json = true,
	.run = run_check,
};
