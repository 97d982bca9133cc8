/* A deploy method whose console is a socket in the test's hands. */
#ifndef TESTS_BOARD_AGENTS_NETBOOT_BENCH_H
#define TESTS_BOARD_AGENTS_NETBOOT_BENCH_H

#include "base/file.h"
#include "board-agents/deploy/deploy.h"
#include "console/driver.h"
#include "tests/support/section.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

struct bench {
	int host_fd, board_fd, stop_fd;
	struct console *console;
	struct deploy *deploy;
};

static inline void *bench_line_open(const struct console_setup *setup, struct error *err)
{
	return setup->machine;
}

static inline int bench_line_fd(void *bench)
{
	return ((struct bench *)bench)->host_fd;
}

static const struct console_ops bench_line_ops = { .name = "bench", .open = bench_line_open, .fd = bench_line_fd };

/* Declares the section for the method that its `deploy` names, and returns its problems. */
static inline const char *bench_declare(struct conf_section *board, const struct deploy_ops **ops)
{
	static const struct conf_key method_key[] = { { .name = "deploy" }, { 0 } };
	struct conf_problems *problems = conf_problems_new();
	const struct deploy_ops *const *method = deploy_methods;

	conf_declare(board, method_key, problems);
	while (*method && strcmp((*method)->name, conf_text(board, "deploy")) != 0)
		method++;
	if (!*method)
		test_fail("there is no such method");
	*ops = *method;
	console_declare(&bench_line_ops, board, problems);
	deploy_declare(*ops, board, problems);
	return section_problems(board, problems);
}

/* The board is named "test", and its state directory is test_path("state"). */
static inline struct bench *bench_open(struct conf_section *board)
{
	struct bench *bench = xcalloc(1, sizeof(*bench));
	const char *dir = test_path("state/boards/test");
	const struct deploy_ops *ops;
	struct error err;
	int line[2];

	assert_string_equal(bench_declare(board, &ops), "");
	assert_ok(file_make_dirs(dir, 0700, &err), &err);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line), 0);
	assert_int_equal(fcntl(line[0], F_SETFL, O_NONBLOCK), 0);
	*bench = (struct bench){ .host_fd = line[0], .board_fd = line[1], .stop_fd = eventfd(0, EFD_CLOEXEC) };
	bench->console = console_open(&bench_line_ops, board, bench, dir, &err);
	assert_ok(bench->console, &err);
	struct deploy_setup setup = { .conf = board, .dir = dir, .console = bench->console, .stop_fd = bench->stop_fd };

	bench->deploy = deploy_open(ops, &setup, &err);
	assert_ok(bench->deploy, &err);
	return bench;
}

static inline void bench_closep(struct bench **bench)
{
	deploy_close((*bench)->deploy);
	console_close((*bench)->console);
	closep(&(*bench)->host_fd);
	closep(&(*bench)->board_fd);
	closep(&(*bench)->stop_fd);
	free(*bench);
}

/* A cmocka setup: nothing has been served yet. */
static inline int bench_clear(void **state)
{
	struct error err;

	return !file_remove_tree(test_path("state/tftp"), &err);
}

#endif
