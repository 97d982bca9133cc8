/* Serial ports through libserialport, for consoles and relays. One thread opens and closes a port. */
#ifndef BASE_SERIAL_H
#define BASE_SERIAL_H

#include "base/arena.h"
#include "base/error.h"

enum serial_flow { SERIAL_FLOW_NONE, SERIAL_FLOW_RTS_CTS, SERIAL_FLOW_XON_XOFF };

/* As spelled in lab.conf, then NULL. */
extern const char *const serial_flow_names[];

struct serial_settings {
	const char *path; /* may be a link, such as those under /dev/serial */
	unsigned baud;
	enum serial_flow flow;
};

/* Whether a port that was asked for one rate and chose another can still be understood. */
bool serial_baud_matches(unsigned asked, unsigned chosen);

struct serial;

/* Raw, 8N1 and exclusive: a port that is in use, even by this process, is an error that names the holder. */
struct serial *serial_open(const struct serial_settings *settings, struct error *err);
/* Non-blocking, and the port's to close. POLLHUP or end of file means that the adapter was unplugged. */
int serial_fd(const struct serial *serial);
/* Waits a bounded time for pending output, then holds the line low for that long. */
MUST_CHECK bool serial_break(struct serial *serial, unsigned length_ms, struct error *err);
/* Takes NULL. */
void serial_close(struct serial *serial);

static inline void serial_closep(struct serial **serial)
{
	serial_close(*serial);
}

/* The texts of a USB device are its own: escape them. */
struct serial_adapter {
	const char *device;	     /* such as /dev/ttyUSB0 */
	const char *by_id, *by_path; /* udev's links, or NULL */
	const char *name;	     /* the one of those three that is surest to mean this adapter after a reboot */
	bool usb;
	unsigned vendor_id, product_id;
	const char *product, *serial_number; /* "" where it has none */
	const char *twin;		     /* the device of another adapter with the same IDs and number, or NULL */
};

/* This host's ports in order of device name, without opening any. The result lives in arena. */
MUST_CHECK bool serial_list(struct arena *arena, struct serial_adapter **adapters, size_t *count, struct error *err);

#endif
