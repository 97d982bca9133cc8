/* console = serial: a UART of the lab host, or a USB adapter. */
#include "base/serial.h"
#include "base/text.h"
#include "console/driver.h"

#include <string.h>

static const struct conf_key keys[] = {
	{ .name = "console.port", .type = CONF_PATH, .required = true },
	CONSOLE_BAUD_KEY,
	CONSOLE_FLOW_KEY,
	{ 0 },
};

struct port {
	struct serial *serial;
	const char *path;
};

static void *port_open(const struct console_setup *setup, struct error *err)
{
	struct serial_settings settings = {
		.path = conf_text(setup->conf, "console.port"),
		.baud = conf_number(setup->conf, "console.baud"),
		.flow = conf_number(setup->conf, "console.flow"),
	};
	struct port port = { serial_open(&settings, err), settings.path };

	return port.serial ? xmemdup(&port, sizeof(port)) : NULL;
}

static int port_fd(void *state)
{
	return serial_fd(((struct port *)state)->serial);
}

static bool port_break(void *state, struct error *err)
{
	struct port *port = state;

	return serial_break(port->serial, CONSOLE_BREAK_MS, err) || error_prefix(err, "%s", port->path);
}

/* The port ignores carrier loss, so only the kernel hangs it up. */
static void port_explain(void *state, struct error *err)
{
	error_format(err, ERROR_LAB, "%s: the adapter was unplugged", ((struct port *)state)->path);
}

static void port_close(void *state)
{
	serial_close(((struct port *)state)->serial);
	free(state);
}

static void add_heading(struct buf *out, const struct serial_adapter *adapter)
{
	buf_printf(out, "# %s: ", adapter->device);
	if (!adapter->usb) {
		buf_puts(out, "a port of this host\n");
		return;
	}
	buf_printf(out, "USB %04x:%04x ", adapter->vendor_id, adapter->product_id);
	text_add_printable(out, adapter->product, strlen(adapter->product), false);
	buf_puts(out, adapter->serial_number[0] ? ", serial number " : ", no serial number");
	text_add_printable(out, adapter->serial_number, strlen(adapter->serial_number), false);
	buf_putc(out, '\n');
	if (adapter->twin)
		buf_printf(out, "# Warning: %s has the same serial number, so a by-id name may mean either.\n",
			   adapter->twin);
	if (adapter->name == adapter->device)
		buf_puts(out,
			 "# Warning: udev gives it no stable name, and this one can change when it is plugged in.\n");
	else if (adapter->name == adapter->by_path)
		buf_puts(out, "# This name follows the USB socket: keep the adapter in it.\n");
}

static bool port_discover(struct buf *out, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	struct serial_adapter *adapters;
	size_t count;

	if (!serial_list(&arena, &adapters, &count, err))
		return false;
	for (size_t i = 0; i < count; i++) {
		add_heading(out, &adapters[i]);
		buf_puts(out, "console      = serial\nconsole.port = ");
		conf_add_quoted(out, adapters[i].name);
		buf_puts(out, "\n\n");
	}
	return true;
}

const struct console_ops console_serial_ops = {
	.name = "serial",
	.keys = keys,
	.open = port_open,
	.fd = port_fd,
	.send_break = port_break,
	.explain = port_explain,
	.close = port_close,
	.discover = port_discover,
};
