#include "power/gpio_find.h"

#include "base/conf.h"
#include "base/text.h"

#include <errno.h>
#include <glob.h>
#include <string.h>

#define COMMENT_COLUMNS 100

struct chip {
	char *path;
	struct gpio_chip_info info;
	int open_errno; /* where it is not 0, info is empty */
};

struct chips {
	struct chip *list;
	size_t count;
};

static struct chips list_chips(void)
{
	struct chips chips = { 0 };
	glob_t found;

	if (glob("/dev/gpiochip[0-9]*", 0, NULL, &found) != 0)
		return chips;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct chip chip = { .path = xstrdup(found.gl_pathv[i]) };
		SCOPED(freep) char *real = realpath(chip.path, NULL);

		/* Raspberry Pi OS links a chip's former name to it. */
		if (!real || strcmp(real, chip.path) != 0) {
			free(chip.path);
			continue;
		}
		SCOPED(gpio_chip_closep) struct gpio_chip *handle = gpio_chip_open(chip.path, &chip.info);

		chip.open_errno = handle ? 0 : errno;
		PUSH(chips.list, chips.count, chip);
	}
	globfree(&found);
	return chips;
}

static void chips_free(struct chips *chips)
{
	for (size_t i = 0; i < chips->count; i++)
		free(chips->list[i].path);
	free(chips->list);
}

/* The next chip with that label after `previous`, which may be NULL. */
static const struct chip *next_labelled(const struct chips *chips, const char *label, const struct chip *previous)
{
	for (size_t i = previous ? previous - chips->list + 1 : 0; i < chips->count; i++)
		if (!chips->list[i].open_errno && strcmp(chips->list[i].info.label, label) == 0)
			return &chips->list[i];
	return NULL;
}

static void explain_missing(const struct chips *chips, const char *label, struct error *err)
{
	SCOPED(buf_free) struct buf seen = { 0 };

	for (size_t i = 0; i < chips->count; i++) {
		const struct chip *chip = &chips->list[i];

		buf_puts(&seen, i ? ", " : "");
		if (chip->open_errno)
			buf_printf(&seen, "%s (%s)", chip->path, strerror(chip->open_errno));
		else
			buf_puts(&seen, chip->info.label);
	}
	error_format(err, ERROR_LAB, "no GPIO chip is labelled '%s'; this host has %s", label,
		     seen.len ? buf_str(&seen) : "none");
}

char *gpio_find_chip(const char *chip, struct error *err)
{
	if (chip[0] == '/') {
		char *path = realpath(chip, NULL);

		if (!path)
			error_format_errno(err, ERROR_LAB, "%s", chip);
		return path;
	}
	SCOPED(chips_free) struct chips chips = list_chips();
	const struct chip *first = next_labelled(&chips, chip, NULL);
	const struct chip *second = first ? next_labelled(&chips, chip, first) : NULL;

	if (!first)
		explain_missing(&chips, chip, err);
	else if (second)
		error_format(err, ERROR_LAB, "%s and %s are both labelled '%s'; set power.chip to a path", first->path,
			     second->path, chip);
	return first && !second ? xstrdup(first->path) : NULL;
}

static bool find_named(struct gpio_chip *chip, unsigned nlines, const char *name, unsigned *offset, struct error *err)
{
	bool found = false;

	for (unsigned i = 0; i < nlines; i++) {
		struct gpio_line_info info;

		if (!gpio_chip_line(chip, i, &info))
			return error_errno(err, ERROR_LAB, "line %u", i);
		if (strcmp(info.name, name) != 0)
			continue;
		if (found)
			return error_set(err, ERROR_LAB, "lines %u and %u are both named '%s'; use the number", *offset,
					 i, name);
		found = true;
		*offset = i;
	}
	return found || error_set(err, ERROR_LAB, "no line is named '%s'", name);
}

bool gpio_find_line(const char *path, const char *line, unsigned *offset, struct gpio_line_info *info,
		    struct error *err)
{
	struct gpio_chip_info about;
	SCOPED(gpio_chip_closep) struct gpio_chip *chip = gpio_chip_open(path, &about);

	if (!chip)
		return error_errno(err, ERROR_LAB, "cannot open %s as a GPIO chip", path);
	if (line[strspn(line, "0123456789")]) {
		if (!find_named(chip, about.nlines, line, offset, err))
			return error_prefix(err, "%s", path);
	} else {
		unsigned long number = strtoul(line, NULL, 10);

		if (number >= about.nlines)
			return error_set(err, ERROR_LAB, "%s has no line %s, only 0 to %u", path, line,
					 about.nlines - 1);
		*offset = number;
	}
	return gpio_chip_line(chip, *offset, info) || error_errno(err, ERROR_LAB, "%s line %u", path, *offset);
}

static void add_free_lines(struct buf *out, const char *path)
{
	struct gpio_chip_info about;
	SCOPED(gpio_chip_closep) struct gpio_chip *chip = gpio_chip_open(path, &about);
	size_t row = 0;

	for (unsigned i = 0; chip && i < about.nlines; i++) {
		struct gpio_line_info info;

		if (!gpio_chip_line(chip, i, &info) || info.used || !info.name[0])
			continue;
		if (!row || out->len - row > COMMENT_COLUMNS) {
			buf_puts(out, row ? ",\n#  " : "# Free lines with names:");
			row = out->len;
		} else {
			buf_putc(out, ',');
		}
		buf_putc(out, ' ');
		text_add_printable(out, info.name, strlen(info.name), false);
		buf_printf(out, " (%u)", i);
	}
	if (row)
		buf_putc(out, '\n');
}

/* It suggests no line, since only the admin knows which one is safe to drive. */
bool gpio_discover(struct buf *out, struct error *err)
{
	SCOPED(chips_free) struct chips chips = list_chips();

	for (size_t i = 0; i < chips.count; i++) {
		const struct chip *chip = &chips.list[i];
		const char *label = chip->info.label;
		SCOPED(buf_free) struct buf printable = { 0 };

		if (chip->open_errno) {
			buf_printf(out, "# GPIO chip %s: %s\n\n", chip->path, strerror(chip->open_errno));
			continue;
		}
		text_add_printable(&printable, label, strlen(label), false);
		bool label_serves = label[0] && label[0] != '/' && strcmp(buf_str(&printable), label) == 0 &&
				    next_labelled(&chips, label, NULL) == chip && !next_labelled(&chips, label, chip);

		buf_printf(out, "# GPIO chip %s, lines 0 to %u\n", chip->path, chip->info.nlines - 1);
		add_free_lines(out, chip->path);
		buf_puts(out, "power = gpio\npower.chip = ");
		conf_add_quoted(out, label_serves ? label : chip->path);
		buf_puts(out, "\n# power.line = NUMBER or NAME\n\n");
	}
	return true;
}
