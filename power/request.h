/*
 * One HTTP request to a network switch. It uses no proxy, follows a redirect only within the same
 * scheme, host and port, bounds the reply and gives up once stop_fd is readable. Any thread may call it.
 */
#ifndef POWER_REQUEST_H
#define POWER_REQUEST_H

#include "power/driver.h"

extern const char *const request_auth_names[];

/* For the key table of each driver that makes requests. */
/* clang-format off */
#define REQUEST_KEYS \
	{ .name = "power.auth", .type = CONF_CHOICE, .fallback = "basic", .choices = request_auth_names }, \
	{ .name = "power.user", .type = CONF_TEXT }, \
	{ .name = "power.password-file", .type = CONF_PATH }, \
	{ .name = "power.verify-tls", .type = CONF_BOOL, .fallback = "yes" }, \
	{ .name = "power.ca-file", .type = CONF_PATH }, \
	{ .name = "power.timeout", .type = CONF_DURATION, .fallback = "30s", .min = 1, .max = 3600 * 1000 }
/* clang-format on */

/* The rules between those keys. url_keys names the driver's URLs, then NULL. */
void request_check(const struct conf_section *conf, const char *const *url_keys, struct conf_problems *problems);
/* Fails if the password cannot be read. It sends nothing. */
MUST_CHECK bool request_prepare(const struct conf_section *conf, struct error *err);

struct request {
	const char *method, *url;
	const char *body, *content_type; /* or NULL */
	bool unchecked;			 /* only the status will show that it was done, so it may not be redirected */
};

/* Anything but a 2xx status is an error. reply gets the body either way, and may repeat the password. */
MUST_CHECK bool request_send(const struct power_setup *setup, const struct request *request, struct buf *reply,
			     struct error *err);

#endif
