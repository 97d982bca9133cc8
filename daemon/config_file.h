/* The syntax of lab.conf: text to sections. What the keys mean is the business of config.c. */
#ifndef DAEMON_CONFIG_FILE_H
#define DAEMON_CONFIG_FILE_H

#include "base/conf.h"

enum section_kind {
	SECTION_LAB,
	SECTION_TEMPLATE,
	SECTION_BOARD,
	SECTION_KERNEL,
	SECTION_MODULE,
	SECTION_HARNESS,
	SECTION_CAMPAIGN,
	SECTION_NOTIFY,
	SECTION_HUB,
	SECTION_KINDS
};

extern const char *const config_section_names[SECTION_KINDS];

struct config_section {
	enum section_kind kind;
	struct conf_section *conf;
	bool damaged; /* a line could not be read, so a missing key may be no further mistake */
};

/* A zeroed struct is empty. */
struct config_file {
	struct config_section *sections; /* in the order written */
	size_t nsections;
};

/* text is normalized, and gets cut up. The sections that could be read are there even if there are problems. */
void config_file_parse(struct config_file *file, const char *path, struct buf *text, struct conf_problems *problems);
void config_file_free(struct config_file *file);

const struct config_section *config_file_find(const struct config_file *file, enum section_kind kind, const char *name);

#endif
