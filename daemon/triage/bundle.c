#include "daemon/triage/bundle.h"

#include "base/file.h"
#include "daemon/fields.h"
#include "daemon/repro/recipe.h"

#include <archive.h>
#include <archive_entry.h>

#define MAX_CONFIG_BYTES (8 << 20)

struct packing {
	struct archive *archive;
	const json_t *bug;
	bool failed;
};

static la_ssize_t collect(struct archive *archive, void *out, const void *data, size_t len)
{
	buf_add(out, data, len);
	return (la_ssize_t)len;
}

/* An empty file is left out. */
static void add_bytes(struct packing *packing, const char *name, const char *text, la_ssize_t len)
{
	SCOPED(freep)
	char *path = xasprintf("bug-%" JSON_INTEGER_FORMAT "/%s", field_integer(packing->bug, "id"), name);

	if (!len || packing->failed)
		return;
	struct archive_entry *entry = archive_entry_new();

	archive_entry_set_pathname(entry, path);
	archive_entry_set_filetype(entry, AE_IFREG);
	archive_entry_set_perm(entry, 0644);
	archive_entry_set_size(entry, len);
	archive_entry_set_mtime(entry, field_integer(packing->bug, "last_seen"), 0);
	packing->failed = archive_write_header(packing->archive, entry) != ARCHIVE_OK ||
			  archive_write_data(packing->archive, text, len) != len;
	archive_entry_free(entry);
}

static void add_file(struct packing *packing, const char *name, const char *text)
{
	add_bytes(packing, name, text, (la_ssize_t)strlen(text));
}

/* The bug with its one sample, and without the texts that have files of their own. */
static char *describe(const json_t *bug, const json_t *sample)
{
	json_auto_t *facts = json_deep_copy(bug);
	json_t *crash = sample ? json_deep_copy(sample) : json_null();
	json_t *repro = json_object_get(facts, "repro"), *reproducer = json_object_get(repro, "reproducer");

	for (const char *const *key =
		     (const char *const[]){ "report", "log", "program", "record_file", "config_file", "c", NULL };
	     *key; key++) {
		json_object_del(crash, *key);
		json_object_del(reproducer, *key);
	}
	json_object_del(repro, "progress");
	json_object_del(facts, "samples");
	json_object_set_new(facts, "sample", crash);

	SCOPED(freep) char *text = json_dumps(facts, JSON_INDENT(2) | JSON_REAL_PRECISION(10));

	return xasprintf("%s\n", text);
}

static bool add_files(struct packing *packing, const char *state_dir, struct error *err)
{
	const json_t *bug = packing->bug, *sample = bundle_sample(bug);
	const json_t *reproducer = json_object_get(json_object_get(bug, "repro"), "reproducer");
	SCOPED(freep) char *config_path = xasprintf("%s/%s", state_dir, field_text(sample, "config_file"));
	SCOPED(freep) char *facts = describe(bug, sample);
	SCOPED(buf_free) struct buf config = { 0 };
	SCOPED(buf_free) struct buf mail = { 0 }, input = { 0 };

	if (field_text(sample, "config_file")[0] && !file_read(config_path, MAX_CONFIG_BYTES, &config, err)) {
		err->kind = ERROR_LAB;
		return error_prefix(err, "the kernel's configuration");
	}
	bundle_add_mail(bug, &mail);
	add_file(packing, "mail.txt", buf_str(&mail));
	add_file(packing, "report.txt", field_text(sample, "report"));
	add_file(packing, "console.log", field_text(sample, "log"));
	add_file(packing, "repro.c", field_text(reproducer, "c"));
	add_file(packing, "repro.syz", field_text(reproducer, "program"));
	if (recipe_sole_input(field_text(reproducer, "program"), &input))
		add_bytes(packing, "repro.input", input.data, (la_ssize_t)input.len);
	add_file(packing, "running.syz", field_text(sample, "program"));
	add_file(packing, "kernel.config", buf_str(&config));
	add_file(packing, "bug.json", facts);
	return true;
}

static void archive_closep(struct archive **archive)
{
	archive_write_free(*archive);
}

bool bundle_write(const json_t *bug, const char *state_dir, struct buf *out, struct error *err)
{
	SCOPED(archive_closep) struct archive *archive = archive_write_new();
	struct packing packing = { .archive = archive, .bug = bug };

	packing.failed = archive_write_set_format_pax_restricted(archive) != ARCHIVE_OK ||
			 archive_write_add_filter_gzip(archive) != ARCHIVE_OK ||
			 archive_write_set_bytes_in_last_block(archive, 1) != ARCHIVE_OK ||
			 archive_write_open(archive, out, NULL, collect, NULL) != ARCHIVE_OK;
	if (!add_files(&packing, state_dir, err))
		return false;
	if (packing.failed || archive_write_close(archive) != ARCHIVE_OK)
		return error_set(err, ERROR_LAB, "cannot pack the bundle: %s", archive_error_string(archive));
	return true;
}
