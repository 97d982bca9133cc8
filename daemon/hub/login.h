/* libnats' options for one attempt to connect, with the credentials and certificates that the files hold now. */
#ifndef DAEMON_HUB_LOGIN_H
#define DAEMON_HUB_LOGIN_H

#include "daemon/hub/settings.h"

#include <nats/nats.h>

/* It must stay where it is, and outlive the connection. Nothing in it points into the settings. */
struct hub_login {
	natsOptions *options;
	char *jwt, *seed;
};

/* Fills a zeroed struct. Free it whether or not this works. */
MUST_CHECK bool hub_login_read(struct hub_login *login, const struct hub_settings *settings, struct error *err);
void hub_login_free(struct hub_login *login);

/* Whether status is NATS_OK. If not, err gets the cause that libnats has for the calling thread. */
MUST_CHECK bool hub_nats_ok(natsStatus status, struct error *err);

#endif
