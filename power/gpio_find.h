/* Finds GPIO chips and lines by what lab.conf calls them. It claims nothing. */
#ifndef POWER_GPIO_FIND_H
#define POWER_GPIO_FIND_H

#include "base/buf.h"
#include "base/error.h"
#include "power/gpio_lib.h"

/* chip is a label or a device's absolute path. Returns the device's path, which the caller frees. */
char *gpio_find_chip(const char *chip, struct error *err);
/* line is a number or a name. */
MUST_CHECK bool gpio_find_line(const char *path, const char *line, unsigned *offset, struct gpio_line_info *info,
			       struct error *err);
/* The `discover` operation. */
MUST_CHECK bool gpio_discover(struct buf *out, struct error *err);

#endif
