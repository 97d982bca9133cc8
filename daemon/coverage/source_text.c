#include "daemon/coverage/source_text.h"

#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "daemon/fields.h"
#include "daemon/kernels/git.h"

#include <sys/stat.h>

#define MAX_SOURCE_BYTES (4 << 20)

/* A build's folder also holds the key that signs its modules. */
static bool is_source(const char *name)
{
	return text_ends_with(name, ".c") || text_ends_with(name, ".h") || text_ends_with(name, ".S") ||
	       text_ends_with(name, ".rs");
}

/* Debug information can name any file, so neither "..", an absolute name nor a link may lead out of the folder. */
static bool read_within(const char *folder, const char *name, struct buf *raw)
{
	SCOPED(freep) char *top = folder && *folder ? realpath(folder, NULL) : NULL;
	SCOPED(freep)
	char *joined = top ? xasprintf("%s%s%s", *name == '/' ? "" : top, *name == '/' ? "" : "/", name) : NULL;
	SCOPED(freep) char *path = joined ? realpath(joined, NULL) : NULL;
	struct error ignored;
	struct stat info;

	raw->len = 0;
	return path && text_below(top, path) && is_source(path) && stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
	       file_read(path, MAX_SOURCE_BYTES, raw, &ignored);
}

/* The lab's work trees move on to other commits, so what it built itself comes from git. */
static bool read_built(const json_t *part, bool is_kernel, const char *name, struct buf *raw)
{
	const char *inside = *name == '/' ? text_below(field_text(part, "compiled_in"), name) : is_kernel ? name : NULL;
	struct error ignored;

	if (!inside || !*field_text(part, "repository") || !*field_text(part, "built"))
		return false;
	SCOPED(freep) char *object = xasprintf("%s:%s", field_text(part, "built"), inside);

	raw->len = 0;
	return git_run(&(struct git){ .repository = field_text(part, "repository") }, WORDS("cat-file", "blob", object),
		       raw, &ignored) &&
	       raw->len <= MAX_SOURCE_BYTES;
}

static bool read_demo_driver(const char *name, struct buf *raw)
{
	const struct embedded *file = text_below("demo/driver", name) ? embed_find(name) : NULL;

	raw->len = 0;
	if (file)
		buf_add(raw, file->data, file->len);
	return file;
}

static bool find(const char *name, const char *tree, const json_t *places, struct buf *raw)
{
	const json_t *each;
	size_t i;

	json_array_foreach(json_object_get(places, "parts"), i, each)
		if (read_built(each, i == 0, name, raw))
			return true;
	if (read_within(tree, name, raw) || read_within(field_text(places, "objects"), name, raw))
		return true;
	json_array_foreach(json_object_get(places, "modules"), i, each)
		if (read_within(json_string_value(each), name, raw))
			return true;
	return read_demo_driver(name, raw);
}

bool source_text_read(const char *name, const char *tree, const json_t *places, struct buf *out, struct error *err)
{
	SCOPED(buf_free) struct buf raw = { 0 };

	if (!is_source(name))
		return error_set(err, ERROR_INPUT, "%.200s is not named like a source file", name);
	if (!find(name, tree, places, &raw))
		return error_set(err, ERROR_INPUT, "%.200s is not in the kernel's source, nor beside its objects%s",
				 name, *tree ? "" : "; 'source' in its [kernel] section names the tree");
	text_normalize(&raw);
	text_add_printable(out, buf_str(&raw), raw.len, true);
	return true;
}
