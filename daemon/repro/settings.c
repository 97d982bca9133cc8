#include "daemon/repro/settings.h"

#include <string.h>

enum bare { BARE_NEVER, BARE_EMULATED, BARE_ALWAYS };

static const char *const bare_names[] = { "never", "emulated", "always", NULL };

const struct conf_key repro_lab_keys[] = {
	{ .name = "ignore", .type = CONF_COMMAND },
	{ .name = "repro.budget", .type = CONF_DURATION, .fallback = "30m", .min = 1000 },
	{ .name = "repro.tries", .type = CONF_NUMBER, .fallback = "3", .min = 1, .max = 100 },
	{ .name = "repro.unfenced", .type = CONF_CHOICE, .choices = bare_names, .fallback = "emulated" },
	{ .name = "repro.confidence", .type = CONF_NUMBER, .fallback = "99", .min = 50, .max = 99 },
	{ 0 },
};

const struct conf_key repro_campaign_keys[] = {
	{ .name = "repro.share", .type = CONF_NUMBER, .fallback = "50", .max = 100 },
	{ .name = "retest.budget", .type = CONF_DURATION, .fallback = "30m" },
	{ 0 },
};

struct repro_settings repro_settings_of(const struct conf_section *lab, const struct board_config *board)
{
	enum bare bare = conf_number(lab, "repro.unfenced");
	/* Further arguments may give the guest a disk or a device of the host's. */
	bool disposable =
		strcmp(conf_text(board->section, "deploy"), "qemu") == 0 && !conf_words(board->section, "qemu.args")[0];

	return (struct repro_settings){
		.budget_ms = conf_number(lab, "repro.budget"),
		.tries = conf_number(lab, "repro.tries"),
		.may_run_bare = bare == BARE_ALWAYS || (bare == BARE_EMULATED && disposable),
	};
}

const char *const *repro_ignored_titles(const struct conf_section *lab)
{
	return conf_words(lab, "ignore");
}

unsigned repro_share(const struct campaign_config *campaign)
{
	return conf_number(campaign->section, "repro.share");
}

uint64_t repro_retest_budget_ms(const struct campaign_config *campaign)
{
	return conf_number(campaign->section, "retest.budget");
}

unsigned repro_confidence(const struct conf_section *lab)
{
	return conf_number(lab, "repro.confidence");
}

const char *repro_model(const struct board_config *board)
{
	const char *template = conf_text(board->section, "template");

	return template && template[0] ? template : board->name;
}
