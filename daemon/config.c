/* The keys of lab.conf, and the references between its sections. */
#include "daemon/config.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "board-agents/agent.h"
#include "board-agents/rig.h"
#include "daemon/config_file.h"
#include "daemon/coverage/focus.h"
#include "daemon/fuzz/strategy.h"
#include "daemon/repro/settings.h"
#include "daemon/triage/origin.h"

#include <arpa/inet.h>
#include <string.h>

#define MAX_FILE_BYTES (4 << 20)
#define TAG_PREFIX "tag:"

struct loaded {
	struct config config; /* first, so that config_free() finds the rest */
	struct arena arena;
	struct config_file file;
	struct conf_problems *problems;
};

static bool refuse_nesting(const char *value, struct error *err)
{
	return error_set(err, ERROR_INPUT, "a template cannot use another template");
}

static const struct conf_key lab_keys[] = {
	{ .name = "state", .type = CONF_PATH, .fallback = "/var/lib/labfuzz" },
	{ .name = "listen", .fallback = CONFIG_DEFAULT_LISTEN, .check = config_check_listen },
	{ .name = "descriptions", .type = CONF_PATH },
	{ .name = "extra-descriptions", .type = CONF_PATH },
	{ 0 },
};

static const struct conf_key template_keys[] = { { .name = "template" }, { 0 } };
static const struct conf_key no_template_keys[] = { { .name = "template", .check = refuse_nesting }, { 0 } };

static const struct conf_key board_keys[] = {
	{ .name = "arch", .type = CONF_CHOICE, .choices = arch_names, .required = true },
	{ .name = "tags", .type = CONF_LIST },
	{ 0 },
};

static const struct conf_key kernel_keys[] = {
	{ .name = "arch", .type = CONF_CHOICE, .choices = arch_names, .required = true },
	{ .name = "image", .type = CONF_PATH, .required = true },
	{ .name = "vmlinux", .type = CONF_PATH },
	{ .name = "root", .type = CONF_PATH },
	{ .name = "modules", .type = CONF_PATHS },
	{ .name = "module-tree", .type = CONF_PATH },
	{ .name = "firmware", .type = CONF_PATH },
	{ .name = "dtbs", .type = CONF_PATH },
	{ .name = "cmdline" },
	{ 0 },
};

static const struct conf_key campaign_keys[] = {
	{ .name = "kernels", .type = CONF_LIST, .required = true },
	{ .name = "boards", .type = CONF_LIST, .required = true },
	{ .name = "duration", .type = CONF_DURATION, .min = 1000 },
	{ .name = "minimum", .type = CONF_DURATION },
	{ .name = "enable", .type = CONF_LIST },
	{ .name = "disable", .type = CONF_LIST },
	{ .name = "strategies-off", .type = CONF_LIST },
	{ .name = "leak-scans", .type = CONF_DURATION, .min = 10000 },
	{ .name = "seed", .type = CONF_NUMBER },
	{ 0 },
};

bool config_check_listen(const char *text, struct error *err)
{
	const char *colon = strrchr(text, ':');
	size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
	struct in_addr address;

	if (!digits || colon[1 + digits])
		return error_set(err, ERROR_INPUT, "'%s' is not ADDR:PORT, as in " CONFIG_DEFAULT_LISTEN, text);
	if (strtoull(colon + 1, NULL, 10) > UINT16_MAX)
		return error_set(err, ERROR_INPUT, "the port in '%s' is above 65535", text);

	SCOPED(freep) char *host = xstrndup(text, colon - text);

	if (strcmp(host, "localhost") == 0 ||
	    (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET))
		return true;
	return error_set(err, ERROR_INPUT,
			 "'%s' is not an IPv4 loopback address such as 127.0.0.1, "
			 "and the pages show unfixed bugs to whoever reaches them",
			 host);
}

static void report_dangling(struct loaded *loaded, const struct conf_section *from, const char *key,
			    enum section_kind kind, const char *name)
{
	struct spelling spelling = { .word = name };

