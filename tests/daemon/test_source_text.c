/* A name from debug information reaches the source, and nothing else. */
#include "daemon/coverage/source_text.h"
#include "tests/support/test.h"

#include <unistd.h>

static void names_stay_inside_the_builds_folders(void **state)
{
	const char *secret = test_write("secret.c", "secret\n");
	const struct {
		const char *name, *text;
	} cases[] = {
		{ "fs/a.c", "one\n\ttwo \\x1b[2J\n" },
		{ "generated.h", "made\n" },
		{ test_write("module/m.c", "module\n"), "module\n" },
		{ "fs/../fs/a.c", "one\n\ttwo \\x1b[2J\n" },
		{ "../secret.c", NULL },
		{ "../tree-two/b.c", NULL },
		{ secret, NULL },
		{ "fs/link.c", NULL },
		{ "signing_key.pem", NULL },
		{ "key.c", NULL },
		{ "folder.c", NULL },
		{ "demo/driver/../prepare.c", NULL },
	};
	json_auto_t *places =
		json_pack("{s:s, s:[s]}", "objects", test_path("objects"), "modules", test_path("module"));

	test_write("tree/fs/a.c", "\xef\xbb\xbfone\r\n\ttwo \033[2J\r\n");
	test_write("tree/folder.c/x", "");
	test_write("tree-two/b.c", "secret\n");
	test_write("objects/generated.h", "made\n");
	assert_int_equal(symlink(secret, test_path("tree/fs/link.c")), 0);
	assert_int_equal(symlink(test_write("objects/signing_key.pem", "secret\n"), test_path("objects/key.c")), 0);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf text = { 0 };
		struct error err;
		bool found = source_text_read(cases[i].name, test_path("tree"), places, &text, &err);

		if (found != (cases[i].text != NULL) || strcmp(buf_str(&text), found ? cases[i].text : "") != 0)
			test_fail("%s gave \"%s\"", cases[i].name, buf_str(&text));
	}
}

static void what_the_lab_built_is_read_as_it_was_compiled(void **state)
{
	static const char script[] =
		"cd \"$0\" && git init -q && git add . &&"
		" git -c user.name=test -c user.email=test@example.org commit -qm one && git tag built";
	json_auto_t *places = json_pack("{s:[{s:s, s:s}, {s:s, s:s, s:s}]}", "parts", "repository",
					test_path("work/.git"), "built", "built", "repository", test_path("work/.git"),
					"built", "built", "compiled_in", "/gone/module");
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	test_write("work/a.c", "compiled\n");
	assert_int_equal(test_run(NULL, (const char *const[]){ "sh", "-c", script, test_path("work"), NULL }).status,
			 0);
	test_write("work/a.c", "changed since\n");
	assert_ok(source_text_read("a.c", test_path("work"), places, &text, &err), &err);
	assert_ok(source_text_read("/gone/module/a.c", "", places, &text, &err), &err);
	assert_string_equal(buf_str(&text), "compiled\ncompiled\n");
	assert_false(source_text_read("/gone/module/b.c", "", places, &text, &err));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_stay_inside_the_builds_folders),
		cmocka_unit_test(what_the_lab_built_is_read_as_it_was_compiled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
