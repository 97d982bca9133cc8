/* The fastboot protocol over USB or TCP. Replies are untrusted. Every wait gives up once stop_fd is readable. */
#ifndef BOARD_AGENTS_DEPLOY_FASTBOOT_LINK_H
#define BOARD_AGENTS_DEPLOY_FASTBOOT_LINK_H

#include "base/conf.h"

#define FASTBOOT_MAX_COMMAND 64 /* what the oldest bootloaders take */
#define FASTBOOT_MAX_REPLY 256

struct fastboot_link;

struct fastboot_transport {
	bool (*send)(struct fastboot_link *link, const void *data, size_t len, struct error *err);
	/* One packet, which may be empty. */
	bool (*receive)(struct fastboot_link *link, char reply[FASTBOOT_MAX_REPLY], size_t *len, struct error *err);
	void (*close)(struct fastboot_link *link);
};

/* A transport's own struct starts with this. */
struct fastboot_link {
	const struct fastboot_transport *transport;
	const char *board;    /* for the log */
	uint64_t deadline_ms; /* for all that is said on the link; its user moves it */
};

/* Both wait until the deadline for the device that the section names. */
struct fastboot_link *fastboot_usb_open(const struct conf_section *conf, uint64_t deadline_ms, int stop_fd,
					struct error *err);
struct fastboot_link *fastboot_tcp_open(const struct conf_section *conf, uint64_t deadline_ms, int stop_fd,
					struct error *err);

static inline void fastboot_closep(struct fastboot_link **link)
{
	if (*link)
		(*link)->transport->close(*link);
}

/* Anything but OKAY is an error that quotes the device. */
MUST_CHECK bool fastboot_command(struct fastboot_link *link, const char *command, struct error *err);
/* Appends the value as printable text, or nothing where the device does not know the variable. */
MUST_CHECK bool fastboot_getvar(struct fastboot_link *link, const char *name, struct buf *value, struct error *err);
/* Puts an image in the device's RAM, for the next command. */
MUST_CHECK bool fastboot_download(struct fastboot_link *link, const struct buf *image, struct error *err);

#endif
