#include "prog/c_runtime.h"

#include "base/embed.h"
#include "base/text.h"
#include "prog/c_scan.h"

#include <string.h>

#define RUNTIME_DIR "executor/runtime/"

struct file {
	const char *path;
	struct c_source source;
	bool *picked; /* for each definition */
	bool *sees;   /* for each file: itself, and what it includes at any depth */
};

/* A file comes after those that it includes. */
struct c_runtime {
	struct file *files;
	size_t nfiles;
};

static size_t find_file(const struct c_runtime *runtime, struct c_span path)
{
	size_t i = 0;

	while (i < runtime->nfiles && !c_span_is(path, runtime->files[i].path))
		i++;
	return i;
}

static struct c_span unquoted(struct c_span include)
{
	return (struct c_span){ include.text + 1, include.len - 2 };
}

static void load(struct c_runtime *runtime, struct c_span path, const struct c_switch *switches)
{
	SCOPED(freep) char *name = xstrndup(path.text, path.len);
	const struct embedded *embedded = embed_find(name);
	struct file file = { 0 };

	if (!embedded || find_file(runtime, path) < runtime->nfiles)
		return;
	file.path = embedded->path;
	c_source_scan(&file.source, embedded->data, switches);
	file.picked = xcalloc(file.source.ndefinitions + 1, sizeof(bool));
	for (size_t i = 0; i < file.source.nincludes; i++)
		if (*file.source.includes[i].text == '"')
			load(runtime, unquoted(file.source.includes[i]), switches);
	PUSH(runtime->files, runtime->nfiles, file);
}

static void work_out_sight(const struct c_runtime *runtime, size_t index)
{
	struct file *file = &runtime->files[index];

	file->sees = xcalloc(runtime->nfiles, sizeof(bool));
	file->sees[index] = true;
	for (size_t i = 0; i < file->source.nincludes; i++) {
		size_t included = find_file(runtime, unquoted(file->source.includes[i]));

		for (size_t k = 0; included < index && k < index; k++)
			file->sees[k] |= runtime->files[included].sees[k];
	}
}

struct c_runtime *c_runtime_open(const struct c_switch *switches)
{
	struct c_runtime *runtime = xcalloc(1, sizeof(*runtime));

	/* What is written for standalone files alone comes last, next to the programs. */
	for (int standalone = 0; standalone <= 1; standalone++)
		for (const struct embedded *file = NULL; (file = embed_next(RUNTIME_DIR, file));)
			if (text_starts_with(file->path, RUNTIME_DIR "standalone/") == standalone &&
			    (text_ends_with(file->path, ".c") || text_ends_with(file->path, ".h")))
				load(runtime, (struct c_span){ file->path, strlen(file->path) }, switches);
	for (size_t i = 0; i < runtime->nfiles; i++)
		work_out_sight(runtime, i);
	return runtime;
}

void c_runtime_close(struct c_runtime *runtime)
{
	for (size_t i = 0; runtime && i < runtime->nfiles; i++) {
		c_source_free(&runtime->files[i].source);
		free(runtime->files[i].picked);
		free(runtime->files[i].sees);
	}
	if (runtime)
		free(runtime->files);
	free(runtime);
}

static bool defines(const struct c_definition *definition, struct c_name name)
{
	for (const struct c_name *own = definition->names; own < definition->names + definition->nnames; own++)
		if (own->span.len == name.span.len && own->is_tag == name.is_tag &&
		    !memcmp(own->span.text, name.span.text, name.span.len))
			return true;
	return false;
}

static void pick_references(struct c_runtime *runtime, const struct file *from, struct c_span code);

/* Generated code, for which `from` is NULL, sees every header. A function's body comes with its prototype. */
static void pick_name(struct c_runtime *runtime, const struct file *from, struct c_name name, bool bodies)
{
	for (size_t k = 0; k < runtime->nfiles; k++) {
		const struct file *file = &runtime->files[k];

		if (!bodies && !(from ? from->sees[k] : text_ends_with(file->path, ".h")))
			continue;
		for (size_t i = 0; i < file->source.ndefinitions; i++) {
			const struct c_definition *definition = &file->source.definitions[i];

			if (file->picked[i] || (bodies && !definition->is_external) || !defines(definition, name))
				continue;
			file->picked[i] = true;
			pick_references(runtime, file, definition->text);
			if (definition->is_external)
				pick_name(runtime, file, name, true);
		}
	}
}

static void pick_references(struct c_runtime *runtime, const struct file *from, struct c_span code)
{
	struct c_name name;

	for (const char *at = code.text; c_next_reference(&at, code.text + code.len, &name);)
		pick_name(runtime, from, name, false);
}

void c_runtime_pick_for(struct c_runtime *runtime, const char *code)
{
	pick_references(runtime, NULL, (struct c_span){ code, strlen(code) });
}

static bool is_used(const struct file *file)
{
	return memchr(file->picked, true, file->source.ndefinitions);
}

static int compare_includes(const void *left, const void *right)
{
	const struct c_span *a = left, *b = right;
	/* The kernel's headers make way for libc's only if they come second. */
	int order = text_starts_with(a->text, "<linux/") - text_starts_with(b->text, "<linux/");

	return order ? order : strncmp(a->text, b->text, MIN(a->len, b->len));
}

static bool is_seen_by_used(const struct c_runtime *runtime, size_t index)
{
	for (size_t i = 0; i < runtime->nfiles; i++)
		if (runtime->files[i].sees[index] && is_used(&runtime->files[i]))
			return true;
	return false;
}

void c_runtime_put_includes(const struct c_runtime *runtime, struct buf *out)
{
	SCOPED(freep) struct c_span *includes = NULL;
	size_t count = 0;

	for (size_t k = 0; k < runtime->nfiles; k++) {
		const struct c_source *source = &runtime->files[k].source;
		bool seen = is_seen_by_used(runtime, k);

		for (size_t i = 0; seen && i < source->nincludes; i++)
			if (*source->includes[i].text == '<')
				PUSH(includes, count, source->includes[i]);
	}
	if (count)
		qsort(includes, count, sizeof(*includes), compare_includes);
	for (size_t i = 0; i < count; i++)
		if (!i || compare_includes(&includes[i - 1], &includes[i]))
			buf_printf(out, "#include %.*s\n", (int)includes[i].len, includes[i].text);
}

void c_runtime_put_definitions(const struct c_runtime *runtime, struct buf *out)
{
	for (const struct file *file = runtime->files; file < runtime->files + runtime->nfiles; file++) {
		bool gap = true;

		for (size_t i = 0; i < file->source.ndefinitions; i++) {
			const struct c_definition *definition = &file->source.definitions[i];

			gap |= definition->after_gap;
			if (!file->picked[i])
				continue;
			if (gap)
				buf_putc(out, '\n');
			buf_add(out, definition->text.text, definition->text.len);
			gap = false;
		}
	}
}
