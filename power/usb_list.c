#include "power/usb_list.h"

#include "base/text.h"
#include "base/utf8.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *after_number(const char *text)
{
	return isdigit((unsigned char)text[0]) && text[0] != '0' ? text + strspn(text, "0123456789") : NULL;
}

/* path = "usb" bus | bus "-" port { "." port } */
bool usb_is_path(const char *text)
{
	bool root = text_starts_with(text, "usb");
	const char *at = after_number(root ? text + strlen("usb") : text);

	if (at && !root) {
		at = *at == '-' ? after_number(at + 1) : NULL;
		while (at && *at == '.')
			at = after_number(at + 1);
	}
	return at && !*at && strlen(text) < USB_PATH_BYTES;
}

/* Returns the length without the newline; 0 where the file is absent. */
static size_t read_line(const char *file, char line[USB_TEXT_BYTES])
{
	SCOPED(closep) int fd = open(file, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : read(fd, line, USB_TEXT_BYTES - 1);
	size_t len = MAX(got, 0);

	if (len && line[len - 1] == '\n')
		len--;
	line[len] = '\0';
	return len;
}

static size_t read_attribute(const char *path, const char *name, char line[USB_TEXT_BYTES])
{
	SCOPED(freep) char *file = xasprintf(USB_SYSFS "/%s/%s", path, name);

	return read_line(file, line);
}

long usb_attribute(const char *path, const char *name, int base)
{
	char line[USB_TEXT_BYTES];

	return read_attribute(path, name, line) ? strtol(line, NULL, base) : -1;
}

void usb_copy_text(char to[USB_TEXT_BYTES], const char *text, size_t len)
{
	SCOPED(buf_free) struct buf printable = { 0 };

	text_add_printable(&printable, text, len, false);
	snprintf(to, utf8_fit(buf_str(&printable), USB_TEXT_BYTES - 1) + 1, "%s", buf_str(&printable));
}

bool usb_info_read(const char *path, struct usb_info *info)
{
	long vendor = usb_attribute(path, "idVendor", 16);
	char line[USB_TEXT_BYTES];

	if (vendor < 0)
		return false;
	*info = (struct usb_info){
		.vendor = vendor,
		.product = usb_attribute(path, "idProduct", 16),
		.class = usb_attribute(path, "bDeviceClass", 16),
	};
	snprintf(info->path, sizeof(info->path), "%s", path);
	usb_copy_text(info->serial, line, read_attribute(path, "serial", line));
	usb_copy_text(info->name, line, read_attribute(path, "product", line));
	return true;
}

static int names_a_device(const struct dirent *entry)
{
	return usb_is_path(entry->d_name);
}

struct usb_info *usb_list(size_t *count)
{
	struct dirent **entries = NULL;
	int nentries = scandir(USB_SYSFS, &entries, names_a_device, versionsort);
	struct usb_info *list = xcalloc(MAX(nentries, 1), sizeof(*list));

	*count = 0;
	for (int i = 0; i < nentries; i++) {
		if (usb_info_read(entries[i]->d_name, &list[*count]))
			++*count;
		free(entries[i]);
	}
	free(entries);
	return list;
}

bool usb_has_interface(const struct usb_info *info, unsigned class, unsigned subclass, int protocol)
{
	SCOPED(freep) char *pattern = xasprintf(USB_SYSFS "/%s/%s:*/modalias", info->path, info->path);
	SCOPED(buf_free) struct buf wanted = { 0 };
	char line[USB_TEXT_BYTES];
	bool found = false;
	glob_t files;

	buf_printf(&wanted, "ic%02Xisc%02Xip", class, subclass);
	if (protocol != USB_ANY_PROTOCOL)
		buf_printf(&wanted, "%02X", protocol);
	if (glob(pattern, 0, NULL, &files) != 0)
		return false;
	for (size_t i = 0; i < files.gl_pathc && !found; i++)
		found = read_line(files.gl_pathv[i], line) && strstr(line, buf_str(&wanted));
	globfree(&files);
	return found;
}
