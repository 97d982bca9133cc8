#include "daemon/kernels/options.h"

#include "base/file.h"
#include "base/text.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <ctype.h>

#define MAX_CONFIG_BYTES (8 << 20)
#define PREFIX "CONFIG_"
#define NOT_SET " is not set"
#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct need {
	const char *option, *why;
	bool required;
	const char *instead;	    /* an option that does as well, or NULL */
	const char *const lines[4]; /* what turns it on, where that is more than itself */
};

static const struct need needs[] = {
	{ "KCOV", "coverage", true, .lines = { "DEBUG_KERNEL", "KCOV" } },
	{ "DEBUG_FS", "KCOV is read through debugfs", .required = true },
	{ "KALLSYMS", "the executor finds the kernel's code by its symbols", .required = true },
	{ "PRINTK", "crash reports, and the proof of boot", .required = true },
	{ "PROC_FS", "the proof of boot", .required = true },
	{ "PROC_SYSCTL", "the proof of boot, and the reporting options", .required = true },
	{ "SYSFS", "the proof of boot", .required = true },
	{ "BINFMT_ELF", "the executor is an ELF program", .required = true },
	{ "MULTIUSER", "each worker is a user of its own", .required = true },
	{ "TMPFS", "the sandbox's root", true, .lines = { "SHMEM", "TMPFS" } },
	{ "FUTEX", "the executor's threads", .required = true },
	{ "EVENTFD", "the executor's queue", .required = true },
	{ "INET", "SSH", true, .lines = { "NET", "INET" } },
	{ "KCOV_INSTRUMENT_ALL", "without it, only code that asks for KCOV in its Makefile gives coverage",
	  .required = false },
	{ "KCOV_ENABLE_COMPARISONS", "finding the values that code compares with", .required = false },
	{ "DEBUG_INFO", "source lines in reports, source coverage and focus",
	  .lines = { "DEBUG_KERNEL", "DEBUG_INFO_DWARF4" } },
	{ "KASAN", "use after free and overflows", .instead = "KCSAN", .lines = { "KASAN", "KASAN_INLINE" } },
	{ "UBSAN", "undefined behaviour", .required = false },
	{ "BUG", "WARN() and BUG() report", .required = false },
	{ "DETECT_HUNG_TASK", "tasks that hang", .required = false },
	{ "PRINTK_CALLER", "telling apart reports that are printed at once", .required = false },
	{ "MAGIC_SYSRQ", "stack dumps from a hung board", .required = false },
	{ "FAULT_INJECTION_DEBUG_FS", "failing a call's allocations",
	  .lines = { "FAULT_INJECTION", "FAULT_INJECTION_DEBUG_FS", "FAILSLAB", "FAIL_PAGE_ALLOC" } },
	{ "USER_NS", "the default sandbox", .lines = { "NAMESPACES", "USER_NS" } },
	{ "NET_NS", "keeps programs off the lab's network", .lines = { "NAMESPACES", "NET_NS" } },
	{ "PID_NS", "keeps programs from the board's processes", .lines = { "NAMESPACES", "PID_NS" } },
	{ "IPC_NS", "without it, System V IPC and message queues are not fuzzed",
	  .lines = { "NAMESPACES", "SYSVIPC", "IPC_NS" } },
	{ "MEMCG", "without it, calls that hold memory are not fuzzed", .lines = { "CGROUPS", "MEMCG" } },
	{ "BLK_DEV_INITRD", "a root in RAM", .required = false },
	{ "RD_GZIP", "a root in RAM", .required = false },
	{ "BINFMT_SCRIPT", "the stock root's init", .required = false },
	{ "DEVTMPFS", "the stock root's /dev", .required = false },
	{ "PACKET", "the stock root's DHCP", .required = false },
};

static char *trim(char *line)
{
	size_t len = strlen(line);

	while (len && isspace((unsigned char)line[len - 1]))
		line[--len] = '\0';
	return line + strspn(line, " \t");
}

static void set_last(json_t *options, const char *name, const char *value)
{
	json_object_del(options, name);
	json_object_set_new(options, name, json_string_nocheck(value));
}

