/* gpio_lib.h on libgpiod 2.x. */
#include "power/gpio_lib.h"

#include <errno.h>
#include <gpiod.h>
#include <stdio.h>

/* The header has no version macro, but this one went with 2.0. */
#ifndef GPIOD_LINE_BULK_MAX_LINES

struct gpio_chip {
	struct gpiod_chip *handle;
};

struct gpio_request {
	struct gpiod_line_request *handle;
	unsigned offset;
};

const char *gpio_lib_version(void)
{
	return gpiod_api_version();
}

static void copy_name(char out[GPIO_NAME_SIZE], const char *name)
{
	snprintf(out, GPIO_NAME_SIZE, "%s", name ? name : "");
}

static void close_handle(struct gpiod_chip *handle)
{
	int cause = errno;

	gpiod_chip_close(handle);
	errno = cause;
}

struct gpio_chip *gpio_chip_open(const char *path, struct gpio_chip_info *info)
{
	struct gpio_chip chip = { gpiod_chip_open(path) };
	struct gpiod_chip_info *found = chip.handle ? gpiod_chip_get_info(chip.handle) : NULL;

	if (!found) {
		close_handle(chip.handle);
		return NULL;
	}
	copy_name(info->label, gpiod_chip_info_get_label(found));
	info->nlines = gpiod_chip_info_get_num_lines(found);
	gpiod_chip_info_free(found);
	return xmemdup(&chip, sizeof(chip));
}

bool gpio_chip_line(struct gpio_chip *chip, unsigned offset, struct gpio_line_info *info)
{
	struct gpiod_line_info *found = gpiod_chip_get_line_info(chip->handle, offset);

	if (!found)
		return false;
	copy_name(info->name, gpiod_line_info_get_name(found));
	copy_name(info->consumer, gpiod_line_info_get_consumer(found));
	info->used = gpiod_line_info_is_used(found);
	info->output = gpiod_line_info_get_direction(found) == GPIOD_LINE_DIRECTION_OUTPUT;
	gpiod_line_info_free(found);
	return true;
}

void gpio_chip_close(struct gpio_chip *chip)
{
	if (chip)
		gpiod_chip_close(chip->handle);
	free(chip);
}

static struct gpiod_line_config *configure(unsigned offset, enum gpiod_line_direction direction, bool high)
{
	enum gpiod_line_value value = high ? GPIOD_LINE_VALUE_ACTIVE : GPIOD_LINE_VALUE_INACTIVE;
	struct gpiod_line_settings *settings = gpiod_line_settings_new();
	struct gpiod_line_config *config = gpiod_line_config_new();
	bool made = settings && config && gpiod_line_settings_set_direction(settings, direction) == 0 &&
		    gpiod_line_settings_set_output_value(settings, value) == 0 &&
		    gpiod_line_config_add_line_settings(config, &offset, 1, settings) == 0;

	gpiod_line_settings_free(settings);
	if (made)
		return config;
	gpiod_line_config_free(config);
	return NULL;
}

struct gpio_request *gpio_request_line(const char *path, unsigned offset)
{
	struct gpiod_line_config *as_is = configure(offset, GPIOD_LINE_DIRECTION_AS_IS, false);
	struct gpiod_request_config *consumer = gpiod_request_config_new();
	struct gpiod_chip *chip = as_is && consumer ? gpiod_chip_open(path) : NULL;
	struct gpio_request request = { .offset = offset };

	if (chip) {
		gpiod_request_config_set_consumer(consumer, GPIO_CONSUMER);
		request.handle = gpiod_chip_request_lines(chip, consumer, as_is);
	}
	close_handle(chip);
	gpiod_request_config_free(consumer);
	gpiod_line_config_free(as_is);
	return request.handle ? xmemdup(&request, sizeof(request)) : NULL;
}

bool gpio_request_set(struct gpio_request *request, enum gpio_level level)
{
	enum gpiod_line_direction direction =
		level == GPIO_FLOAT ? GPIOD_LINE_DIRECTION_INPUT : GPIOD_LINE_DIRECTION_OUTPUT;
	struct gpiod_line_config *config = configure(request->offset, direction, level == GPIO_HIGH);
	bool done = config && gpiod_line_request_reconfigure_lines(request->handle, config) == 0;

	gpiod_line_config_free(config);
	return done;
}

bool gpio_request_get(struct gpio_request *request, bool *high)
{
	enum gpiod_line_value value = gpiod_line_request_get_value(request->handle, request->offset);

	*high = value == GPIOD_LINE_VALUE_ACTIVE;
	return value != GPIOD_LINE_VALUE_ERROR;
}

void gpio_request_release(struct gpio_request *request)
{
	gpiod_line_request_release(request->handle);
	free(request);
}

#endif
