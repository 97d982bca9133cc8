/* The ways back to a board that runs programs, and the choice among them. Plain data. */
#ifndef BOARD_AGENTS_LADDER_H
#define BOARD_AGENTS_LADDER_H

#include "base/conf.h"

/* Cheapest first. Among those that boot, a board's own figures may say otherwise. */
enum reset {
	RESET_WORKER, /* the executor makes these by itself */
	RESET_EXECUTOR,
	RESET_MODULES,
	RESET_SNAPSHOT,
	RESET_KEXEC,
	RESET_WARM,
	RESET_POWER,
	RESETS
};

#define RESET_BIT(reset) (1U << (reset))

extern const char *const reset_names[RESETS];

/* The most that may be wrong with a boot. */
enum damage {
	DAMAGE_EXECUTOR,
	DAMAGE_DRIVER, /* a loaded module has found its own state wrong */
	DAMAGE_KERNEL, /* it will not do any more, though it runs and its memory is sound */
	DAMAGE_MEMORY, /* or it is dead */
	DAMAGE_BOARD,  /* the hardware or the lab, or nothing is known */
};

struct reset_cost {
	uint64_t count, total_us; /* of those that led to a running board */
	uint64_t failures;
	unsigned failures_in_a_row;
};

/* Declares and reads the board's `resets`. The set includes those that every board has. */
void ladder_declare(struct conf_section *board, struct conf_problems *problems);
unsigned ladder_allowed(const struct conf_section *board);

/* The cheapest of the able resets that mends the damage and has not kept failing. RESET_POWER always is one. */
enum reset ladder_choose(const struct reset_cost costs[RESETS], unsigned able, enum damage damage);

#endif
