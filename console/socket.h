/* The connection to a terminal server, for the drivers that have console.host and console.port. */
#ifndef CONSOLE_SOCKET_H
#define CONSOLE_SOCKET_H

#include "console/driver.h"

#define CONSOLE_HOST_KEY \
	{ \
		.name = "console.host", .type = CONF_TEXT, .required = true \
	}
#define CONSOLE_TCP_PORT_KEY \
	{ \
		.name = "console.port", .type = CONF_NUMBER, .required = true, .min = 1, .max = 65535 \
	}

/* Returns a non-blocking socket with keepalives, or -1. Every step has a deadline. */
int console_socket_open(const struct console_setup *setup, struct error *err);
/* Puts the server's address in front of what err holds. */
void console_socket_blame(const struct conf_section *conf, struct error *err);

#endif
