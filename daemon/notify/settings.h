/* The keys of [notify]. One section is one endpoint: a mail server with its recipients, or a webhook. */
#ifndef DAEMON_NOTIFY_SETTINGS_H
#define DAEMON_NOTIFY_SETTINGS_H

#include "daemon/config.h"

/* The events, as lab.conf, the queue and a webhook's body spell them. */
#define NOTIFY_NEW_BUG "new-bug"
#define NOTIFY_REGRESSION "regression"
#define NOTIFY_SUMMARY "summary"
#define NOTIFY_TEST "test"

#define NOTIFY_LONGEST_PAUSE_S 3600

/* The values of mail.tls. */
enum notify_tls { NOTIFY_STARTTLS, NOTIFY_SMTPS, NOTIFY_PLAIN };

/* Checks the section and fills in its defaults. The boards, kernels and campaigns of config have been read. */
void notify_declare(struct conf_section *section, const struct config *config, struct conf_problems *problems);

/* NULL if there is no such section. */
const struct conf_section *notify_find(const struct config *config, const char *name);
/* campaign is "" for what happened outside any. */
bool notify_wants(const struct conf_section *section, const char *event, const char *campaign);
/* Whether it is an http or https URL. The error does not quote it. */
MUST_CHECK bool notify_check_url(const char *url, struct error *err);

#endif
