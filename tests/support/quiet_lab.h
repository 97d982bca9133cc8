/* A lab for tests that need campaigns and bugs but no guest: its one board, "quiet", never boots. */
#ifndef TESTS_SUPPORT_QUIET_LAB_H
#define TESTS_SUPPORT_QUIET_LAB_H

/* Markup, quotes and a terminal escape. */
#define QUIET_LAB_TITLE "WARNING in <b>\"x\"</b>\033[2J"

/* Of that bug's sample, with every key that a real one has. */
extern const char quiet_lab_details[];

/*
 * Writes NAME/lab.conf, with the campaign "night", and returns its path. The state directory
 * is NAME/state, and has bug 1 on file under QUIET_LAB_TITLE.
 */
const char *quiet_lab_write(const char *name, unsigned listen_port);

#endif