	for (size_t i = 0; i < loaded->file.nsections; i++)
		if (loaded->file.sections[i].kind == kind)
			spelling_offer(&spelling, conf_name(loaded->file.sections[i].conf));
	if (spelling.best)
		conf_problem(loaded->problems, from, key, "%s: there is no [%s %s]; the nearest is '%s'", key,
			     config_section_names[kind], name, spelling.best);
	else
		conf_problem(loaded->problems, from, key, "%s: there is no [%s %s]", key, config_section_names[kind],
			     name);
}

static void read_lab(struct loaded *loaded)
{
	struct config_file *file = &loaded->file;

	if (!config_file_find(file, SECTION_LAB, "")) {
		struct config_section defaults = { SECTION_LAB, conf_section_new("lab", "", loaded->config.path, 1),
						   false };

		PUSH(file->sections, file->nsections, defaults);
	}
	struct conf_section *conf = config_file_find(file, SECTION_LAB, "")->conf;

	conf_declare(conf, lab_keys, loaded->problems);
	conf_declare(conf, repro_lab_keys, loaded->problems);
	conf_finish(conf, loaded->problems);
	loaded->config.section = conf;
	loaded->config.state_dir = conf_text(conf, "state");
	loaded->config.listen = conf_text(conf, "listen");
	loaded->config.descriptions = conf_text(conf, "descriptions");
	loaded->config.extra_descriptions = conf_text(conf, "extra-descriptions");
}

static struct board_config read_board(struct loaded *loaded, struct conf_section *conf)
{
	conf_declare(conf, template_keys, loaded->problems);
	const char *name = conf_text(conf, "template");

	if (name && name[0]) {
		const struct config_section *template = config_file_find(&loaded->file, SECTION_TEMPLATE, name);

		if (template)
			conf_inherit(conf, template->conf);
		else
			report_dangling(loaded, conf, "template", SECTION_TEMPLATE, name);
		if (!template || template->damaged)
			conf_allow_missing(conf);
	}
	conf_declare(conf, board_keys, loaded->problems);
	agent_declare(conf, loaded->problems);
	conf_finish(conf, loaded->problems);
	for (size_t i = 0; i < loaded->config.nboards; i++)
		rig_check_apart(conf, loaded->config.boards[i].section, loaded->problems);
	return (struct board_config){ .name = conf_name(conf), .arch = conf_number(conf, "arch"), .section = conf };
}

static void check_template(struct loaded *loaded, struct conf_section *conf)
{
	conf_allow_missing(conf);
	conf_declare(conf, no_template_keys, loaded->problems);
	conf_declare(conf, board_keys, loaded->problems);
	agent_declare(conf, loaded->problems);
	/* A board that uses it knows all its drivers, and so knows better which keys exist. */
	for (size_t i = 0; i < loaded->config.nboards; i++) {
		const char *used = conf_text(loaded->config.boards[i].section, "template");

		if (used && strcmp(used, conf_name(conf)) == 0)
			return;
	}
	conf_finish(conf, loaded->problems);
}

static struct kernel_config read_kernel(struct loaded *loaded, struct conf_section *conf)
{
	conf_declare(conf, kernel_keys, loaded->problems);
	conf_declare(conf, origin_keys, loaded->problems);
	conf_finish(conf, loaded->problems);
	return (struct kernel_config){
		.name = conf_name(conf),
		.arch = conf_number(conf, "arch"),
		.image = conf_text(conf, "image"),
		.vmlinux = conf_text(conf, "vmlinux"),
		.root = conf_text(conf, "root"),
		.modules = conf_words(conf, "modules"),
		.module_tree = conf_text(conf, "module-tree"),
		.firmware = conf_text(conf, "firmware"),
		.dtbs = conf_text(conf, "dtbs"),
		.cmdline = conf_has(conf, "cmdline") ? conf_text(conf, "cmdline") : "",
		.section = conf,
	};
}

