/* Patches as people save them must change a file as the clean ones do. */
#include "base/file.h"
#include "daemon/inquiry/patches.h"
#include "tests/support/test.h"

#define BEFORE "a = 1;\n\nb = 2; /* \xe9 */\n"
#define AFTER "a = 1;\n\nb = 3; /* \xe9 */\n"
#define HEAD "--- a/x.c\n+++ b/x.c\n@@ -1,3 +1,3 @@\n"
#define DIFF HEAD " a = 1;\n \n-b = 2; /* \xe9 */\n+b = 3; /* \xe9 */\n"
#define NEXT_DIFF HEAD "-a = 1;\n+a = 5;\n \n b = 3; /* \xe9 */\n"
#define FROM "From 1234567890123456789012345678901234567890 Mon Sep 17 00:00:00 2001\n"
#define HEADERS "From: A <a@example.org>\nDate: Thu, 1 Jan 2026 00:00:00 +0000\nSubject: [PATCH] x: fix \"b\"\n"
#define MAIL(diff) FROM HEADERS "\nWhy.\n---\n x.c | 2 +-\n\ndiff --git a/x.c b/x.c\n" diff "-- \n2.39.5\n\n"

enum saving { AS_IS, CRLF, BOM, BOM_CRLF, UTF16 };

static struct buf save(const char *text, enum saving saving)
{
	struct buf out = { 0 };

	buf_puts(&out, saving == UTF16 ? "\xff\xfe" : saving == BOM || saving == BOM_CRLF ? "\xef\xbb\xbf" : "");
	for (; *text; text++) {
		if (*text == '\n' && saving != AS_IS && saving != BOM)
			buf_add(&out, "\r", saving == UTF16 ? 2 : 1);
		buf_putc(&out, *text);
		if (saving == UTF16)
			buf_putc(&out, 0);
	}
	return out;
}

/* The file once the patch has been applied, or NULL if it holds no diff. */
static const char *apply(const char *before, const char *patch, enum saving saving)
{
	static unsigned made;
	SCOPED(freep) char *dir_name = xasprintf("tree%u", ++made);
	SCOPED(freep) char *file_name = xasprintf("%s/x.c", dir_name);
	SCOPED(buf_free) struct buf saved = save(patch, saving);
	const char *file = test_write(file_name, before);
	struct patches patches = { .dir = test_path(dir_name) };
	struct error err;

	assert_ok(patches_add(&patches, "fix.patch", &saved, &err), &err);
	for (size_t i = 0; i < patches.count; i++) {
		SCOPED(freep) char *path = patches_path(patches.dir, i);
		struct outcome git =
			test_run(NULL, (const char *const[]){ "git", "-C", patches.dir, "apply", path, NULL });

		if (git.status != 0)
			test_fail("%s\nsaved in way %d: %s", patch, saving, git.err);
	}
	return patches.count ? test_read(file) : NULL;
}

static void every_form_gives_the_same_file(void **state)
{
	static const struct {
		const char *patch, *after;
	} cases[] = {
		{ DIFF, AFTER },
		{ "\n\n" DIFF, AFTER },
		{ HEAD " a = 1;\n\n-b = 2; /* \xe9 */\n+b = 3; /* \xe9 */", AFTER },
		{ "Index: x.c\n=====\n" DIFF, AFTER },
		{ "commit 12345\nAuthor: A <a@example.org>\n\n    Why.\n\ndiff --git a/x.c b/x.c\n" DIFF, AFTER },
		{ MAIL(DIFF), AFTER },
		{ "Received: by example.org\n" HEADERS "\nWhy.\n\n" DIFF, AFTER },
		{ HEADERS "Content-Transfer-Encoding: quoted-printable\n\nWhy.\n---\n" HEAD
			  " a =3D 1;\n=20\n-b =3D 2; /* =E9 */\n+b =3D 3; =\n/* =E9 */\n",
		  AFTER },
		{ HEADERS
		  "Content-Type: multipart/mixed; boundary=\"B\"\n\n--B\nContent-Type: text/plain\n\nAttached.\n"
		  "--B\nContent-Type: text/x-patch\nContent-Transfer-Encoding: base64\n\n"
		  "LS0tIGEveC5jCisrKyBiL3guYwpAQCAtMSwzICsxLDMgQEAKIGEgPSAxOwog\n"
		  "Ci1iID0gMjsgLyog6SAqLworYiA9IDM7IC8qIOkgKi8K\n"
		  "--B--\n",
		  AFTER },
		{ FROM HEADERS "\nA cover letter.\n\n" MAIL(DIFF) MAIL(NEXT_DIFF), "a = 5;\n\nb = 3; /* \xe9 */\n" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		for (enum saving saving = AS_IS; saving < UTF16; saving++) {
			const char *after = apply(BEFORE, cases[i].patch, saving);

			if (!after || strcmp(after, cases[i].after) != 0)
				test_fail("case %zu saved in way %d gave %s", i, saving, after ? after : "no diff");
		}
}

static void powershell_saves_utf16(void **state)
{
	assert_string_equal(apply("a\n", MAIL("--- a/x.c\n+++ b/x.c\n@@ -1 +1 @@\n-a\n+b\n"), UTF16), "b\n");
}

static void a_file_with_crlf_keeps_it(void **state)
{
	assert_string_equal(apply("a\r\n", "--- a/x.c\n+++ b/x.c\n@@ -1 +1 @@\n-a\r\n+b\r\n", AS_IS), "b\r\n");
	assert_string_equal(apply("a\r\n", MAIL("--- a/x.c\n+++ b/x.c\n@@ -1 +1 @@\n-a\r\n+b\r\n"), AS_IS), "b\r\n");
}

static void what_is_no_diff_adds_none(void **state)
{
	static const char *const cases[] = { "", "int main(void);\n", FROM HEADERS "\n> +++ b/x.c\n> @@ -1 +1 @@\n",
					     "<html>--- +++</html>" };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_null(apply(BEFORE, cases[i], AS_IS));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_gives_the_same_file),
		cmocka_unit_test(powershell_saves_utf16),
		cmocka_unit_test(a_file_with_crlf_keeps_it),
		cmocka_unit_test(what_is_no_diff_adds_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
