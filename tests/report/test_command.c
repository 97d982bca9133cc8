/* labfuzz report: its output, its exit status, and the encodings that only a file has. */
#include "tests/report/crashes.h"

#include <jansson.h>
#include <unistd.h>
#include <zlib.h>

/* Long enough to span several reads. */
static char *make_log(void)
{
	struct buf log = { 0 };

	buf_puts(&log, "BUG: workqueue lockup - pool cpus=0 stuck for 32s!\n");
	for (int i = 0; i < 20; i++)
		buf_puts(&log, test_read(LOGS "arm64/boot.log"));
	buf_puts(&log, test_read(LOGS "arm64/bug.log"));
	return buf_take(&log);
}

static const char *save(const char *name, const struct buf *bytes, bool gzip)
{
	const char *path = test_path(name);
	/* Mode T writes without compression. */
	gzFile file = gzopen(path, gzip ? "wb" : "wbT");

	assert_non_null(file);
	assert_int_equal(gzwrite(file, bytes->data, bytes->len), bytes->len);
	assert_int_equal(gzclose(file), Z_OK);
	return path;
}

static void json_has_the_crashes_in_log_order(void **state)
{
	SCOPED(freep) char *log = make_log();
	struct outcome outcome = run_labfuzz(log, "report", "--json", "-");
	json_t *json = json_loads(outcome.out, 0, NULL);
	const char *first, *second, *kind, *file;
	int corrupted = 1;

	assert_int_equal(outcome.status, 0);
	assert_int_equal(json_unpack(json, "{s[{ss sn} {ss ss sb ss}!]}", "crashes", "title", &first, "guilty_file",
				     "title", &second, "kind", &kind, "corrupted", &corrupted, "guilty_file", &file),
			 0);
	assert_string_equal(first, "BUG: workqueue lockup");
	assert_string_equal(second, "kernel BUG in lkdtm_BUG");
	assert_string_equal(kind, "BUG");
	assert_false(corrupted);
	assert_string_equal(file, "drivers/misc/lkdtm/bugs.c");
	json_decref(json);
	assert_contains(run_labfuzz(log, "report", "-").out, "\nkernel BUG in lkdtm_BUG\n");
}

static void no_crash_is_no_failure(void **state)
{
	const char *path = LOGS "x86_64/boot.log";
	struct outcome boot = run_labfuzz(NULL, "report", "--json", path);
	struct outcome empty = run_labfuzz("", "report", "-");

	assert_int_equal(boot.status, 0);
	assert_string_equal(boot.out, "{\"crashes\": []}\n");
	assert_int_equal(empty.status, 0);
	assert_string_equal(empty.out, "no crash found\n");
}

static void encodings_read_the_same(void **state)
{
	static const struct {
		const char *name, *mark;
		enum { UTF8, UTF16_LE, UTF16_BE } encoding;
		bool gzip;
	} forms[] = {
		{ "marked", "\xef\xbb\xbf", UTF8, false },    { "gzip", "", UTF8, true },
		{ "le-marked", "\xff\xfe", UTF16_LE, false }, { "le", "", UTF16_LE, false },
		{ "be-marked", "\xfe\xff", UTF16_BE, false }, { "be", "", UTF16_BE, false },
		{ "le-gzip", "\xff\xfe", UTF16_LE, true },
	};
	SCOPED(freep) char *log = make_log();
	const char *wanted = run_labfuzz(log, "report", "--json", "-").out;

	for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
		SCOPED(buf_free) struct buf bytes = { 0 };

		buf_puts(&bytes, forms[i].mark);
		for (const char *at = log; *at; at++) {
			if (forms[i].encoding == UTF16_BE)
				buf_putc(&bytes, 0);
			buf_putc(&bytes, *at);
			if (forms[i].encoding == UTF16_LE)
				buf_putc(&bytes, 0);
		}
		struct outcome outcome =
			run_labfuzz(NULL, "report", "--json", save(forms[i].name, &bytes, forms[i].gzip));

		if (outcome.status || strcmp(outcome.out, wanted) != 0)
			test_fail("%s: status %d, %s%s", forms[i].name, outcome.status, outcome.err, outcome.out);
	}
}

static void a_cut_gzip_file_still_gives_what_it_holds(void **state)
{
	SCOPED(freep) char *log = make_log();
	const char *path = save("cut.gz", &(struct buf){ log, strlen(log), 0 }, true);

	assert_int_equal(truncate(path, 1000), 0);
	struct outcome outcome = run_labfuzz(NULL, "report", "--json", path);
	json_t *json = json_loads(outcome.out, 0, NULL);

	assert_int_equal(outcome.status, 2);
	assert_contains(outcome.err, "cut.gz: the gzip data is cut short");
	assert_int_equal(json_array_size(json_object_get(json, "crashes")), 1);
	json_decref(json);
}

static void what_cannot_be_read_is_named(void **state)
{
	const struct {
		const char *path, *error;
	} cases[] = {
		{ test_path("missing.log"), "missing.log: No such file" },
		{ "tests", "tests: cannot read: Is a directory" },
		{ test_write("log.zst", "\x28\xb5\x2f\xfd..."), "log.zst: packed with zstd" },
		{ test_write("fast.bz2", "BZh11AY&SY..."), "fast.bz2: packed with bzip2" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome outcome = run_labfuzz(NULL, "report", "--json", cases[i].path);

		assert_int_equal(outcome.status, 2);
		assert_contains(outcome.err, cases[i].error);
		assert_string_equal(outcome.out, "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_has_the_crashes_in_log_order),
		cmocka_unit_test(no_crash_is_no_failure),
		cmocka_unit_test(encodings_read_the_same),
		cmocka_unit_test(a_cut_gzip_file_still_gives_what_it_holds),
		cmocka_unit_test(what_cannot_be_read_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
