#include "tests/support/background.h"

#include "base/clock.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#define PATIENCE_MS (7 * 60 * 1000)
#define POLL_MS 500

static int create_output(const char **path)
{
	static unsigned count;
	char name[32];

	snprintf(name, sizeof(name), "output%u", count++);
	*path = test_path(name);
	return open(*path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

struct background background_start(const char *const *argv)
{
	struct background background;
	SCOPED(closep) int out_fd = create_output(&background.out_path);
	SCOPED(closep) int err_fd = create_output(&background.err_path);
	struct error err;

	background.process = process_start(argv, -1, out_fd, err_fd, &err);
	assert_ok(background.process, &err);
	return background;
}

struct outcome background_finish(struct background *background, int signal)
{
	struct outcome outcome;

	kill(process_id(background->process), signal);
	if (!process_wait(background->process, PATIENCE_MS, &outcome.status))
		test_fail("labfuzz did not end:\n%s", test_read(background->err_path));
	process_close(background->process);
	background->process = NULL;
	outcome.out = test_read(background->out_path);
	outcome.err = test_read(background->err_path);
	return outcome;
}

json_t *background_await(struct background *background, const char *state_dir, bool (*ready)(const json_t *status))
{
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;
	struct outcome reply = { .out = "", .err = "" };

	while (clock_ms() < deadline_ms && !process_wait(background->process, POLL_MS, NULL)) {
		reply = run_labfuzz(NULL, "status", "--state", state_dir, "--json");
		json_auto_t *status = reply.status == 0 ? outcome_json(reply) : NULL;

		if (status && ready(status))
			return json_incref(status);
	}
	test_fail("the lab never got there. Its last status:\n%.3000s%s\nIts log:\n%s", reply.out, reply.err,
		  test_read(background->err_path));
}

json_t *outcome_json(struct outcome outcome)
{
	json_error_t error;
	json_t *json = json_loads(outcome.out, 0, &error);

	if (!json)
		test_fail("exit status %d, and no JSON (%s):\n%s\n%s", outcome.status, error.text, outcome.out,
			  outcome.err);
	return json;
}

json_t *json_at(const json_t *json, const char *path)
{
	size_t len = strcspn(path, ".");
	json_t *next =
		json_is_array(json) ? json_array_get(json, strtoul(path, NULL, 10)) : json_object_getn(json, path, len);

	return path[len] ? json_at(next, path + len + 1) : next;
}

double number_at(const json_t *json, const char *path)
{
	if (!json_is_number(json_at(json, path)))
		test_fail("no number at %s in %s", path, json_dumps(json, 0));
	return json_number_value(json_at(json, path));
}

const char *text_at(const json_t *json, const char *path)
{
	if (!json_is_string(json_at(json, path)))
		test_fail("no string at %s in %s", path, json_dumps(json, 0));
	return json_string_value(json_at(json, path));
}
