/* What a power driver provides, and how one is chosen and opened. A driver only talks to its device. */
#ifndef POWER_DRIVER_H
#define POWER_DRIVER_H

#include "base/buf.h"
#include "base/conf.h"
#include "power/power.h"

/* What it points to outlives the driver. */
struct power_setup {
	const struct conf_section *conf;
	int stop_fd;   /* readable once waits should give up; poll it, never read it */
	void *machine; /* what the drivers of an emulated board share, else NULL */
};

struct power_ops {
	const char *name; /* as spelled in lab.conf */
	const struct conf_key *keys;
	/* Optional: the keys that together name one switch, then NULL. */
	const char *const *address;
	unsigned off_ms;   /* the default of power.off-time */
	bool needs_holder; /* the switch may fall back once it is closed */
	/* Optional: rules that span several keys. */
	void (*check)(const struct conf_section *conf, struct conf_problems *problems);
	/* Neither open nor close may move the switch of a physical board. */
	void *(*open)(const struct power_setup *setup, struct error *err);
	bool (*set)(void *state, bool on, struct error *err);
	/* Optional. POWER_UNKNOWN means that this device cannot tell. */
	bool (*get)(void *state, enum power_state *now, struct error *err);
	/* Optional: a reset that keeps the contents of RAM. */
	bool (*reset)(void *state, struct error *err);
	const char *reset_key; /* optional: without this key, there is no reset after all */
	/* Optional. */
	void (*close)(void *state);
	/* Optional: appends lab.conf lines, with comments, for each such device on this host. It switches nothing. */
	bool (*discover)(struct buf *out, struct error *err);
};

extern const struct power_ops power_command_ops;

/* The hardware drivers, then NULL. */
extern const struct power_ops *const power_drivers[];

/* Declares the keys that all drivers have, and this one's. */
void power_declare(const struct power_ops *ops, struct conf_section *conf, struct conf_problems *problems);
struct power *power_open(const struct power_ops *ops, const struct power_setup *setup, struct error *err);
/* Takes NULL. */
void power_close(struct power *power);

#endif