static bool parse_line(json_t *options, char *line)
{
	bool comment = *line == '#';
	char *name = comment ? trim(line + 1) : line;
	char *end = name + strspn(name, NAME_LETTERS);
	bool is_option = text_starts_with(name, PREFIX) && (comment ? strcmp(end, NOT_SET) == 0 : *end == '=');

	if (!is_option)
		return comment || !*line;
	*end = '\0';
	set_last(options, name, comment ? "n" : end + 1);
	return true;
}

bool options_parse(json_t *options, struct buf *text, const char *name, struct error *err)
{
	size_t number = 1;

	for (char *rest = buf_str(text), *line; (line = strsep(&rest, "\n")); number++)
		if (!parse_line(options, trim(line)))
			return error_set(err, ERROR_INPUT, "%s:%zu: '%.80s' is not of the form CONFIG_NAME=VALUE", name,
					 number, trim(line));
	return true;
}

bool options_read(json_t *options, const char *path, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	return file_read_text(path, MAX_CONFIG_BYTES, &text, err) && options_parse(options, &text, path, err);
}

void options_merge(json_t *options, json_t *more)
{
	const char *name;
	json_t *value;

	json_object_foreach(more, name, value)
		set_last(options, name, json_string_value(value));
}

void options_format(json_t *options, struct buf *out)
{
	const char *name;
	json_t *value;

	json_object_foreach(options, name, value) {
		if (field_is(options, name, "n"))
			buf_printf(out, "# %s" NOT_SET "\n", name);
		else
			buf_printf(out, "%s=%s\n", name, json_string_value(value));
	}
}

static const char *value_of(const json_t *options, const char *name)
{
	return json_object_get(options, name) ? field_text(options, name) : "n";
}

json_t *options_lost(json_t *wanted, const json_t *got)
{
	json_t *lost = json_array(), *value;
	const char *name;

	json_object_foreach(wanted, name, value)
		if (!field_is(wanted, name, value_of(got, name)))
			json_array_append_new(lost, json_pack("{s:s, s:o, s:o}", "option", name, "wanted",
							      json_text(json_string_value(value)), "got",
							      json_text(value_of(got, name))));
	return lost;
}

static bool is_on(const json_t *options, const char *option)
{
	SCOPED(freep) char *name = xasprintf(PREFIX "%s", option);

	return strcmp(value_of(options, name), "n") != 0;
}

static bool is_met(const json_t *options, const struct need *need, enum wire_feedback feedback)
{
	bool is_for_kcov = text_starts_with(need->option, "KCOV") || strcmp(need->option, "DEBUG_FS") == 0;

	if (is_for_kcov && (feedback == WIRE_FEEDBACK_FTRACE || feedback == WIRE_FEEDBACK_RESULTS))
		return true;
	return is_on(options, need->option) || (need->instead && is_on(options, need->instead));
}

json_t *options_missing(const json_t *options, enum wire_feedback feedback)
{
	json_t *missing = json_array();

	for (const struct need *need = needs; need < needs + ARRAY_LEN(needs); need++)
		if (!is_met(options, need, feedback))
			json_array_append_new(missing, json_pack("{s:s+, s:b, s:s}", "option", PREFIX, need->option,
								 "required", need->required, "why", need->why));
	return missing;
}

static void offer(json_t *fragment, const json_t *options, const char *option)
{
	SCOPED(freep) char *name = xasprintf(PREFIX "%s", option);

	if (!is_on(options, option))
		json_object_set_new(fragment, name, json_string("y"));
}

void options_add_fragment(const json_t *options, enum wire_feedback feedback, struct buf *out)
{
	json_auto_t *fragment = json_object();

	for (const struct need *need = needs; need < needs + ARRAY_LEN(needs); need++) {
		if (is_met(options, need, feedback))
			continue;
		if (!need->lines[0])
			offer(fragment, options, need->option);
		for (size_t i = 0; i < ARRAY_LEN(need->lines) && need->lines[i]; i++)
			offer(fragment, options, need->lines[i]);
	}
	/* The small allocator of tinyconfig rules KASAN out. */
	if (json_object_get(fragment, PREFIX "KASAN") && is_on(options, "SLUB_TINY"))
		json_object_set_new(fragment, PREFIX "SLUB_TINY", json_string("n"));
	options_format(fragment, out);
}