/* Returns false where the choice is not fully known, because of a mistake that has been reported. */
static bool choose_kernels(struct loaded *loaded, const struct conf_section *conf,
			   const struct kernel_config *chosen[ARCH_COUNT])
{
	const struct config *config = &loaded->config;
	bool known = conf_has(conf, "kernels");

	for (const char *const *name = conf_words(conf, "kernels"); *name; name++) {
		const struct kernel_config *kernel = NULL;

		for (size_t i = 0; i < config->nkernels; i++)
			if (strcmp(config->kernels[i].name, *name) == 0)
				kernel = &config->kernels[i];
		if (!kernel)
			report_dangling(loaded, conf, "kernels", SECTION_KERNEL, *name);
		if (!kernel || !conf_has(kernel->section, "arch")) {
			known = false;
		} else if (chosen[kernel->arch] && chosen[kernel->arch] != kernel) {
			conf_problem(loaded->problems, conf, "kernels",
				     "kernels: %s and %s are both for %s; a campaign takes one for each architecture",
				     chosen[kernel->arch]->name, kernel->name, arch_names[kernel->arch]);
			known = false;
		} else {
			chosen[kernel->arch] = kernel;
		}
	}
	return known;
}

static bool choose_by_tag(struct loaded *loaded, const struct conf_section *conf, const char *tag, bool *chosen)
{
	struct spelling spelling = { .word = tag };
	bool found = false, all_read = true;

	for (size_t i = 0; i < loaded->config.nboards; i++) {
		const struct conf_section *board = loaded->config.boards[i].section;

		/* A board without an architecture may have lost its tags to the same mistake. */
		all_read &= conf_has(board, "arch");
		for (const char *const *own = conf_words(board, "tags"); *own; own++) {
			spelling_offer(&spelling, *own);
			if (strcmp(*own, tag) == 0)
				found = chosen[i] = true;
		}
	}
	if (found || !all_read)
		return all_read;
	if (spelling.best)
		conf_problem(loaded->problems, conf, "boards", "boards: no board has the tag '%s'; the nearest is '%s'",
			     tag, spelling.best);
	else
		conf_problem(loaded->problems, conf, "boards", "boards: no board has the tag '%s'", tag);
	return false;
}

static bool choose_by_name(struct loaded *loaded, const struct conf_section *conf, const char *name, bool *chosen)
{
	for (size_t i = 0; i < loaded->config.nboards; i++) {
		if (strcmp(loaded->config.boards[i].name, name) == 0) {
			chosen[i] = true;
			return conf_has(loaded->config.boards[i].section, "arch");
		}
	}
	report_dangling(loaded, conf, "boards", SECTION_BOARD, name);
	return false;
}

static void seat_boards(struct loaded *loaded, struct campaign_config *campaign)
{
	const struct config *config = &loaded->config;
	const struct conf_section *conf = campaign->section;
	const struct kernel_config *kernels[ARCH_COUNT] = { 0 };
	bool *chosen = arena_array(&loaded->arena, config->nboards, sizeof(*chosen));
	struct seat_config *seats = arena_array(&loaded->arena, config->nboards, sizeof(*seats));
	bool known = choose_kernels(loaded, conf, kernels) && conf_has(conf, "boards");
	bool seated[ARCH_COUNT] = { 0 }, all_seated = true;

	for (const char *const *word = conf_words(conf, "boards"); *word; word++)
		known &= text_starts_with(*word, TAG_PREFIX)
				 ? choose_by_tag(loaded, conf, *word + strlen(TAG_PREFIX), chosen)
				 : choose_by_name(loaded, conf, *word, chosen);
	campaign->seats = seats;
	for (size_t i = 0; known && i < config->nboards; i++) {
		const struct board_config *board = &config->boards[i];

		if (!chosen[i])
			continue;
		seats[campaign->nseats++] = (struct seat_config){ board, kernels[board->arch] };
		seated[board->arch] = true;
		if (!kernels[board->arch]) {
			conf_problem(loaded->problems, conf, "boards",
				     "boards: %s is %s, and none of the campaign's kernels is", board->name,
				     arch_names[board->arch]);
			all_seated = false;
		}
	}
	for (int arch = 0; known && all_seated && arch < ARCH_COUNT; arch++)
		if (kernels[arch] && !seated[arch])
			conf_problem(loaded->problems, conf, "kernels",
				     "kernels: %s is for %s, and none of the campaign's boards is", kernels[arch]->name,
				     arch_names[arch]);
}

static struct campaign_config read_campaign(struct loaded *loaded, struct conf_section *conf)
{
	conf_declare(conf, campaign_keys, loaded->problems);
	conf_declare(conf, focus_keys, loaded->problems);
	conf_declare(conf, repro_campaign_keys, loaded->problems);
	conf_finish(conf, loaded->problems);

