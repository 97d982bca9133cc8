#include "console/telnet.h"

#include <arpa/telnet.h>

/* Past this, a server that keeps asking and never reads gets no more answers. */
#define MAX_ANSWER_BYTES 4096

static void put_verb(struct telnet *telnet, uint8_t verb, uint8_t option)
{
	if (telnet->outbox.len < MAX_ANSWER_BYTES)
		buf_add(&telnet->outbox, (uint8_t[]){ IAC, verb, option }, 3);
}

/* The options that we ask for, on both sides. */
static const uint8_t wanted[] = { TELOPT_BINARY, TELOPT_SGA };

static bool is_welcome(uint8_t option, bool ours)
{
	/* The server's "echo" is the board's. */
	return option == TELOPT_BINARY || option == TELOPT_SGA || option == TELNET_COM_PORT ||
	       (option == TELOPT_ECHO && !ours);
}

void telnet_start(struct telnet *telnet)
{
	for (size_t i = 0; i < ARRAY_LEN(wanted); i++) {
		put_verb(telnet, WILL, wanted[i]);
		put_verb(telnet, DO, wanted[i]);
		telnet->ours[wanted[i]] = telnet->theirs[wanted[i]] = TELNET_ASKED;
	}
	put_verb(telnet, WILL, TELNET_COM_PORT);
	telnet->ours[TELNET_COM_PORT] = TELNET_ASKED;
}

/* Only a request for a change is answered. Answering an answer would loop. */
static void negotiate(struct telnet *telnet, uint8_t verb, uint8_t option)
{
	bool ours = verb == DO || verb == DONT, on = verb == DO || verb == WILL;
	uint8_t *state = ours ? &telnet->ours[option] : &telnet->theirs[option];
	bool agreed = on && is_welcome(option, ours);
	uint8_t yes = ours ? WILL : DO, no = ours ? WONT : DONT;

	if (*state == (on ? TELNET_OFF : TELNET_ON))
		put_verb(telnet, agreed ? yes : no, option);
	*state = agreed ? TELNET_ON : TELNET_OFF;
}

static void add_to_sub(struct telnet *telnet, uint8_t byte)
{
	if (telnet->sub_len < sizeof(telnet->sub))
		telnet->sub[telnet->sub_len++] = byte;
	telnet->state = TELNET_SUB;
}

/* Outside binary mode, a bare CR travels as CR NUL. */
static bool take_data(struct telnet *telnet, uint8_t byte)
{
	bool padding = byte == 0 && telnet->after_cr && telnet->theirs[TELOPT_BINARY] == TELNET_OFF;

	telnet->after_cr = byte == '\r';
	return !padding;
}

static bool take_command(struct telnet *telnet, uint8_t byte)
{
	telnet->state = TELNET_DATA;
	if (byte == SB) {
		telnet->state = TELNET_SUB;
		telnet->sub_len = 0;
	} else if (byte == WILL || byte == WONT || byte == DO || byte == DONT) {
		telnet->state = TELNET_OPTION;
		telnet->verb = byte;
	}
	return byte == IAC && take_data(telnet, byte);
}

/* Returns whether the byte is data. */
static bool take(struct telnet *telnet, uint8_t byte)
{
	switch (telnet->state) {
	case TELNET_DATA:
		if (byte != IAC)
			return take_data(telnet, byte);
		telnet->state = TELNET_COMMAND;
		break;
	case TELNET_COMMAND:
		return take_command(telnet, byte);
	case TELNET_OPTION:
		negotiate(telnet, telnet->verb, byte);
		telnet->state = TELNET_DATA;
		break;
	case TELNET_SUB:
		if (byte == IAC)
			telnet->state = TELNET_SUB_COMMAND;
		else
			add_to_sub(telnet, byte);
		break;
	case TELNET_SUB_COMMAND:
		if (byte == IAC) {
			add_to_sub(telnet, byte);
			break;
		}
		if (byte == SE)
			telnet->hear(telnet->ctx, telnet->sub, telnet->sub_len);
		return take_command(telnet, byte);
	}
	return false;
}

size_t telnet_decode(struct telnet *telnet, char *data, size_t len)
{
	size_t kept = 0;

	for (size_t i = 0; i < len; i++)
		if (take(telnet, (uint8_t)data[i]))
			data[kept++] = data[i];
	return kept;
}

static void put_escaped(struct telnet *telnet, uint8_t byte)
{
	if (byte == IAC)
		buf_putc(&telnet->outbox, IAC);
	buf_putc(&telnet->outbox, byte);
}

void telnet_put_data(struct telnet *telnet, const char *data, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		put_escaped(telnet, (uint8_t)data[i]);
		if (data[i] == '\r' && telnet->ours[TELOPT_BINARY] == TELNET_OFF)
			buf_putc(&telnet->outbox, 0);
	}
}

void telnet_put_sub(struct telnet *telnet, const uint8_t *sub, size_t len)
{
	buf_add(&telnet->outbox, (uint8_t[]){ IAC, SB }, 2);
	for (size_t i = 0; i < len; i++)
		put_escaped(telnet, sub[i]);
	buf_add(&telnet->outbox, (uint8_t[]){ IAC, SE }, 2);
}
