/* The [campaign] sections of lab.conf, and the boards and kernels that they choose. */
#include "daemon/config_state.h"

#include "base/text.h"
#include "daemon/coverage/focus.h"
#include "daemon/end_time.h"
#include "daemon/fuzz/strategy.h"
#include "daemon/repro/settings.h"

#include <string.h>

#define TAG_PREFIX "tag:"

static bool check_end(const char *value, struct error *err)
{
	unsigned minute;

	return end_time_parse(value, &minute, err);
}

/* In the order of enum wire_sandbox. */
static const char *const sandbox_names[] = { "board", "user", "namespace", "root", NULL };

static const struct conf_key campaign_keys[] = {
	{ .name = "kernels", .type = CONF_LIST, .required = true },
	{ .name = "boards", .type = CONF_LIST, .required = true },
	{ .name = "duration", .type = CONF_DURATION, .min = 1000 },
	{ .name = "end", .check = check_end },
	{ .name = "minimum", .type = CONF_DURATION },
	{ .name = "priority", .type = CONF_NUMBER, .fallback = "50", .max = 100 },
	{ .name = "sandbox", .type = CONF_CHOICE, .choices = sandbox_names, .fallback = "board" },
	{ .name = "harness" },
	{ .name = "enable", .type = CONF_LIST },
	{ .name = "disable", .type = CONF_LIST },
	{ .name = "strategies-off", .type = CONF_LIST },
	{ .name = "leak-scans", .type = CONF_DURATION, .min = 10000 },
	{ .name = "seed", .type = CONF_NUMBER },
	{ 0 },
};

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
			config_report_dangling(loaded, conf, "kernels", SECTION_KERNEL, *name);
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
	config_report_dangling(loaded, conf, "boards", SECTION_BOARD, name);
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

static const struct conf_section *choose_harness(struct loaded *loaded, const struct conf_section *conf)
{
	const char *name = conf_text(conf, "harness");
	const struct config_section *harness = name ? config_file_find(&loaded->file, SECTION_HARNESS, name) : NULL;

	if (name && !harness)
		config_report_dangling(loaded, conf, "harness", SECTION_HARNESS, name);
	if (name && (*conf_words(conf, "enable") || *conf_words(conf, "disable")))
		conf_problem(loaded->problems, conf, "harness", "harness: it makes no calls to enable or disable");
	return harness ? harness->conf : NULL;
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
		.end = conf_text(conf, "end"),
		.sandbox = conf_number(conf, "sandbox"),
		.minimum_ms = conf_number(conf, "minimum"),
		.priority = conf_number(conf, "priority"),
		.enable = conf_words(conf, "enable"),
		.disable = conf_words(conf, "disable"),
		.harness = choose_harness(loaded, conf),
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

void config_read_campaigns(struct loaded *loaded)
{
	const struct config_file *file = &loaded->file;
	struct campaign_config *campaigns = arena_array(&loaded->arena, file->nsections, sizeof(*campaigns));

	loaded->config.campaigns = campaigns;
	for (size_t i = 0; i < file->nsections; i++)
		if (file->sections[i].kind == SECTION_CAMPAIGN)
			campaigns[loaded->config.ncampaigns++] = read_campaign(loaded, file->sections[i].conf);
}
