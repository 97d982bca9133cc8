/* What a harness pushes is bounded, and stays in its folder. */
#include "board-agents/harness/inbox.h"
#include "include/labfuzz.h"
#include "tests/support/test.h"

static bool push(const char *dir, const char *name, uint64_t offset, const char *bytes, size_t len, struct error *err)
{
	return inbox_push(test_path(dir), &(struct note){ WIRE_NOTE_PUSH, offset, name, bytes, len }, err);
}

static void pieces_make_a_file_and_a_new_push_replaces_it(void **state)
{
	struct error err;

	assert_ok(push("a", "dump", 0, "one", 3, &err) && push("a", "dump", 3, "two", 3, &err), &err);
	assert_string_equal(test_read(test_path("a/files/dump")), "onetwo");
	assert_ok(push("a", "dump", 0, "new", 3, &err), &err);
	assert_string_equal(test_read(test_path("a/files/dump")), "new");
	assert_false(push("a", "dump", 100, "gap", 3, &err));
	assert_contains(err.text, "out of order");
}

static void a_name_cannot_leave_the_folder(void **state)
{
	static const char *const names[] = { "", "..", "../log", "sub/file", ".hidden" };
	const char *outside = test_write("b/log", "kept");
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		assert_false(push("b", names[i], 0, "x", 1, &err));
		assert_contains(err.text, "not a plain file name");
	}
	assert_ok(push("b", "first", 0, "x", 1, &err), &err);
	assert_int_equal(symlink(outside, test_path("b/files/link")), 0);
	assert_false(push("b", "link", 0, "x", 1, &err));
	assert_string_equal(test_read(outside), "kept");
}

static void size_and_number_are_bounded(void **state)
{
	static const char piece[LABFUZZ_MAX_PIECE];
	struct error err;
	uint64_t offset = 0;
	unsigned files = 0;

	while (push("c", "large", offset, piece, sizeof(piece), &err))
		offset += sizeof(piece);
	assert_int_equal(offset, LABFUZZ_MAX_PUSH);
	assert_int_equal(access(test_path("c/files/large"), F_OK), -1);
	for (char name[16] = "0"; push("c", name, 0, "x", 1, &err);)
		snprintf(name, sizeof(name), "%u", ++files);
	assert_int_equal(files, INBOX_MAX_FILES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pieces_make_a_file_and_a_new_push_replaces_it),
		cmocka_unit_test(a_name_cannot_leave_the_folder),
		cmocka_unit_test(size_and_number_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
