/*
 * What labfuzz needs of libgpiod. gpio_lib1.c provides it with 1.6 and gpio_lib2.c with 2.x; each
 * compiles to nothing against the other's header. A failure sets errno. Levels are electrical.
 */
#ifndef POWER_GPIO_LIB_H
#define POWER_GPIO_LIB_H

#include "base/util.h"

#define GPIO_CONSUMER "labfuzz"
#define GPIO_NAME_SIZE 32 /* the kernel's limit */

enum gpio_level { GPIO_LOW, GPIO_HIGH, GPIO_FLOAT /* an input */ };

struct gpio_chip_info {
	char label[GPIO_NAME_SIZE];
	unsigned nlines;
};

struct gpio_line_info {
	char name[GPIO_NAME_SIZE], consumer[GPIO_NAME_SIZE];
	bool used, output;
};

struct gpio_chip;
struct gpio_request;

const char *gpio_lib_version(void);

struct gpio_chip *gpio_chip_open(const char *path, struct gpio_chip_info *info);
MUST_CHECK bool gpio_chip_line(struct gpio_chip *chip, unsigned offset, struct gpio_line_info *info);
/* Takes NULL. */
void gpio_chip_close(struct gpio_chip *chip);

static inline void gpio_chip_closep(struct gpio_chip **chip)
{
	gpio_chip_close(*chip);
}

/* Claims a line, and leaves its direction and level as they are. */
struct gpio_request *gpio_request_line(const char *path, unsigned offset);
MUST_CHECK bool gpio_request_set(struct gpio_request *request, enum gpio_level level);
MUST_CHECK bool gpio_request_get(struct gpio_request *request, bool *high);
void gpio_request_release(struct gpio_request *request);

#endif
