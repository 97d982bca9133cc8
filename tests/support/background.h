/* A labfuzz that runs in the background while a test watches it from outside, as a script would. */
#ifndef TESTS_SUPPORT_BACKGROUND_H
#define TESTS_SUPPORT_BACKGROUND_H

#include "base/process.h"
#include "tests/support/test.h"

#include <jansson.h>

struct background {
	struct process *process;
	const char *out_path, *err_path;
};

#define background_labfuzz(...) background_start((const char *const[]){ test_labfuzz_path(), __VA_ARGS__, NULL })
struct background background_start(const char *const *argv);
/* Sends the signal (0 for none) and waits for the end. */
struct outcome background_finish(struct background *background, int signal);

/* Polls `labfuzz status` until ready() accepts the reply, and returns that reply. */
json_t *background_await(struct background *background, const char *state_dir, bool (*ready)(const json_t *status));

/* The JSON on a command's stdout. */
json_t *outcome_json(struct outcome outcome);
/* Follows a path such as "boards.0.name". The value is borrowed, and NULL if there is none. */
json_t *json_at(const json_t *json, const char *path);
double number_at(const json_t *json, const char *path);
const char *text_at(const json_t *json, const char *path);

#endif
