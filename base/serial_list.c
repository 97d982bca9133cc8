/* sp_list_ports() is not used: it opens UARTs to see whether they exist, and opening one raises DTR and RTS. */
#include "base/file.h"
#include "base/serial.h"

#include <dirent.h>
#include <glob.h>
#include <libserialport.h>
#include <string.h>
#include <unistd.h>

#define TTY_CLASS "/sys/class/tty"

struct found {
	struct serial_adapter adapter;
	int bus, address;
};

/* Virtual terminals have no device. The 8250 driver keeps spare ports, whose type is 0. */
static bool is_real(struct arena *arena, const char *name)
{
	SCOPED(buf_free) struct buf type = { 0 };
	struct error absent;

	if (access(arena_printf(arena, TTY_CLASS "/%s/device", name), F_OK) != 0)
		return false;
	return !file_read(arena_printf(arena, TTY_CLASS "/%s/type", name), 4096, &type, &absent) ||
	       strcmp(buf_str(&type), "0\n") != 0;
}

static const char *link_to(struct arena *arena, const char *pattern, const char *device)
{
	const char *link = NULL;
	glob_t links = { 0 };

	glob(pattern, 0, NULL, &links);
	for (size_t i = 0; i < links.gl_pathc && !link; i++) {
		SCOPED(freep) char *target = realpath(links.gl_pathv[i], NULL);

		if (target && strcmp(target, device) == 0)
			link = arena_strdup(arena, links.gl_pathv[i]);
	}
	globfree(&links);
	return link;
}

static const char *keep(struct arena *arena, const char *text)
{
	return text ? arena_strdup(arena, text) : "";
}

static bool describe(struct arena *arena, const char *name, struct found *found)
{
	const char *device = arena_printf(arena, "/dev/%s", name);
	int vendor_id = 0, product_id = 0;
	struct sp_port *port;

	if (!is_real(arena, name) || sp_get_port_by_name(device, &port) != SP_OK)
		return false;
	bool usb = sp_get_port_usb_vid_pid(port, &vendor_id, &product_id) == SP_OK &&
		   sp_get_port_usb_bus_address(port, &found->bus, &found->address) == SP_OK;

	found->adapter = (struct serial_adapter){
		.device = device,
		.by_id = link_to(arena, "/dev/serial/by-id/*", device),
		.by_path = link_to(arena, "/dev/serial/by-path/*", device),
		.usb = usb,
		.vendor_id = vendor_id,
		.product_id = product_id,
		.product = keep(arena, sp_get_port_usb_product(port)),
		.serial_number = keep(arena, sp_get_port_usb_serial(port)),
	};
	sp_free_port(port);
	return true;
}

/* The ports of one multi-port adapter share a serial number, and udev tells them apart. */
static bool are_twins(const struct found *a, const struct found *b)
{
	return a->adapter.usb && b->adapter.usb && (a->bus != b->bus || a->address != b->address) &&
	       a->adapter.vendor_id == b->adapter.vendor_id && a->adapter.product_id == b->adapter.product_id &&
	       strcmp(a->adapter.serial_number, b->adapter.serial_number) == 0;
}

static const char *surest_name(const struct serial_adapter *adapter)
{
	if (adapter->by_id && adapter->serial_number[0] && !adapter->twin)
		return adapter->by_id;
	return adapter->by_path ? adapter->by_path : adapter->device;
}

bool serial_list(struct arena *arena, struct serial_adapter **adapters, size_t *count, struct error *err)
{
	struct dirent **entries;
	int nentries = scandir(TTY_CLASS, &entries, NULL, versionsort);

	if (nentries < 0)
		return error_errno(err, ERROR_LAB, TTY_CLASS);
	struct found *found = arena_array(arena, nentries, sizeof(*found));

	*count = 0;
	for (int i = 0; i < nentries; i++) {
		*count += describe(arena, entries[i]->d_name, &found[*count]);
		free(entries[i]);
	}
	free(entries);
	*adapters = arena_array(arena, *count, sizeof(**adapters));
	for (size_t i = 0; i < *count; i++) {
		struct serial_adapter *adapter = &(*adapters)[i];

		*adapter = found[i].adapter;
		for (size_t j = 0; j < *count && !adapter->twin; j++)
			if (are_twins(&found[i], &found[j]))
				adapter->twin = found[j].adapter.device;
		adapter->name = surest_name(adapter);
	}
	return true;
}
