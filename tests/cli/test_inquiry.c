/* `bug bisect` and `bug test`, as far as they get in a lab whose board never boots. */
#include "base/file.h"
#include "daemon/store/store.h"
#include "tests/support/background.h"
#include "tests/support/quiet_lab.h"

#include <signal.h>

#define SCRIPT "cp Image built\n"
#define PATCH_TO(line) "--- a/make.sh\n+++ b/make.sh\n@@ -1 +1 @@\n-" SCRIPT "+" line "\n"
#define REPRO \
	"{\"state\": \"done\", \"result\": \"program\", \"replays\": [], \"reproducer\": {\"kind\": \"program\"," \
	" \"model\": \"quiet\", \"board\": \"quiet\", \"arch\": \"arm64\", \"kernel\": \"k\", \"hits\": 3, \"tries\": 3," \
	" \"program\": \"getpid()\\n\"}}"

#define GIT(lab, ...) \
	assert_int_equal(test_run(NULL, (const char *const[]){ "git", "-C", (lab).dir, "-c", "user.name=A", "-c", \
							       "user.email=a@example.org", __VA_ARGS__, NULL }) \
				 .status, \
			 0)
#define BUG(lab, input, ...) run_labfuzz(input, "bug", __VA_ARGS__, "-c", (lab).conf)

struct lab_files {
	const char *dir, *conf, *state_dir;
};

static const char *path_in(const char *name, const char *file)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", name, file);

	return test_path(path);
}

static void write_in(const char *name, const char *file, const char *text)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", name, file);

	test_write(path, text);
}

static void give_reproducer(const char *state_dir)
{
	json_auto_t *repro = json_loads(REPRO, 0, NULL);
	struct error err;
	struct store *store = store_open(state_dir, &err);

	assert_ok(store, &err);
	store_put_repro(store, 1, repro);
	assert_ok(store_close(store, &err), &err);
}

/* Its kernel comes from the repository in its own folder, whose last of three commits is tagged "top". */
static struct lab_files lab_from_git(const char *name, const char *script)
{
	const struct lab_files lab = { test_path(name), quiet_lab_write(name, 0), path_in(name, "state") };
	const char *old = test_read(lab.conf);
	SCOPED(freep)
	char *conf = xasprintf("%.*sgit = .\nbuild = sh make.sh\noutput.image = built\n",
			       (int)(strstr(old, "image = Image") - old), old);

	write_in(name, "lab.conf", conf);
	write_in(name, "make.sh", script);
	give_reproducer(lab.state_dir);
	GIT(lab, "init", "-q", "-b", "trunk");
	GIT(lab, "add", "Image", "make.sh");
	for (int i = 0; i < 3; i++)
		GIT(lab, "commit", "-q", "--allow-empty", "-m", "It's \"$(x)\" \033[2J");
	GIT(lab, "tag", "top");
	return lab;
}

static void expect(struct outcome run, int status, const char *message)
{
	if (run.status != status || (!strstr(run.err, message) && !strstr(run.out, message)))
		test_fail("wanted exit status %d and \"%s\", got %d:\n%s%s", status, message, run.status, run.out,
			  run.err);
}

static bool answers(const json_t *status)
{
	return json_is_array(json_at(status, "boards"));
}

static struct background start_daemon(const struct lab_files *lab)
{
	struct background daemon = background_labfuzz("daemon", "-c", lab->conf);

	json_decref(background_await(&daemon, lab->state_dir, answers));
	return daemon;
}

static void a_bug_needs_a_reproducer_and_a_history(void **state)
{
	const struct lab_files lab = { .conf = quiet_lab_write("prebuilt", 0) };

	expect(BUG(lab, NULL, "bisect", "1"), 2, "bug 1 has no reproducer");
	give_reproducer(test_path("prebuilt/state"));
	expect(BUG(lab, NULL, "bisect", "1"), 2, "takes neither kernel k nor a module of it from git");
	expect(BUG(lab, NULL, "bisect", "1", "--component", "k"), 2, "does not take k from git");
}

