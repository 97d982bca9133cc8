#include "board-agents/ladder.h"

#include <string.h>

#define MAX_FAILURES_IN_A_ROW 2
#define ALWAYS (RESET_BIT(RESET_WORKER) | RESET_BIT(RESET_EXECUTOR) | RESET_BIT(RESET_POWER))
#define OPTIONAL (RESET_BIT(RESET_MODULES) | RESET_BIT(RESET_KEXEC) | RESET_BIT(RESET_WARM))

const char *const reset_names[RESETS] = { "worker", "executor", "modules", "snapshot", "kexec", "warm", "power" };

static const enum damage mends[RESETS] = {
	[RESET_EXECUTOR] = DAMAGE_EXECUTOR, [RESET_MODULES] = DAMAGE_DRIVER, [RESET_SNAPSHOT] = DAMAGE_BOARD,
	[RESET_KEXEC] = DAMAGE_KERNEL,	    [RESET_WARM] = DAMAGE_MEMORY,    [RESET_POWER] = DAMAGE_BOARD,
};

static unsigned bit_of(const char *name)
{
	for (enum reset reset = 0; reset < RESETS; reset++)
		if (strcmp(name, reset_names[reset]) == 0)
			return RESET_BIT(reset) & OPTIONAL;
	return 0;
}

void ladder_declare(struct conf_section *board, struct conf_problems *problems)
{
	static const struct conf_key keys[] = { { .name = "resets", .type = CONF_LIST }, { 0 } };

	conf_declare(board, keys, problems);
	for (const char *const *words = conf_words(board, "resets"), *const *word = words; *word; word++)
		if (!bit_of(*word) && (strcmp(*word, "none") != 0 || words[1]))
			conf_problem(problems, board, "resets",
				     "resets: expected any of modules, kexec and warm, or none alone");
}

unsigned ladder_allowed(const struct conf_section *board)
{
	const char *const *word = conf_words(board, "resets");
	unsigned allowed = ALWAYS;

	/* A new QEMU is as quick as either restart, and cleaner. */
	if (!*word)
		return ALWAYS | (strcmp(conf_text(board, "power"), "qemu") == 0 ? RESET_BIT(RESET_MODULES) : OPTIONAL);
	while (*word)
		allowed |= bit_of(*word++);
	return allowed;
}

static bool is_measured_cheaper(const struct reset_cost *cost, const struct reset_cost *than)
{
	return cost->count && than->count && cost->total_us / cost->count < than->total_us / than->count;
}

static bool is_usable(const struct reset_cost costs[RESETS], unsigned able, enum damage damage, enum reset reset)
{
	return reset == RESET_POWER || (able & RESET_BIT(reset) && mends[reset] >= damage &&
					costs[reset].failures_in_a_row < MAX_FAILURES_IN_A_ROW);
}

enum reset ladder_choose(const struct reset_cost costs[RESETS], unsigned able, enum damage damage)
{
	for (enum reset reset = RESET_EXECUTOR;; reset++) {
		bool is_best = is_usable(costs, able, damage, reset);

		for (enum reset higher = reset + 1; reset > RESET_MODULES && higher < RESETS; higher++)
			is_best &= !is_usable(costs, able, damage, higher) ||
				   !is_measured_cheaper(&costs[higher], &costs[reset]);
		if (is_best)
			return reset;
	}
}
