/* An order from its start to its end. */
#include "daemon/kernels/making.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <fcntl.h>

#define WORKSPACE_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-"

const char *const build_stage_names[] = { "fetch", "patch", "configure", "compile", "inspect" };

void making_step(struct making *making, const struct component *component, enum build_stage stage)
{
	const struct build_order *order = making->order;

	if (order->on_step && (making->at != component || making->stage != stage))
		order->on_step(order->interrupt.ctx, component->name, stage);
	making->at = component;
	making->stage = stage;
	making->step_start_ms = clock_ms();
}

const char *making_work_dir(struct making *making, const char *workspace)
{
	return arena_printf(&making->arena, "%s/" WORK_DIR "/%s/%s", making->workshop->dir, making->kernel->name,
			    workspace);
}

int making_lock(struct making *making, const char *workspace, struct error *err)
{
	const char *dir = making_work_dir(making, workspace);

	return file_make_dirs(dir, 0755, err) ? disk_lock(arena_printf(&making->arena, "%s/" WORKSPACE_LOCK_FILE, dir),
							  &making->site.interrupt, err)
					      : -1;
}

const char *making_log_path(struct making *making)
{
	return arena_printf(&making->arena, "%s/.log", making_work_dir(making, making->workspace));
}

static bool is_in_time(uint64_t start_ms, uint64_t timeout_ms, const char *key, struct error *err)
{
	SCOPED(buf_free) struct buf limit = { 0 };

	if (clock_ms() - start_ms < timeout_ms)
		return true;
	conf_add_duration(&limit, timeout_ms);
	return error_set(err, ERROR_LAB, "it took longer than the %s of %s", key, buf_str(&limit));
}

static bool may_go_on(void *ctx, struct error *err)
{
	struct making *making = ctx;
	bool fetching = making->at && making->stage == BUILD_FETCH;

	making->interrupted = making->interrupted || making->workshop->stopping;
	if (making->interrupted)
		return error_set(err, ERROR_LAB, "the build was interrupted");
	making->interrupted = !interrupt_check(&making->order->interrupt, err);
	return !making->interrupted &&
	       is_in_time(making->start_ms, kernel_build_timeout_ms(making->kernel), "build-timeout", err) &&
	       (!fetching ||
		is_in_time(making->step_start_ms, kernel_fetch_timeout_ms(making->kernel), "fetch-timeout", err));
}

static json_t *redacted(const char *url)
{
	SCOPED(buf_free) struct buf text = { 0 };

	tool_add_redacted(&text, url ? url : "");
	return json_text(buf_str(&text));
}

static void add_component(struct making *making, const char *name, const struct source_config *source,
			  const struct conf_section *section)
{
	bool is_kernel = !making->ncomponents;
	json_t *part = json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:[], s:[]}", "component", name, "kind",
				 is_kernel ? "kernel" : "module", "git", redacted(source->git), "branch",
				 json_text(source->branch), "tag", json_text(source->tag), "folder",
				 json_text(source->folder), "url", redacted(source->url), "patches", "modules");

	for (const char *const *key = WORDS("commit", "title", "tree", "compiler", "repository", "built", "changes",
					    "compiled_in", "product");
	     *key; key++)
		json_object_set_new(part, *key, json_null());
	json_array_append_new(json_object_get(making->record, "parts"), part);
	making->components[making->ncomponents++] =
		(struct component){ name, source, section, is_kernel, .part = part };
}

static void making_init(struct making *making, struct workshop *workshop, const struct build_order *order)
{
	const struct kernel_config *kernel = order->kernel;
	bool trial = order->workspace || order->base || order->revision || order->tree ||
		     (order->patches && *order->patches);

	*making = (struct making){
		.workshop = workshop,
		.order = order,
		.kernel = kernel,
		.site = { -1, { may_go_on, making } },
		.start_ms = clock_ms(),
		.workspace = order->workspace ? order->workspace
			     : trial	      ? SHARED_WORKSPACE
					      : MAIN_WORKSPACE,
		.trial = trial,
		.exports = "",
		.lock_fd = -1,
		.borrowed_lock_fd = -1,
		.record = json_pack("{s:s, s:I, s:o, s:[]}", "arch", arch_names[kernel->arch], "date",
				    (json_int_t)clock_date(), "workspace", json_text(order->workspace), "parts"),
		.base_options = json_object(),
		.fragments = json_object(),
	};
	for (const char *const *key = WORDS("build_id", "compiler", "stage", "fault", "error", "log_tail", "missing",
					    "lost", "fragment");
	     *key; key++)
		json_object_set_new(making->record, *key, json_null());
	making->components = arena_array(&making->arena, 1 + kernel->nexternals, sizeof(*making->components));
	add_component(making, kernel->name, &kernel->source, kernel->section);
	for (size_t i = 0; i < kernel->nexternals; i++)
		add_component(making, kernel->externals[i]->name, &kernel->externals[i]->source,
			      kernel->externals[i]->section);
}

