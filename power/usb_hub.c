/* power = usb-hub: a port of a hub that switches each port's power. */
#include "base/file.h"
#include "power/driver.h"
#include "power/usb_choice.h"
#include "power/usb_port.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/usb/ch11.h>
#include <linux/usb/ch9.h>
#include <string.h>

#define PEER_KEY "power.peer-path"
#define NO_PEER "none"
#define PORT_REQUEST (LIBUSB_REQUEST_TYPE_CLASS | LIBUSB_RECIPIENT_OTHER)

static bool check_peer(const char *value, struct error *err)
{
	return strcmp(value, NO_PEER) == 0 || usb_check_path(value, err);
}

static const struct conf_key keys[] = {
	{ USB_PATH_KEY("power") },
	{ USB_SERIAL_KEY("power") },
	{ .name = "power.port", .type = CONF_NUMBER, .required = true, .min = 1, .max = 255 },
	{ .name = PEER_KEY, .type = CONF_TEXT, .check = check_peer },
	{ 0 },
};

struct outlet {
	struct usb_choice hub;
	unsigned port;
	const char *peer_path; /* or NULL */
};

/* A USB 3 hub is two hubs, and a socket has power while either of them says so. */
struct socket {
	size_t nhalves;
	struct usb_port ports[2];
	struct usb_device *hubs[2];
};

/* Both halves carry the same serial number, so the USB 2 half stands for the whole. */
static bool is_whole_hub(const struct usb_info *info)
{
	struct usb_port peer;

	return usb_is_hub(info) && !(usb_is_superspeed(info) && usb_port_peer(&(struct usb_port){ *info, 1 }, &peer));
}

static const struct usb_kind half_kind = { .noun = "hub", .matches = usb_is_hub };
static const struct usb_kind whole_kind = { .noun = "hub", .matches = is_whole_hub };

static void *hub_open(const struct power_setup *setup, struct error *err)
{
	const struct conf_section *conf = setup->conf;
	const struct usb_kind *kind = conf_has(conf, "power.usb-path") ? &half_kind : &whole_kind;
	struct outlet outlet = {
		.hub = usb_choice_of(conf, "power", kind, setup->stop_fd),
		.port = conf_number(conf, "power.port"),
		.peer_path = conf_text(conf, PEER_KEY),
	};

	return xmemdup(&outlet, sizeof(outlet));
}

/* Fails for a hub that cannot switch one port and leave the others alone. */
static bool count_switched_ports(struct usb_device *hub, unsigned *ports, struct error *err)
{
	bool superspeed = usb_is_superspeed(usb_info(hub));
	struct usb_request request = {
		.type = LIBUSB_REQUEST_TYPE_CLASS | LIBUSB_RECIPIENT_DEVICE,
		.request = LIBUSB_REQUEST_GET_DESCRIPTOR,
		.value = (superspeed ? USB_DT_SS_HUB : USB_DT_HUB) << 8,
	};
	struct usb_hub_descriptor descriptor;

	/* A USB 3 root hub refuses to send only the start of its descriptor. */
	if (!usb_control_in(hub, request, &descriptor, superspeed ? USB_DT_SS_HUB_SIZE : USB_DT_HUB_NONVAR_SIZE, err))
		return false;
	unsigned mode = libusb_le16_to_cpu(descriptor.wHubCharacteristics) & HUB_CHAR_LPSM;

	*ports = descriptor.bNbrPorts;
	if (mode == HUB_CHAR_COMMON_LPSM && *ports > 1)
		return error_set(err, ERROR_LAB, "it can only switch all of its ports together");
	return mode <= HUB_CHAR_INDV_PORT_LPSM || error_set(err, ERROR_LAB, "it cannot switch the power of its ports");
}

static bool find_other_half(const struct outlet *outlet, struct socket *socket, struct error *err)
{
	const struct usb_port *port = &socket->ports[0];
	struct usb_port *peer = &socket->ports[1];

	if (!outlet->peer_path) {
		socket->nhalves += usb_port_peer(port, peer);
		if (socket->nhalves == 1 && usb_port_may_have_peer(port))
			return error_set(
				err, ERROR_LAB,
				"it seems to be one half of a USB 3 hub, but the kernel knows no other half for "
				"port %u; set " PEER_KEY " to that half's path, or to " NO_PEER,
				port->number);
	} else if (strcmp(outlet->peer_path, NO_PEER) != 0) {
		if (!usb_info_read(outlet->peer_path, &peer->hub) || !usb_is_hub(&peer->hub))
			return error_set(err, ERROR_LAB, PEER_KEY ": no hub at %s", outlet->peer_path);
		if (usb_is_superspeed(&peer->hub) == usb_is_superspeed(&port->hub))
			return error_set(err, ERROR_LAB, PEER_KEY ": one half must be USB 2 and the other USB 3");
		peer->number = port->number;
		socket->nhalves++;
	}
	return true;
}

static bool open_half(const struct usb_port *port, int stop_fd, struct usb_device **hub, struct error *err)
{
	unsigned ports = 0;

	*hub = usb_open(&port->hub, stop_fd, err);
	if (!*hub || !count_switched_ports(*hub, &ports, err))
		return false;
	return port->number <= ports ||
	       error_set(err, ERROR_LAB, "power.port is %u, but its last port is %u", port->number, ports);
}

