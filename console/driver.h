/*
 * What a console driver provides, and how one is chosen and opened. A driver yields a descriptor;
 * reading, writing, pacing, logging and reopening are the same for all drivers.
 */
#ifndef CONSOLE_DRIVER_H
#define CONSOLE_DRIVER_H

#include "base/conf.h"
#include "base/serial.h"
#include "console/console.h"

/* Rows for the key tables of the drivers that set a line's speed. */
#define CONSOLE_BAUD_KEY \
	{ \
		.name = "console.baud", .type = CONF_NUMBER, .fallback = "115200", .min = 50, .max = 12000000 \
	}
#define CONSOLE_FLOW_KEY \
	{ \
		.name = "console.flow", .type = CONF_CHOICE, .fallback = "none", .choices = serial_flow_names \
	}

/* What tcsendbreak() gives. It outlasts a character at any rate, and the delays of USB and of a network. */
#define CONSOLE_BREAK_MS 250

/* Lasts as long as the console. */
struct console_setup {
	const struct conf_section *conf;
	int stop_fd;   /* readable once the console is closing; poll it, never read it */
	void *machine; /* what the drivers of an emulated board share, else NULL */
};

/* Calls come from several threads, one at a time, except that decode may run beside encode or send_break. */
struct console_ops {
	const char *name; /* as spelled in lab.conf */
	const struct conf_key *keys;
	/* Optional: rules that span several keys. */
	void (*check)(const struct conf_section *conf, struct conf_problems *problems);
	/* Reaches the device. Called again, after close, whenever the device has gone away. */
	void *(*open)(const struct console_setup *setup, struct error *err);
	/* Non-blocking, for both directions, and the driver's to close. End of file means that the device is gone. */
	int (*fd)(void *state);
	/* Optional: appends the board's output that open had to read. Called once, right after open. */
	void (*early_output)(void *state, struct buf *out);
	/* Optional: takes the transport's framing out of received bytes, in place, and returns how many are left. */
	size_t (*decode)(void *state, char *data, size_t len);
	/* Optional: appends data to out as the transport carries it. */
	void (*encode)(void *state, const char *data, size_t len, struct buf *out);
	/* Optional. */
	bool (*send_break)(void *state, struct error *err);
	/* Optional: the device has gone; improves on the cause that err holds. */
	void (*explain)(void *state, struct error *err);
	/* Optional. */
	void (*close)(void *state);
	/* Optional: appends lab.conf lines, with comments, for each such device on this host. It switches nothing. */
	bool (*discover)(struct buf *out, struct error *err);
};

extern const struct console_ops console_command_ops, console_pty_ops, console_rfc2217_ops, console_serial_ops,
	console_tcp_ops;

/* For drivers: makes a terminal pass bytes unchanged. On failure errno says why. */
MUST_CHECK bool console_make_raw(int fd);

/* The hardware drivers, then NULL. */
extern const struct console_ops *const console_drivers[];

/* Declares the keys that all drivers have, and this one's. */
void console_declare(const struct console_ops *ops, struct conf_section *conf, struct conf_problems *problems);
/*
 * Tries the device once before it returns. A device that is away is no error, since some exist only
 * while their board has power: see console_healthy(). The log goes into dir. conf must outlive the console.
 */
struct console *console_open(const struct console_ops *ops, const struct conf_section *conf, void *machine,
			     const char *dir, struct error *err);
/* Takes NULL. */
void console_close(struct console *con);

#endif
