/* Tries a bug's reproducer on patches or a branch, and on a build without them as the control. */
#ifndef DAEMON_INQUIRY_PATCH_TEST_H
#define DAEMON_INQUIRY_PATCH_TEST_H

#include "daemon/inquiry/inquiry.h"

/* As inquiry_run(). */
MUST_CHECK bool patch_test_run(struct inquiry *inquiry, struct error *err);

#endif
