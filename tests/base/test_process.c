#include "base/file.h"
#include "base/process.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define PATIENCE_MS 60000

static void arguments_reach_the_command_untouched(void **state)
{
	SCOPED(buf_free) struct buf out = { 0 };
	struct error err;

	assert_ok(process_run(ARGV("printf", "%s|", "a b", "$(id); *"), PATIENCE_MS, &out, NULL, &err), &err);
	assert_string_equal(buf_str(&out), "a b|$(id); *|");
}

static void failures_name_their_cause(void **state)
{
	SCOPED(closep) int stop_fd = eventfd(1, EFD_CLOEXEC);
	struct error err;

	assert_false(process_run(ARGV("labfuzz-no-such-command"), PATIENCE_MS, NULL, NULL, &err));
	assert_string_equal(err.text, "cannot run labfuzz-no-such-command: No such file or directory");
	assert_false(process_run(ARGV("sh", "-c", "echo relay stuck >&2; exit 4"), PATIENCE_MS, NULL, NULL, &err));
	assert_string_equal(err.text, "sh exited with status 4: relay stuck");
	assert_false(process_run(ARGV("sleep", "600"), 50, NULL, NULL, &err));
	assert_string_equal(err.text, "sleep did not finish in 50 ms");
	assert_false(process_run_until(ARGV("sleep", "600"), PATIENCE_MS, stop_fd, NULL, NULL, &err));
	assert_string_equal(err.text, "sleep was interrupted");
}

static void an_ignored_sigchld_hides_no_exit_status(void **state)
{
	struct error err;

	signal(SIGCHLD, SIG_IGN);
	assert_ok(process_run(ARGV("true"), PATIENCE_MS, NULL, NULL, &err), &err);
}

static void a_child_inherits_no_other_descriptor(void **state)
{
	SCOPED(closep) int fd = fcntl(STDERR_FILENO, F_DUPFD, 77);
	struct error err;

	assert_int_equal(fd, 77);
	assert_ok(process_run(ARGV("test", "!", "-e", "/proc/self/fd/77"), PATIENCE_MS, NULL, NULL, &err), &err);
}

static void *start_sleeper(void *out_fd)
{
	struct error err;

	return process_start(ARGV("sleep", "600"), -1, *(int *)out_fd, -1, &err);
}

static void a_child_outlives_the_thread_that_started_it(void **state)
{
	pthread_t thread;
	void *process;
	int none = -1;

	assert_int_equal(pthread_create(&thread, NULL, start_sleeper, &none), 0);
	pthread_join(thread, &process);
	assert_non_null(process);
	assert_false(process_wait(process, 200, NULL));
	process_close(process);
}

/* The pipe closes only when the sleeper, which holds its other end, has gone. */
static void a_child_dies_with_a_killed_parent(void **state)
{
	int ends[2], status;

	assert_int_equal(pipe(ends), 0);
	pid_t parent = fork();

	if (parent == 0) {
		if (start_sleeper(&ends[1]))
			raise(SIGKILL);
		_exit(1);
	}
	close(ends[1]);
	assert_int_equal(waitpid(parent, &status, 0), parent);
	assert_true(WIFSIGNALED(status));
	assert_int_equal(poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, PATIENCE_MS), 1);
	close(ends[0]);
}

static void files_are_bounded_and_errors_name_them(void **state)
{
	const char *path = test_write("deep/er/file", "12345");
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	assert_ok(file_read(path, 5, &text, &err), &err);
	assert_string_equal(buf_str(&text), "12345");
	assert_false(file_read(path, 4, &text, &err));
	assert_contains(err.text, "deep/er/file: larger than the limit of 4 bytes");
	assert_false(file_make_dirs(path, 0755, &err));
	assert_contains(err.text, "is not a folder");
	assert_ok(file_remove_tree(test_path("deep"), &err), &err);
	assert_false(file_read(path, 5, &text, &err));
	assert_contains(err.text, "No such file");
}

static void a_private_folder_is_private_with_a_trailing_slash(void **state)
{
	struct error err;
	struct stat info;

	umask(022);
	assert_ok(file_make_dirs(test_path("new/state//"), 0700, &err), &err);
	assert_int_equal(stat(test_path("new/state"), &info), 0);
	assert_int_equal(info.st_mode & 0777, 0700);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arguments_reach_the_command_untouched),
		cmocka_unit_test(failures_name_their_cause),
		cmocka_unit_test(an_ignored_sigchld_hides_no_exit_status),
		cmocka_unit_test(a_child_inherits_no_other_descriptor),
		cmocka_unit_test(a_child_outlives_the_thread_that_started_it),
		cmocka_unit_test(a_child_dies_with_a_killed_parent),
		cmocka_unit_test(files_are_bounded_and_errors_name_them),
		cmocka_unit_test(a_private_folder_is_private_with_a_trailing_slash),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
