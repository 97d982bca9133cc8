#include "power/usb_choice.h"

#include "base/clock.h"
#include "power/pause.h"

#include <string.h>

#define APPEAR_POLL_MS 100

enum search { FOUND, MISSING, AMBIGUOUS };

bool usb_check_path(const char *value, struct error *err)
{
	return usb_is_path(value) ||
	       error_set(err, ERROR_INPUT, "\"%s\" is not a USB port path such as 1-4.2, as named in " USB_SYSFS,
			 value);
}

bool usb_check_filled(const char *value, struct error *err)
{
	return value[0] || error_set(err, ERROR_INPUT, "needs a value");
}

bool usb_is_chosen(const struct conf_section *conf, const char *group)
{
	SCOPED(freep) char *path_key = xasprintf("%s.usb-path", group);
	SCOPED(freep) char *serial_key = xasprintf("%s.usb-serial", group);

	return conf_line(conf, path_key) || conf_line(conf, serial_key);
}

void usb_require_choice(const struct conf_section *conf, const char *group, struct conf_problems *problems)
{
	if (!usb_is_chosen(conf, group))
		conf_problem(problems, conf, group, "%s.usb-path or %s.usb-serial must name the device", group, group);
}

void usb_require_switch(const struct conf_section *conf, struct conf_problems *problems)
{
	usb_require_choice(conf, "power", problems);
}

struct usb_choice usb_choice_of(const struct conf_section *conf, const char *group, const struct usb_kind *kind,
				int stop_fd)
{
	SCOPED(freep) char *path_key = xasprintf("%s.usb-path", group);
	SCOPED(freep) char *serial_key = xasprintf("%s.usb-serial", group);

	return (struct usb_choice){
		.kind = kind,
		.group = group,
		.path = conf_text(conf, path_key),
		.serial = conf_text(conf, serial_key),
		.stop_fd = stop_fd,
	};
}

bool usb_blame(const struct usb_kind *kind, const struct usb_info *info, struct error *err)
{
	return error_prefix(err, "%s at %s", kind->noun, info->path);
}

static bool learn_serial(const struct usb_choice *choice, struct usb_info *info, struct error *err)
{
	if (!choice->serial || !choice->kind->read_serial)
		return true;
	SCOPED(usb_closep) struct usb_device *device = usb_open(info, choice->stop_fd, err);

	return device && choice->kind->read_serial(device, info->serial, err);
}

static void add_candidate(struct buf *list, const struct usb_info *info, const char *remark)
{
	buf_printf(list, "%s%s", list->len ? ", " : "", info->path);
	if (remark[0])
		buf_printf(list, " (%s)", remark);
}

static void explain_absence(const struct usb_choice *choice, const char *others, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };
	struct usb_info there;

	buf_printf(&text, "no %s", choice->kind->noun);
	if (choice->serial)
		buf_printf(&text, " with serial number \"%s\"", choice->serial);
	if (choice->path)
		buf_printf(&text, " at %s", choice->path);
	if (choice->path && usb_info_read(choice->path, &there) && !choice->kind->matches(&there))
		buf_printf(&text, ", which holds %04x:%04x \"%s\"", there.vendor, there.product, there.name);
	if (others[0])
		buf_printf(&text, "; found %s", others);
	error_format(err, ERROR_LAB, "%s", buf_str(&text));
}

static enum search search(const struct usb_choice *choice, struct usb_info *found, struct error *err)
{
	if (choice->path && !choice->serial && usb_info_read(choice->path, found) && choice->kind->matches(found))
		return FOUND;
	size_t count = 0, nmatches = 0;
	SCOPED(freep) struct usb_info *list = usb_list(&count);
	SCOPED(buf_free) struct buf matches = { 0 };
	SCOPED(buf_free) struct buf others = { 0 };

	for (struct usb_info *info = list; info < list + count; info++) {
		bool placed = !choice->path || strcmp(info->path, choice->path) == 0;
		struct error cause;

		if (!choice->kind->matches(info))
			continue;
		/* One dead card must not take the boards on the other cards with it. */
		if (placed && !learn_serial(choice, info, &cause)) {
			add_candidate(&others, info, cause.text);
		} else if (!placed || (choice->serial && strcmp(info->serial, choice->serial) != 0)) {
			add_candidate(&others, info, info->serial);
		} else {
			add_candidate(&matches, info, "");
			*found = *info;
			nmatches++;
		}
	}
	if (nmatches == 1)
		return FOUND;
	if (!nmatches) {
		explain_absence(choice, buf_str(&others), err);
		return MISSING;
	}
	error_format(err, ERROR_LAB, "more than one %s has serial number \"%s\": %s; choose one with %s.usb-path",
		     choice->kind->noun, choice->serial, buf_str(&matches), choice->group);
	return AMBIGUOUS;
}

bool usb_find(const struct usb_choice *choice, struct usb_info *found, struct error *err)
{
	return search(choice, found, err) == FOUND;
}

struct usb_device *usb_await(const struct usb_choice *choice, uint64_t deadline_ms, struct error *err)
{
	for (;;) {
		struct usb_info info;
		enum search result = search(choice, &info, err);

		if (result == FOUND) {
			struct usb_device *device = usb_open(&info, choice->stop_fd, err);

			if (device)
				return device;
			usb_blame(choice->kind, &info, err);
		}
		if (result == AMBIGUOUS || clock_ms() >= deadline_ms ||
		    !power_pause(choice->stop_fd, APPEAR_POLL_MS, err))
			return NULL;
	}
}

struct usb_device *usb_open_chosen(const struct usb_choice *choice, struct error *err)
{
	return usb_await(choice, 0, err);
}

static void discover_one(const struct usb_kind *kind, struct usb_info *info, const char *driver,
			 usb_describe_fn *describe, struct buf *out)
{
	struct error cause;
	SCOPED(buf_free) struct buf lines = { 0 };
	SCOPED(usb_closep) struct usb_device *device = usb_open(info, -1, &cause);

	buf_printf(out, "# %s at %s: %04x:%04x %s\n", kind->noun, info->path, info->vendor, info->product, info->name);
	if (!device || (kind->read_serial && !kind->read_serial(device, info->serial, &cause)) ||
	    !describe(device, &lines, &cause)) {
		buf_printf(out, "# cannot be used: %s\n\n", cause.text);
		return;
	}
	buf_printf(out, "power = %s\npower.usb-path = %s\n", driver, info->path);
	if (info->serial[0]) {
		buf_puts(out, "# or: power.usb-serial = ");
		conf_add_quoted(out, info->serial);
		buf_putc(out, '\n');
	}
	buf_printf(out, "%s\n", buf_str(&lines));
}

void usb_discover(const struct usb_kind *kind, const char *driver, usb_describe_fn *describe, struct buf *out)
{
	size_t count = 0;
	SCOPED(freep) struct usb_info *list = usb_list(&count);

	for (size_t i = 0; i < count; i++)
		if (kind->matches(&list[i]))
			discover_one(kind, &list[i], driver, describe, out);
}
