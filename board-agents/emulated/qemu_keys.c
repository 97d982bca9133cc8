/* QEMU's keys in lab.conf, and the rules between them. */
#include "board-agents/emulated/qemu.h"

#include "base/text.h"

#include <string.h>

static const char *const accel_names[] = { "auto", "tcg", "kvm", NULL };
static const char *const snapshot_names[] = { "off", "crash", "program", NULL };

const struct conf_key qemu_keys[] = {
	{ .name = "qemu.memory", .type = CONF_SIZE, .fallback = "1G", .min = 64 << 20 },
	{ .name = "qemu.cpus", .type = CONF_NUMBER, .fallback = "1", .min = 1, .max = 255 },
	{ .name = "qemu.accel", .type = CONF_CHOICE, .fallback = "auto", .choices = accel_names },
	{ .name = "qemu.firmware", .type = CONF_PATH },
	{ .name = "qemu.tftp", .type = CONF_BOOL, .fallback = "yes" },
	{ .name = "qemu.args", .type = CONF_COMMAND },
	{ .name = "qemu.snapshot", .type = CONF_CHOICE, .choices = snapshot_names },
	{ 0 },
};

static bool is_all_qemu(const struct conf_section *board)
{
	static const char *const keys[] = { "power", "console", "deploy" };

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if (conf_has(board, keys[i]) && strcmp(conf_text(board, keys[i]), "qemu") != 0)
			return false;
	return true;
}

/* Further arguments may add something that has state outside the machine. */
enum qemu_snapshot qemu_snapshot_mode(const struct conf_section *board)
{
	if (!is_all_qemu(board))
		return QEMU_SNAPSHOT_OFF;
	if (conf_has(board, "qemu.snapshot"))
		return conf_number(board, "qemu.snapshot");
	return conf_words(board, "qemu.args")[0] ? QEMU_SNAPSHOT_OFF : QEMU_SNAPSHOT_CRASH;
}

/*
 * A restored guest is slow while QEMU translates its code anew, so by the wall clock dozens of timer ticks would
 * fall into each program, at other places each time. Counting would make several CPUs take turns.
 */
bool qemu_counts_instructions(const struct conf_section *board)
{
	return qemu_snapshot_mode(board) == QEMU_SNAPSHOT_PROGRAM && conf_number(board, "qemu.cpus") == 1;
}

/* QEMU's user-mode network reaches whatever the host can, unless it is told not to. It is the default type of -nic. */
static bool gives_route_out(const char *option, const char *value)
{
	SCOPED(freep) char *properties = xasprintf(",%s", value);
	bool has_type = value[strcspn(value, "=,")] != '=' || strstr(properties, ",type=");
	bool user_mode = text_starts_with(value, "user") || strstr(properties, ",type=user");

	option += text_starts_with(option, "--");
	if (strcmp(option, "-nic") == 0)
		user_mode |= !has_type;
	else if (strcmp(option, "-netdev") != 0 && strcmp(option, "-net") != 0)
		return false;
	return user_mode && !strstr(properties, ",restrict=on");
}

void qemu_check(const struct conf_section *conf, struct conf_problems *problems)
{
	if (conf_number(conf, "qemu.snapshot") && !is_all_qemu(conf))
		conf_problem(problems, conf, "qemu.snapshot",
			     "qemu.snapshot: it needs console = qemu and deploy = qemu");
	for (const char *const *word = conf_words(conf, "qemu.args"); word[0] && word[1]; word++)
		if (gives_route_out(word[0], word[1]))
			conf_problem(problems, conf, "qemu.args",
				     "qemu.args: \"%s %s\" gives the board a route out; add restrict=on", word[0],
				     word[1]);
}