/* Both halves are checked before either is switched. */
static bool socket_open(const struct outlet *outlet, struct socket *socket, struct error *err)
{
	struct usb_port *ports = socket->ports;

	socket->nhalves = 1;
	ports[0].number = outlet->port;
	if (!usb_find(&outlet->hub, &ports[0].hub, err))
		return false;
	if (!find_other_half(outlet, socket, err))
		return usb_blame(&half_kind, &ports[0].hub, err);
	/* Every board takes the halves in the same order, so that two never wait for each other. */
	if (socket->nhalves == 2 && usb_is_superspeed(&ports[0].hub)) {
		struct usb_port superspeed = ports[0];

		ports[0] = ports[1];
		ports[1] = superspeed;
	}
	for (size_t i = 0; i < socket->nhalves; i++)
		if (!open_half(&ports[i], outlet->hub.stop_fd, &socket->hubs[i], err))
			return usb_blame(&half_kind, &ports[i].hub, err);
	return true;
}

static void socket_close(struct socket *socket)
{
	for (size_t i = 0; i < ARRAY_LEN(socket->hubs); i++)
		usb_close(socket->hubs[i]);
}

/* The kernel may undo a request that was sent behind its back. Since Linux 6.0 it can be asked instead. */
static bool switch_half(struct usb_device *hub, const struct usb_port *port, bool on, struct error *err)
{
	SCOPED(freep) char *file = usb_port_file(port, "disable");
	SCOPED(closep) int fd = open(file, O_WRONLY | O_CLOEXEC);
	struct usb_request request = {
		.type = PORT_REQUEST,
		.request = on ? LIBUSB_REQUEST_SET_FEATURE : LIBUSB_REQUEST_CLEAR_FEATURE,
		.value = USB_PORT_FEAT_POWER,
		.index = port->number,
	};

	if (fd < 0 && errno == ENOENT)
		return usb_control_out(hub, request, NULL, 0, err);
	if (fd < 0 && errno == EACCES)
		return error_set(err, ERROR_LAB,
				 "no permission to write %s; give a group of labfuzz's user that right with the udev "
				 "rule for hubs in docs/usb.md",
				 file);
	return (fd >= 0 && file_write_all(fd, on ? "0" : "1", 1)) || error_errno(err, ERROR_LAB, "%s", file);
}

static bool hub_set(void *state, bool on, struct error *err)
{
	SCOPED(socket_close) struct socket socket = { 0 };

	if (!socket_open(state, &socket, err))
		return false;
	for (size_t i = 0; i < socket.nhalves; i++)
		if (!switch_half(socket.hubs[i], &socket.ports[i], on, err))
			return usb_blame(&half_kind, &socket.ports[i].hub, err);
	return true;
}

static bool read_half(struct usb_device *hub, const struct usb_port *port, enum power_state *now, struct error *err)
{
	struct usb_request request = { .type = PORT_REQUEST,
				       .request = LIBUSB_REQUEST_GET_STATUS,
				       .index = port->number };
	unsigned power_bit = usb_is_superspeed(&port->hub) ? USB_SS_PORT_STAT_POWER : USB_PORT_STAT_POWER;
	uint16_t status_and_change[2];

	if (!usb_control_in(hub, request, status_and_change, sizeof(status_and_change), err))
		return false;
	*now = libusb_le16_to_cpu(status_and_change[0]) & power_bit ? POWER_ON : POWER_OFF;
	return true;
}

static bool hub_get(void *state, enum power_state *now, struct error *err)
{
	SCOPED(socket_close) struct socket socket = { 0 };
	enum power_state halves[2] = { POWER_UNKNOWN, POWER_UNKNOWN };

	if (!socket_open(state, &socket, err))
		return false;
	for (size_t i = 0; i < socket.nhalves; i++)
		if (!read_half(socket.hubs[i], &socket.ports[i], &halves[i], err))
			return usb_blame(&half_kind, &socket.ports[i].hub, err);
	if (socket.nhalves == 2 && halves[0] != halves[1])
		return error_set(err, ERROR_LAB, "the port reads %s at %s, but %s at the hub's other half, %s",
				 power_state_name(halves[0]), socket.ports[0].hub.path, power_state_name(halves[1]),
				 socket.ports[1].hub.path);
	*now = halves[0];
	return true;
}

static bool describe(struct usb_device *hub, struct buf *out, struct error *err)
{
	unsigned ports = 0;

	if (!count_switched_ports(hub, &ports, err))
		return false;
	buf_printf(out, "# ports 1 to %u\n", ports);
	for (struct usb_port port = { *usb_info(hub), 1 }, peer; port.number <= ports; port.number++) {
		struct usb_info device;

		if (usb_port_device(&port, &device) || (usb_port_peer(&port, &peer) && usb_port_device(&peer, &device)))
			buf_printf(out, "# port %u holds %04x:%04x %s\n", port.number, device.vendor, device.product,
				   device.name);
	}
	buf_puts(out, "power.port = 1\n");
	return true;
}

static bool hub_discover(struct buf *out, struct error *err)
{
	usb_discover(&whole_kind, "usb-hub", describe, out);
	return true;
}

const struct power_ops power_usb_hub_ops = {
	.name = "usb-hub",
	.keys = keys,
	.address = (const char *const[]){ "power.usb-path", "power.usb-serial", "power.port", NULL },
	.off_ms = 2000,
	.check = usb_require_switch,
	.open = hub_open,
	.set = hub_set,
	.get = hub_get,
	.close = free,
	.discover = hub_discover,
};
