#include "tests/support/hub_lab.h"

#include "base/clock.h"
#include "base/file.h"
#include "daemon/store/import_rows.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <xxhash.h>

#define PATIENCE_MS 120000
#define POLL_MS 200
#define PORT_MARK "PORT"

static const char *path_in(const char *folder, const char *name)
{
	SCOPED(freep) char *both = xasprintf("%s/%s", folder, name);

	return test_path(both);
}

struct hub_lab hub_lab_new(const char *name, const struct hub_server *server, const char *keys)
{
	struct hub_lab lab = { .name = name, .conf = path_in(name, "lab.conf"), .state_dir = path_in(name, "state") };
	struct error err;

	assert_ok(file_make_dirs(lab.state_dir, 0700, &err), &err);
	hub_lab_write(&lab, server, keys);
	return lab;
}

void hub_lab_write(const struct hub_lab *lab, const struct hub_server *server, const char *keys)
{
	const char *rest = keys ? keys : "", *mark = strstr(rest, PORT_MARK);
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	buf_puts(&text, "[lab]\nstate = state\nlisten = 127.0.0.1:0\n[kernel k]\narch = x86_64\nimage = bzImage\n");
	if (server)
		buf_printf(&text, "[hub]\nname = %s\n", lab->name);
	if (server && mark)
		buf_printf(&text, "%.*s%u%s", (int)(mark - rest), rest, server->port, mark + strlen(PORT_MARK));
	else if (server)
		buf_printf(&text, "url = nats://127.0.0.1:%u\n%s", server->port, rest);
	assert_ok(file_write(lab->conf, text.data, text.len, 0644, &err), &err);
}

void hub_lab_start(struct hub_lab *lab)
{
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;

	lab->daemon = background_labfuzz("daemon", "-c", lab->conf);
	while (!strstr(test_read(lab->daemon.err_path), "dashboard:"))
		if (process_wait(lab->daemon.process, 10, NULL) || clock_ms() > deadline_ms)
			test_fail("lab %s did not start:\n%s", lab->name, test_read(lab->daemon.err_path));
}

static const char *finish(struct hub_lab *lab, int signal)
{
	struct outcome outcome = background_finish(&lab->daemon, signal);

	if (outcome.status != 0)
		test_fail("lab %s ended with %d:\n%s", lab->name, outcome.status, outcome.err);
	return outcome.err;
}

const char *hub_lab_stop(struct hub_lab *lab)
{
	return finish(lab, SIGTERM);
}

const char *hub_lab_stop_both(struct hub_lab *one, struct hub_lab *other)
{
	assert_int_equal(kill(process_id(one->daemon.process), SIGTERM), 0);
	finish(other, SIGTERM);
	return finish(one, 0);
}

void hub_put_programs(struct store *store, const char *kernel, const char *arch, unsigned first, unsigned count)
{
	store_put_build(store, &(struct build_row){ kernel, kernel, arch, "" });
	for (unsigned number = first; number < first + count; number++) {
		SCOPED(freep) char *text = xasprintf(HUB_LAB_PROGRAM, number);

		store_put_entry(store, kernel,
				&(struct corpus_row){ .hash = XXH3_64bits(text, strlen(text)), .program = text });
	}
}

void hub_lab_find(const struct hub_lab *lab, unsigned first, unsigned count)
{
	struct error err;
	struct store *store = store_open(lab->state_dir, &err);

	assert_ok(store, &err);
	hub_put_programs(store, "k", "x86_64", first, count);
	assert_ok(store_close(store, &err), &err);
}

void hub_lab_find_reproducer(const struct hub_lab *lab, int64_t bug, const char *title, const char *text)
{
	const struct bug_row row = { .id = bug, .title = title, .kind = "warning", .crashes = 1 };
	const struct sample_row sample = {
		.number = 1, .board = "gone", .kernel = "k", .identity = "k", .report = "", .log = ""
	};
	json_auto_t *repro = json_pack("{s:s, s:[], s:{s:s, s:s, s:s, s:s}}", "state", "done", "replays", "reproducer",
				       "kind", "program", "arch", "x86_64", "kernel", "k", "program", text);
	struct error err;
	struct store *store = store_open(lab->state_dir, &err);

	assert_ok(store, &err);
	store_put_crash(store, &row, &sample, 0);
	store_put_repro(store, bug, repro);
	assert_ok(store_close(store, &err), &err);
}

json_t *hub_lab_status(const struct hub_lab *lab)
{
	return outcome_json(run_labfuzz(NULL, "hub", "status", "--state", lab->state_dir, "--json"));
}

double hub_lab_figure(const struct hub_lab *lab, const char *path)
{
	json_auto_t *status = hub_lab_status(lab);

	return number_at(status, path);
}

void hub_lab_await(struct hub_lab *lab, const char *path, const char *text)
{
	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS;;) {
		json_auto_t *status = hub_lab_status(lab);
		SCOPED(freep) char *value = json_dumps(json_at(status, path), JSON_ENCODE_ANY);

		if (value && (text[0] == '~' ? strstr(value, text + 1) != NULL : strcmp(value, text) == 0))
			return;
		if (process_wait(lab->daemon.process, POLL_MS, NULL) || clock_ms() > deadline_ms)
			test_fail("lab %s: %s never became %s in:\n%s\nIts log:\n%s", lab->name, path, text,
				  json_dumps(status, 0), test_read(lab->daemon.err_path));
	}
}

static void append_text(void *ctx, int64_t id, const char *program)
{
	json_array_append_new(ctx, json_string(program));
}

json_t *hub_lab_imports(const struct hub_lab *lab, const char *arch)
{
	const struct build_row build = { .kernel = "any", .arch = arch };
	json_t *texts = json_array();
	struct error err;
	struct store *store = store_open_readonly(lab->state_dir, &err);

	assert_ok(store && store_each_import(store, &build, 0, UINT_MAX, append_text, texts, &err), &err);
	assert_ok(store_close(store, &err), &err);
	return texts;
}

void hub_lab_expect(const struct hub_lab *lab, unsigned first, unsigned count)
{
	json_auto_t *texts = hub_lab_imports(lab, "x86_64");
	json_auto_t *set = json_object();
	json_t *text;
	size_t i;

	json_array_foreach(texts, i, text)
		json_object_set(set, json_string_value(text), text);
	for (unsigned number = first; number < first + count; number++) {
		SCOPED(freep) char *wanted = xasprintf(HUB_LAB_PROGRAM, number);

		if (!json_object_get(set, wanted))
			test_fail("lab %s lacks %s", lab->name, wanted);
	}
	assert_int_equal(json_array_size(texts), count);
}
