/* The keys of lab.conf that are about bugs and their reproduction. docs/bugs.md explains each. */
#ifndef DAEMON_REPRO_SETTINGS_H
#define DAEMON_REPRO_SETTINGS_H

#include "daemon/config.h"

/* Of [lab] and of [campaign]. */
extern const struct conf_key repro_lab_keys[], repro_campaign_keys[];

struct repro_settings {
	uint64_t budget_ms;
	unsigned tries;
	bool may_run_bare;
};

struct repro_settings repro_settings_of(const struct conf_section *lab, const struct board_config *board);
const char *const *repro_ignored_titles(const struct conf_section *lab);
/* In percent. */
unsigned repro_share(const struct campaign_config *campaign);
uint64_t repro_retest_budget_ms(const struct campaign_config *campaign);
/* In percent: how sure a quiet run must make us. */
unsigned repro_confidence(const struct conf_section *lab);
/* Its template's name, or its own. */
const char *repro_model(const struct board_config *board);

#endif
