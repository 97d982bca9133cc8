/* The keys of [hub]. docs/hub.md explains each. */
#ifndef DAEMON_HUB_SETTINGS_H
#define DAEMON_HUB_SETTINGS_H

#include "daemon/config.h"

#define HUB_MAX_NAME 64
#define HUB_MAX_HOST 255

/* Checks the section and fills in its defaults. The boards, kernels and campaigns of config have been read. */
void hub_declare(struct conf_section *section, const struct config *config, struct conf_problems *problems);

/* Plain data, which points into its config. */
struct hub_settings {
	const struct conf_section *section; /* for the credentials */
	const char *url, *stream;
	char host[HUB_MAX_HOST + 1];
	bool tls;
	char name[HUB_MAX_NAME + 1];
	bool sends_programs, takes_programs, sends_reproducers, takes_reproducers;
	bool other_arches;
	const char *const *kernels; /* those whose finds are sent, then NULL; empty for all */
	bool arches[ARCH_COUNT];    /* that what arrives is fitted to */
	uint64_t max_received_bytes, flush_ms;
};

/* config must have a [hub]. */
struct hub_settings hub_settings_of(const struct config *config);
/* As lab.conf spells it. */
const char *hub_direction(bool sends, bool takes);
/* Whether text will do as the name of a lab or an architecture in a message. */
bool hub_is_name(const char *text);

#endif
