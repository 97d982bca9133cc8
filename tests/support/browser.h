/* Scenes that Chromium plays against a daemon. They are the exports of the files in tests/web/scenes/. */
#ifndef TESTS_SUPPORT_BROWSER_H
#define TESTS_SUPPORT_BROWSER_H

#include "tests/support/api.h"

/*
 * Plays the scene against the daemon that holds state_dir, at its own address unless url gives another. A script error,
 * a request to another host or a failed request that the scene did not expect fails the test too.
 */
void browser_play(const char *file, const char *scene, const char *state_dir, const char *url);

/* A cmocka test whose state is the scene's name. */
#define BROWSER_SCENE(scene, play) \
	{ \
		.name = (scene), .test_func = (play), .initial_state = (void *)(scene) \
	}

#endif
