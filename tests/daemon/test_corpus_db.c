/* The corpus.db format, on files spelled out by hand. */
#include "daemon/fuzz/corpus_db.h"
#include "tests/support/test.h"

/* clang-format off */
#define HEADER "\xdb\xad\x0b\0" "\2\0\0\0" "\5\0\0\0\0\0\0\0"
#define OLD_HEADER "\xdb\xad\x0b\0" "\1\0\0\0"
#define KEY(letter) "\xad\x1b\xee\x0f" "\1\0\0\0" letter
#define SEQUENCE "\0\0\0\0\0\0\0\0"
/* Three bytes in one stored block. */
#define RECORD(letter, text) KEY(letter) SEQUENCE "\x08\0\0\0" "\1\3\0\xfc\xff" text
#define DELETION(letter) KEY(letter) "\xff\xff\xff\xff\xff\xff\xff\xff"
/* clang-format on */
#define BYTES(literal) literal, sizeof(literal) - 1

static bool collect(void *ctx, size_t offset, const char *text, size_t len, struct error *err)
{
	buf_printf(ctx, "%zu:%.*s ", offset, (int)len, text);
	return true;
}

static void records_are_replaced_deleted_or_refused(void **state)
{
	static const struct {
		const char *data;
		size_t len;
		const char *programs, *error;
	} cases[] = {
		{ BYTES(HEADER), .programs = "" },
		{ BYTES(OLD_HEADER RECORD("a", "one")), .programs = "8:one " },
		{ BYTES(HEADER RECORD("a", "one") RECORD("b", "two") RECORD("a", "new")),
		  .programs = "45:two 74:new " },
		{ BYTES(HEADER RECORD("a", "one") RECORD("b", "two") DELETION("a") DELETION("z")),
		  .programs = "45:two " },
		{ BYTES(HEADER KEY("a") SEQUENCE "\0\0\0\0"), .programs = "" },
		{ BYTES("\xdb\xad\x0b\0\3\0\0\0" SEQUENCE), .error = "format 3" },
		{ BYTES(HEADER RECORD("a", "one") "junk"), .error = "byte 45: the file is damaged" },
		{ BYTES(HEADER "\xad\x1b\xee\x0f\xff\xff\xff\xffkey"), .error = "byte 16: the file is cut short" },
		{ BYTES(HEADER KEY("a") SEQUENCE "\xff\xff\xff\xffx"), .error = "byte 16: the file is cut short" },
		{ BYTES(HEADER KEY("a") SEQUENCE "\2\0\0\0\7\7"), .error = "does not inflate" },
		{ BYTES(HEADER KEY("a") SEQUENCE "\6\0\0\0\1\3\0\xfc\xffx"), .error = "does not inflate" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf programs = { 0 };
		struct error err = { 0 };

		assert_int_equal(corpus_db_read(cases[i].data, cases[i].len, collect, &programs, &err),
				 !cases[i].error);
		if (cases[i].error)
			assert_contains(err.text, cases[i].error);
		else
			assert_string_equal(buf_str(&programs), cases[i].programs);
	}
}

static void a_file_cut_inside_a_record_is_refused(void **state)
{
	SCOPED(buf_free) struct buf db = { 0 }, programs = { 0 };
	struct error err;

	corpus_db_put_header(&db);
	corpus_db_put_program(&db, "abc", 3);
	assert_memory_equal(db.data + 24, "a9993e364706816aba3e25717850c26c9cd0d89d", 40);
	for (size_t len = 0; len < db.len; len++) {
		SCOPED(freep) char *exact = xmemdup(db.data, len);

		assert_int_equal(corpus_db_read(exact, len, collect, &programs, &err), len == sizeof(HEADER) - 1);
	}
	assert_ok(corpus_db_read(db.data, db.len, collect, &programs, &err), &err);
	assert_string_equal(buf_str(&programs), "16:abc ");
}

static void a_record_that_inflates_without_end_is_refused(void **state)
{
	SCOPED(freep) char *zeros = xcalloc(CORPUS_MAX_PROGRAM_BYTES + 1, 1);
	SCOPED(buf_free) struct buf db = { 0 }, programs = { 0 };
	struct error err;

	corpus_db_put_header(&db);
	corpus_db_put_program(&db, zeros, CORPUS_MAX_PROGRAM_BYTES + 1);
	assert_false(corpus_db_read(db.data, db.len, collect, &programs, &err));
	assert_contains(err.text, "larger than the limit of 16 MB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_are_replaced_deleted_or_refused),
		cmocka_unit_test(a_file_cut_inside_a_record_is_refused),
		cmocka_unit_test(a_record_that_inflates_without_end_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
