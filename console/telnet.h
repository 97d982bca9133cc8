/* The client's half of Telnet (RFC 854), as much as RFC 2217 needs. It does no I/O. Not thread-safe. */
#ifndef CONSOLE_TELNET_H
#define CONSOLE_TELNET_H

#include "base/buf.h"

#define TELNET_COM_PORT 44

enum telnet_option { TELNET_OFF, TELNET_ASKED, TELNET_ON };

struct telnet {
	/* Gets each subnegotiation, its option first. A long one is cut short. */
	void (*hear)(void *ctx, const uint8_t *sub, size_t len);
	void *ctx;
	struct buf outbox;		/* commands that have yet to be sent; the owner takes them, and frees it */
	uint8_t ours[256], theirs[256]; /* enum telnet_option */

	enum { TELNET_DATA, TELNET_COMMAND, TELNET_OPTION, TELNET_SUB, TELNET_SUB_COMMAND } state;
	bool after_cr;
	uint8_t verb, sub[16];
	size_t sub_len;
};

/* Asks for an 8-bit path and for the COM port option. The struct starts zeroed but for hear and ctx. */
void telnet_start(struct telnet *telnet);
/* Removes the commands from received bytes, in place, and returns how many bytes are left. */
size_t telnet_decode(struct telnet *telnet, char *data, size_t len);
/* These two append to the outbox. */
void telnet_put_data(struct telnet *telnet, const char *data, size_t len);
void telnet_put_sub(struct telnet *telnet, const uint8_t *sub, size_t len);

#endif