	struct campaign_config campaign = {
		.name = conf_name(conf),
		.duration_ms = conf_number(conf, "duration"),
		.minimum_ms = conf_number(conf, "minimum"),
		.enable = conf_words(conf, "enable"),
		.disable = conf_words(conf, "disable"),
		.section = conf,
	};
	struct error err;

	if (!strategy_parse_set(conf_words(conf, "strategies-off"), &campaign.strategies_off, &err))
		conf_problem(loaded->problems, conf, "strategies-off", "strategies-off: %s", err.text);
	if (campaign.duration_ms && campaign.minimum_ms > campaign.duration_ms)
		conf_problem(loaded->problems, conf, "minimum", "minimum: %s is longer than the duration, %s",
			     conf_text(conf, "minimum"), conf_text(conf, "duration"));
	seat_boards(loaded, &campaign);
	return campaign;
}

static void read_sections(struct loaded *loaded)
{
	struct config *config = &loaded->config;
	const struct config_section *sections = loaded->file.sections;
	size_t count = loaded->file.nsections;
	struct board_config *boards = arena_array(&loaded->arena, count, sizeof(*boards));
	struct kernel_config *kernels = arena_array(&loaded->arena, count, sizeof(*kernels));
	struct campaign_config *campaigns = arena_array(&loaded->arena, count, sizeof(*campaigns));

	config->boards = boards;
	config->kernels = kernels;
	config->campaigns = campaigns;
	for (size_t i = 0; i < count; i++) {
		if (sections[i].damaged)
			conf_allow_missing(sections[i].conf);
		if (sections[i].kind == SECTION_BOARD) {
			boards[config->nboards] = read_board(loaded, sections[i].conf);
			config->nboards++;
		} else if (sections[i].kind == SECTION_KERNEL) {
			kernels[config->nkernels++] = read_kernel(loaded, sections[i].conf);
		}
	}
	for (size_t i = 0; i < count; i++) {
		if (sections[i].kind == SECTION_TEMPLATE)
			check_template(loaded, sections[i].conf);
		else if (sections[i].kind == SECTION_CAMPAIGN)
			campaigns[config->ncampaigns++] = read_campaign(loaded, sections[i].conf);
	}
}

static void add_line(struct buf *out, const char *text)
{
	text_add_printable(out, text, strlen(text), false);
	buf_putc(out, '\n');
}

struct config *config_load(const char *path, struct buf *problems)
{
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	if (!file_read_text(path, MAX_FILE_BYTES, &text, &err)) {
		add_line(problems, err.text);
		return NULL;
	}
	struct loaded *loaded = xcalloc(1, sizeof(*loaded));

	loaded->config.path = arena_strdup(&loaded->arena, path);
	loaded->problems = conf_problems_new();
	config_file_parse(&loaded->file, path, &text, loaded->problems);
	read_lab(loaded);
	read_sections(loaded);
	if (!conf_problem_count(loaded->problems))
		return &loaded->config;
	for (size_t i = 0; i < conf_problem_count(loaded->problems); i++)
		add_line(problems, conf_problem_text(loaded->problems, i));
	config_free(&loaded->config);
	return NULL;
}

void config_free(struct config *config)
{
	struct loaded *loaded = (struct loaded *)config;

	if (!loaded)
		return;
	conf_problems_free(loaded->problems);
	config_file_free(&loaded->file);
	arena_free(&loaded->arena);
	free(loaded);
}

const struct campaign_config *config_find_campaign(const struct config *config, const char *name, struct error *err)
{
	struct spelling spelling = { .word = name };

	for (size_t i = 0; i < config->ncampaigns; i++) {
		if (strcmp(config->campaigns[i].name, name) == 0)
			return &config->campaigns[i];
		spelling_offer(&spelling, config->campaigns[i].name);
	}
	if (spelling.best)
		error_format(err, ERROR_INPUT, "%s has no [campaign %s]; the nearest is '%s'", config->path, name,
			     spelling.best);
	else
		error_format(err, ERROR_INPUT, "%s has no [campaign %s], nor any other", config->path, name);
	return NULL;
}
