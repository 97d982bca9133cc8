/* lab.conf, checked and resolved. Immutable plain data until config_free(). Loading touches no hardware. */
#ifndef DAEMON_CONFIG_H
#define DAEMON_CONFIG_H

#include "daemon/config_campaigns.h"

#define CONFIG_DEFAULT_LISTEN "127.0.0.1:8484"

struct board_config {
	const char *name; /* safe as a file name */
	enum arch arch;
	const struct conf_section *section; /* with its template and defaults filled in */
};

struct config {
	const char *path;
	const char *state_dir;
	const char *listen;		/* ADDR:PORT; port 0 takes a free one */
	const char *public_url;		/* where a proxy serves the dashboard, or NULL */
	const char *descriptions;	/* a folder, or NULL for the built-in ones */
	const char *extra_descriptions; /* a folder that loads beside those, or NULL */
	const struct board_config *boards;
	size_t nboards;
	const struct kernel_config *kernels;
	size_t nkernels;
	const struct module_config *modules;
	size_t nmodules;
	const struct campaign_config *campaigns;
	size_t ncampaigns;
	const struct conf_section *const *harnesses;
	size_t nharnesses;
	const struct conf_section *const *notifies;
	size_t nnotifies;
	const struct conf_section *hub;	    /* or NULL */
	const struct conf_section *section; /* [lab] */
};

/* On failure returns NULL and appends every mistake to problems, one "file:line: text" a line. */
struct config *config_load(const char *path, struct buf *problems);
void config_free(struct config *config);

static inline void config_freep(struct config **config)
{
	config_free(*config);
}

/* Whether text is ADDR:PORT with an IPv4 address, or "localhost", as ADDR. */
MUST_CHECK bool config_check_listen(const char *text, struct error *err);
/* A URL as a browser gives it in an Origin header, or NULL unless it is of http or https. The caller frees it. */
char *config_origin_of(const char *text);

/* A NULL name is the only one. The error names the nearest that exists. */
const struct kernel_config *config_find_kernel(const struct config *config, const char *name, struct error *err);
const struct campaign_config *config_find_campaign(const struct config *config, const char *name, struct error *err);

#endif
