/* The URLs of network switches. No error quotes one, since it may hold a password. */
#ifndef POWER_URL_H
#define POWER_URL_H

#include "base/error.h"

#define URL_PASSWORD_MARK "{password}"

/* For a key's `check`: an http or https URL with no password in it. */
MUST_CHECK bool url_check(const char *url, struct error *err);

/* These return text that the caller frees. */

/* "scheme://host:port", or NULL for a bad URL. */
char *url_origin(const char *url);
/* Where link leads from base, or NULL if that is bad or has another origin. */
char *url_follow(const char *base, const char *link);
/* Replaces each URL_PASSWORD_MARK. */
char *url_fill(const char *url, const char *password);

#endif