static void mistakes_are_named(void **state)
{
	static const struct {
		const char *words[4], *message;
	} cases[] = {
		{ { "bisect", "2", "--json", "--fresh" }, "there is no bug 2" },
		{ { "bisect", "../x", "--json", "--fresh" }, "is not a bug's number" },
		{ { "bisect", "1", "--kernel", "kk" }, "there is no kernel kk" },
		{ { "bisect", "1", "--component", "m" }, "has no component 'm'" },
		{ { "bisect", "1", "--board", "quite" }, "the nearest is 'quiet'" },
		{ { "bisect", "1", "--good", "nowhere" }, "nowhere" },
		{ { "bisect", "1", "--bad", "--output=x" }, "the bad end" },
		{ { "bisect", "1", "--good", "" }, "'good' must be a text" },
		{ { "bisect", "1", "--good", "\xff" }, "--good is not valid UTF-8" },
		{ { "bisect", "1", "--good", "top" }, "are one commit" },
		{ { "bisect", "1", "--good=HEAD~2", "--bad=top^^" }, "are one commit" },
		{ { "bisect", "1", "--good=top", "--bad=top~2" }, "--fix looks for the fix" },
		{ { "bisect", "1", "--good=top~2", "--fix" }, "leave out --fix" },
		{ { "test", "1", "--board", "quiet" }, "say what to test" },
		{ { "test", "1", "--patch=-", "--repository=." }, "--repository needs --branch" },
		{ { "test", "1", "--patch", "no-such-file" }, "no-such-file: No such file" },
		{ { "test", "1", "--patch", "-" }, "standard input holds no diff" },
		{ { "test", "1", "--patch", "docs" }, "docs has no *.patch" },
		{ { "test", "1", "--branch", "$(nowhere)" }, "$(nowhere)" },
	};
	const struct lab_files lab = lab_from_git("mistakes", SCRIPT);
	struct background daemon = start_daemon(&lab);

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		expect(BUG(lab, "Dear maintainer,\n", cases[i].words[0], cases[i].words[1], cases[i].words[2],
			   cases[i].words[3]),
		       2, cases[i].message);
	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);
	expect(BUG(lab, NULL, "bisect", "1", "--no-wait"), 3, "no daemon is running");
}

static void a_patch_that_does_not_apply_or_compile_needs_no_board(void **state)
{
	const struct lab_files lab = lab_from_git("patches", SCRIPT);

	expect(BUG(lab, "--- a/make.sh\n+++ b/make.sh\n@@ -1 +1 @@\n-other\n+true\n", "test", "1", "--patch", "-"), 2,
	       "patch-1 does not apply");

	/* The second needs the first, and comes before it by name. */
	test_write("series/z.patch", PATCH_TO("true"));
	test_write("series/a.patch",
		   "--- a/make.sh\r\n+++ b/make.sh\r\n@@ -1 +1 @@\r\n-true\r\n+expr 1200 + 34; false\r\n");
	expect(BUG(lab, NULL, "test", "1", "--patch", test_path("series")), 2, "patch-1 does not apply");
	test_write("series/series", "z.patch -R\n");
	expect(BUG(lab, NULL, "test", "1", "--patch", test_path("series")), 2, "z.patch has the option -R");
	test_write("series/series", "\xef\xbb\xbf# the fix\r\nz.patch -p1\r\n\r\na.patch");

	struct outcome broken = BUG(lab, NULL, "test", "1", "--patch", test_path("series"));

	expect(broken, 3, "No verdict: the change does not compile");
	assert_contains(broken.out, "1234\n");
	assert_string_equal(test_read(path_in("patches", "make.sh")), SCRIPT);

	const char *shown = BUG(lab, NULL, "show", "1").out;

	assert_contains(shown, "Test of 2 patches on k");
	assert_contains(shown, "Tested 2 patches: No verdict");
	assert_contains(shown, "(\"It's \"$(x)\" \\x1b[2J\")");
}

static void a_fault_of_the_lab_is_no_step(void **state)
{
	const struct lab_files lab = lab_from_git("held", SCRIPT);

	assert_int_equal(
		run_labfuzz(NULL, "board", "hold", "quiet", "--reason", "x", "--for", "1h", "-c", lab.conf).status, 0);
	for (int run = 0; run < 2; run++) {
		struct outcome held = BUG(lab, NULL, "bisect", "1", "--json");
		json_auto_t *bisection = outcome_json(held);

		expect(held, 3, "held");
		assert_int_equal(number_at(bisection, "id"), 1);
		assert_string_equal(text_at(bisection, "state"), "failed");
		assert_int_equal(json_array_size(json_at(bisection, "steps")), 0);
	}
}

