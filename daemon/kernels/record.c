/* What is stored of an order: its row, its log and the kernel's configuration. */
#include "daemon/kernels/making.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/kernels/options.h"
#include "daemon/store/kernel_rows.h"
#include "daemon/triage/kconfig.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#define TAIL_LINES 30

static const char *const faults[] = { [ERROR_INPUT] = "input", [ERROR_LAB] = "lab", [ERROR_KERNEL] = "kernel" };

static void add_config_check(struct making *making)
{
	json_t *record = making->record;
	SCOPED(buf_free) struct buf fragment = { 0 };
	const json_t *each;
	size_t i;

	if (!making->options)
		return;
	options_add_fragment(making->options, making->kernel->feedback, &fragment);
	json_object_set_new(record, "missing", options_missing(making->options, making->kernel->feedback));
	json_object_set_new(record, "lost", options_lost(making->fragments, making->options));
	json_object_set_new(record, "fragment", fragment.len ? json_string(buf_str(&fragment)) : json_null());
	json_array_foreach(json_object_get(record, "missing"), i, each)
		tool_note(&making->site, "The configuration lacks %s: %s", field_text(each, "option"),
			  field_text(each, "why"));
	json_array_foreach(json_object_get(record, "lost"), i, each)
		tool_note(&making->site, "A fragment has %s=%s, but Kconfig made it %s", field_text(each, "option"),
			  field_text(each, "wanted"), field_text(each, "got"));
}

/* Needs the workshop's lock. */
static int64_t store_row(struct making *making, const char *inputs, const char *identity, struct buf *config)
{
	struct workshop *workshop = making->workshop;
	int64_t id = ++workshop->last_id;
	SCOPED(freep) char *log = workshop_log_path(workshop, id, "log");
	SCOPED(freep) char *config_path = workshop_log_path(workshop, id, "config");
	const char *running_log = making_log_path(making);
	struct error err;

	add_config_check(making);
	json_object_set_new(making->record, "seconds", json_seconds(clock_ms() - making->start_ms));
	if (rename(running_log, log) != 0)
		log_warn("cannot keep the log of build %" PRId64 ": %m", id);
	if (config->len && !file_write(config_path, config->data, config->len, 0644, &err))
		log_warn("%s", err.text);
	store_put_kernel_build(workshop->store,
			       &(struct kernel_build_row){ id, making->kernel->name, inputs, identity, making->trial,
							   ++workshop->last_use, making->record });
	return id;
}

static bool find_config(const struct kernel_build *build, struct buf *config)
{
	return kconfig_find(build->config->vmlinux ? build->config->vmlinux : build->config->image, config);
}

/* All that decides what a board boots, from which commits, and what the config check finds. */
static const char *hash_inputs(struct making *making, const struct kernel_build *build)
{
	SCOPED(buf_free) struct buf text = { 0 }, config = { 0 };
	struct stat root = { 0 };

	if (build->image.root && stat(build->image.root, &root) == 0)
		buf_printf(&text, "%lld %lld ", (long long)root.st_size, (long long)root.st_mtime);
	buf_printf(&text, "%s %s", build->identity, build->image.cmdline);
	if (making->kernel->feedback)
		buf_printf(&text, " %d", making->kernel->feedback);
	if (kernel_method(making->kernel->section) == KERNEL_PREBUILT && find_config(build, &config))
		buf_add(&text, config.data, config.len);
	for (size_t i = 0; i < making->ncomponents; i++)
		for (const char *const *key = WORDS("product", "commit", "repository", "changes"); *key; key++)
			buf_printf(&text, "\n%s", field_text(making->components[i].part, *key));
	return arena_printf(&making->arena, "%016" PRIx64, (uint64_t)XXH3_64bits(text.data, text.len));
}

static void read_config(struct making *making, const struct kernel_build *build, struct buf *config)
{
	SCOPED(buf_free) struct buf copy = { 0 };
	struct error err;

	json_decref(making->options);
	making->options = NULL;
	if (!find_config(build, config)) {
		config->len = 0;
		return;
	}
	making->options = json_object();
	buf_add(&copy, config->data, config->len);
	text_normalize(&copy);
	if (!options_parse(making->options, &copy, "its configuration", &err))
		log_warn("kernel %s: %s", build->config->name, err.text);
}

static void note_compiler(struct making *making)
{
	const char *quoted = field_text(making->options, "CONFIG_CC_VERSION_TEXT");
	json_t *part = making->components->part;

	if (!field_text(part, "compiler")[0] && strlen(quoted) > 2)
		json_set_text(part, "compiler", arena_strndup(&making->arena, quoted + 1, strlen(quoted) - 2));
	json_object_set(making->record, "compiler", json_object_get(part, "compiler"));
}

static int64_t store_build(struct making *making, const struct kernel_build *build, struct error *err)
{
	struct workshop *workshop = making->workshop;
	const char *inputs = hash_inputs(making, build);
	SCOPED(buf_free) struct buf config = { 0 };
	int64_t id = 0;

	LOCKED(&workshop->lock);
	if (!store_find_kernel_build(workshop->store, making->kernel->name, inputs, making->trial, &id, err))
		return 0;
	if (id) {
		store_put_kernel_build_use(workshop->store, id, ++workshop->last_use);
	} else {
		read_config(making, build, &config);
		note_compiler(making);
		json_set_text(making->record, "build_id", build->image.build_id);
		id = store_row(making, inputs, build->identity, &config);
	}
	return store_flush(workshop->store, err) ? id : 0;
}

bool record_build(struct making *making, struct kernel_build *build, struct error *err)
{
	int64_t id = store_build(making, build, err);

	if (id)
		assembly_adopt(making->workshop, build, id, making->trial);
	return id != 0;
}

static void read_tail(const struct making *making, struct build_failure *failure)
{
	SCOPED(buf_free) struct buf text = { 0 };
	size_t start = 0, lines = 0;

	disk_read_printable_tail(making->site.log_fd, sizeof(failure->tail), &text);
	for (size_t i = text.len; i-- > 0 && text.len - i < sizeof(failure->tail) && lines <= TAIL_LINES;) {
		if (i && text.data[i - 1] != '\n')
			continue;
		start = i;
		lines++;
	}
	snprintf(failure->tail, sizeof(failure->tail), "%s", lines ? buf_str(&text) + start : "");
}

void record_failure(struct making *making, const struct error *cause, struct build_failure *failure)
{
	struct workshop *workshop = making->workshop;
	SCOPED(buf_free) struct buf config = { 0 };
	struct error err;

	*failure = (struct build_failure){ .stage = making->stage, .interrupted = making->interrupted };
	if (making->site.log_fd < 0 || making->interrupted)
		return;
	read_tail(making, failure);
	tool_note(&making->site, "Failed: %s", cause->text);
	json_set_text(making->record, "stage", build_stage_names[making->stage]);
	json_set_text(making->record, "fault", faults[cause->kind]);
	json_set_text(making->record, "error", cause->text);
	json_object_set_new(making->record, "log_tail", json_string(failure->tail));
	if (making->options)
		options_format(making->options, &config);

	LOCKED(&workshop->lock);
	failure->id = store_row(making, "", NULL, &config);
	if (!store_flush(workshop->store, &err))
		log_warn("%s", err.text);

	SCOPED(freep) char *log = workshop_log_path(workshop, failure->id, "log");

	snprintf(failure->log, sizeof(failure->log), "%s", log);
}