static void making_free(struct making *making)
{
	closep(&making->site.log_fd);
	closep(&making->borrowed_lock_fd);
	closep(&making->lock_fd);
	json_decref(making->record);
	json_decref(making->base_options);
	json_decref(making->fragments);
	json_decref(making->options);
	arena_free(&making->arena);
}

static bool check_workspace(const char *name, struct error *err)
{
	return (*name && !name[strspn(name, WORKSPACE_LETTERS)]) ||
	       error_set(err, ERROR_INPUT, "'%.80s' cannot name a workspace", name);
}

static bool begin(struct making *making, struct error *err)
{
	const struct build_order *order = making->order;

	if (!making->workshop->writable)
		return error_set(err, ERROR_LAB, "the lab is open for reading only");
	if (order->workspace && !check_workspace(order->workspace, err))
		return false;
	if (order->tree && order->revision)
		return error_set(err, ERROR_INPUT, "give a working tree or a revision, not both");
	making->lock_fd = making_lock(making, making->workspace, err);
	if (making->lock_fd < 0 ||
	    !file_make_dirs(arena_printf(&making->arena, "%s/logs", making->workshop->dir), 0755, err))
		return false;
	making->site.log_fd = open(making_log_path(making), O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644);
	return making->site.log_fd >= 0 || error_errno(err, ERROR_LAB, "cannot write %s", making_log_path(making));
}

static struct kernel_build *carry_out(struct making *making, struct error *err)
{
	if (!begin(making, err) || !sources_settle(making, err) || !products_make(making, err))
		return NULL;
	making_step(making, making->components, BUILD_INSPECT);
	struct kernel_build *build = assembly_open(making->workshop, making->kernel, making->record, err);

	if (!build || record_build(making, build, err))
		return build;
	workshop_release(making->workshop, build);
	return NULL;
}

static void add_context(const struct making *making, struct error *err)
{
	/* prebuilt_open() has named the kernel. What it finds in files that were built is not lab.conf's mistake. */
	if (making->stage == BUILD_INSPECT) {
		if (err->kind == ERROR_INPUT && strstr(err->text, making->workshop->dir))
			err->kind = ERROR_KERNEL;
		return;
	}
	if (making->at)
		error_format_prefix(err, "%s", build_stage_names[making->stage]);
	if (making->at && !making->at->is_kernel)
		error_format_prefix(err, "module %s", making->at->name);
	error_format_prefix(err, "kernel %s", making->kernel->name);
}

static struct kernel_build *attempt(struct workshop *workshop, const struct build_order *order,
				    struct build_failure *failure, struct error *err)
{
	SCOPED(making_free) struct making making;

	making_init(&making, workshop, order);
	struct kernel_build *build = carry_out(&making, err);

	if (!build) {
		add_context(&making, err);
		record_failure(&making, err, failure);
	}
	return build;
}

struct waiting {
	struct workshop *workshop;
	const struct build_order *order;
};

static bool may_wait(void *ctx, struct error *err)
{
	const struct waiting *waiting = ctx;

	return waiting->workshop->stopping ? error_set(err, ERROR_LAB, "the build was interrupted")
					   : interrupt_check(&waiting->order->interrupt, err);
}

static bool await_brake(struct workshop *workshop, const struct build_order *order, struct error *err)
{
	const char *waiting_for = brake_waiting_for(workshop->brake);

	if (!waiting_for || kernel_is_all_prebuilt(order->kernel))
		return true;
	log_info("kernel %s: the build waits for %s", order->kernel->name, waiting_for);
	return brake_wait(workshop->brake, &(struct interrupt){ may_wait, &(struct waiting){ workshop, order } }, err);
}

struct kernel_build *workshop_build(struct workshop *workshop, const struct build_order *order,
				    struct build_failure *failure, struct error *err)
{
	struct pin pin = { .kernel = order->kernel->name };
	struct build_failure unwanted;

	if (!failure)
		failure = &unwanted;
	if (!await_brake(workshop, order, err)) {
		*failure = (struct build_failure){ .interrupted = true };
		return NULL;
	}
	workshop_pin(workshop, &pin);
	struct kernel_build *build = attempt(workshop, order, failure, err);

	workshop_unpin(workshop, &pin);
	if (workshop->writable && (build || !failure->interrupted))
		prune_builds(workshop, order->kernel);
	return build;
}

static bool remove_workspace(const char *dir, const char *workspace, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };

	if (!disk_has(dir, workspace))
		return true;
	const char *discarded = disk_discard(&arena, arena_printf(&arena, "%s/%s", dir, workspace), err);

	return discarded && file_remove_tree(discarded, err);
}

void workshop_drop_workspace(struct workshop *workshop, const struct kernel_config *kernel, const char *workspace)
{
	SCOPED(freep) char *dir = xasprintf("%s/" WORK_DIR "/%s", workshop->dir, kernel->name);
	struct error err;

	if (!workshop->writable)
		return;
	if (!check_workspace(workspace, &err) || !remove_workspace(dir, workspace, &err))
		log_warn("%s", err.text);
	prune_builds(workshop, kernel);
}