static void asking_again_follows_the_branch(void **state)
{
	const struct lab_files lab = lab_from_git("moved", "false\n");
	struct background daemon = start_daemon(&lab);

	expect(BUG(lab, NULL, "bisect", "1", "--fix", "--bad", "top", "--good", "next"), 2, "the good end");
	GIT(lab, "branch", "next", "top~");
	expect(BUG(lab, NULL, "bisect", "1", "--fix", "--bad", "top", "--good", "next"), 2, "leave out --fix");
	GIT(lab, "commit", "-q", "--allow-empty", "-m", "Later");
	GIT(lab, "branch", "-f", "next");
	expect(BUG(lab, NULL, "bisect", "1", "--fix", "--bad", "top", "--good", "next"), 3, "No answer: the bad end");
	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);
}

static void a_bad_end_that_does_not_build_gives_no_answer(void **state)
{
	const struct lab_files lab = lab_from_git("unbuildable", "expr 1200 + 34; false\n");
	struct outcome run = BUG(lab, NULL, "bisect", "1");

	expect(run, 3, "No answer: the bad end");
	assert_contains(run.out, "1234\n");
}

static void a_large_patch_reaches_the_daemon_and_a_password_stays_hidden(void **state)
{
	const struct lab_files lab = lab_from_git("large", SCRIPT);
	struct background daemon = start_daemon(&lab);
	SCOPED(buf_free) struct buf patch = { 0 };

	for (int i = 0; i < 20000; i++)
		buf_puts(&patch, "A line in Latin-1: \xe9\n");
	buf_puts(&patch, PATCH_TO("false"));
	expect(BUG(lab, NULL, "test", "1", "--patch", test_write("large.patch", buf_str(&patch))), 3,
	       "does not compile");

	struct outcome gone = BUG(lab, NULL, "test", "1", "--branch", "x", "--repository", "file://me:s3cret@/nowhere");
	const char *stored = BUG(lab, NULL, "show", "1", "--json").out;

	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);
	expect(gone, 3, "nowhere");
	assert_contains(stored, "nowhere");
	assert_null(strstr(stored, "s3cret"));
}

static bool is_borrowed(const json_t *status)
{
	return json_is_string(json_at(status, "boards.0.loan"));
}

static void assert_state(const struct lab_files *lab, const char *expected)
{
	json_auto_t *bug = outcome_json(BUG(*lab, NULL, "show", "1", "--json"));

	assert_int_equal(json_array_size(json_at(bug, "inquiries")), 1);
	assert_string_equal(text_at(bug, "inquiries.0.state"), expected);
}

static void a_daemon_resumes_what_nobody_has_interrupted(void **state)
{
	const struct lab_files lab = lab_from_git("resumed", SCRIPT);
	struct background command = background_labfuzz("bug", "bisect", "1", "-c", lab.conf);

	json_decref(background_await(&command, lab.state_dir, is_borrowed));
	expect(background_finish(&command, SIGINT), 3, "interrupted");

	struct background daemon = start_daemon(&lab);

	assert_state(&lab, "interrupted");
	for (int run = 0; run < 2; run++)
		expect(BUG(lab, NULL, "bisect", "1", "--no-wait"), 0, "The daemon has it");
	json_decref(background_await(&daemon, lab.state_dir, is_borrowed));
	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);
	assert_state(&lab, "queued");

	daemon = background_labfuzz("daemon", "-c", lab.conf);
	json_decref(background_await(&daemon, lab.state_dir, is_borrowed));
	assert_state(&lab, "running");
	assert_int_equal(background_finish(&daemon, SIGTERM).status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bug_needs_a_reproducer_and_a_history),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(a_patch_that_does_not_apply_or_compile_needs_no_board),
		cmocka_unit_test(a_fault_of_the_lab_is_no_step),
		cmocka_unit_test(asking_again_follows_the_branch),
		cmocka_unit_test(a_bad_end_that_does_not_build_gives_no_answer),
		cmocka_unit_test(a_large_patch_reaches_the_daemon_and_a_password_stays_hidden),
		cmocka_unit_test(a_daemon_resumes_what_nobody_has_interrupted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
