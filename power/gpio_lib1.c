/* gpio_lib.h on libgpiod 1.6. */
#include "power/gpio_lib.h"

#include <errno.h>
#include <gpiod.h>
#include <stdio.h>

/* The header has no version macro, but this one went with 2.0. */
#ifdef GPIOD_LINE_BULK_MAX_LINES

struct gpio_chip {
	struct gpiod_chip *handle;
};

/* A line belongs to its chip's handle, so each request has a handle of its own. */
struct gpio_request {
	struct gpiod_chip *chip;
	struct gpiod_line *line;
};

const char *gpio_lib_version(void)
{
	return gpiod_version_string();
}

static void copy_name(char out[GPIO_NAME_SIZE], const char *name)
{
	snprintf(out, GPIO_NAME_SIZE, "%s", name ? name : "");
}

struct gpio_chip *gpio_chip_open(const char *path, struct gpio_chip_info *info)
{
	struct gpio_chip chip = { gpiod_chip_open(path) };

	if (!chip.handle)
		return NULL;
	copy_name(info->label, gpiod_chip_label(chip.handle));
	info->nlines = gpiod_chip_num_lines(chip.handle);
	return xmemdup(&chip, sizeof(chip));
}

bool gpio_chip_line(struct gpio_chip *chip, unsigned offset, struct gpio_line_info *info)
{
	struct gpiod_line *line = gpiod_chip_get_line(chip->handle, offset);

	if (!line)
		return false;
	copy_name(info->name, gpiod_line_name(line));
	copy_name(info->consumer, gpiod_line_consumer(line));
	info->used = gpiod_line_is_used(line);
	info->output = gpiod_line_direction(line) == GPIOD_LINE_DIRECTION_OUTPUT;
	return true;
}

void gpio_chip_close(struct gpio_chip *chip)
{
	if (chip)
		gpiod_chip_close(chip->handle);
	free(chip);
}

struct gpio_request *gpio_request_line(const char *path, unsigned offset)
{
	static const struct gpiod_line_request_config as_is = {
		.consumer = GPIO_CONSUMER,
		.request_type = GPIOD_LINE_REQUEST_DIRECTION_AS_IS,
	};
	struct gpio_request request = { .chip = gpiod_chip_open(path) };

	if (!request.chip)
		return NULL;
	request.line = gpiod_chip_get_line(request.chip, offset);
	if (request.line && gpiod_line_request(request.line, &as_is, 0) == 0)
		return xmemdup(&request, sizeof(request));

	int cause = errno;

	gpiod_chip_close(request.chip);
	errno = cause;
	return NULL;
}

bool gpio_request_set(struct gpio_request *request, enum gpio_level level)
{
	int direction = level == GPIO_FLOAT ? GPIOD_LINE_REQUEST_DIRECTION_INPUT : GPIOD_LINE_REQUEST_DIRECTION_OUTPUT;

	return gpiod_line_set_config(request->line, direction, 0, level == GPIO_HIGH) == 0;
}

bool gpio_request_get(struct gpio_request *request, bool *high)
{
	int value = gpiod_line_get_value(request->line);

	*high = value > 0;
	return value >= 0;
}

void gpio_request_release(struct gpio_request *request)
{
	gpiod_chip_close(request->chip);
	free(request);
}

#endif
