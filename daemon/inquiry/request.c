#include "daemon/inquiry/request.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "daemon/fields.h"
#include "daemon/inquiry/inquiry.h"
#include "daemon/inquiry/patches.h"
#include "daemon/json.h"
#include "daemon/kernels/settings.h"
#include "daemon/posting.h"
#include "daemon/repro/settings.h"
#include "daemon/triage/bundle.h"

#include <inttypes.h>

/* Patches need only sources; all else needs their history. */
static bool is_fit(const struct source_config *source, const struct inquiry_request *request)
{
	return source->git || (request->kind == INQUIRY_TEST && !request->branch && (source->folder || source->url));
}

/* A frame of a module ends with its name in brackets, and with '_' for any '-'. */
static bool is_in_stack(const char *report, const char *module)
{
	SCOPED(freep) char *mark = xasprintf(" [%s]", module);

	for (char *at = mark; (at = strchr(at, '-'));)
		*at = '_';
	return strstr(report, mark);
}

static const char *component_at(const struct kernel_config *kernel, size_t index)
{
	return index < kernel->nexternals ? kernel->externals[index]->name : kernel->name;
}

static bool check_component(const struct kernel_config *kernel, const struct inquiry_request *request,
			    struct error *err)
{
	const struct source_config *source = kernel_source(kernel, request->component);
	struct spelling spelling = { .word = request->component };

	if (source)
		return is_fit(source, request) ||
		       error_set(err, ERROR_INPUT, "lab.conf does not take %s from git", request->component);
	for (size_t i = 0; i <= kernel->nexternals; i++)
		spelling_offer(&spelling, component_at(kernel, i));
	return error_set(err, ERROR_INPUT, "kernel %s has no component '%s'; the nearest is '%s'", kernel->name,
			 request->component, spelling.best);
}

/* The only one that is fit, or else the module that crashed, or else the kernel. */
static const char *choose_component(const struct kernel_config *kernel, const char *report,
				    const struct inquiry_request *request, struct error *err)
{
	SCOPED(buf_free) struct buf names = { 0 };
	const char *last_fit = NULL;
	size_t nfit = 0;

	if (request->component)
		return check_component(kernel, request, err) ? request->component : NULL;
	for (size_t i = 0; i <= kernel->nexternals; i++) {
		const char *name = component_at(kernel, i);

		if (!is_fit(kernel_source(kernel, name), request))
			continue;
		if (i == kernel->nexternals || is_in_stack(report, name))
			return name;
		buf_printf(&names, "%s%s", nfit++ ? ", " : "", name);
		last_fit = name;
	}
	if (nfit > 1)
		error_format(err, ERROR_INPUT, "choose a component with --component: %s", buf_str(&names));
	else if (!nfit)
		error_format(err, ERROR_INPUT, "lab.conf takes neither kernel %s nor a module of it from git",
			     kernel->name);
	return nfit == 1 ? last_fit : NULL;
}

/* The reproducer's model, or for a kernel of another architecture the first that can run it. */
static const char *choose_model(struct lab *lab, const struct kernel_config *kernel, const json_t *reproducer,
				const char *name, struct error *err)
{
	const struct config *config = lab_config(lab);
	bool any = !name && !field_is(reproducer, "arch", arch_names[kernel->arch]);

	if (name && !lab_board(lab, name, err))
		return NULL;
	for (const struct board_config *board = config->boards; board < config->boards + config->nboards; board++)
		if (board->arch == kernel->arch &&
		    (name ? strcmp(board->name, name) == 0 : any || field_is(reproducer, "model", repro_model(board))))
			return repro_model(board);
	if (name || any)
		error_format(err, ERROR_INPUT, "kernel %s needs a board for %s", kernel->name,
			     arch_names[kernel->arch]);
	else
		error_format(err, ERROR_INPUT, "lab.conf no longer has a board like %s; name another with --board",
			     field_text(reproducer, "board"));
	return NULL;
}

