/*
 * A lab of boards that never boot, for tests of the daemon and the `board` commands. A board's switch
 * notes each move in a file. Its console notes each opening in another, and echoes what is typed.
 */
#ifndef TESTS_SUPPORT_MOCK_LAB_H
#define TESTS_SUPPORT_MOCK_LAB_H

#include "tests/support/background.h"

struct mock_lab {
	const char *name, *conf, *state_dir;
	struct background daemon;
};

/* The lab lives in test_path(name). */
struct mock_lab mock_lab_new(const char *name);
/*
 * Writes lab.conf: [lab], [kernel k], [template mock] and then sections, in which a line "@NAME"
 * stands for the header and wiring of a board. The kernel is for arm64, as the template is.
 */
void mock_lab_write(const struct mock_lab *lab, const char *sections);
void mock_lab_start(struct mock_lab *lab);
/* Stops the daemon, which must exit 0, and returns its log. */
const char *mock_lab_stop(struct mock_lab *lab);

#define mock_lab_run(lab, input, ...) run_labfuzz(input, __VA_ARGS__, "-c", (lab)->conf)
#define mock_lab_background(lab, ...) background_labfuzz(__VA_ARGS__, "-c", (lab)->conf)

/* A line of "on" or "off" for each move of the switch, and of "open" for each opening of the console. */
const char *mock_lab_moves(const struct mock_lab *lab, const char *board);
const char *mock_lab_openings(const struct mock_lab *lab, const char *board);

/* Waits until the value at path in the status is as the JSON text says, and returns that status. */
json_t *mock_lab_await(struct mock_lab *lab, const char *path, const char *value);
void mock_lab_expect(struct mock_lab *lab, const char *path, const char *value);
/* Sends SIGHUP, and returns the status once the reload is over. */
json_t *mock_lab_reload(struct mock_lab *lab);
void await_text(const char *path, const char *text);

#endif
