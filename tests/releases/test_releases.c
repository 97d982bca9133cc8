/*
 * What each release stored, and a script that was written against it. A release adds a folder here, which then never
 * changes. Its state/ has the records as plain text, and state.sql the database.
 */
#include "base/file.h"
#include "tests/support/kept.h"

#include <glob.h>
#include <unistd.h>
#include <zstd.h>

static void pack_records(const char *state_dir)
{
	struct error err;
	glob_t records;

	assert_int_equal(glob(kept_path(state_dir, "records/*.txt"), 0, NULL, &records), 0);
	for (char **path = records.gl_pathv; *path; path++) {
		const char *text = test_read(*path);
		size_t room = ZSTD_compressBound(strlen(text));
		SCOPED(freep) char *packed = xmalloc(room), *name = xasprintf("%s.zst", *path);

		assert_ok(file_write(name, packed, ZSTD_compress(packed, room, text, strlen(text), 1), 0644, &err),
			  &err);
		assert_int_equal(unlink(*path), 0);
	}
	globfree(&records);
}

static void every_release_passes_its_script(void **state)
{
	glob_t releases;

	assert_int_equal(glob("tests/releases/[0-9]*", 0, NULL, &releases), 0);
	for (char **release = releases.gl_pathv; *release; release++) {
		const char *lab = test_path(basename(*release)), *state_dir = kept_path(lab, "state");

		kept_expect(0, test_run(NULL, (const char *const[]){ "cp", "-R", *release, lab, NULL }));
		kept_change(state_dir, test_read(kept_path(lab, "state.sql")));
		pack_records(state_dir);
		kept_expect(0, test_run(NULL, (const char *const[]){ "/usr/bin/python3", kept_path(lab, "script.py"),
								     test_labfuzz_path(), lab, NULL }));
	}
	globfree(&releases);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_release_passes_its_script) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
