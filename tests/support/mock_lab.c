#include "tests/support/mock_lab.h"

#include "base/clock.h"
#include "base/map.h"
#include "tests/support/http.h"
#include "tests/support/quiet_lab.h"

#include <signal.h>
#include <unistd.h>
#include <xxhash.h>

#define PATIENCE_MS 120000
#define POLL_MS 100

static const char *path_in(const struct mock_lab *lab, const char *name, const char *suffix)
{
	SCOPED(freep) char *relative = xasprintf("%s/%s%s", lab->name, name, suffix);

	return test_path(relative);
}

struct mock_lab mock_lab_new(const char *name)
{
	struct mock_lab lab = { .name = name, .conf = quiet_lab_write(name, 0) };

	lab.state_dir = path_in(&lab, "state", "");
	return lab;
}

/* Held until the program ends, so that a board's SSH address is nobody else's. */
static unsigned ssh_port_of(const char *board)
{
	static struct map ports;
	uint64_t *known = map_put(&ports, XXH3_64bits(board, strlen(board)));
	unsigned port = *known;

	if (!port)
		test_hold_port(&port);
	return *known = port;
}

static void add_board(const struct mock_lab *lab, struct buf *out, const char *board)
{
	const char *moves = path_in(lab, board, ".moves");

	buf_printf(out,
		   "[board %s]\ntemplate = mock\nssh.port = %u\n"
		   "power.on = sh -c 'echo on >>%s'\npower.off = sh -c 'echo off >>%s'\n"
		   "power.status = sh -c '(echo off; cat %s) | tail -n 1'\n"
		   "console.command = sh -c 'echo open >>%s; exec cat'\n",
		   board, ssh_port_of(board), moves, moves, moves, path_in(lab, board, ".openings"));
}

void mock_lab_write(const struct mock_lab *lab, const char *sections)
{
	SCOPED(freep) char *copy = xstrdup(sections);
	SCOPED(freep) char *name = xasprintf("%s/lab.conf", lab->name);
	SCOPED(buf_free) struct buf text = { 0 };

	buf_puts(&text, "[kernel k]\narch = arm64\nimage = Image\n"
			"[template mock]\narch = arm64\ntags = mock\npower = command\npower.off-time = 0s\n"
			"console = command\ndeploy = none\nssh.host = 127.0.0.1\nboot-timeout = 30m\n"
			"[lab]\nstate = state\nlisten = 127.0.0.1:0\n");
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		if (line[0] == '@')
			add_board(lab, &text, line + 1);
		else
			buf_printf(&text, "%s\n", line);
	}
	test_write(name, buf_str(&text));
}

void await_text(const char *path, const char *text)
{
	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; !strstr(test_read(path), text); clock_sleep_ms(POLL_MS))
		if (clock_ms() > deadline_ms)
			test_fail("no \"%s\" in:\n%s", text, test_read(path));
}

void mock_lab_start(struct mock_lab *lab)
{
	lab->daemon = mock_lab_background(lab, "daemon");
	await_text(lab->daemon.err_path, "dashboard: ");
}

const char *mock_lab_stop(struct mock_lab *lab)
{
	struct outcome outcome = background_finish(&lab->daemon, SIGTERM);

	if (outcome.status)
		test_fail("the daemon's exit status is %d:\n%s", outcome.status, outcome.err);
	return outcome.err;
}

static const char *read_notes(const char *path)
{
	return access(path, F_OK) == 0 ? test_read(path) : "";
}

const char *mock_lab_moves(const struct mock_lab *lab, const char *board)
{
	return read_notes(path_in(lab, board, ".moves"));
}

const char *mock_lab_openings(const struct mock_lab *lab, const char *board)
{
	return read_notes(path_in(lab, board, ".openings"));
}

json_t *mock_lab_await(struct mock_lab *lab, const char *path, const char *value)
{
	json_auto_t *wanted = json_loads(value, JSON_DECODE_ANY, NULL);
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;

	for (;;) {
		struct outcome reply = run_labfuzz(NULL, "status", "--json", "--state", lab->state_dir);
		json_auto_t *status = reply.status == 0 ? outcome_json(reply) : NULL;

		if (json_equal(json_at(status, path), wanted))
			return json_incref(status);
		if (clock_ms() > deadline_ms || process_wait(lab->daemon.process, POLL_MS, NULL))
			test_fail("%s never became %s:\n%s%s\n%s", path, value, reply.out, reply.err,
				  test_read(lab->daemon.err_path));
	}
}

void mock_lab_expect(struct mock_lab *lab, const char *path, const char *value)
{
	json_decref(mock_lab_await(lab, path, value));
}

json_t *mock_lab_reload(struct mock_lab *lab)
{
	json_auto_t *before = outcome_json(run_labfuzz(NULL, "status", "--json", "--state", lab->state_dir));
	SCOPED(freep) char *number = xasprintf("%d", (int)json_integer_value(json_at(before, "reload.number")) + 1);

	kill(process_id(lab->daemon.process), SIGHUP);
	return mock_lab_await(lab, "reload.number", number);
}
