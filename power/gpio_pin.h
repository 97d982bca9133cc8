/*
 * The GPIO lines that this process holds. Many chips stop driving a line once it is released, which
 * would move its relay. So an output stays claimed when its board lets go of it, until another board
 * takes it or the process ends. Any thread may take pins; only a pin's owner uses it.
 */
#ifndef POWER_GPIO_PIN_H
#define POWER_GPIO_PIN_H

#include "base/error.h"
#include "power/gpio_lib.h"

struct gpio_pin;

/* Changes neither direction nor level. owner is any address; the same line gives it the same pin. */
struct gpio_pin *gpio_pin_take(const char *path, const char *line, const void *owner, struct error *err);
/* Lets go of all of owner's pins. */
void gpio_pins_leave(const void *owner);

MUST_CHECK bool gpio_pin_set(struct gpio_pin *pin, enum gpio_level level, struct error *err);
MUST_CHECK bool gpio_pin_get(struct gpio_pin *pin, bool *high, struct error *err);
bool gpio_pin_is_output(const struct gpio_pin *pin);

#endif
