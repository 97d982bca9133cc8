#include "base/serial.h"

#include "base/clock.h"
#include "base/serial_lock.h"
#include "base/text.h"

#include <libserialport.h>
#include <sys/ioctl.h>
#include <termios.h>

#define DRAIN_MS 5000
#define DRAIN_POLL_MS 10

const char *const serial_flow_names[] = { "none", "rts-cts", "xon-xoff", NULL };

struct serial {
	struct sp_port *port;
	enum serial_flow flow;
	int lock_fd;
	int fd; /* libserialport's, or -1 while the port is closed */
};

static bool checked(enum sp_return result, const char *doing, struct error *err)
{
	if (result == SP_ERR_FAIL)
		return error_errno(err, ERROR_LAB, "cannot %s", doing);
	return result >= SP_OK || error_set(err, ERROR_LAB, "cannot %s: not supported", doing);
}

/*
 * libserialport 0.1.1 puts CRTSCTS into the wrong termios field, where it does nothing, and lets any
 * byte undo an XOFF. With its VMIN of 0, a read that finds nothing looks like an unplugged adapter.
 */
static bool set_flow(int fd, enum serial_flow flow, struct error *err)
{
	struct termios mode;

	if (tcgetattr(fd, &mode) != 0)
		return error_errno(err, ERROR_LAB, "cannot read the settings");
	mode.c_cflag = (mode.c_cflag & ~CRTSCTS) | (flow == SERIAL_FLOW_RTS_CTS ? CRTSCTS : 0);
	mode.c_iflag = (mode.c_iflag & ~(IXON | IXOFF | IXANY)) | (flow == SERIAL_FLOW_XON_XOFF ? IXON | IXOFF : 0);
	mode.c_cc[VMIN] = 1;
	if (tcsetattr(fd, TCSANOW, &mode) != 0 || tcgetattr(fd, &mode) != 0)
		return error_errno(err, ERROR_LAB, "cannot set flow control");
	return flow != SERIAL_FLOW_RTS_CTS || (mode.c_cflag & CRTSCTS) ||
	       error_set(err, ERROR_LAB, "the port has no RTS/CTS flow control");
}

/* A receiver tolerates about 3%. */
bool serial_baud_matches(unsigned asked, unsigned chosen)
{
	return MAX(asked, chosen) - MIN(asked, chosen) <= asked / 33;
}

/* A driver that cannot make a rate takes another without complaint. */
static bool check_baud(struct sp_port *port, unsigned baud, struct error *err)
{
	struct sp_port_config *config = NULL;
	int actual = 0;
	bool known = checked(sp_new_config(&config), "read the settings", err) &&
		     checked(sp_get_config(port, config), "read the settings", err) &&
		     checked(sp_get_config_baudrate(config, &actual), "read the settings", err);

	sp_free_config(config);
	return known && (serial_baud_matches(baud, actual) ||
			 error_set(err, ERROR_LAB, "the port cannot run at %u baud: it chose %d", baud, actual));
}

static bool configure(struct serial *serial, unsigned baud, struct error *err)
{
	return checked(sp_set_baudrate(serial->port, (int)baud), "set the baud rate", err) &&
	       checked(sp_set_bits(serial->port, 8), "set 8 data bits", err) &&
	       checked(sp_set_parity(serial->port, SP_PARITY_NONE), "turn parity off", err) &&
	       checked(sp_set_stopbits(serial->port, 1), "set 1 stop bit", err) &&
	       set_flow(serial->fd, serial->flow, err) && check_baud(serial->port, baud, err);
}

/* The lock comes first, on a descriptor of its own, because sp_open() changes the settings of whoever has the port. */
static bool claim(struct serial *serial, const char *device, struct error *err)
{
	if (text_starts_with(device, "/dev/pts/"))
		return error_set(err, ERROR_LAB,
				 "a pseudo-terminal is not a serial port; for a console, use console = pty");
	if (sp_get_port_by_name(device, &serial->port) != SP_OK)
		return error_set(err, ERROR_LAB, "not a serial port");
	if (!serial_check_unused(device, err))
		return false;
	serial->lock_fd = serial_open_locked(device, err);
	if (serial->lock_fd < 0)
		return false;
	return checked(sp_open(serial->port, SP_MODE_READ_WRITE), "open", err) &&
	       checked(sp_get_port_handle(serial->port, &serial->fd), "open", err) &&
	       (ioctl(serial->fd, TIOCEXCL) == 0 || error_errno(err, ERROR_LAB, "cannot lock"));
}

struct serial *serial_open(const struct serial_settings *settings, struct error *err)
{
	/* libserialport takes no links, and an adapter that comes back may have another number. */
	SCOPED(freep) char *device = realpath(settings->path, NULL);

	if (!device) {
		error_format_errno(err, ERROR_LAB, "%s", settings->path);
		return NULL;
	}
	struct serial *serial = xmalloc(sizeof(*serial));

	*serial = (struct serial){ .flow = settings->flow, .lock_fd = -1, .fd = -1 };
	if (claim(serial, device, err) && configure(serial, settings->baud, err))
		return serial;
	serial_close(serial);
	error_format_prefix(err, "%s", settings->path);
	return NULL;
}

int serial_fd(const struct serial *serial)
{
	return serial->fd;
}

/* Before a BREAK the kernel waits for pending output without a limit, and flow control can hold that for ever. */
static bool drain(struct serial *serial, struct error *err)
{
	enum sp_signal signals = SP_SIG_CTS;

	for (uint64_t deadline_ms = clock_ms() + DRAIN_MS; sp_output_waiting(serial->port) > 0;) {
		if (clock_ms() >= deadline_ms)
			return error_set(err, ERROR_LAB, "cannot send a BREAK: earlier output is stuck");
		clock_sleep_ms(DRAIN_POLL_MS);
	}
	if (serial->flow == SERIAL_FLOW_RTS_CTS && !checked(sp_get_signals(serial->port, &signals), "read CTS", err))
		return false;
	return (signals & SP_SIG_CTS) || error_set(err, ERROR_LAB, "cannot send a BREAK: the board holds CTS off");
}

bool serial_break(struct serial *serial, unsigned length_ms, struct error *err)
{
	if (!drain(serial, err) || !checked(sp_start_break(serial->port), "send a BREAK", err))
		return false;
	clock_sleep_ms(length_ms);
	return checked(sp_end_break(serial->port), "end the BREAK", err);
}

void serial_close(struct serial *serial)
{
	if (!serial)
		return;
	if (serial->fd >= 0) {
		/* Closing waits 30 s for output that flow control holds back. */
		if (serial->flow != SERIAL_FLOW_NONE)
			sp_flush(serial->port, SP_BUF_OUTPUT);
		ioctl(serial->fd, TIOCNXCL);
		sp_close(serial->port);
	}
	if (serial->port)
		sp_free_port(serial->port);
	closep(&serial->lock_fd);
	free(serial);
}