static bool check_request(const json_t *reproducer, const struct inquiry_request *request, struct error *err)
{
	if (request->kind == INQUIRY_TEST && !request->branch && !request->npatches)
		return error_set(err, ERROR_INPUT, "a test needs a patch or a branch");
	if (request->repository && !request->branch)
		return error_set(err, ERROR_INPUT, "another repository needs a branch");
	return json_is_object(reproducer) ||
	       error_set(err, ERROR_INPUT,
			 "bug %" PRId64 " has no reproducer; 'labfuzz bug repro %" PRId64 "' looks for one",
			 request->bug, request->bug);
}

static json_t *describe_request(const struct inquiry_request *request)
{
	SCOPED(buf_free) struct buf repository = { 0 };

	if (request->kind != INQUIRY_TEST)
		return json_pack("{s:s?, s:s?, s:s?, s:b}", "board", request->board, "good", request->good, "bad",
				 request->bad, "fresh", request->fresh);
	if (request->repository)
		tool_add_redacted(&repository, request->repository);
	return json_pack("{s:s?, s:s?, s:o, s:i}", "board", request->board, "branch", request->branch, "repository",
			 json_text(repository.len ? buf_str(&repository) : NULL), "patches", 0);
}

json_t *request_draft(struct lab *lab, const json_t *bug, const struct inquiry_request *request, struct error *err)
{
	static const char *const kinds[] = { "cause", "fix", "test" };
	static const char *const later_keys[] = { "subject",  "good",	"bad",	 "base",  "reproducer", "activity",
						  "suspects", "result", "error", "fault", "ended" };
	const json_t *reproducer = json_object_get(json_object_get(bug, "repro"), "reproducer");

	if (!check_request(reproducer, request, err))
		return NULL;

	const struct kernel_config *kernel = config_find_kernel(
		lab_config(lab), request->kernel ? request->kernel : field_text(reproducer, "kernel"), err);
	const char *component =
		kernel ? choose_component(kernel, field_text(bundle_sample(bug), "report"), request, err) : NULL;
	const char *model = component ? choose_model(lab, kernel, reproducer, request->board, err) : NULL;

	if (!model)
		return NULL;
	json_t *record =
		json_pack("{s:n, s:I, s:s, s:s, s:s, s:s, s:o, s:o, s:I, s:f, s:[]}", "id", "bug",
			  (json_int_t)request->bug, "kind", kinds[request->kind], "state", "queued", "kernel",
			  kernel->name, "component", component, "model", json_text(model), "request",
			  describe_request(request), "started", (json_int_t)clock_date(), "seconds", 0.0, "steps");

	for (size_t i = 0; i < ARRAY_LEN(later_keys); i++)
		json_object_set_new(record, later_keys[i], json_null());
	return record;
}

static void name_subject(const struct inquiry_request *request, size_t ndiffs, json_t *record)
{
	const char *repository = field_text(json_object_get(record, "request"), "repository");
	SCOPED(buf_free) struct buf subject = { 0 };

	if (request->npatches == 1)
		buf_puts(&subject, request->patches[0].name);
	else if (request->npatches)
		buf_printf(&subject, "%zu patch%s", ndiffs, ndiffs == 1 ? "" : "es");
	if (request->branch)
		buf_printf(&subject, "%s%s", request->npatches ? " over " : "", request->branch);
	if (repository[0])
		buf_printf(&subject, " of %s", repository);
	json_set_text(record, "subject", buf_str(&subject));
}

bool request_keep_files(const struct inquiry_request *request, const char *dir, json_t *record, struct error *err)
{
	SCOPED(freep) char *url_path = xasprintf("%s/" INQUIRY_URL_FILE, dir);
	struct patches patches = { .dir = dir };

	if (!file_remove_tree(dir, err) || !file_make_dirs(dir, 0700, err) ||
	    (request->repository && !file_write(url_path, request->repository, strlen(request->repository), 0600, err)))
		return false;
	for (size_t i = 0; i < request->npatches; i++)
		if (!patches_add(&patches, request->patches[i].name, &request->patches[i].text, err))
			return false;
	if (request->npatches && !patches.count)
		return error_set(err, ERROR_INPUT,
				 "%s holds no diff, such as git diff, git format-patch or diff -u writes",
				 request->npatches == 1 ? request->patches[0].name : "the series");
	json_object_set_new(json_object_get(record, "request"), "patches", json_integer((json_int_t)patches.count));
	name_subject(request, patches.count, record);
	return true;
}
