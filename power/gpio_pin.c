#include "power/gpio_pin.h"

#include "base/lock.h"
#include "power/gpio_find.h"

#include <string.h>
#include <sys/queue.h>

struct gpio_pin {
	LIST_ENTRY(gpio_pin) link;
	char *path;
	unsigned offset;
	struct gpio_request *request;
	const void *owner; /* NULL while it only keeps its level */
	bool output;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, gpio_pin) pins = LIST_HEAD_INITIALIZER(pins);

static void release(struct gpio_pin *pin)
{
	LIST_REMOVE(pin, link);
	gpio_request_release(pin->request);
	free(pin->path);
	free(pin);
}

/* A chip that was unplugged leaves dead requests, and its path may pass to another chip. */
static bool is_alive(struct gpio_pin *pin)
{
	bool high;

	return gpio_request_get(pin->request, &high);
}

static struct gpio_pin *find_held(const char *path, unsigned offset)
{
	for (struct gpio_pin *pin = LIST_FIRST(&pins); pin; pin = LIST_NEXT(pin, link))
		if (pin->offset == offset && strcmp(pin->path, path) == 0 && is_alive(pin))
			return pin;
	return NULL;
}

static struct gpio_pin *claim(const char *path, unsigned offset, const struct gpio_line_info *info, struct error *err)
{
	struct gpio_request *request = gpio_request_line(path, offset);

	if (!request) {
		if (info->used)
			error_format(err, ERROR_LAB, "%s line %u is in use by %s", path, offset,
				     info->consumer[0] ? info->consumer : "the kernel");
		else
			error_format_errno(err, ERROR_LAB, "%s line %u", path, offset);
		return NULL;
	}
	struct gpio_pin *pin = xmalloc(sizeof(*pin));

	*pin = (struct gpio_pin){ .path = xstrdup(path), .offset = offset, .request = request, .output = info->output };
	LIST_INSERT_HEAD(&pins, pin, link);
	return pin;
}

struct gpio_pin *gpio_pin_take(const char *path, const char *line, const void *owner, struct error *err)
{
	struct gpio_line_info info;
	unsigned offset = 0;

	LOCKED(&lock);
	if (!gpio_find_line(path, line, &offset, &info, err))
		return NULL;
	struct gpio_pin *pin = find_held(path, offset);

	if (pin && pin->owner && pin->owner != owner) {
		error_format(err, ERROR_LAB, "%s line %u is in use by another board", path, offset);
		return NULL;
	}
	if (!pin)
		pin = claim(path, offset, &info, err);
	if (pin)
		pin->owner = owner;
	return pin;
}

void gpio_pins_leave(const void *owner)
{
	LOCKED(&lock);
	for (struct gpio_pin *pin = LIST_FIRST(&pins), *next; pin; pin = next) {
		next = LIST_NEXT(pin, link);
		if (pin->owner == owner)
			pin->owner = NULL;
		if (!pin->owner && (!pin->output || !is_alive(pin)))
			release(pin);
	}
}

bool gpio_pin_set(struct gpio_pin *pin, enum gpio_level level, struct error *err)
{
	LOCKED(&lock);
	if (!gpio_request_set(pin->request, level))
		return error_errno(err, ERROR_LAB, "cannot set %s line %u", pin->path, pin->offset);
	pin->output = level != GPIO_FLOAT;
	return true;
}

bool gpio_pin_get(struct gpio_pin *pin, bool *high, struct error *err)
{
	LOCKED(&lock);
	return gpio_request_get(pin->request, high) ||
	       error_errno(err, ERROR_LAB, "cannot read %s line %u", pin->path, pin->offset);
}

bool gpio_pin_is_output(const struct gpio_pin *pin)
{
	return pin->output;
}
